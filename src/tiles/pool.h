/* Loops that the workers share. */
#ifndef HAMLET_TILES_POOL_H
#define HAMLET_TILES_POOL_H

#include <stdint.h>

#include "tiles/workers.h"

HM_BEGIN_C

/* How many threads may work for the caller: what the host says. In a job or a source, it is what
 * the host said before that was entered. */
int hm_thread_count(void);

/* Calls body(context, i, error) for each i in [0, count), in any order, on the caller's thread
 * and the pool's; call 0 is on the caller's. After a failure no more calls start. Calls may nest.
 */
typedef bool hm_loop_body(void *context, int64_t index, hm_error *error);
bool hm_parallel_for(int64_t count, hm_loop_body *body, void *context, hm_error *error);

HM_END_C
#endif

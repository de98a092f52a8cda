/* The process's one pool of worker threads. */
#ifndef HAMLET_TILES_POOL_H
#define HAMLET_TILES_POOL_H

#include <stdint.h>

#include "base/error.h"

HM_BEGIN_C

/* What GDAL_NUM_THREADS asks for; by default, all cores. */
int hm_thread_count(void);

/* Calls body(context, i, error) for each i in [0, count), in any order, on the caller's thread
 * and the pool's. After a failure no more calls start. Calls may nest. */
typedef bool hm_loop_body(void *context, int64_t index, hm_error *error);
bool hm_parallel_for(int64_t count, hm_loop_body *body, void *context, hm_error *error);

/* Installs the pool's fork handlers. Call it before anything that hm_fork_generation() guards. */
void hm_pool_prepare(void);

/* Rises in a forked child, where open files, tiles and devices of the parent must not be used. */
int hm_fork_generation(void);

/* Has the workers stop at exit, ahead of the exit handlers that are registered so far. */
void hm_pool_stop_at_exit(void);

HM_END_C
#endif

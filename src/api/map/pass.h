/* The network's one pass over the imagery, in bounded memory. */
#ifndef HAMLET_API_MAP_PASS_H
#define HAMLET_API_MAP_PASS_H

#include "api/map/district.h"

/* If the density's tiles can be kept on disk, computes them all, and lowers this thread's
 * HAMLET_CACHEMAX unless it is set. If not, `done` is false: the first read will make the pass. */
bool hm_district_pass(const hm_district *district, bool *done, const hm_progress *progress,
                      hm_error *error);

#endif

/* A reducer turns maps into figures or features. A pass cuts the maps into square parts. Workers
 * make a partial result of each, and those are merged in a fixed order. */
#ifndef HAMLET_MAPS_REDUCER_H
#define HAMLET_MAPS_REDUCER_H

#include "base/buffer.h"
#include "maps/map.h"

typedef struct hm_part {
    const hm_map *grid;
    hm_window window; /* in that map's pixels */
    /* Parts are merged by rising number, so those to the left and above come first. Some are
     * skipped. A neighbour that is off the map has -1. */
    int64_t number, right, below;
} hm_part;

/* The part in the pixels of another map, which is of the same source or on the same grid. */
hm_window hm_part_window(const hm_part *part, const hm_map *map);

/* The first member of each kind of reducer. */
typedef struct hm_reducer {
    const char *name;
    struct {
        hm_map *map;  /* NULL after the last */
        int64_t halo; /* its pixels that are needed around a part */
    } inputs[HM_MAX_INPUTS];
    hm_digest key; /* of all else that its partial results depend on */

    /* Runs on any thread, for several parts at once, with a region for each input and a lane for
     * scratch memory. A partial result may be saved, so it holds no pointers. */
    bool (*reduce)(const struct hm_reducer *self, const hm_part *part, const hm_region *inputs,
                   hm_lane *lane, hm_buffer *partial, hm_error *error);
    bool (*merge)(struct hm_reducer *self, const hm_part *part, hm_cursor partial, hm_error *error);
    bool merges_anywhere; /* on any thread, beside other reducers; otherwise on the caller's */
} hm_reducer;

enum { HM_MOST_REDUCERS = 8 };

/* Memory for `count` items, with anything in it, until reduce() returns. */
static inline void *hm_scratch(hm_lane *lane, int64_t count, size_t size, hm_error *error)
{
    return hm_lane_allocate(lane, HM_STAGING, (size_t)count * size, error);
}

#endif

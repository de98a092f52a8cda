/* A map's values, out of the tiles of its stage. The region must hold what is asked for. */
#ifndef HAMLET_MAPS_VALUES_H
#define HAMLET_MAPS_VALUES_H

#include "maps/codes.h"
#include "maps/map.h"

/* The index in `codes`, which grows as needed, of each cell's value; HM_NO_CLASS where unseen. */
bool hm_map_codes(const hm_map *map, const hm_region *region, hm_window window, hm_codes *codes,
                  uint8_t *indices, hm_error *error);

/* The values of its band; NaN where unseen. */
void hm_map_floats(const hm_map *map, const hm_region *region, hm_window window, float *values);

/* Of the values that are seen among the cells [x, end) of row y. */
typedef struct hm_sum {
    double total;
    int32_t count;
} hm_sum;
hm_sum hm_map_sum(const hm_map *map, const hm_region *region, int64_t x, int64_t end, int64_t y);

/* Both planes of a density, one after the other; NaN where unseen. */
bool hm_map_density(const hm_map *map, const hm_region *region, hm_window window, float *values,
                    hm_error *error);

/* hm_map_codes() for the thread that opened the map, which this starts and reads. */
bool hm_map_read_codes(hm_map *map, hm_window window, hm_codes *codes, uint8_t *indices,
                       hm_error *error);

#endif

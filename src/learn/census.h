/* One pass over a whole map, for the area of each of its classes. */
#ifndef HAMLET_LEARN_CENSUS_H
#define HAMLET_LEARN_CENSUS_H

#include "learn/class_raster.h"
#include "learn/map.h"

/* Start from zeroes. The arrays go by the place of a code. */
typedef struct hm_census {
    hm_codes codes;
    int64_t cells[HM_MAX_CLASSES];
    double areas[HM_MAX_CLASSES]; /* in square metres; in cells if the map has no areas */
} hm_census;

typedef struct hm_census_chunk {
    hm_window window;
    const uint8_t *places; /* of each cell's code; HM_NO_CLASS for nodata, and outside the area */
    const double *areas;
} hm_census_chunk;
typedef bool hm_census_visitor(void *context, const hm_census_chunk *chunk, hm_error *error);

/* `area` is that of --area. It and `visit` may be NULL. */
bool hm_take_census(hm_map *map, const char *area, hm_census *census, hm_census_visitor *visit,
                    void *context, const hm_progress *progress, hm_error *error);

#endif

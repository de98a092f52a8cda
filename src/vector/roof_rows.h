/* A raster of roofs as runs of pixels, a strip of rows at a time. */
#ifndef HAMLET_VECTOR_ROOF_ROWS_H
#define HAMLET_VECTOR_ROOF_ROWS_H

#include "vector/buildings.h"
#include "vector/groups.h"

enum { HM_STRIP_ROWS = 512 };

/* The runs of each of `count` rows from `top` down. Start from zeroes. */
typedef struct hm_roof_strip {
    int64_t top, count;
    hm_runs rows[HM_STRIP_ROWS];
} hm_roof_strip;
void hm_roof_strip_free(hm_roof_strip *strip);

/* It may keep the strip, and leave another in its place. */
typedef bool hm_strip_sink(void *context, hm_roof_strip *strip, hm_error *error);

/* Reads the plan's rasters once, in windows of a size that does not depend on theirs. */
bool hm_read_roof_rows(const hm_building_plan *plan, hm_strip_sink *sink, void *context,
                       const hm_progress *progress, hm_error *error);

#endif

/* A raster of roofs as runs of pixels, a strip of rows at a time. */
#ifndef HAMLET_VECTOR_ROOF_ROWS_H
#define HAMLET_VECTOR_ROOF_ROWS_H

#include "vector/buildings.h"
#include "vector/groups.h"

enum { HM_STRIP_ROWS = 512 };

/* Takes the runs of each of `count` rows from `top` down. */
typedef bool hm_strip_sink(void *context, int64_t top, const hm_runs *rows, int64_t count,
                           hm_error *error);

/* Reads the plan's rasters once, in windows of a size that does not depend on theirs. */
bool hm_read_roof_rows(const hm_building_plan *plan, hm_strip_sink *sink, void *context,
                       const hm_progress *progress, hm_error *error);

#endif

/* The true areas of many pixels, quickly. */
#ifndef HAMLET_GEO_AREAS_H
#define HAMLET_GEO_AREAS_H

#include <stdint.h>

#include "geo/frame.h"

/* For one thread at a time. */
typedef struct hm_areas hm_areas;

/* `pixel_size` is as for hm_frame_open(). The dataset is not needed afterwards. */
hm_areas *hm_areas_create(GDALDatasetH dataset, double pixel_size, hm_error *error);
void hm_areas_free(hm_areas *areas);

/* The square metres of the pixels [x, end) of row y, to about a part in a million. NaN if one of
 * them has no size on the ground. It is quickest if each column's rows come in order, and the
 * answer does not depend on that. */
double hm_area_of_run(hm_areas *areas, int64_t x, int64_t end, int64_t y);

/* The same for `count` runs of one row, from left to right. Run i is from x + edges[2 i] to
 * x + edges[2 i + 1]. */
void hm_areas_of_runs(hm_areas *areas, int64_t x, int64_t y, const int *edges, int count,
                      double *results);

#endif

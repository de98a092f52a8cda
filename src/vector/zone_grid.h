/* A regular grid over a map, as a layer of zones that is made as it is read. */
#ifndef HAMLET_VECTOR_ZONE_GRID_H
#define HAMLET_VECTOR_ZONE_GRID_H

#include "geo/metric.h"

typedef struct hm_zone_grid {
    hm_metric metric;
    OGRCoordinateTransformationH to_degrees;
    OGRFeatureDefnH fields; /* id, and the middle as lon and lat, or off the Earth as x and y */
    double side, left, top; /* the last two in squares */
    int64_t columns, count;
} hm_zone_grid;

/* Close it whether or not this succeeds; a zeroed one may be closed too. */
bool hm_zone_grid_open(hm_zone_grid *grid, const hm_frame *frame, double side, hm_error *error);
void hm_zone_grid_close(hm_zone_grid *grid);

/* A square, in the metric's CRS, for OGR_F_Destroy(). They count from 0, row by row from the north.
 */
OGRFeatureH hm_zone_grid_square(const hm_zone_grid *grid, int64_t number);

#endif

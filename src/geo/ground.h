/* True sizes on the ground, for any CRS. */
#ifndef HAMLET_GEO_GROUND_H
#define HAMLET_GEO_GROUND_H

#include <gdal.h>

#include "base/error.h"

HM_BEGIN_C

/* Measures one raster. It is for one thread at a time. */
typedef struct hm_ground hm_ground;

/* From a geotransform and CRS, else GCPs, else RPCs. NULL if the raster has no size on the ground.
 */
hm_ground *hm_ground_create(GDALDatasetH dataset);
void hm_ground_free(hm_ground *ground);

/* The area on the ellipsoid, in square metres, of a pixel centred at x, y (in pixels from the
 * top-left corner). NaN where the CRS has no inverse. It takes a few microseconds. */
double hm_ground_pixel_area(hm_ground *ground, double x, double y);

/* The root of a pixel's area at the raster's centre, in metres; 0 if it has none. */
double hm_ground_pixel_size(GDALDatasetH dataset);

HM_END_C
#endif

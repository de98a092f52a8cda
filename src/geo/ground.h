/* True sizes on the ground, for any CRS. Positions are in pixels from the top-left corner. */
#ifndef HAMLET_GEO_GROUND_H
#define HAMLET_GEO_GROUND_H

#include "geo/frame.h"

HM_BEGIN_C

/* The area on the ellipsoid, in square metres, of a pixel centred at x, y. NaN where the raster has
 * no size on the ground. It takes a few microseconds. */
double hm_ground_pixel_area(const hm_frame *frame, double x, double y);

/* An affine map (a geotransform) from pixels to metres from the point x, y, under which lengths and
 * angles are true near it. Its first axis lies along the raster's rows. False where the raster has
 * no size on the ground. */
bool hm_ground_metres(const hm_frame *frame, double x, double y, double to_metres[6]);

/* The area on the ellipsoid of polygons of any size, in the frame's CRS, which is on Earth. Edges
 * are straight in that CRS. NaN if a part has no place on Earth. */
double hm_ground_area(const hm_frame *frame, OGRGeometryH multipolygon);

/* The root of a pixel's area at the raster's centre, in metres; 0 if it has none. It leaves GDAL's
 * error state as it was. */
double hm_ground_pixel_size(GDALDatasetH dataset);

HM_END_C
#endif

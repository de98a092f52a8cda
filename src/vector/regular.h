/* From the stepped outline of a roof's pixels to the shape of a building. */
#ifndef HAMLET_VECTOR_REGULAR_H
#define HAMLET_VECTOR_REGULAR_H

#include "geo/geometry.h"

/* Takes a valid Polygon in pixels, and gives one for the caller: a rectangle on the ground if that
 * fits, and otherwise the outline with few vertices. `to_metres` is from hm_ground_metres(). */
OGRGeometryH hm_regular_shape(OGRGeometryH traced, const double to_metres[6]);

#endif

/* The exact share of each pixel that polygons cover. */
#ifndef HAMLET_GEO_COVERAGE_H
#define HAMLET_GEO_COVERAGE_H

#include "base/window.h"
#include "geo/geometry.h"

/* Fills a dense window with shares from 0 to 1, for a valid Polygon in pixel coordinates. Its time
 * is linear in the vertices and in the window's area. */
void hm_cover(OGRGeometryH polygon, hm_window window, double *shares);

/* The same, for the inside of one ring and the pixel at 0, 0. */
double hm_cover_unit_square(hm_points ring);

/* Says of each point whether it is in a Polygon or MultiPolygon. One on the line between two
 * polygons is in just one of them. */
void hm_cover_points(OGRGeometryH polygons, size_t count, const double (*points)[2], bool *inside);

#endif

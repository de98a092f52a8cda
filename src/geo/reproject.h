/* Carrying shapes to another CRS, anywhere on Earth. Each geometry that is returned is the
 * caller's. */
#ifndef HAMLET_GEO_REPROJECT_H
#define HAMLET_GEO_REPROJECT_H

#include "geo/geometry.h"

typedef struct hm_projection {
    hm_point_mover *move;
    const void *context;
    double tolerance; /* how far an edge may stray from its true course, in the target's units */
    double source_period; /* as from hm_crs_period(), for both ends */
    double period;
    double pole; /* with a period, the target's y of the north pole, or one beyond any map */
} hm_projection;

/* Moves a point, a line or a polygon, whose edges are straight where it comes from, and may bend.
 * Where the target repeats, the result is in one piece, and so may run past the antimeridian; a
 * ring round a pole is closed through the pole. NULL if some of it has no place there. */
OGRGeometryH hm_reproject(OGRGeometryH part, const hm_projection *projection);

/* Tools often leave a small shape on the antimeridian with some vertices at each end of the world.
 * This moves such a line or polygon to one end, in place, and leaves any other as it is. */
void hm_rejoin(OGRGeometryH part, double period);

/* The width and height up to which such a shape is small: ten degrees. */
static inline double hm_rejoin_reach(double period)
{
    return period / 36;
}

/* A point, or polygons as a MultiPolygon, within longitudes -180 to 180 and cut at that meridian.
 * The projection must lead to degrees. NULL if it fails. */
OGRGeometryH hm_reproject_to_degrees(OGRGeometryH geometry, const hm_projection *projection);

#endif

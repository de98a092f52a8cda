/* Plane operations on OGR's geometries. Each geometry that is returned is the caller's. */
#ifndef HAMLET_GEO_GEOMETRY_H
#define HAMLET_GEO_GEOMETRY_H

#include <math.h>

#include <cpl_quad_tree.h>
#include <ogr_api.h>

#include "base/error.h"
#include "base/window.h"

typedef CPLRectObj hm_box;
#define HM_NO_BOX ((hm_box){INFINITY, INFINITY, -INFINITY, -INFINITY})
#define HM_WHOLE_PLANE ((hm_box){-INFINITY, -INFINITY, INFINITY, INFINITY})

static inline hm_box hm_box_of_window(hm_window w)
{
    return (hm_box){(double)w.x, (double)w.y, (double)(w.x + w.width), (double)(w.y + w.height)};
}

static inline hm_box hm_box_unite(hm_box a, hm_box b)
{
    return (hm_box){fmin(a.minx, b.minx), fmin(a.miny, b.miny), fmax(a.maxx, b.maxx),
                    fmax(a.maxy, b.maxy)};
}

static inline hm_box hm_box_intersect(hm_box a, hm_box b)
{
    return (hm_box){fmax(a.minx, b.minx), fmax(a.miny, b.miny), fmin(a.maxx, b.maxx),
                    fmin(a.maxy, b.maxy)};
}

static inline hm_box hm_box_grow(hm_box box, double x, double y)
{
    return (hm_box){box.minx - x, box.miny - y, box.maxx + x, box.maxy + y};
}

static inline hm_box hm_box_shift(hm_box box, double x)
{
    return (hm_box){box.minx + x, box.miny, box.maxx + x, box.maxy};
}

static inline bool hm_boxes_meet(hm_box a, hm_box b)
{
    return a.minx <= b.maxx && b.minx <= a.maxx && a.miny <= b.maxy && b.miny <= a.maxy;
}

static inline bool hm_box_holds(hm_box outer, hm_box inner)
{
    return outer.minx <= inner.minx && inner.maxx <= outer.maxx && outer.miny <= inner.miny &&
           inner.maxy <= outer.maxy;
}

hm_box hm_box_of(OGRGeometryH geometry);
OGRGeometryH hm_box_polygon(hm_box box);

/* A copy of the vertices of a point, line or ring, for CPLFree(x). OGR is slow to give them one by
 * one. */
typedef struct hm_points {
    int count;
    double *x, *y;
} hm_points;
hm_points hm_points_of(OGRGeometryH line);
hm_points hm_make_points(int count); /* which are yet to be set */
void hm_move_points_by(hm_points points, const double geotransform[6]);
void hm_add_ring(OGRGeometryH polygon, hm_points points);

/* Moves every vertex of a linear geometry in place, and drops heights. False if one is then not
 * finite. */
typedef void hm_point_mover(const void *context, int count, double *x, double *y);
bool hm_move_geometry(OGRGeometryH geometry, hm_point_mover *move, const void *context);
bool hm_move_geometry_by(OGRGeometryH geometry, const double geotransform[6]);
void hm_shift_geometry(OGRGeometryH geometry, double x);

/* Visits a geometry of any type as plain points, lines and closed polygons with no heights, which
 * the visitor may change but not keep. Curves become lines, and surfaces their faces as seen from
 * above. It stops at the first false. */
typedef bool hm_part_visitor(void *context, OGRGeometryH part);
bool hm_for_each_part(OGRGeometryH geometry, hm_part_visitor *visit, void *context);

/* Adds copies of a geometry's polygons to a MultiPolygon. */
void hm_add_polygons(OGRGeometryH multipolygon, OGRGeometryH geometry);

/* Removes a Polygon's holes of up to that area. */
void hm_drop_holes(OGRGeometryH polygon, double largest);

/* With y upwards. */
bool hm_is_clockwise(hm_points ring);

/* Makes the shells of a MultiPolygon run one way, and its holes the other. */
void hm_wind_rings(OGRGeometryH multipolygon, bool clockwise);

/* A copy in which outlines that cross themselves are mended. */
OGRGeometryH hm_valid_copy(OGRGeometryH geometry);

/* The land that a geometry's polygons cover, as a valid MultiPolygon, even if they overlap or
 * cross themselves. NULL if GEOS fails. */
OGRGeometryH hm_valid_polygons(OGRGeometryH geometry);

/* What lies in the box, which may be empty or a collection. NULL if GEOS fails. */
OGRGeometryH hm_clip(OGRGeometryH geometry, hm_box box);

#endif

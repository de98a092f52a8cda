#include "geo/geometry.h"

#include <string.h>

#include <cpl_conv.h>

#include "base/window.h"

enum { DEGREES_OF_ARC = 1 };

hm_box hm_box_of(OGRGeometryH geometry)
{
    OGREnvelope e;
    OGR_G_GetEnvelope(geometry, &e);
    return OGR_G_IsEmpty(geometry) ? HM_NO_BOX : (hm_box){e.MinX, e.MinY, e.MaxX, e.MaxY};
}

void hm_add_ring(OGRGeometryH polygon, hm_points points)
{
    OGRGeometryH ring = OGR_G_CreateGeometry(wkbLinearRing);
    OGR_G_SetPoints(ring, points.count, points.x, sizeof(double), points.y, sizeof(double), NULL,
                    0);
    OGR_G_AddGeometryDirectly(polygon, ring);
}

OGRGeometryH hm_box_polygon(hm_box box)
{
    double x[] = {box.minx, box.maxx, box.maxx, box.minx, box.minx};
    double y[] = {box.miny, box.miny, box.maxy, box.maxy, box.miny};
    OGRGeometryH polygon = OGR_G_CreateGeometry(wkbPolygon);
    hm_add_ring(polygon, (hm_points){5, x, y});
    return polygon;
}

hm_points hm_make_points(int count)
{
    double *x = CPLMalloc(2 * sizeof *x * (size_t)count);
    return (hm_points){count, x, count > 0 ? x + count : NULL};
}

hm_points hm_points_of(OGRGeometryH line)
{
    const hm_points points = hm_make_points(OGR_G_GetPointCount(line));
    if (points.count > 0)
        OGR_G_GetPoints(line, points.x, sizeof(double), points.y, sizeof(double), NULL, 0);
    return points;
}

bool hm_move_geometry(OGRGeometryH geometry, hm_point_mover *move, const void *context)
{
    OGR_G_FlattenTo2D(geometry);
    const int parts = OGR_G_GetGeometryCount(geometry);
    bool finite = true;
    for (int i = 0; i < parts; i++)
        finite = hm_move_geometry(OGR_G_GetGeometryRef(geometry, i), move, context) && finite;
    if (parts || OGR_G_IsEmpty(geometry))
        return finite;

    const hm_points p = hm_points_of(geometry);
    move(context, p.count, p.x, p.y);
    for (int i = 0; i < p.count; i++)
        finite = finite && isfinite(p.x[i]) && isfinite(p.y[i]);
    OGR_G_SetPoints(geometry, p.count, p.x, sizeof *p.x, p.y, sizeof *p.y, NULL, 0);
    CPLFree(p.x);
    return finite;
}

void hm_move_points_by(hm_points points, const double geotransform[6])
{
    double t[6];
    memcpy(t, geotransform, sizeof t); /* which the points then cannot alias */
    for (int i = 0; i < points.count; i++) {
        const double x = points.x[i], y = points.y[i];
        points.x[i] = t[0] + x * t[1] + y * t[2];
        points.y[i] = t[3] + x * t[4] + y * t[5];
    }
}

static void apply_geotransform(const void *geotransform, int count, double *x, double *y)
{
    hm_move_points_by((hm_points){count, x, y}, geotransform);
}

bool hm_move_geometry_by(OGRGeometryH geometry, const double geotransform[6])
{
    return hm_move_geometry(geometry, apply_geotransform, geotransform);
}

void hm_shift_geometry(OGRGeometryH geometry, double x)
{
    if (x != 0)
        hm_move_geometry_by(geometry, (double[]){x, 1, 0, 0, 0, 1});
}

static bool visit_and_destroy(OGRGeometryH geometry, hm_part_visitor *visit, void *context)
{
    const bool ok = hm_for_each_part(geometry, visit, context);
    OGR_G_DestroyGeometry(geometry);
    return ok;
}

bool hm_for_each_part(OGRGeometryH geometry, hm_part_visitor *visit, void *context)
{
    if (!geometry || OGR_G_IsEmpty(geometry))
        return true;
    const OGRwkbGeometryType type = wkbFlatten(OGR_G_GetGeometryType(geometry));
    if (OGR_GT_IsNonLinear(type))
        return visit_and_destroy(OGR_G_GetLinearGeometry(geometry, DEGREES_OF_ARC, NULL), visit,
                                 context);
    if (type == wkbTriangle) {
        OGRGeometryH polygon = OGR_G_CreateGeometry(wkbPolygon);
        OGR_G_AddGeometry(polygon, OGR_G_GetGeometryRef(geometry, 0));
        return visit_and_destroy(polygon, visit, context);
    }
    if (type <= wkbPolygon) {
        OGR_G_FlattenTo2D(geometry);
        OGR_G_CloseRings(geometry);
        return visit(context, geometry);
    }
    for (int i = 0; i < OGR_G_GetGeometryCount(geometry); i++)
        if (!hm_for_each_part(OGR_G_GetGeometryRef(geometry, i), visit, context))
            return false;
    return true;
}

static bool add_polygon(void *multipolygon, OGRGeometryH part)
{
    if (OGR_G_GetDimension(part) == 2)
        OGR_G_AddGeometry(multipolygon, part);
    return true;
}

void hm_add_polygons(OGRGeometryH multipolygon, OGRGeometryH geometry)
{
    hm_for_each_part(geometry, add_polygon, multipolygon);
}

void hm_drop_holes(OGRGeometryH polygon, double largest)
{
    if (OGR_G_GetGeometryCount(polygon) < 2)
        return;
    OGRGeometryH kept = OGR_G_Clone(polygon);
    OGR_G_Empty(polygon);
    for (int i = 0; i < OGR_G_GetGeometryCount(kept); i++)
        if (i == 0 || OGR_G_Area(OGR_G_GetGeometryRef(kept, i)) > largest)
            OGR_G_AddGeometry(polygon, OGR_G_GetGeometryRef(kept, i));
    OGR_G_DestroyGeometry(kept);
}

bool hm_is_clockwise(hm_points ring)
{
    double area = 0;
    for (int i = 1; i + 1 < ring.count; i++)
        area += (ring.x[i] - ring.x[0]) * (ring.y[i + 1] - ring.y[i - 1]);
    return area < 0;
}

static void wind_ring(OGRGeometryH ring, bool clockwise)
{
    const hm_points p = hm_points_of(ring);
    if (hm_is_clockwise(p) != clockwise)
        for (int i = 1; i + 1 < p.count; i++)
            OGR_G_SetPoint_2D(ring, p.count - 1 - i, p.x[i], p.y[i]);
    CPLFree(p.x);
}

void hm_wind_rings(OGRGeometryH multipolygon, bool clockwise)
{
    for (int i = 0; i < OGR_G_GetGeometryCount(multipolygon); i++) {
        OGRGeometryH polygon = OGR_G_GetGeometryRef(multipolygon, i);
        for (int ring = 0; ring < OGR_G_GetGeometryCount(polygon); ring++)
            wind_ring(OGR_G_GetGeometryRef(polygon, ring), clockwise == (ring == 0));
    }
}

OGRGeometryH hm_valid_copy(OGRGeometryH geometry)
{
    CPLPushErrorHandler(CPLQuietErrorHandler);
    OGRGeometryH mended = OGR_G_IsValid(geometry) ? NULL : OGR_G_MakeValid(geometry);
    CPLPopErrorHandler();
    return mended ? mended : OGR_G_Clone(geometry);
}

static bool add_valid_polygons(void *multipolygon, OGRGeometryH part)
{
    OGRGeometryH valid = hm_valid_copy(part);
    hm_add_polygons(multipolygon, valid);
    OGR_G_DestroyGeometry(valid);
    return true;
}

OGRGeometryH hm_valid_polygons(OGRGeometryH geometry)
{
    OGRGeometryH parts = OGR_G_CreateGeometry(wkbMultiPolygon);
    hm_for_each_part(geometry, add_valid_polygons, parts);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    const bool apart = OGR_G_GetGeometryCount(parts) < 2 || OGR_G_IsValid(parts);
    CPLPopErrorHandler();
    if (apart)
        return parts;
    OGRGeometryH joined = OGR_G_UnionCascaded(parts);
    OGR_G_DestroyGeometry(parts);
    return joined ? OGR_G_ForceToMultiPolygon(joined) : NULL;
}

OGRGeometryH hm_clip(OGRGeometryH geometry, hm_box box)
{
    const hm_box own = hm_box_of(geometry);
    if (hm_box_holds(box, own))
        return OGR_G_Clone(geometry);
    if (!hm_boxes_meet(box, own))
        return OGR_G_CreateGeometry(wkbGeometryCollection);
    OGRGeometryH valid = hm_valid_copy(geometry);
    OGRGeometryH window = hm_box_polygon(hm_box_intersect(box, hm_box_grow(own, 1, 1)));
    OGRGeometryH inside = OGR_G_Intersection(valid, window);
    OGR_G_DestroyGeometry(valid);
    OGR_G_DestroyGeometry(window);
    return inside;
}

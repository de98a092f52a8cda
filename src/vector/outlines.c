#include "vector/outlines.h"

#include <cpl_conv.h>

#include "geo/gdal_error.h"
#include "vector/regular.h"
#include "vector/trace.h"

static const double largest_filled_hole = 10; /* square metres */
static const double clearance = 0.1;          /* pixels between two buildings */

static hm_building add_up(const hm_runs *runs)
{
    hm_building sums = {0};
    double pixels = 0, rated = 0, votes[HM_STATUSES] = {0};
    for (const hm_run *run = runs->items; run < runs->items + runs->count; run++) {
        const double length = run->end - run->x;
        pixels += length, rated += run->rated;
        sums.x += length * (run->x + length / 2), sums.y += length * (run->y + 0.5);
        sums.roof_area += run->area, sums.probability += run->probability;
        sums.count += run->count;
        votes[run->status] += length;
        sums.apart = (int)hm_max(sums.apart, run->apart);
    }
    /* Only a very long building can have several. */
    for (hm_status status = 0; status < HM_STATUSES; status++)
        sums.status = votes[status] > votes[sums.status] ? status : sums.status;
    sums.x /= pixels, sums.y /= pixels;
    sums.pixel_area = sums.roof_area / pixels;
    sums.probability = rated > 0 ? sums.probability / rated : NAN;
    if (hm_is_former(sums.status))
        sums.former_count = sums.count, sums.count = sums.roof_area = 0;
    return sums;
}

bool hm_outline_roof(hm_runs *runs, const double *to_metres, hm_building *building, hm_error *error)
{
    *building = add_up(runs);
    OGRGeometryH traced = hm_trace_polygons(runs, error);
    if (!traced)
        return false;
    OGRGeometryH outline = OGR_G_GetGeometryRef(traced, 0);
    hm_drop_holes(outline, largest_filled_hole / building->pixel_area);
    building->shape = to_metres ? hm_regular_shape(outline, to_metres) : OGR_G_Clone(outline);
    OGR_G_DestroyGeometry(traced);
    return true;
}

hm_box hm_clear_box(OGRGeometryH shape)
{
    return hm_box_grow(hm_box_of(shape), clearance, clearance);
}

/* Takes the geometry. With no polygon in it, the result is empty. */
static OGRGeometryH largest_polygon(OGRGeometryH geometry)
{
    OGRGeometryH parts = OGR_G_CreateGeometry(wkbMultiPolygon), best = NULL;
    hm_add_polygons(parts, geometry);
    for (int i = 0; i < OGR_G_GetGeometryCount(parts); i++)
        if (!best || OGR_G_Area(OGR_G_GetGeometryRef(parts, i)) > OGR_G_Area(best))
            best = OGR_G_GetGeometryRef(parts, i);
    best = best ? OGR_G_Clone(best) : OGR_G_CreateGeometry(wkbPolygon);
    OGR_G_DestroyGeometry(parts);
    OGR_G_DestroyGeometry(geometry);
    return best;
}

/* The least and the most of the points' products with a vector. */
static void project(hm_points p, double x, double y, double range[2])
{
    range[0] = INFINITY, range[1] = -INFINITY;
    for (int i = 1; i < p.count; i++) {
        const double along = x * p.x[i] + y * p.y[i];
        range[0] = along < range[0] ? along : range[0];
        range[1] = along > range[1] ? along : range[1];
    }
}

/* Whether a clear strip along one of the first few edges of p runs between two rings. */
static bool has_strip(hm_points p, hm_points q)
{
    enum { MOST_EDGES = 32 };
    for (int i = 1; i < p.count && i <= MOST_EDGES; i++) {
        const double x = p.y[i] - p.y[i - 1], y = p.x[i - 1] - p.x[i];
        const double width = clearance * sqrt(x * x + y * y);
        double own[2], other[2];
        project(p, x, y, own);
        project(q, x, y, other);
        if (other[0] - own[1] > width || own[0] - other[1] > width)
            return true;
    }
    return false;
}

static bool are_apart(OGRGeometryH a, OGRGeometryH b)
{
    const hm_points p = hm_points_of(OGR_G_GetGeometryRef(a, 0));
    const hm_points q = hm_points_of(OGR_G_GetGeometryRef(b, 0));
    const bool clearly = has_strip(p, q) || has_strip(q, p);
    CPLFree(p.x);
    CPLFree(q.x);
    return clearly || OGR_G_Distance(a, b) > clearance / 2;
}

bool hm_give_way(hm_building *building, OGRGeometryH neighbour, hm_error *error)
{
    if (OGR_G_IsEmpty(building->shape) || OGR_G_IsEmpty(neighbour) ||
        are_apart(building->shape, neighbour))
        return true;
    OGRGeometryH grown = OGR_G_Buffer(neighbour, clearance, 1);
    OGRGeometryH rest = grown ? OGR_G_Difference(building->shape, grown) : NULL;
    OGR_G_DestroyGeometry(grown);
    if (!rest)
        return hm_fail_gdal(error, "cannot part two buildings");
    OGR_G_DestroyGeometry(building->shape);
    building->shape = largest_polygon(rest);
    return true;
}

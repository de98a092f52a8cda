#include "vector/regular.h"

#include <complex.h>

#include <cpl_conv.h>
#include <gdal.h>

#include "geo/coverage.h"

/* A rectangle fits if it shares this much of its area with the outline, and no vertex is further
 * from it than the gap. A network rounds corners, so the share is low enough to let a disc pass;
 * but an outline whose radius varies by less than the share below is taken to be round. */
static const double least_shared = 0.89, roundness = 0.1;
static const double largest_gap = 2, least_tolerance = 0.6; /* in metres */

/* The steps of a slanting side become a line through their middles. True corners lose only an
 * eighth of a pixel. */
static OGRGeometryH cut_corners_of_ring(OGRGeometryH traced)
{
    const hm_points p = hm_points_of(traced);
    double complex *cut = CPLMalloc(2 * sizeof *cut * (size_t)p.count);
    int count = 0;
    for (int i = 1; i < p.count; i++) {
        const double complex from = p.x[i - 1] + p.y[i - 1] * I, side = p.x[i] + p.y[i] * I - from;
        const double half = 0.5 / (fabs(creal(side)) + fabs(cimag(side))); /* one of them is 0 */
        cut[count++] = from + half * side;
        if (half < 0.5)
            cut[count++] = from + (1 - half) * side;
    }
    cut[count] = cut[0];
    OGRGeometryH ring = OGR_G_CreateGeometry(wkbLinearRing);
    OGR_G_SetPoints(ring, count + 1, cut, sizeof *cut, (double *)cut + 1, sizeof *cut, NULL, 0);
    CPLFree(cut);
    CPLFree(p.x);
    return ring;
}

static OGRGeometryH cut_corners(OGRGeometryH traced)
{
    OGRGeometryH polygon = OGR_G_CreateGeometry(wkbPolygon);
    for (int r = 0; r < OGR_G_GetGeometryCount(traced); r++)
        OGR_G_AddGeometryDirectly(polygon, cut_corners_of_ring(OGR_G_GetGeometryRef(traced, r)));
    return polygon;
}

static void turning(double angle, double geotransform[6])
{
    geotransform[0] = geotransform[3] = 0;
    geotransform[1] = geotransform[5] = cos(angle);
    geotransform[4] = sin(angle), geotransform[2] = -geotransform[4];
}

/* The mean direction of the walls, where a quarter turn makes no difference. It is taken from
 * chords of the outline, which are long enough not to follow the steps of the pixels. */
static double main_direction(OGRGeometryH ring)
{
    enum { STEPS = 96, CHORD = 8 };
    const hm_points p = hm_points_of(ring);
    const double step = OGR_G_Length(ring) / STEPS;
    double complex points[STEPS] = {0}, from = p.x[0] + p.y[0] * I;
    double ahead = 0;
    for (int i = 1, done = 0; i < p.count; i++) {
        const double complex to = p.x[i] + p.y[i] * I;
        const double length = cabs(to - from);
        for (; ahead < length && done < STEPS; ahead += step)
            points[done++] = from + (to - from) * ahead / length;
        ahead -= length, from = to;
    }
    CPLFree(p.x);
    double complex sum = 0;
    for (int i = 0; i < STEPS; i++) {
        const double complex chord = points[(i + CHORD) % STEPS] - points[i];
        sum += chord * chord * chord * chord;
    }
    return carg(sum) / 4;
}

/* The upright box that has a ring's area and middle, and the same ratio of spreads along the axes.
 */
static hm_box equivalent_box(OGRGeometryH ring)
{
    double area = 0, x = 0, y = 0, xx = 0, yy = 0;
    const hm_points p = hm_points_of(ring);
    for (int i = 1; i < p.count; i++) {
        const double x0 = p.x[i - 1], y0 = p.y[i - 1], x1 = p.x[i], y1 = p.y[i];
        const double cross = x0 * y1 - x1 * y0;
        area += cross / 2;
        x += cross * (x0 + x1) / 6, xx += cross * (x0 * x0 + x0 * x1 + x1 * x1) / 12;
        y += cross * (y0 + y1) / 6, yy += cross * (y0 * y0 + y0 * y1 + y1 * y1) / 12;
    }
    CPLFree(p.x);
    x /= area, y /= area;
    const double ratio = sqrt((xx / area - x * x) / (yy / area - y * y));
    const double width = sqrt(fabs(area) * ratio);
    return hm_box_grow((hm_box){x, y, x, y}, width / 2, fabs(area) / width / 2);
}

static double share_covered(OGRGeometryH outline, hm_box box)
{
    const double across = 1 / (box.maxx - box.minx), down = 1 / (box.maxy - box.miny);
    OGRGeometryH moved = OGR_G_Clone(outline);
    hm_move_geometry_by(moved,
                        (double[]){-box.minx * across, across, 0, -box.miny * down, 0, down});
    double share;
    hm_cover(moved, (hm_window){0, 0, 1, 1}, &share);
    OGR_G_DestroyGeometry(moved);
    return share;
}

static bool fits(OGRGeometryH outline, hm_box box, OGRGeometryH rectangle)
{
    const hm_points p = hm_points_of(OGR_G_GetGeometryRef(outline, 0));
    const double radius = sqrt(OGR_G_Area(rectangle) / M_PI);
    const double complex middle = (box.minx + box.maxx) / 2 + (box.miny + box.maxy) / 2 * I;
    bool is_round = true, is_near = true;
    for (int i = 0; is_near && i < p.count; i++) {
        const double x = p.x[i], y = p.y[i];
        is_round = is_round && fabs(cabs(x + y * I - middle) / radius - 1) < roundness;
        const double outside =
            fmax(fmax(box.minx - x, x - box.maxx), fmax(box.miny - y, y - box.maxy));
        is_near = fabs(outside) <= largest_gap;
    }
    CPLFree(p.x);
    return is_near && !is_round && share_covered(outline, box) >= least_shared;
}

/* NULL if none fits. Both outlines are in metres. */
static OGRGeometryH fit_rectangle(OGRGeometryH stepped, OGRGeometryH smooth)
{
    const double angle = main_direction(OGR_G_GetGeometryRef(smooth, 0));
    double upright[6], back[6];
    turning(-angle, upright);
    turning(angle, back);
    stepped = OGR_G_Clone(stepped), smooth = OGR_G_Clone(smooth);
    hm_move_geometry_by(stepped, upright);
    hm_move_geometry_by(smooth, upright);
    const hm_box box = equivalent_box(OGR_G_GetGeometryRef(stepped, 0));
    OGRGeometryH rectangle = hm_box_polygon(box);
    const bool ok = fits(smooth, box, rectangle) && hm_move_geometry_by(rectangle, back);
    OGR_G_DestroyGeometry(stepped);
    OGR_G_DestroyGeometry(smooth);
    if (!ok)
        OGR_G_DestroyGeometry(rectangle);
    return ok ? rectangle : NULL;
}

/* Simplifying shaves a convex shape, so the tolerance is halved until the area holds. NULL if no
 * tolerance keeps that, and its rings. */
static OGRGeometryH simplify(OGRGeometryH smooth, double tolerance)
{
    for (int attempt = 0; attempt < 4; attempt++, tolerance /= 2) {
        OGRGeometryH simple = OGR_G_Simplify(smooth, tolerance); /* GEOS makes it valid */
        if (simple && OGR_G_GetGeometryType(simple) == wkbPolygon &&
            OGR_G_GetGeometryCount(simple) == OGR_G_GetGeometryCount(smooth) &&
            fabs(OGR_G_Area(simple) / OGR_G_Area(smooth) - 1) < 0.08)
            return simple;
        OGR_G_DestroyGeometry(simple);
    }
    return NULL;
}

OGRGeometryH hm_regular_shape(OGRGeometryH traced, const double to_metres[6])
{
    double to_pixels[6];
    if (!GDALInvGeoTransform((double *)to_metres, to_pixels))
        return OGR_G_Clone(traced);
    OGRGeometryH stepped = OGR_G_Clone(traced), smooth = cut_corners(traced);
    hm_move_geometry_by(stepped, to_metres);
    hm_move_geometry_by(smooth, to_metres);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    OGRGeometryH shape =
        OGR_G_GetGeometryCount(traced) == 1 ? fit_rectangle(stepped, smooth) : NULL;
    if (!shape)
        shape = simplify(smooth, fmax(least_tolerance, fmax(to_metres[1], to_metres[5])));
    CPLPopErrorHandler();
    OGR_G_DestroyGeometry(stepped);
    OGR_G_DestroyGeometry(smooth);
    if (!shape)
        return OGR_G_Clone(traced);
    hm_move_geometry_by(shape, to_pixels);
    return shape;
}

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
static hm_points cut_corners(hm_points traced)
{
    hm_points cut = hm_make_points(2 * traced.count);
    cut.count = 0;
    for (int i = 1; i < traced.count; i++) {
        const double x = traced.x[i - 1], y = traced.y[i - 1];
        const double across = traced.x[i] - x, down = traced.y[i] - y; /* one of them is 0 */
        const double half = 0.5 / (fabs(across) + fabs(down));
        cut.x[cut.count] = x + half * across, cut.y[cut.count++] = y + half * down;
        if (half < 0.5)
            cut.x[cut.count] = x + (1 - half) * across, cut.y[cut.count++] = y + (1 - half) * down;
    }
    cut.x[cut.count] = cut.x[0], cut.y[cut.count++] = cut.y[0];
    return cut;
}

static void turning(double angle, double geotransform[6])
{
    geotransform[0] = geotransform[3] = 0;
    geotransform[1] = geotransform[5] = cos(angle);
    geotransform[4] = sin(angle), geotransform[2] = -geotransform[4];
}

/* hypot() guards against overflow, at several times the cost. */
static double length_of(double x, double y)
{
    return sqrt(x * x + y * y);
}

/* The mean direction of the walls, where a quarter turn makes no difference. It is taken from
 * chords of the outline, which are long enough not to follow the steps of the pixels. */
static double main_direction(hm_points p)
{
    enum { STEPS = 96, CHORD = 8 };
    double around = 0, ahead = 0;
    for (int i = 1; i < p.count; i++)
        around += length_of(p.x[i] - p.x[i - 1], p.y[i] - p.y[i - 1]);
    double complex points[STEPS] = {0}, from = p.x[0] + p.y[0] * I;
    for (int i = 1, done = 0; i < p.count; i++) {
        const double complex to = p.x[i] + p.y[i] * I;
        const double length = length_of(creal(to - from), cimag(to - from));
        const double complex along = (to - from) / length;
        for (; ahead < length && done < STEPS; ahead += around / STEPS)
            points[done++] = from + along * ahead;
        ahead -= length, from = to;
    }
    double complex sum = 0;
    for (int i = 0; i < STEPS; i++) {
        const double complex chord = points[(i + CHORD) % STEPS] - points[i];
        sum += (chord * chord) * (chord * chord);
    }
    return carg(sum) / 4;
}

/* The upright box that has a ring's area and middle, and the same ratio of spreads along the axes.
 */
static hm_box equivalent_box(hm_points p)
{
    double area = 0, x = 0, y = 0, xx = 0, yy = 0;
    for (int i = 1; i < p.count; i++) {
        const double x0 = p.x[i - 1], y0 = p.y[i - 1], x1 = p.x[i], y1 = p.y[i];
        const double cross = x0 * y1 - x1 * y0;
        area += cross / 2;
        x += cross * (x0 + x1), xx += cross * (x0 * x0 + x0 * x1 + x1 * x1);
        y += cross * (y0 + y1), yy += cross * (y0 * y0 + y0 * y1 + y1 * y1);
    }
    x /= 6 * area, y /= 6 * area;
    const double ratio = sqrt((xx / (12 * area) - x * x) / (yy / (12 * area) - y * y));
    const double width = sqrt(fabs(area) * ratio);
    return hm_box_grow((hm_box){x, y, x, y}, width / 2, fabs(area) / width / 2);
}

/* It moves the points. */
static bool fits(hm_points p, hm_box box)
{
    const double width = box.maxx - box.minx, height = box.maxy - box.miny;
    const double radius = sqrt(width * height / M_PI);
    bool is_round = true;
    for (int i = 0; i < p.count; i++) {
        const double x = fabs(p.x[i] - box.minx - width / 2);
        const double y = fabs(p.y[i] - box.miny - height / 2);
        const double outside = x - width / 2 > y - height / 2 ? x - width / 2 : y - height / 2;
        if (!(fabs(outside) <= largest_gap))
            return false;
        is_round = is_round && fabs(length_of(x, y) / radius - 1) < roundness;
    }
    hm_move_points_by(
        p, (double[]){-box.minx / width, 1 / width, 0, -box.miny / height, 0, 1 / height});
    return !is_round && hm_cover_unit_square(p) >= least_shared;
}

/* It moves the points. NULL if none fits. */
static OGRGeometryH fit_rectangle(hm_points stepped, hm_points smooth)
{
    const double angle = main_direction(smooth);
    double upright[6], back[6];
    turning(-angle, upright);
    turning(angle, back);
    hm_move_points_by(stepped, upright);
    hm_move_points_by(smooth, upright);
    const hm_box box = equivalent_box(stepped);
    OGRGeometryH rectangle = fits(smooth, box) ? hm_box_polygon(box) : NULL;
    if (rectangle)
        hm_move_geometry_by(rectangle, back);
    return rectangle;
}

/* Douglas and Peucker's method: adds what it keeps of the points (first, last]. `kept` may share
 * their memory. */
static void keep_corners(hm_points p, int first, int last, double tolerance, hm_points *kept)
{
    const double dx = p.x[last] - p.x[first], dy = p.y[last] - p.y[first];
    const double square = dx * dx + dy * dy, length = sqrt(square);
    int furthest = 0;
    double most = tolerance;
    for (int i = first + 1; i < last; i++) {
        const double x = p.x[i] - p.x[first], y = p.y[i] - p.y[first], along = x * dx + y * dy;
        const double distance = along <= 0 ? length_of(x, y)
                                : along >= square
                                    ? length_of(p.x[i] - p.x[last], p.y[i] - p.y[last])
                                    : fabs((x * dy - y * dx) / square) * length;
        if (distance > most)
            most = distance, furthest = i;
    }
    if (furthest) {
        keep_corners(p, first, furthest, tolerance, kept);
        keep_corners(p, furthest, last, tolerance, kept);
    } else {
        kept->x[kept->count] = p.x[last], kept->y[kept->count++] = p.y[last];
    }
}

/* Whether the edge that ends at point j lies clearly to one side of the one that ends at i. */
static bool is_aside(hm_points p, int i, int j)
{
    const double dx = p.x[i] - p.x[i - 1], dy = p.y[i] - p.y[i - 1];
    return (dx * (p.y[j] - p.y[i]) - dy * (p.x[j] - p.x[i])) *
               (dx * (p.y[j - 1] - p.y[i]) - dy * (p.x[j - 1] - p.x[i])) >
           1e-6;
}

/* It spares most rings the slower test of GEOS. */
static bool is_clearly_simple(hm_points ring)
{
    enum { MOST_POINTS = 100 };
    bool simple = ring.count <= MOST_POINTS;
    for (int i = 1; simple && i < ring.count; i++)
        for (int j = i + 2; simple && j < ring.count - (i == 1); j++)
            simple = is_aside(ring, i, j) || is_aside(ring, j, i);
    return simple;
}

/* A valid geometry, which may have lost rings or fallen apart. NULL if GEOS fails. */
static OGRGeometryH simplify_rings(OGRGeometryH smooth, double tolerance)
{
    OGRGeometryH polygon = OGR_G_CreateGeometry(wkbPolygon);
    bool is_valid = true;
    for (int r = 0; r < OGR_G_GetGeometryCount(smooth) && r == OGR_G_GetGeometryCount(polygon);
         r++) {
        const hm_points ring = hm_points_of(OGR_G_GetGeometryRef(smooth, r));
        hm_points kept = {1, ring.x, ring.y};
        keep_corners(ring, 0, ring.count - 1, tolerance, &kept);
        if (kept.count > 3)
            hm_add_ring(polygon, kept);
        is_valid = kept.count <= 3 || (r == 0 && is_clearly_simple(kept));
        CPLFree(ring.x);
    }
    if (is_valid || OGR_G_IsValid(polygon))
        return polygon;
    OGRGeometryH mended = OGR_G_Buffer(polygon, 0, 1);
    OGR_G_DestroyGeometry(polygon);
    return mended;
}

/* Simplifying shaves a convex shape, so the tolerance is halved until the area holds. NULL if no
 * tolerance keeps that, and its rings. */
static OGRGeometryH simplify(OGRGeometryH smooth, double tolerance)
{
    for (int attempt = 0; attempt < 4; attempt++, tolerance /= 2) {
        OGRGeometryH simple = simplify_rings(smooth, tolerance);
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
    OGRGeometryH shape = NULL, smooth = OGR_G_CreateGeometry(wkbPolygon);
    for (int r = 0, count = OGR_G_GetGeometryCount(traced); r < count; r++) {
        const hm_points stepped = hm_points_of(OGR_G_GetGeometryRef(traced, r));
        const hm_points cut = cut_corners(stepped);
        hm_move_points_by(stepped, to_metres);
        hm_move_points_by(cut, to_metres);
        hm_add_ring(smooth, cut);
        shape = count == 1 ? fit_rectangle(stepped, cut) : NULL;
        CPLFree(stepped.x);
        CPLFree(cut.x);
    }
    if (!shape) {
        CPLPushErrorHandler(CPLQuietErrorHandler);
        shape = simplify(smooth, fmax(least_tolerance, fmax(to_metres[1], to_metres[5])));
        CPLPopErrorHandler();
    }
    OGR_G_DestroyGeometry(smooth);
    if (!shape)
        return OGR_G_Clone(traced);
    hm_move_geometry_by(shape, to_pixels);
    return shape;
}

/* An edge covers all that lies to its right, for the height that it spans, with a sign for its
 * direction; over a closed ring that leaves the inside. Each piece of an edge notes how the
 * coverage changes at its own pixel and at the next, and a running sum along each row gives the
 * shares. */
#include "geo/coverage.h"

#include <string.h>

#include <cpl_conv.h>

static const double rounding = 1e-9; /* a running sum does not come back to exactly 0 */

/* The part of an edge that spans `height` of one row, between two values of x. */
static void add_to_row(double *row, int64_t width, double left, double right, double height)
{
    if (left >= (double)width)
        return;
    if (right <= 0) {
        row[0] += height;
        return;
    }
    const double span = right - left;
    if (left < 0)
        row[0] += height * -left / span;
    for (int64_t x = (int64_t)fmax(left, 0); x < width && (double)x <= right; x++) {
        const double from = fmax(left, (double)x), to = fmin(right, (double)x + 1);
        const double part = span > 0 ? height * (to - from) / span : height;
        const double before = (from + to) / 2 - (double)x;
        row[x] += part * (1 - before);
        if (x + 1 < width)
            row[x + 1] += part * before;
    }
}

/* From the upper end to the lower. */
static void add_edge(double *changes, hm_window w, const double from[2], const double to[2],
                     double sign)
{
    const double top = fmax(from[1], 0), bottom = fmin(to[1], (double)w.height);
    if (top >= bottom)
        return;
    const double slope = (to[0] - from[0]) / (to[1] - from[1]);
    for (int64_t y = (int64_t)top; (double)y < bottom; y++) {
        const double upper = fmax(top, (double)y), lower = fmin(bottom, (double)y + 1);
        const double a = from[0] + slope * (upper - from[1]),
                     b = from[0] + slope * (lower - from[1]);
        add_to_row(changes + y * w.width, w.width, fmin(a, b), fmax(a, b), sign * (lower - upper));
    }
}

static void add_ring(double *changes, hm_window w, hm_points p, bool is_shell)
{
    const double sign = hm_is_clockwise(p) == is_shell ? 1 : -1;
    for (int i = 1; i < p.count; i++) {
        const double from[] = {p.x[i - 1] - (double)w.x, p.y[i - 1] - (double)w.y};
        const double to[] = {p.x[i] - (double)w.x, p.y[i] - (double)w.y};
        if (from[1] < to[1])
            add_edge(changes, w, from, to, sign);
        else
            add_edge(changes, w, to, from, -sign);
    }
}

double hm_cover_unit_square(hm_points ring)
{
    double share = 0;
    add_ring(&share, (hm_window){0, 0, 1, 1}, ring, true);
    return share;
}

void hm_cover(OGRGeometryH polygon, hm_window window, double *shares)
{
    memset(shares, 0, (size_t)hm_window_area(window) * sizeof *shares);
    for (int i = 0; i < OGR_G_GetGeometryCount(polygon); i++) {
        const hm_points ring = hm_points_of(OGR_G_GetGeometryRef(polygon, i));
        add_ring(shares, window, ring, i == 0);
        CPLFree(ring.x);
    }
    for (int64_t y = 0; y < window.height; y++) {
        double sum = 0, *row = shares + y * window.width;
        for (int64_t x = 0; x < window.width; x++) {
            sum += row[x];
            row[x] = sum < rounding ? 0 : sum > 1 - rounding ? 1 : sum;
        }
    }
}

/* Flips each point for each edge to its left. */
static void cross_rings(OGRGeometryH geometry, size_t count, const double (*points)[2],
                        const double rows[2], bool *inside)
{
    const int parts = OGR_G_GetGeometryCount(geometry);
    for (int i = 0; i < parts; i++)
        cross_rings(OGR_G_GetGeometryRef(geometry, i), count, points, rows, inside);
    if (OGR_G_GetDimension(geometry) != 1)
        return;
    const hm_points p = hm_points_of(geometry);
    for (int i = 1; i < p.count; i++) {
        const int top = p.y[i] < p.y[i - 1] ? i : i - 1, bottom = 2 * i - 1 - top;
        if (p.y[bottom] <= rows[0] || p.y[top] > rows[1] || p.y[top] == p.y[bottom])
            continue;
        const double slope = (p.x[bottom] - p.x[top]) / (p.y[bottom] - p.y[top]);
        for (size_t k = 0; k < count; k++)
            inside[k] ^= points[k][1] >= p.y[top] && points[k][1] < p.y[bottom] &&
                         points[k][0] >= p.x[top] + slope * (points[k][1] - p.y[top]);
    }
    CPLFree(p.x);
}

void hm_cover_points(OGRGeometryH polygons, size_t count, const double (*points)[2], bool *inside)
{
    double rows[] = {INFINITY, -INFINITY};
    for (size_t k = 0; k < count; k++) {
        rows[0] = fmin(rows[0], points[k][1]), rows[1] = fmax(rows[1], points[k][1]);
        inside[k] = false;
    }
    cross_rings(polygons, count, points, rows, inside);
}

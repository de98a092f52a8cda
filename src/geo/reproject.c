#include "geo/reproject.h"

enum {
    MOST_SPLITS = 30,
    PIECES_OF_A_TURN = 16 /* an edge is kept shorter than this, so that its way round is clear */
};

/* Where an edge is probed and split. An edge that bends both ways can be true at its middle. */
static const double probe_at = 0.4;

typedef struct vertex {
    double from_x, from_y, x, y;
} vertex;

/* Of all the x that are one place, the nearest to `near`. */
static double nearest(double x, double near, double period)
{
    return period && isfinite(near) ? x - period * nearbyint((x - near) / period) : x;
}

static vertex project(const hm_projection *p, double x, double y, double near)
{
    vertex v = {x, y, x, y};
    p->move(p->context, 1, &v.x, &v.y);
    v.x = nearest(v.x, near, p->period);
    return v;
}

static bool is_straight(const hm_projection *p, vertex a, vertex probe, vertex b)
{
    const double dx = b.x - a.x, dy = b.y - a.y, length = hypot(dx, dy);
    if ((p->period && fabs(dx) > p->period / PIECES_OF_A_TURN) ||
        (p->source_period && fabs(b.from_x - a.from_x) > p->source_period / PIECES_OF_A_TURN))
        return false;
    return hypot(probe.x - a.x, probe.y - a.y) <= length + p->tolerance &&
           fabs(dx * (probe.y - a.y) - dy * (probe.x - a.x)) <= p->tolerance * length;
}

/* Adds the vertices after `*at` up to `b`, and leaves the last in `*at`. */
static bool add_edge(const hm_projection *p, vertex *at, vertex b, int splits, OGRGeometryH line)
{
    const vertex a = *at;
    const vertex probe = project(p, a.from_x + probe_at * (b.from_x - a.from_x),
                                 a.from_y + probe_at * (b.from_y - a.from_y), a.x);
    b.x = nearest(b.x, a.x, p->period);
    if (!isfinite(probe.x + probe.y + b.x + b.y))
        return false;
    if (splits < MOST_SPLITS && !is_straight(p, a, probe, b))
        return add_edge(p, at, probe, splits + 1, line) && add_edge(p, at, b, splits + 1, line);
    OGR_G_AddPoint_2D(line, b.x, b.y);
    *at = b;
    return true;
}

/* Fills `to`, starting as near as can be to `near`, which may be NaN. */
static bool reproject_line(const hm_projection *p, OGRGeometryH from, double near, OGRGeometryH to)
{
    vertex at = project(p, OGR_G_GetX(from, 0), OGR_G_GetY(from, 0), near);
    OGR_G_AddPoint_2D(to, at.x, at.y);
    bool ok = isfinite(at.x + at.y);
    for (int i = 1, count = OGR_G_GetPointCount(from); ok && i < count; i++)
        ok = add_edge(p, &at, project(p, OGR_G_GetX(from, i), OGR_G_GetY(from, i), NAN), 0, to);
    return ok;
}

/* Takes a line that ends a turn from its start. It is cut open at the vertex nearest to the pole,
 * since from any other the way there could cross it. */
static OGRGeometryH close_through_pole(OGRGeometryH line, double turn, double pole)
{
    const int count = OGR_G_GetPointCount(line) - 1;
    int first = 0;
    for (int i = 1; i < count; i++)
        first = fabs(OGR_G_GetY(line, i)) > fabs(OGR_G_GetY(line, first)) ? i : first;
    /* With few enough bits to come back exactly from a turn, the two sides of the cut can meet. */
    OGR_G_SetPoint_2D(line, first, ldexp(round(ldexp(OGR_G_GetX(line, first), 32)), -32),
                      OGR_G_GetY(line, first));
    OGRGeometryH ring = OGR_G_CreateGeometry(wkbLinearRing);
    for (int i = first; i <= first + count; i++)
        OGR_G_AddPoint_2D(ring, OGR_G_GetX(line, i % count) + (i < count ? 0 : turn),
                          OGR_G_GetY(line, i % count));
    pole = copysign(pole, OGR_G_GetY(line, first));
    OGR_G_AddPoint_2D(ring, OGR_G_GetX(line, first) + turn, pole);
    OGR_G_AddPoint_2D(ring, OGR_G_GetX(line, first), pole);
    OGR_G_DestroyGeometry(line);
    return ring;
}

/* Adds a ring to a polygon, and tells whether it goes round a pole. */
static bool add_ring(const hm_projection *p, OGRGeometryH from, double near, OGRGeometryH polygon,
                     bool *round_pole)
{
    OGRGeometryH ring = OGR_G_CreateGeometry(wkbLinearRing);
    const bool ok = reproject_line(p, from, near, ring);
    const double turn = OGR_G_GetX(ring, OGR_G_GetPointCount(ring) - 1) - OGR_G_GetX(ring, 0);
    *round_pole = ok && p->period && fabs(turn) > p->period / 2;
    if (*round_pole)
        ring = close_through_pole(ring, copysign(p->period, turn), p->pole);
    OGR_G_CloseRings(ring);
    OGR_G_AddGeometryDirectly(polygon, ring);
    return ok;
}

/* A shell round a pole is cut open along a meridian, which its holes may cross. Takes the shell. */
static OGRGeometryH subtract_holes(const hm_projection *p, OGRGeometryH from, double middle,
                                   OGRGeometryH shell)
{
    OGRGeometryH holes = OGR_G_CreateGeometry(wkbMultiPolygon);
    bool ok = true, round_pole;
    for (int i = 1; ok && i < OGR_G_GetGeometryCount(from); i++) {
        for (int turn = -2; ok && turn <= 2; turn++) {
            OGRGeometryH hole = OGR_G_CreateGeometry(wkbPolygon);
            ok = add_ring(p, OGR_G_GetGeometryRef(from, i), middle + turn * p->period, hole,
                          &round_pole);
            OGRGeometryH valid = hm_valid_copy(hole);
            hm_add_polygons(holes, valid);
            OGR_G_DestroyGeometry(valid);
            OGR_G_DestroyGeometry(hole);
        }
    }
    OGRGeometryH all = ok ? OGR_G_UnionCascaded(holes) : NULL, valid = hm_valid_copy(shell);
    OGRGeometryH result = all ? OGR_G_Difference(valid, all) : NULL;
    OGR_G_DestroyGeometry(valid);
    OGR_G_DestroyGeometry(all);
    OGR_G_DestroyGeometry(holes);
    OGR_G_DestroyGeometry(shell);
    return result;
}

static OGRGeometryH reproject_polygon(const hm_projection *p, OGRGeometryH from)
{
    OGRGeometryH polygon = OGR_G_CreateGeometry(wkbPolygon);
    const int rings = OGR_G_GetGeometryCount(from);
    bool round_pole;
    bool ok = add_ring(p, OGR_G_GetGeometryRef(from, 0), NAN, polygon, &round_pole);
    const hm_box box = hm_box_of(polygon);
    const double middle = (box.minx + box.maxx) / 2;
    if (ok && round_pole && rings > 1)
        return subtract_holes(p, from, middle, polygon);
    for (int i = 1; ok && i < rings; i++)
        ok = OGR_G_IsEmpty(OGR_G_GetGeometryRef(from, i)) ||
             add_ring(p, OGR_G_GetGeometryRef(from, i), middle, polygon, &round_pole);
    if (!ok)
        OGR_G_DestroyGeometry(polygon);
    return ok ? polygon : NULL;
}

OGRGeometryH hm_reproject(OGRGeometryH part, const hm_projection *projection)
{
    const int dimension = OGR_G_GetDimension(part);
    if (dimension == 2)
        return reproject_polygon(projection, part);
    OGRGeometryH result = OGR_G_CreateGeometry(dimension ? wkbLineString : wkbPoint);
    if (reproject_line(projection, part, NAN, result))
        return result;
    OGR_G_DestroyGeometry(result);
    return NULL;
}

typedef struct end_of_world {
    double x, period;
} end_of_world;

static void move_to_end(const void *context, int count, double *x, double *y)
{
    (void)y;
    const end_of_world *end = context;
    for (int i = 0; i < count; i++)
        x[i] = nearest(x[i], end->x, end->period);
}

void hm_rejoin(OGRGeometryH part, double period)
{
    const hm_box box = hm_box_of(part);
    const double small = hm_rejoin_reach(period);
    if (!period || box.maxx - box.minx < period - small || box.maxy - box.miny > small)
        return;
    const end_of_world end = {box.maxx, period};
    OGRGeometryH trial = OGR_G_Clone(part);
    hm_move_geometry(trial, move_to_end, &end);
    const hm_box joined = hm_box_of(trial);
    OGR_G_DestroyGeometry(trial);
    /* What has no width that way is a belt round the whole world. */
    if (joined.maxx - joined.minx > period * 1e-9 && joined.maxx - joined.minx <= small)
        hm_move_geometry(part, move_to_end, &end);
}

typedef struct folder {
    const hm_projection *projection;
    OGRGeometryH result;
} folder;

static bool fold_polygon(void *context, OGRGeometryH part)
{
    const folder *f = context;
    OGRGeometryH whole = hm_reproject(part, f->projection);
    if (!whole)
        return false;
    const hm_box box = hm_box_of(whole), world = {-180, -INFINITY, 180, INFINITY};
    OGRGeometryH pieces = OGR_G_CreateGeometry(wkbMultiPolygon);
    bool ok = true;
    for (int turn = (int)floor(box.minx / 360 + 0.5); ok && turn * 360 - 180 < box.maxx; turn++) {
        OGRGeometryH piece = hm_clip(whole, hm_box_shift(world, turn * 360));
        if ((ok = piece != NULL)) {
            hm_shift_geometry(piece, -turn * 360);
            hm_add_polygons(pieces, piece);
        }
        OGR_G_DestroyGeometry(piece);
    }
    /* The pieces of a shape that goes all the way round meet again. */
    OGRGeometryH joined = ok && box.maxx - box.minx > 359 ? OGR_G_UnionCascaded(pieces) : NULL;
    hm_add_polygons(f->result, joined ? joined : pieces);
    OGR_G_DestroyGeometry(joined);
    OGR_G_DestroyGeometry(pieces);
    OGR_G_DestroyGeometry(whole);
    return ok;
}

OGRGeometryH hm_reproject_to_degrees(OGRGeometryH geometry, const hm_projection *projection)
{
    if (OGR_G_GetDimension(geometry) == 0) {
        OGRGeometryH point = hm_reproject(geometry, projection);
        if (point)
            OGR_G_SetPoint_2D(point, 0, remainder(OGR_G_GetX(point, 0), 360), OGR_G_GetY(point, 0));
        return point;
    }
    folder f = {projection, OGR_G_CreateGeometry(wkbMultiPolygon)};
    if (hm_for_each_part(geometry, fold_polygon, &f))
        return f.result;
    OGR_G_DestroyGeometry(f.result);
    return NULL;
}

/* Each run has two vertical edges: number 2 i goes down the left of run i, and 2 i + 1 up its
 * right. Along the line between two rows, the boundary runs wherever just one of them has a cell,
 * so the ends of their edges, taken from left to right, pair off: first with second, third with
 * fourth. Following the pairs gives the rings.
 *
 * Where two cells meet at a corner, two edges end at one point and their order is a choice. If the
 * cells are of different parts, each ring turns round its own cell. If they are of one part, each
 * turns round an empty cell. Either way no ring touches itself, which is what validity asks. */
#include "vector/trace.h"

#include <stdlib.h>

#include <cpl_conv.h>

#include "geo/geometry.h"

typedef struct tracer {
    const hm_run *runs;
    int64_t *part; /* union-find over runs; a root is the first run of its part */
    int64_t *next; /* for each edge, the one that follows it; -1 once it is traced */
} tracer;

static int compare_runs(const void *a, const void *b)
{
    const hm_run *p = a, *q = b;
    return p->y != q->y ? (p->y > q->y) - (p->y < q->y) : (p->x > q->x) - (p->x < q->x);
}

static int64_t part_of(const tracer *t, int64_t run)
{
    while (t->part[run] != run)
        run = t->part[run] = t->part[t->part[run]];
    return run;
}

static int32_t edge_x(const tracer *t, int64_t edge)
{
    return edge % 2 ? t->runs[edge / 2].end : t->runs[edge / 2].x;
}

/* Work on a line between rows: runs [first, middle) are above it, and [middle, end) below. */
typedef void line_step(const tracer *t, int64_t first, int64_t middle, int64_t end);

static void join_parts(const tracer *t, int64_t first, int64_t middle, int64_t end)
{
    for (int64_t above = first, below = middle; above < middle && below < end;) {
        const hm_run *a = &t->runs[above], *b = &t->runs[below];
        if (a->x < b->end && b->x < a->end) {
            const int64_t p = part_of(t, above), q = part_of(t, below);
            t->part[hm_max(p, q)] = hm_min(p, q);
        }
        if (a->end < b->end)
            above++;
        else
            below++;
    }
}

static bool comes_first(const tracer *t, int64_t above, int64_t below)
{
    if (edge_x(t, above) != edge_x(t, below))
        return edge_x(t, above) < edge_x(t, below);
    const bool one_part = part_of(t, above / 2) == part_of(t, below / 2);
    return (above % 2 == 1) != one_part;
}

static void link_edges(const tracer *t, int64_t first, int64_t middle, int64_t end)
{
    /* The usual line: one run goes on from another. */
    if (middle == first + 1 && end == middle + 1 && t->runs[first].x < t->runs[middle].end &&
        t->runs[middle].x < t->runs[first].end) {
        t->next[2 * first] = 2 * middle, t->next[2 * middle + 1] = 2 * first + 1;
        return;
    }
    for (int64_t above = 2 * first, below = 2 * middle; above < 2 * middle || below < 2 * end;) {
        int64_t arriving = 0, leaving = 0;
        for (int i = 0; i < 2; i++) {
            const bool from_above =
                below == 2 * end || (above < 2 * middle && comes_first(t, above, below));
            const int64_t edge = from_above ? above++ : below++;
            *((edge % 2 == 0) == from_above ? &arriving : &leaving) = edge;
        }
        t->next[arriving] = leaving;
    }
}

static void for_each_line(const tracer *t, int64_t count, line_step *step)
{
    int64_t first = 0, middle = 0;
    for (int64_t end = 0; middle < count; first = middle, middle = end) {
        while (end < count && t->runs[end].y == t->runs[middle].y)
            end++;
        if (first < middle && t->runs[first].y + 1 < t->runs[middle].y) {
            step(t, first, middle, middle);
            first = middle;
        }
        step(t, first, middle, end);
    }
    step(t, first, count, count);
}

/* `ring` has room for the corners. */
static hm_points trace_ring(const tracer *t, int64_t edge, hm_points ring)
{
    for (ring.count = 0; t->next[edge] >= 0;) {
        const int64_t next = t->next[edge];
        const int64_t run = edge / 2;
        const double y = t->runs[run].y + (edge % 2 == 0);
        if (edge_x(t, edge) != edge_x(t, next)) {
            ring.x[ring.count] = edge_x(t, edge), ring.y[ring.count++] = y;
            ring.x[ring.count] = edge_x(t, next), ring.y[ring.count++] = y;
        }
        t->next[edge] = -1;
        edge = next;
    }
    ring.x[ring.count] = ring.x[0], ring.y[ring.count++] = ring.y[0];
    return ring;
}

OGRGeometryH hm_trace_polygons(hm_runs *runs, hm_error *error)
{
    size_t sorted = 1;
    while (sorted < runs->count && compare_runs(&runs->items[sorted - 1], &runs->items[sorted]) < 0)
        sorted++;
    if (sorted < runs->count)
        qsort(runs->items, runs->count, sizeof *runs->items, compare_runs);
    const hm_runs apart = *runs;
    runs->count = 0;
    for (size_t i = 0; i < apart.count; i++)
        if (!hm_runs_extend(runs, apart.items[i], error))
            return NULL;
    const int64_t count = (int64_t)runs->count;
    int64_t *memory = hm_allocate(runs->count, 4 * sizeof *memory, error);
    if (!memory)
        return NULL;
    const hm_points room = hm_make_points(4 * (int)count + 1);
    const tracer t = {runs->items, memory, memory + 2 * count};
    int64_t *polygon_of = memory + count; /* by the first run of a part */
    for (int64_t i = 0; i < count; i++)
        t.part[i] = i;
    for_each_line(&t, count, join_parts);
    for_each_line(&t, count, link_edges);

    /* The left edge of a part's first run is on its shell, so the shell comes before the holes. */
    OGRGeometryH polygons = OGR_G_CreateGeometry(wkbMultiPolygon);
    for (int64_t edge = 0; edge < 2 * count; edge++) {
        if (t.next[edge] < 0)
            continue;
        const int64_t part = part_of(&t, edge / 2);
        if (edge == 2 * part) {
            polygon_of[part] = OGR_G_GetGeometryCount(polygons);
            OGR_G_AddGeometryDirectly(polygons, OGR_G_CreateGeometry(wkbPolygon));
        }
        hm_add_ring(OGR_G_GetGeometryRef(polygons, (int)polygon_of[part]),
                    trace_ring(&t, edge, room));
    }
    CPLFree(room.x);
    free(memory);
    return polygons;
}

#include "learn/count/draw.h"

#include "learn/random.h"
#include "learn/sample/reservoir.h"
#include "maps/pass.h"
#include "maps/values.h"

enum {
    PART_SIDE = 256,
    MOST_METRES = 270,   /* across a square, which should fit on a screen */
    MOST_BUILDINGS = 12, /* that the map has in a square, unless it is as small as can be */
    LEAST_SIDE = 2,
    LEAST_SQUARES = 400 /* a map with fewer gets smaller ones, or a sample would be a census */
};

/* Of the chances, this share goes by area alone, so that what the map is blind to is found. The
 * rest goes by the root of the mapped count, as the map's error in a square does. */
static const double even_share = 0.3;

static const double census_cutoff = 1e9;

typedef struct drawing {
    hm_reducer reducer;
    int side;
    int64_t squares; /* these three are of the whole map */
    double roots, area;

    hm_reservoir drawn; /* its `most` is 0 while those are added up */
} drawing;

/* One part, on a worker. */
typedef struct land {
    hm_window window;
    float *counts; /* NaN where unseen */
    double *areas;
    hm_buffer *partial;
} land;

static bool cut(const land *part, int64_t left, int64_t top, int side, hm_error *error)
{
    const hm_window w = part->window;
    hm_drawn_square square = {.cells = hm_window_intersect((hm_window){left, top, side, side}, w)};
    for (int64_t y = 0; y < square.cells.height; y++) {
        for (int64_t x = 0; x < square.cells.width; x++) {
            const int64_t at = (top + y - w.y) * w.width + left + x - w.x;
            if (isnan(part->counts[at]))
                continue;
            square.seen[y] |= (uint32_t)1 << x;
            square.mapped += part->counts[at], square.area += part->areas[at];
        }
    }
    if (square.mapped <= MOST_BUILDINGS || side == LEAST_SIDE)
        return square.area == 0 || hm_buffer_add(part->partial, &square, sizeof square, error);
    const int64_t half = side / 2;
    for (int i = 0; i < 4; i++)
        if (!cut(part, left + i % 2 * half, top + i / 2 * half, side / 2, error))
            return false;
    return true;
}

static bool reduce(const hm_reducer *reducer, const hm_part *part, const hm_region *inputs,
                   hm_lane *lane, hm_buffer *partial, hm_error *error)
{
    const hm_map *map = reducer->inputs[0].map;
    const hm_window w = part->window;
    const int64_t count = hm_window_area(w);
    const int side = ((const drawing *)reducer)->side;
    const land own = {w, hm_scratch(lane, count, HM_DENSITY_BANDS * sizeof(float), error),
                      hm_scratch(lane, count, sizeof(double), error), partial};
    uint8_t *inside = hm_scratch(lane, count, 1, error);
    bool ok = own.counts && own.areas && inside &&
              hm_map_density(map, inputs, w, own.counts, error) &&
              hm_map_inside(map, w, inside, error);
    if (ok)
        hm_map_cell_areas(map, w, own.areas);
    for (int64_t i = 0; ok && i < count; i++)
        own.counts[i] = inside[i] ? own.counts[i] : NAN;
    for (int64_t y = w.y; y < w.y + w.height; y += side)
        for (int64_t x = w.x; x < w.x + w.width; x += side)
            ok = ok && cut(&own, x, y, side, error);
    return ok;
}

static double size_of(const drawing *self, const hm_drawn_square *square)
{
    const double even = square->area / self->area;
    const double by_count = self->roots > 0 ? sqrt(square->mapped) / self->roots : even;
    return HM_ALL_SIZES * (even_share * even + (1 - even_share) * by_count);
}

static bool offer(drawing *self, hm_drawn_square square, hm_error *error)
{
    uint64_t state = hm_random_at(self->drawn.seed, square.cells.x, square.cells.y);
    square.size = size_of(self, &square);
    square.key = hm_uniform(&state) / square.size;
    return hm_reservoir_add(&self->drawn, &square, error);
}

static bool merge(hm_reducer *reducer, const hm_part *part, hm_cursor partial, hm_error *error)
{
    (void)part;
    drawing *self = (drawing *)reducer;
    for (const hm_drawn_square *square; (square = hm_take(&partial, sizeof *square));) {
        if (!self->drawn.most)
            self->squares++, self->roots += sqrt(square->mapped), self->area += square->area;
        else if (!offer(self, *square, error))
            return false;
    }
    return true;
}

bool hm_draw_squares(hm_map *density, size_t wanted, uint64_t seed, hm_square_sample *sample,
                     const hm_progress *progress, hm_error *error)
{
    drawing self = {.reducer = {"squares", {{.map = density}}, .reduce = reduce, .merge = merge},
                    .side = HM_WIDEST_SQUARE};
    const hm_pass pass = {.grid = density, .reducers = {&self.reducer}, .side = PART_SIDE};
    while (self.side > LEAST_SIDE && self.side * density->grid.pixel_size > MOST_METRES)
        self.side /= 2;
    hm_progress_part part;
    for (const hm_progress *shown = hm_part_of(&part, progress, 0, 0.5);; self.side /= 2) {
        self.squares = 0, self.roots = self.area = 0;
        if (!hm_run_pass(&pass, shown, error))
            return false;
        if (self.squares >= LEAST_SQUARES || self.side <= 2 * LEAST_SIDE)
            break;
        shown = &hm_only_cancel;
    }
    if (self.squares == 0)
        return hm_fail(error, "%s has no seen land to draw squares from", density->name);

    /* Draws from different maps are independent, even with one seed, and so can be pooled. */
    seed = hm_random_at(seed, self.squares, llround(self.roots * 16));
    self.drawn = (hm_reservoir){wanted, sizeof(hm_drawn_square), .seed = seed};
    const bool ok = hm_run_pass(&pass, hm_part_of(&part, progress, 0.5, 1), error);
    hm_reservoir_sort(&self.drawn);
    *sample = (hm_square_sample){self.drawn.items, self.drawn.count, (int)(seed % 900000) + 100000,
                                 self.area};
    const double last =
        self.drawn.limit > 0 ? fmin(self.drawn.limit, census_cutoff) : census_cutoff;
    for (size_t i = 0; i < sample->count; i++)
        sample->squares[i].cutoff = i + 1 < sample->count ? sample->squares[i + 1].key : last;
    return ok;
}

OGRGeometryH hm_seen_part(const hm_drawn_square *square)
{
    const hm_window w = square->cells;
    OGRGeometryH runs = OGR_G_CreateGeometry(wkbMultiPolygon);
    for (int y = 0, below; y < w.height; y = below) {
        const uint64_t row = square->seen[y];
        for (below = y + 1; below < w.height && square->seen[below] == row;)
            below++;
        for (int x = 0, end; x < w.width; x = end + 1) {
            for (end = x; row >> end & 1;)
                end++;
            const hm_window run = {w.x + x, w.y + y, end - x, below - y};
            if (end > x)
                OGR_G_AddGeometryDirectly(runs, hm_box_polygon(hm_box_of_window(run)));
        }
    }
    if (OGR_G_GetGeometryCount(runs) == 1)
        return runs;
    OGRGeometryH joined = OGR_G_UnionCascaded(runs);
    OGR_G_DestroyGeometry(runs);
    return joined ? OGR_G_ForceToMultiPolygon(joined) : NULL;
}

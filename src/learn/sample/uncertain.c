/* Doubtful cells are drawn at random as candidates, so that each kind of doubtful land has some.
 * Of those, each next choice is the one that lies farthest from all that are chosen. */
#include "learn/sample/uncertain.h"

#include <math.h>

#include <cpl_conv.h>

#include "learn/map_class.h"

enum { CANDIDATES_FOR_EACH = 3 };
static const double LEAST_DOUBT = 1e-9; /* so that a confident map can still be sampled */

typedef struct drawing {
    const hm_codes *codes;
    double settlement, threshold;
    hm_reservoir candidates;
} drawing;

/* The variance of a label, were the threshold a half. */
static double doubt_of(double probability, double threshold)
{
    const double yes = probability * (1 - threshold), no = (1 - probability) * threshold;
    return fmax(yes * no / ((yes + no) * (yes + no)), LEAST_DOUBT);
}

static float share_around(const drawing *d, const hm_cell_batch *batch, int64_t x, int64_t y)
{
    const hm_window w = batch->window;
    const hm_window near = hm_window_intersect((hm_window){x - 1, y - 1, 3, 3}, w);
    int settled = 0;
    for (int64_t row = near.y; row < near.y + near.height; row++) {
        for (int64_t column = near.x; column < near.x + near.width; column++) {
            const int place = batch->indices[(row - w.y) * w.width + column - w.x];
            settled += place != HM_NO_CLASS && d->codes->list[place] == d->settlement;
        }
    }
    return (float)settled / (float)hm_window_area(near);
}

static bool offer_cells(void *context, const hm_cell_batch *batch, hm_error *error)
{
    drawing *d = context;
    const hm_window w = batch->window;
    bool ok = true;
    for (int64_t i = 0; ok && i < hm_window_area(w); i++) {
        const hm_drawn_cell cell = {0, w.x + i % w.width, w.y + i / w.width, batch->indices[i]};
        if (cell.place == HM_NO_CLASS)
            continue;
        const float chance =
            batch->probabilities ? batch->probabilities[i] : share_around(d, batch, cell.x, cell.y);
        if (chance >= 0 && chance <= 1)
            ok = hm_reservoir_offer(&d->candidates, cell, doubt_of(chance, d->threshold), error);
    }
    return ok;
}

/* Moves the chosen to the front. A candidate's key becomes its squared distance from them. */
static void spread_out(hm_drawn_cell *cells, size_t count, size_t wanted)
{
    for (size_t i = 0; i < count; i++)
        cells[i].key = INFINITY;
    for (size_t chosen = 1; chosen < wanted; chosen++) {
        size_t farthest = chosen;
        for (size_t i = chosen; i < count; i++) {
            const double x = (double)(cells[i].x - cells[chosen - 1].x);
            const double y = (double)(cells[i].y - cells[chosen - 1].y);
            cells[i].key = fmin(cells[i].key, x * x + y * y);
            farthest = cells[i].key > cells[farthest].key ? i : farthest;
        }
        const hm_drawn_cell moved = cells[chosen];
        cells[chosen] = cells[farthest];
        cells[farthest] = moved;
    }
}

bool hm_draw_uncertain(hm_map *map, hm_map *probability, double settlement,
                       const hm_sample_options *options, hm_sample *sample,
                       const hm_progress *progress, hm_error *error)
{
    const char *threshold = GDALGetMetadataItem(map->dataset, "threshold", NULL);
    drawing d = {.codes = &sample->classes.codes,
                 .settlement = settlement,
                 .threshold =
                     probability && threshold ? fmin(fmax(CPLAtof(threshold), 0.01), 0.99) : 0.5,
                 .candidates = {CANDIDATES_FOR_EACH * options->count, sizeof(hm_drawn_cell),
                                .seed = options->seed}};
    const bool ok =
        hm_measure_classes(&sample->classes, map, probability, offer_cells, &d, progress, error);
    hm_reservoir_sort(&d.candidates);
    sample->cells = d.candidates.items;
    sample->count = (size_t)hm_min((int64_t)options->count, (int64_t)d.candidates.count);
    spread_out(sample->cells, d.candidates.count, sample->count);
    return ok &&
           (sample->count > 0 ||
            hm_fail(error, "the map or its probability is nodata wherever it was to be sampled"));
}

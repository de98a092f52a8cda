#include "learn/sample/sample.h"

#include <stdlib.h>

#include "learn/random.h"

/* Olofsson and others (2014) advise 50 to 100 points for each rare class, and sharing out the rest
 * by area. */
enum { FOR_A_RARE_CLASS = 100 };

static bool offer_cells(void *context, const hm_cell_batch *batch, hm_error *error)
{
    hm_reservoir *strata = context;
    const hm_window w = batch->window;
    for (int64_t y = w.y, i = 0; y < w.y + w.height; y++) {
        for (int64_t x = w.x; x < w.x + w.width; x++, i++) {
            const hm_drawn_cell cell = {.x = x, .y = y, .place = batch->indices[i]};
            if (cell.place != HM_NO_CLASS &&
                !hm_reservoir_offer(&strata[cell.place], cell, batch->areas[i], error))
                return false;
        }
    }
    return true;
}

static bool allocate(const hm_class_areas *classes, const hm_reservoir *strata, size_t total,
                     size_t sizes[HM_MAX_CLASSES], hm_error *error)
{
    size_t present = 0, given = 0;
    for (int h = 0; h < classes->codes.count; h++)
        present += strata[h].count > 0;
    if (present == 0)
        return hm_fail(error, "the map is nodata wherever it was to be sampled");
    if (total < 2 * present)
        return hm_fail(error, "the map has %zu classes, and each needs two points: raise -n",
                       present);
    const int64_t least = hm_clamp((int64_t)(total / (2 * present)), 2, FOR_A_RARE_CLASS);
    for (int h = 0; h < classes->codes.count; h++)
        given += sizes[h] = (size_t)hm_min(least, (int64_t)strata[h].count);

    for (; given < total; given++) {
        int best = -1;
        double most = 0; /* square metres for each point */
        for (int h = 0; h < classes->codes.count; h++) {
            const double each = classes->areas[h] / ((double)sizes[h] + 0.5);
            if (sizes[h] < strata[h].count && each > most)
                best = h, most = each;
        }
        if (best < 0)
            break;
        sizes[best]++;
    }
    return true;
}

bool hm_draw_stratified(hm_map *map, const hm_sample_options *options, hm_sample *sample,
                        const hm_progress *progress, hm_error *error)
{
    hm_reservoir strata[HM_MAX_CLASSES];
    size_t sizes[HM_MAX_CLASSES] = {0};
    for (int h = 0; h < HM_MAX_CLASSES; h++)
        strata[h] = (hm_reservoir){options->count, sizeof(hm_drawn_cell), .seed = options->seed};
    bool ok = hm_measure_classes(&sample->classes, map, NULL, offer_cells, strata, progress, error);
    for (int h = 0; h < HM_MAX_CLASSES; h++) {
        hm_reservoir_sort(&strata[h]);
        if (hm_code_is_unknown(&sample->classes.codes, h))
            strata[h].count = 0;
    }
    ok = ok && allocate(&sample->classes, strata, options->count, sizes, error) &&
         (sample->cells = hm_allocate(options->count, sizeof *sample->cells, error));
    for (int h = 0; h < HM_MAX_CLASSES; h++) {
        for (size_t i = 0; ok && i < sizes[h]; i++)
            sample->cells[sample->count++] = ((const hm_drawn_cell *)strata[h].items)[i];
        free(strata[h].items);
    }
    uint64_t random = options->seed;
    hm_shuffle(sample->cells, sample->count, sizeof *sample->cells, &random);
    return ok;
}

#include "vector/runs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "products/table.h"

bool hm_runs_add(hm_runs *runs, const hm_run *items, size_t count, hm_error *error)
{
    if (!hm_reserve(&runs->items, &runs->capacity, runs->count + count, sizeof *items, error))
        return false;
    if (count)
        memcpy(runs->items + runs->count, items, count * sizeof *items);
    runs->count += count;
    return true;
}

bool hm_runs_extend(hm_runs *runs, hm_run run, hm_error *error)
{
    hm_run *last = runs->count ? &runs->items[runs->count - 1] : NULL;
    if (!last || last->y != run.y || last->end != run.x)
        return hm_runs_add(runs, &run, 1, error);
    last->end = run.end;
    last->rated += run.rated;
    last->probability += run.probability;
    last->area += run.area;
    return true;
}

static void rate(hm_run *run, const float *values, int64_t count)
{
    double sum = 0;
    int32_t rated = 0;
    for (int64_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            sum += values[i], rated++;
    run->probability += sum, run->rated += rated;
}

void hm_measure_run(const hm_reducer *reducer, const hm_region *inputs, hm_run *run)
{
    enum { PIECE = 256 };
    const hm_map *probability = reducer->inputs[1].map;
    run->area = hm_map_area(reducer->inputs[0].map, run->x, run->end, run->y);
    if (probability && probability->product &&
        probability->product->type == &hm_building_probability_product) {
        /* Its tiles need no converting, and are not masked under roofs. */
        for (const hm_view *tile = inputs[1].tiles; tile < inputs[1].tiles + inputs[1].count;
             tile++) {
            const hm_window w = tile->window;
            const int64_t x = hm_max(run->x, w.x), end = hm_min(run->end, w.x + w.width);
            if (run->y < w.y || run->y >= w.y + w.height || x >= end)
                continue;
            const float *values = hm_view_at(tile, 0, x, run->y);
            __builtin_prefetch(values + w.width); /* the roof's next run */
            __builtin_prefetch(values + w.width + end - x);
            rate(run, values, end - x);
        }
        return;
    }
    for (int64_t x = run->x; probability && x < run->end; x += PIECE) {
        float values[PIECE];
        const hm_window piece = {x, run->y, hm_min(PIECE, run->end - x), 1};
        hm_map_floats(probability, &inputs[1], piece, values);
        rate(run, values, piece.width);
    }
}

hm_wanted_class hm_class_in_codes(hm_wanted_class wanted, const hm_codes *codes)
{
    for (int i = 0; i < codes->count; i++) {
        wanted.found |= codes->list[i] == wanted.value;
        if (codes->list[i] != 0 && codes->list[i] != wanted.value)
            wanted.another = codes->list[i];
    }
    return wanted;
}

void hm_merge_wanted_class(hm_wanted_class *all, const hm_wanted_class *part)
{
    all->found |= part->found;
    all->another = all->another != 0 ? all->another : part->another;
}

bool hm_check_class_found(const hm_wanted_class *wanted, hm_error *error)
{
    if (wanted->found || wanted->another == 0)
        return true;
    hm_set_error(error,
                 "no cell has the value %.15g, but some have %.15g: --class chooses the value",
                 wanted->value, wanted->another);
    if (wanted->was_named)
        hm_warn_caller("%s", error->message);
    return wanted->was_named;
}

#include "vector/runs.h"

#include <stdlib.h>
#include <string.h>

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

void hm_measure_run(const hm_reducer *reducer, const hm_region *inputs, hm_run *run)
{
    const hm_map *probability = reducer->inputs[1].map;
    const hm_sum sum =
        probability ? hm_map_sum(probability, &inputs[1], run->x, run->end, run->y) : (hm_sum){0};
    run->area = hm_map_area(reducer->inputs[0].map, run->x, run->end, run->y);
    run->probability = sum.total;
    run->rated = sum.count;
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

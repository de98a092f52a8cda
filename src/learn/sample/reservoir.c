#include "learn/sample/reservoir.h"

#include <math.h>
#include <stdlib.h>

#include "learn/random.h"

static int compare_keys(const void *left, const void *right)
{
    const hm_drawn_cell *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

void hm_reservoir_sort(hm_reservoir *reservoir)
{
    if (reservoir->count > 1)
        qsort(reservoir->cells, reservoir->count, sizeof *reservoir->cells, compare_keys);
    if (reservoir->count > reservoir->most) {
        reservoir->count = reservoir->most;
        reservoir->limit = reservoir->cells[reservoir->most].key;
    }
}

bool hm_reservoir_offer(hm_reservoir *reservoir, hm_drawn_cell cell, double weight, hm_error *error)
{
    uint64_t state = hm_random_at(reservoir->seed, cell.x, cell.y);
    const double chance = hm_uniform(&state);
    /* The key is at least chance / weight, so most cells need no logarithm. */
    if (!(weight > 0) || (reservoir->limit > 0 && chance > reservoir->limit * weight))
        return true;
    cell.key = -log1p(-chance) / weight;
    if (!hm_reserve(&reservoir->cells, &reservoir->capacity, reservoir->count + 1, sizeof cell,
                    error))
        return false;
    reservoir->cells[reservoir->count++] = cell;
    if (reservoir->count > 2 * reservoir->most)
        hm_reservoir_sort(reservoir);
    return true;
}

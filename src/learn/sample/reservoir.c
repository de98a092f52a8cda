#include "learn/sample/reservoir.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "learn/random.h"

static int compare_keys(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void *item_at(const hm_reservoir *reservoir, size_t index)
{
    return (char *)reservoir->items + index * reservoir->item_size;
}

void hm_reservoir_sort(hm_reservoir *reservoir)
{
    if (reservoir->count > 1)
        qsort(reservoir->items, reservoir->count, reservoir->item_size, compare_keys);
    if (reservoir->count > reservoir->most) {
        reservoir->count = reservoir->most;
        reservoir->limit = *(const double *)item_at(reservoir, reservoir->most);
    }
}

bool hm_reservoir_add(hm_reservoir *reservoir, const void *item, hm_error *error)
{
    if (reservoir->limit > 0 && *(const double *)item >= reservoir->limit)
        return true;
    if (!hm_reserve(&reservoir->items, &reservoir->capacity, reservoir->count + 1,
                    reservoir->item_size, error))
        return false;
    memcpy(item_at(reservoir, reservoir->count++), item, reservoir->item_size);
    if (reservoir->count > 2 * reservoir->most)
        hm_reservoir_sort(reservoir);
    return true;
}

bool hm_reservoir_offer(hm_reservoir *reservoir, hm_drawn_cell cell, double weight, hm_error *error)
{
    uint64_t state = hm_random_at(reservoir->seed, cell.x, cell.y);
    const double chance = hm_uniform(&state);
    /* The key is at least chance / weight, so most cells need no logarithm. */
    if (!(weight > 0) || (reservoir->limit > 0 && chance > reservoir->limit * weight))
        return true;
    cell.key = -log1p(-chance) / weight;
    return hm_reservoir_add(reservoir, &cell, error);
}

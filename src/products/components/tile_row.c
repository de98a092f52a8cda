/* A component's parts are added up in the order of their tiles, so that its sums do not depend on
 * the threads. */
#include "products/components/tile_row.h"

#include <stdlib.h>
#include <string.h>

enum { AHEAD = 16 }; /* the parts of consecutive labels are scattered over the row's tiles */
static const uint32_t no_part = UINT32_MAX;

bool hm_tile_row_add(hm_tile_row *row, const hm_component_part *parts, size_t count,
                     hm_error *error)
{
    if (count == 0)
        return true;
    const size_t total = row->part_count + count;
    if (!hm_reserve(&row->parts, &row->part_capacity, total, sizeof *row->parts, error) ||
        !hm_reserve(&row->links, &row->link_capacity, total, sizeof *row->links, error))
        return false;
    memcpy(row->parts + row->part_count, parts, count * sizeof *parts);
    row->part_count = total;
    return true;
}

void hm_tile_row_free(hm_tile_row *row)
{
    free(row->parts);
    free(row->links);
    free(row->first_parts);
}

hm_tile_row hm_tile_row_reuse(hm_tile_row *row)
{
    hm_tile_row empty = *row;
    empty.before = empty.count = empty.part_count = 0;
    *row = (hm_tile_row){0};
    return empty;
}

/* From the last part back, each goes to the front of its chain. */
bool hm_tile_row_chain(hm_tile_row *row, hm_error *error)
{
    if (!hm_reserve(&row->first_parts, &row->first_capacity, row->count, sizeof(uint32_t), error))
        return false;
    for (uint32_t i = 0; i < row->count; i++)
        row->first_parts[i] = no_part;
    for (size_t part = row->part_count; part-- > 0;) {
        if (row->links[part] <= row->before)
            continue;
        uint32_t *first = &row->first_parts[row->links[part] - row->before - 1];
        row->links[part] = *first;
        *first = (uint32_t)part;
    }
    return true;
}

static void add_part(hm_component *whole, const hm_component_part *part)
{
    const int64_t x = part->x_min - part->x_min % HM_MASK_TILE;
    const int64_t y = part->y_min - part->y_min % HM_MASK_TILE;
    whole->x_min = (int32_t)hm_min(whole->x_min, part->x_min);
    whole->y_min = (int32_t)hm_min(whole->y_min, part->y_min);
    whole->x_max = (int32_t)hm_max(whole->x_max, x + part->x_end - 1);
    whole->y_max = (int32_t)hm_max(whole->y_max, y + part->y_max);
    whole->pixels += part->pixels;
    whole->x_sum += (double)(x * part->pixels) + part->twice_x_sum / 2.0;
    whole->y_sum += (double)(y * part->pixels + part->y_sum);
    whole->area += part->area;
}

void hm_describe_components(const hm_tile_row *row, uint32_t skipped, uint32_t count,
                            hm_component *components)
{
    for (uint32_t i = 0; i < count; i++) {
        if (i + AHEAD < count)
            __builtin_prefetch(&row->parts[row->first_parts[skipped + i + AHEAD]]);
        hm_component whole = {.x_min = INT32_MAX, .y_min = INT32_MAX};
        for (uint32_t at = row->first_parts[skipped + i]; at != no_part; at = row->links[at])
            add_part(&whole, &row->parts[at]);
        components[i] = whole;
    }
}

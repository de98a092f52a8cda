#include "base/region.h"

#include <string.h>

static hm_window part_in(const hm_region *region, size_t tile, hm_window window)
{
    return hm_window_intersect(hm_window_intersect(window, region->window),
                               region->tiles[tile].window);
}

void hm_region_copy(const hm_region *region, int plane, hm_window window, void *to)
{
    for (size_t i = 0; i < region->count; i++) {
        const hm_view *tile = &region->tiles[i], target = {window, tile->item_size, to, NULL};
        const hm_window part = part_in(region, i, window);
        for (int64_t y = part.y; part.width > 0 && y < part.y + part.height; y++)
            memcpy(hm_view_at(&target, 0, part.x, y), hm_view_at(tile, plane, part.x, y),
                   part.width * tile->item_size);
    }
}

void hm_region_copy_valid(const hm_region *region, hm_window window, uint8_t *to)
{
    for (size_t i = 0; i < region->count; i++) {
        const hm_view *tile = &region->tiles[i], target = {window, 1, NULL, to};
        const hm_window part = part_in(region, i, window);
        for (int64_t y = part.y; part.width > 0 && y < part.y + part.height; y++) {
            if (tile->valid)
                memcpy(hm_view_valid_at(&target, part.x, y), hm_view_valid_at(tile, part.x, y),
                       part.width);
            else
                memset(hm_view_valid_at(&target, part.x, y), 1, part.width);
        }
    }
}

bool hm_region_has_flag(const hm_region *region, hm_window window, uint8_t flag)
{
    for (const hm_view *tile = region->tiles; tile < region->tiles + region->count; tile++) {
        const hm_window part = hm_window_intersect(window, tile->window);
        for (int64_t y = part.y; part.width > 0 && y < part.y + part.height; y++)
            if (memchr(hm_view_valid_at(tile, part.x, y), flag, part.width))
                return true;
    }
    return false;
}

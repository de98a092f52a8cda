#include "maps/values.h"

#include <math.h>
#include <string.h>

#include "base/context.h"

bool hm_map_codes(const hm_map *map, const hm_region *region, hm_window window, hm_codes *codes,
                  uint8_t *indices, hm_error *error)
{
    hm_coder coder = {.name = map->name, .type = map->type, .nodata = map->nodata, .codes = codes};
    const hm_view to = {window, 1, (char *)indices, NULL};
    for (const hm_view *tile = region->tiles; tile < region->tiles + region->count; tile++) {
        const hm_window w = hm_window_intersect(tile->window, window);
        for (int64_t y = w.y; w.width > 0 && y < w.y + w.height; y++)
            if (!hm_find_codes(&coder, hm_view_at(tile, map->plane, w.x, y),
                               tile->valid ? hm_view_valid_at(tile, w.x, y) : NULL, w.width,
                               hm_view_at(&to, 0, w.x, y), error))
                return false;
    }
    return true;
}

static inline void copy_row(const hm_map *map, const hm_view *tile, int plane, int64_t x, int64_t y,
                            int64_t count, float *to)
{
    const bool has_nodata = map->nodata.given && !isnan(map->nodata.value);
    const uint8_t *valid = tile->valid ? hm_view_valid_at(tile, x, y) : NULL;
    const void *from = hm_view_at(tile, plane, x, y);
    if (map->type == GDT_Float32) /* GDAL takes long over a short run */
        memcpy(to, from, count * sizeof *to);
    else
        GDALCopyWords64(from, map->type, (int)tile->item_size, to, GDT_Float32, sizeof *to, count);
    for (int64_t i = 0; (valid || has_nodata) && i < count; i++)
        if ((valid && !valid[i]) || (has_nodata && to[i] == map->nodata.value))
            to[i] = NAN;
}

static void copy_floats(const hm_map *map, const hm_region *region, int plane, hm_window window,
                        float *values)
{
    for (const hm_view *tile = region->tiles; tile < region->tiles + region->count; tile++) {
        const hm_window w = hm_window_intersect(tile->window, window);
        for (int64_t y = w.y; w.width > 0 && y < w.y + w.height; y++)
            copy_row(map, tile, plane, w.x, y, w.width,
                     values + (y - window.y) * window.width + w.x - window.x);
    }
}

void hm_map_floats(const hm_map *map, const hm_region *region, hm_window window, float *values)
{
    copy_floats(map, region, map->plane, window, values);
}

hm_sum hm_map_sum(const hm_map *map, const hm_region *region, int64_t x, int64_t end, int64_t y)
{
    enum { PIECE = 256 };
    hm_sum sum = {0};
    for (const hm_view *tile = region->tiles; tile < region->tiles + region->count; tile++) {
        const hm_window w = tile->window;
        const int64_t stop = y >= w.y && y < w.y + w.height ? hm_min(end, w.x + w.width) : 0;
        for (int64_t at = hm_max(x, w.x); at < stop; at += PIECE) {
            const int64_t count = hm_min(PIECE, stop - at);
            /* The next run of the same shape. */
            __builtin_prefetch(hm_view_at(tile, map->plane, at, y + 1));
            __builtin_prefetch(hm_view_at(tile, map->plane, at + count, y + 1));
            if (tile->valid)
                __builtin_prefetch(hm_view_valid_at(tile, at, y + 1));
            float values[PIECE];
            copy_row(map, tile, map->plane, at, y, count, values);
            for (int64_t i = 0; i < count; i++)
                if (!isnan(values[i]))
                    sum.total += values[i], sum.count++;
        }
    }
    return sum;
}

bool hm_map_density(const hm_map *map, const hm_region *region, hm_window window, float *values,
                    hm_error *error)
{
    const int64_t count = hm_window_area(window);
    for (int band = 0; band < HM_DENSITY_BANDS; band++, values += count) {
        copy_floats(map, region, band, window, values);
        for (int64_t i = 0; i < count; i++)
            if (values[i] < 0)
                return hm_fail(error,
                               "the band %s holds the value %g, which no density has: if that "
                               "value means unknown, make it the file's nodata",
                               hm_density_bands[band], values[i]);
    }
    return true;
}

typedef struct reading {
    const hm_map *map;
    hm_window window;
    hm_codes *codes;
    uint8_t *indices;
} reading;

static bool visit(void *context, const hm_view *tile, hm_error *error)
{
    const reading *self = context;
    return hm_map_codes(self->map, &(hm_region){tile->window, 1, tile}, self->window, self->codes,
                        self->indices, error);
}

bool hm_map_read_codes(hm_map *map, hm_window window, hm_codes *codes, uint8_t *indices,
                       hm_error *error)
{
    return hm_map_start(map, window, &hm_only_cancel, error) &&
           hm_scan(map->stage, window, visit, &(reading){map, window, codes, indices},
                   &hm_only_cancel, error);
}

/* Runs of equal bytes along the rows of a region. */
#ifndef HAMLET_PRODUCTS_NETWORK_BYTE_RUNS_H
#define HAMLET_PRODUCTS_NETWORK_BYTE_RUNS_H

#include "kernels/bit_rows.h"
#include "tiles/stage.h"

/* Where the run of bytes[at] ends, among `count` bytes. */
static inline int64_t hm_end_of_run(const uint8_t *bytes, int64_t at, int64_t count)
{
    const uint8_t value = bytes[at];
    for (; at + 64 <= count; at += 64) {
        const uint64_t unlike = ~hm_match_segment(bytes + at, value);
        if (unlike)
            return at + __builtin_ctzll(unlike);
    }
    while (at < count && bytes[at] == value)
        at++;
    return at;
}

typedef bool hm_byte_run_visitor(void *context, int64_t y, int64_t x, int64_t end, uint8_t value);

/* In raster order, until the first false. Runs are cut at the edges of tiles. It is inline so that
 * the visitor can be too. */
static inline bool hm_visit_byte_runs(const hm_region *region, int plane,
                                      hm_byte_run_visitor *visit, void *context)
{
    const hm_window w = region->window;
    for (int64_t y = w.y; y < w.y + w.height; y++)
        for (const hm_view *tile = region->tiles; tile < region->tiles + region->count; tile++) {
            const hm_window own = tile->window;
            if (y < own.y || y >= own.y + own.height)
                continue;
            /* The rest of the tile may be read, which is faster than stopping short. */
            const uint8_t *row = hm_view_at(tile, plane, own.x, y);
            const int64_t last = hm_min(w.x + w.width - own.x, own.width);
            const int64_t readable = hm_min(last + 63, (own.y + own.height - y) * own.width);
            for (int64_t x = hm_max(w.x - own.x, 0), end; x < last; x = end) {
                end = hm_min(hm_end_of_run(row, x, readable), last);
                if (!visit(context, y, own.x + x, own.x + end, row[x]))
                    return false;
            }
        }
    return true;
}

#endif

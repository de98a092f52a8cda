/* Runs of equal bytes along the rows of a region. */
#ifndef HAMLET_PRODUCTS_NETWORK_BYTE_RUNS_H
#define HAMLET_PRODUCTS_NETWORK_BYTE_RUNS_H

#include <string.h>

#include <cpl_port.h>

#include "tiles/stage.h"

/* Where the run of bytes[at] ends, among `count` bytes. */
static inline int64_t hm_end_of_run(const uint8_t *bytes, int64_t at, int64_t count)
{
    const uint8_t value = bytes[at];
    for (uint64_t word; at + 8 <= count; at += 8) {
        memcpy(&word, bytes + at, sizeof word);
        CPL_LSBPTR64(&word);
        if ((word ^= value * (UINT64_MAX / 255)))
            return at + __builtin_ctzll(word) / 8;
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
            const uint8_t *row = hm_view_at(tile, plane, own.x, y);
            const int64_t last = hm_min(w.x + w.width - own.x, own.width);
            for (int64_t x = hm_max(w.x - own.x, 0), end; x < last; x = end) {
                end = hm_end_of_run(row, x, last);
                if (!visit(context, y, own.x + x, own.x + end, row[x]))
                    return false;
            }
        }
    return true;
}

#endif

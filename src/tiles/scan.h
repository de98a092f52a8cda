/* Reading a stage: its tiles are computed ahead on the pool, and visited in order. */
#ifndef HAMLET_TILES_SCAN_H
#define HAMLET_TILES_SCAN_H

#include "base/progress.h"
#include "tiles/tile.h"

HM_BEGIN_C

/* Runs on the caller's thread. Returning false, with the error set, ends the scan. */
typedef bool hm_visitor(void *context, const hm_view *tile, hm_error *error);

/* Visits each whole tile that meets the window, in raster order, in bounded memory. */
bool hm_scan(hm_stage *stage, hm_window window, hm_visitor *visit, void *context,
             const hm_progress *progress, hm_error *error);

/* The same for a list of tiles, in its order. */
typedef struct hm_tile_index {
    int64_t column, row;
} hm_tile_index;
bool hm_scan_tiles(hm_stage *stage, const hm_tile_index *tiles, size_t count, hm_visitor *visit,
                   void *context, const hm_progress *progress, hm_error *error);

/* The same for tiles that lie far apart and are wanted once, so that the cache would only fill. */
bool hm_scan_scattered(hm_stage *stage, const hm_tile_index *tiles, size_t count, hm_visitor *visit,
                       void *context, const hm_progress *progress, hm_error *error);

enum { HM_MAX_IN_FLIGHT = 256 };

/* Tiles that have been asked for on a guess. It starts zeroed. */
typedef struct hm_lookahead {
    hm_tile *held[HM_MAX_IN_FLIGHT];
    size_t count;
} hm_lookahead;

/* Gives up the tiles, which cancels those that have not started. */
void hm_lookahead_clear(hm_lookahead *lookahead);

/* What a reader is likely to want next: the rest of `read`, and then up to `most` of the tiles of
 * `bounds` that it would come to in reads of that size, left to right and then down. */
typedef struct hm_forecast {
    hm_window read, bounds; /* the bounds hold the read */
    size_t most;
} hm_forecast;

/* hm_scan() of the forecast's read or of a part, which then asks for the tiles that it foresees. So
 * the workers never run dry between reads. */
bool hm_scan_ahead(hm_stage *stage, hm_window window, hm_forecast forecast, hm_lookahead *lookahead,
                   hm_visitor *visit, void *context, const hm_progress *progress, hm_error *error);

HM_END_C
#endif

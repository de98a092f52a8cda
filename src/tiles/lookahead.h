/* Scans that go on where the last one stopped, so that the pool never runs dry between reads. */
#ifndef HAMLET_TILES_LOOKAHEAD_H
#define HAMLET_TILES_LOOKAHEAD_H

#include "tiles/scan.h"
#include "tiles/tile.h"

enum { HM_MAX_IN_FLIGHT = 256 };

/* Tiles that have been asked for on a guess. It starts zeroed. */
typedef struct hm_lookahead {
    hm_tile *held[HM_MAX_IN_FLIGHT];
    size_t count;
} hm_lookahead;

/* Gives up the tiles, which cancels those that have not started. */
void hm_lookahead_clear(hm_lookahead *lookahead);

/* hm_scan(), which then asks for up to `most` of the tiles of `course` that a reader would come to
 * next, if it went on in windows of this size, left to right and then down. */
bool hm_scan_ahead(hm_stage *stage, hm_window window, hm_window course, size_t most,
                   hm_lookahead *lookahead, hm_visitor *visit, void *context,
                   const hm_progress *progress, hm_error *error);

#endif

#include "tiles/scan.h"

#include <string.h>

#include "tiles/work_log.h"

enum { TILES_PER_THREAD = 3, IN_FLIGHT_BYTES = 256 << 20 };

typedef struct scan {
    hm_stage *stage;
    hm_settings settings;
    hm_window window; /* the pixels wanted, unless there is a list */
    const hm_tile_index *list;
    size_t count;
    bool fleeting;

    hm_window bounds, stride; /* in tiles: where guesses may go, and the window being guessed */
    int64_t stride_done;
    size_t most_guesses;
    hm_lookahead guesses, *earlier_guesses;
} scan;

void hm_lookahead_clear(hm_lookahead *lookahead)
{
    /* Last first, or each would free the pool to start the next. */
    while (lookahead->count > 0)
        hm_tile_release(lookahead->held[--lookahead->count], HM_NOT_SCANNED);
}

static size_t most_in_flight(const scan *self)
{
    const hm_stage *stage = self->stage;
    const size_t tile_bytes = hm_stage_bytes(stage, hm_min(stage->tile_width, stage->width) *
                                                        hm_min(stage->tile_height, stage->height));
    if (self->settings.threads == 1)
        return stage->batch;
    const int64_t wanted = (int64_t)TILES_PER_THREAD * self->settings.threads;
    return hm_clamp(IN_FLIGHT_BYTES / (tile_bytes + 1), 2,
                    hm_clamp(hm_max(wanted, 2 * (int64_t)stage->batch), 2, HM_MAX_IN_FLIGHT));
}

static hm_tile *request_nth(scan *self, size_t n, hm_error *error)
{
    if (self->list)
        return hm_tile_request(self->stage, self->list[n].column, self->list[n].row,
                               &self->settings, error);
    const hm_window tiles = hm_stage_tiles_in(self->stage, self->window);
    return hm_tile_request(self->stage, tiles.x + (int64_t)n % tiles.width,
                           tiles.y + (int64_t)n / tiles.width, &self->settings, error);
}

static bool guess_next(scan *self)
{
    if (self->guesses.count >= self->most_guesses)
        return false;
    hm_window tiles = hm_window_intersect(self->stride, self->bounds);
    if (self->stride_done >= hm_window_area(tiles)) {
        self->stride_done = 0;
        self->stride.x += self->stride.width;
        if (self->stride.x >= self->bounds.x + self->bounds.width) {
            self->stride.x = self->bounds.x;
            self->stride.y += self->stride.height;
        }
        tiles = hm_window_intersect(self->stride, self->bounds);
    }
    if (hm_window_area(tiles) == 0)
        return false;
    hm_error ignored;
    const int64_t n = self->stride_done++;
    hm_tile *tile = hm_tile_request(self->stage, tiles.x + n % tiles.width,
                                    tiles.y + n / tiles.width, &self->settings, &ignored);
    if (tile)
        self->guesses.held[self->guesses.count++] = tile;
    return tile != NULL;
}

static hm_tile_use use_of(hm_window tile, hm_window window)
{
    const bool reaches_past = tile.x + tile.width > window.x + window.width ||
                              tile.y + tile.height > window.y + window.height;
    return reaches_past ? HM_PARTLY_READ : HM_WHOLLY_READ;
}

static bool run(scan *self, hm_visitor *visit, void *context, const hm_progress *progress,
                hm_error *error)
{
    if (!hm_begin_read(&self->settings, error))
        return false;
    self->settings.fleeting = self->fleeting;
    hm_tile *ring[HM_MAX_IN_FLIGHT] = {NULL};
    const size_t depth = most_in_flight(self);
    size_t asked = 0, visited = 0;
    bool ok = true, tile_failed = false;
    while (ok && visited < self->count) {
        while (ok && asked < self->count && asked - visited < depth)
            asked += ok = (ring[asked % depth] = request_nth(self, asked, error)) != NULL;
        if (!ok)
            break;
        while (asked - visited + self->guesses.count < depth && guess_next(self))
            ;
        hm_tile *tile = ring[visited++ % depth];
        const hm_view *view = hm_tile_wait(tile, &self->settings, error);
        tile_failed = !view;
        ok = view && visit(context, view, error) &&
             hm_report_progress(progress, (double)visited / (double)self->count, error);
        hm_tile_release(tile,
                        view && !self->list ? use_of(view->window, self->window) : HM_NOT_SCANNED);
    }
    while (asked > visited)
        hm_tile_release(ring[--asked % depth], HM_NOT_SCANNED);
    if (!ok) {
        hm_lookahead_clear(&self->guesses);
        if (self->earlier_guesses)
            hm_lookahead_clear(self->earlier_guesses);
    }
    /* Its neighbours may be failing too, and a read after the cure must not come upon them. */
    if (tile_failed)
        hm_tiles_settle(self->stage);
    hm_flush_work_log();
    return ok;
}

bool hm_scan_ahead(hm_stage *stage, hm_window window, hm_forecast forecast, hm_lookahead *lookahead,
                   hm_visitor *visit, void *context, const hm_progress *progress, hm_error *error)
{
    const hm_window tiles = hm_stage_tiles_in(stage, window);
    const hm_window all = hm_stage_tiles_in(stage, forecast.read);
    const int64_t done =
        (tiles.y + tiles.height - 1 - all.y) * all.width + tiles.x + tiles.width - all.x;
    scan self = {.stage = stage,
                 .window = window,
                 .count = hm_window_area(tiles),
                 .bounds = hm_stage_tiles_in(stage, forecast.bounds),
                 .stride = all,
                 .stride_done = done,
                 .most_guesses = hm_window_area(all) - done + forecast.most,
                 .earlier_guesses = lookahead};
    const bool ok = run(&self, visit, context, progress, error);
    if (lookahead) {
        hm_lookahead_clear(lookahead);
        *lookahead = self.guesses;
    }
    return ok;
}

bool hm_scan(hm_stage *stage, hm_window window, hm_visitor *visit, void *context,
             const hm_progress *progress, hm_error *error)
{
    return hm_scan_ahead(stage, window, (hm_forecast){window, window, 0}, NULL, visit, context,
                         progress, error);
}

bool hm_scan_tiles(hm_stage *stage, const hm_tile_index *tiles, size_t count, hm_visitor *visit,
                   void *context, const hm_progress *progress, hm_error *error)
{
    scan self = {.stage = stage, .list = tiles, .count = count};
    return run(&self, visit, context, progress, error);
}

bool hm_scan_scattered(hm_stage *stage, const hm_tile_index *tiles, size_t count, hm_visitor *visit,
                       void *context, const hm_progress *progress, hm_error *error)
{
    scan self = {
        .stage = stage, .list = tiles, .count = count, .fleeting = !hm_source_comes_in_rows(stage)};
    return run(&self, visit, context, progress, error);
}

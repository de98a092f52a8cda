#include "tiles/tile.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tiles/cache.h"
#include "tiles/disk_cache.h"
#include "tiles/jobs.h"
#include "tiles/pool.h"

enum { SETTLE_SECONDS = 3 };

struct hm_tile {
    hm_entry entry;
    hm_job job;
    enum { QUEUED, RUNNING, READY, FAILED } state;
    int references;
    hm_view view;
    char *failure; /* the message; NULL if there was no memory for it */

    /* Until it is ready or has failed. */
    hm_stage *stage;
    const hm_disk_cache *disk;
    hm_tile **inputs; /* those of each of the stage's inputs in turn */
    size_t input_count, inputs_done;

    bool transient, cheap, wholly_read;
    int64_t uses_left; /* by tiles of the next stage; -1 until the first of them has been made */
};

static void release(hm_tile *tile, hm_shelf shelf);

static void release_inputs(hm_tile *tile)
{
    for (size_t i = 0; i < tile->input_count; i++)
        release(tile->inputs[i], tile->inputs[i]->uses_left == 0 ? HM_SPENT : HM_ORDINARY);
    free(tile->inputs);
    tile->inputs = NULL;
    tile->input_count = tile->inputs_done = 0;
}

/* Destroying a stage closes datasets, which must not happen under the lock. */
static void leave_stage(hm_tile *tile)
{
    hm_stage *stage = tile->stage;
    tile->stage = NULL;
    stage->unfinished--;
    hm_unlock();
    hm_stage_release(stage);
    hm_lock();
}

static void release(hm_tile *tile, hm_shelf shelf)
{
    if (--tile->references > 0)
        return;
    if (tile->state == READY && !(tile->transient && shelf == HM_SPENT)) {
        hm_cache_shelve(&tile->entry, shelf);
        return;
    }
    /* From here on no other thread can come upon the tile, so the lock may be let go. */
    hm_cache_forget(&tile->entry);
    if (tile->state == QUEUED) {
        hm_withdraw(&tile->job);
        release_inputs(tile);
        leave_stage(tile);
    }
    free(tile->failure);
    hm_cache_destroy(&tile->entry);
}

static bool is_done(const hm_tile *tile)
{
    return tile->state == READY || tile->state == FAILED;
}

static bool can_run(hm_job *job)
{
    hm_tile *tile = HM_CONTAINER(hm_tile, job, job);
    while (tile->inputs_done < tile->input_count && is_done(tile->inputs[tile->inputs_done]))
        tile->inputs_done++;
    return tile->inputs_done == tile->input_count && !(tile->stage->serial && tile->stage->running);
}

static bool report_failure(const hm_tile *tile, hm_error *error)
{
    return hm_fail(error, "%s", tile->failure ? tile->failure : "out of memory");
}

static bool allocate_pixels(hm_tile *tile, hm_error *error)
{
    const hm_stage *stage = tile->stage;
    const int64_t pixels = hm_window_area(tile->view.window);
    hm_entry *entry = &tile->entry;
    if (!entry->data && !(entry->data = malloc(entry->size)))
        return hm_fail(error, "out of memory: could not allocate %zu bytes for a tile of %s",
                       entry->size, stage->type->name);
    tile->view.data = entry->data;
    tile->view.valid = stage->masked ? (uint8_t *)entry->data + entry->size - pixels : NULL;
    return true;
}

static hm_window needed_of(const hm_tile *tile, int input)
{
    return hm_stage_needs(tile->stage, input, tile->entry.name.column, tile->entry.name.row);
}

static hm_window tiles_needed_of(const hm_tile *tile, int input)
{
    return hm_stage_tiles_in(hm_stage_input(tile->stage, input), needed_of(tile, input));
}

static bool compute(hm_tile *tile, hm_error *error)
{
    for (size_t i = 0; i < tile->input_count; i++)
        if (tile->inputs[i]->state == FAILED)
            return report_failure(tile->inputs[i], error);
    hm_view *views = hm_allocate(tile->input_count, sizeof *views, error);
    if (!views)
        return false;
    for (size_t i = 0; i < tile->input_count; i++)
        views[i] = tile->inputs[i]->view;

    const hm_stage *stage = tile->stage;
    hm_region regions[HM_MAX_INPUTS] = {0};
    const hm_view *next = views;
    for (int i = 0; hm_stage_input(stage, i); next += regions[i++].count)
        regions[i] =
            (hm_region){needed_of(tile, i), hm_window_area(tiles_needed_of(tile, i)), next};
    hm_lane *lane = NULL;
    const bool ok = allocate_pixels(tile, error) &&
                    (!stage->device || (lane = hm_lane_take(stage->device, error))) &&
                    stage->type->compute(stage, lane, regions, &tile->view, error);
    hm_lane_give_back(lane);
    free(views);
    return ok;
}

/* How many tiles in a line through `tile`, along dx, dy, need some of the window. */
static int64_t count_users(const hm_tile *tile, int input, hm_window window, int dx, int dy)
{
    const hm_window grid = hm_stage_tiles_in(tile->stage, hm_stage_extent(tile->stage));
    int64_t count = 1;
    for (int sign = -1; sign <= 1; sign += 2) {
        hm_window at = {tile->entry.name.column + sign * dx, tile->entry.name.row + sign * dy, 1,
                        1};
        for (; hm_window_area(hm_window_intersect(at, grid)) > 0 &&
               hm_window_area(
                   hm_window_intersect(hm_stage_needs(tile->stage, input, at.x, at.y), window)) > 0;
             at.x += sign * dx, at.y += sign * dy)
            count++;
    }
    return count;
}

static void count_down_uses(const hm_tile *tile)
{
    hm_tile **next = tile->inputs;
    for (int i = 0; hm_stage_input(tile->stage, i); i++)
        for (int64_t left = hm_window_area(tiles_needed_of(tile, i)); next && left > 0; left--) {
            hm_tile *input = *next++;
            if (input->uses_left < 0)
                input->uses_left = count_users(tile, i, input->view.window, 1, 0) *
                                   count_users(tile, i, input->view.window, 0, 1);
            input->uses_left -= input->uses_left > 0;
        }
}

static void finish(hm_tile *tile, const hm_error *failure)
{
    tile->state = failure ? FAILED : READY;
    if (failure) {
        tile->failure = strdup(failure->message);
        hm_cache_forget(&tile->entry);
    }
    if (!failure)
        count_down_uses(tile);
    release_inputs(tile);
    leave_stage(tile);
}

/* A running job holds a reference to its tile. */
static void begin(hm_tile *tile)
{
    tile->state = RUNNING;
    tile->stage->running++;
    tile->references++;
    if (!tile->entry.data)
        tile->entry.data = hm_cache_reuse(tile->entry.size);
    hm_unlock();
}

static bool is_kept_on_disk(const hm_tile *tile)
{
    return tile->disk && tile->stage->durable && tile->stage->type->costly;
}

static void run_compute(hm_job *job)
{
    hm_tile *tile = HM_CONTAINER(hm_tile, job, job);
    hm_error error;
    begin(tile);
    const bool ok = compute(tile, &error);
    if (ok && is_kept_on_disk(tile))
        hm_disk_store(tile->disk, &tile->entry.name, tile->entry.data, tile->entry.size);
    hm_lock();
    tile->stage->running--;
    finish(tile, ok ? NULL : &error);
    release(tile, HM_ORDINARY);
}

static hm_tile *request(hm_stage *stage, int64_t column, int64_t row, const hm_disk_cache *disk,
                        hm_error *error);

static bool queue_behind_inputs(hm_tile *tile, hm_error *error)
{
    int64_t count = 0;
    for (int i = 0; hm_stage_input(tile->stage, i); i++)
        count += hm_window_area(tiles_needed_of(tile, i));
    if (count > 0 && !(tile->inputs = hm_allocate(count, sizeof(hm_tile *), error)))
        return false;
    for (int i = 0; count > 0 && hm_stage_input(tile->stage, i); i++) {
        const hm_window needed = tiles_needed_of(tile, i);
        for (int64_t n = 0; n < hm_window_area(needed); n++, tile->input_count++)
            if (!(tile->inputs[tile->input_count] =
                      request(hm_stage_input(tile->stage, i), needed.x + n % needed.width,
                              needed.y + n / needed.width, tile->disk, error)))
                return false;
    }
    tile->state = QUEUED;
    tile->job.run = run_compute;
    hm_submit(&tile->job);
    return true;
}

/* A tile that may be on disk asks for its inputs only once it has looked there. */
static void run_load(hm_job *job)
{
    hm_tile *tile = HM_CONTAINER(hm_tile, job, job);
    hm_error error;
    begin(tile);
    const bool found =
        allocate_pixels(tile, &error) &&
        hm_disk_load(tile->disk, &tile->entry.name, tile->entry.data, tile->entry.size);
    hm_lock();
    tile->stage->running--;
    if (found)
        finish(tile, NULL);
    else if (!queue_behind_inputs(tile, &error))
        finish(tile, &error);
    release(tile, HM_ORDINARY);
}

static void seal(hm_stage *stage)
{
    const int64_t shape[] = {
        stage->width, stage->height, stage->tile_width,         stage->tile_height,
        stage->shift, stage->planes, (int64_t)stage->item_size, stage->masked};
    stage->identity = stage->key;
    hm_extend_digest(&stage->identity, shape, sizeof shape);
    stage->sealed = true;
}

static hm_tile *request(hm_stage *stage, int64_t column, int64_t row, const hm_disk_cache *disk,
                        hm_error *error)
{
    if (!stage->sealed)
        seal(stage);
    const hm_tile_name name = {stage->identity, column, row};
    hm_tile *tile = (hm_tile *)hm_cache_find(&name);
    if (tile) {
        tile->references++;
        return tile;
    }

    if (!(tile = hm_allocate(1, sizeof *tile, error)))
        return NULL;
    const hm_window window = hm_stage_tile_window(stage, column, row);
    *tile =
        (hm_tile){.entry = {.name = name, .size = hm_stage_bytes(stage, hm_window_area(window))},
                  .job = {.is_ready = can_run, .run = run_load},
                  .state = QUEUED,
                  .references = 1,
                  .view = {.window = window, .item_size = stage->item_size},
                  .stage = hm_stage_retain(stage),
                  .disk = disk,
                  .transient = stage->type->transient || stage->type->cheap,
                  .cheap = stage->type->cheap,
                  .uses_left = -1};
    stage->unfinished++;
    if (is_kept_on_disk(tile)) {
        hm_submit(&tile->job);
    } else if (!queue_behind_inputs(tile, error)) {
        release(tile, HM_ORDINARY);
        return NULL;
    }
    hm_cache_insert(&tile->entry);
    return tile;
}

bool hm_begin_read(hm_settings *settings, hm_error *error)
{
    hm_pool_prepare();
    settings->threads = hm_thread_count();
    if (!hm_cache_limit(&settings->cache_limit, error) ||
        !hm_disk_cache_configured(&settings->disk, error))
        return false;
    hm_lock();
    hm_cache_begin_read(settings->cache_limit);
    hm_unlock();
    return true;
}

hm_tile *hm_tile_request(hm_stage *stage, int64_t column, int64_t row, const hm_settings *settings,
                         hm_error *error)
{
    hm_lock();
    hm_tile *tile = request(stage, column, row, settings->disk, error);
    if (tile && !is_done(tile))
        hm_wake_workers(settings->threads);
    hm_unlock();
    return tile;
}

/* A helper runs only what its own tile needs: another job might need the one that it is in. */
static hm_tile *find_runnable(hm_tile *tile)
{
    if (tile->state != QUEUED)
        return NULL;
    if (can_run(&tile->job))
        return tile;
    hm_tile *found = NULL;
    for (size_t i = tile->inputs_done; i < tile->input_count && !found; i++)
        found = find_runnable(tile->inputs[i]);
    return found;
}

const hm_view *hm_tile_wait(hm_tile *tile, const hm_settings *settings, hm_error *error)
{
    hm_lock();
    while (!is_done(tile)) {
        hm_tile *next = hm_must_help(settings->threads) ? find_runnable(tile) : NULL;
        if (next)
            hm_run_here(&next->job);
        else
            hm_wait_for_jobs(NULL);
    }
    hm_unlock();
    return tile->state == READY || report_failure(tile, error) ? &tile->view : NULL;
}

void hm_tile_release(hm_tile *tile, hm_tile_use use)
{
    hm_lock();
    if (use != HM_NOT_SCANNED)
        tile->wholly_read = use == HM_WHOLLY_READ;
    if (use == HM_PARTLY_READ)
        release(tile, HM_UNFINISHED);
    else
        release(tile, tile->cheap && tile->wholly_read ? HM_SPENT : HM_ORDINARY);
    hm_unlock();
}

static bool is_settled(const hm_stage *stage)
{
    bool settled = stage->unfinished == 0;
    for (int i = 0; settled && hm_stage_input(stage, i); i++)
        settled = is_settled(hm_stage_input(stage, i));
    return settled;
}

/* GDAL may close a dataset while it holds a lock that a worker needs, so the wait is bounded; the
 * tiles keep their stages alive in any case. */
void hm_tiles_settle(const hm_stage *stage)
{
    const struct timespec deadline = {time(NULL) + SETTLE_SECONDS, 0};
    hm_lock();
    while (stage && !hm_is_in_job() && !is_settled(stage) && hm_wait_for_jobs(&deadline))
        ;
    hm_unlock();
}

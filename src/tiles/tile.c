#include "tiles/tile.h"

#include <stdlib.h>
#include <string.h>

#include "tiles/batch.h"
#include "tiles/disk_cache.h"
#include "tiles/pool.h"

enum { SETTLE_SECONDS = 3 };

static void release(hm_tile *tile, hm_lru lru);

static bool is_waiting(const hm_tile *tile)
{
    return tile->state == HM_SEEKING || tile->state == HM_QUEUED;
}

static void release_inputs(hm_tile *tile)
{
    for (size_t i = 0; i < tile->input_count; i++)
        release(tile->inputs[i], hm_is_spent(&tile->inputs[i]->uses) ? HM_SPENT : HM_ORDINARY);
    free(tile->inputs);
    tile->inputs = NULL;
    tile->input_count = tile->inputs_done = 0;
}

/* Destroying a stage closes datasets, which must not happen under the lock. But any reference other
 * than the last goes under it, so that a reader that finds the stage idle is the one to destroy it.
 */
static void leave_stage(hm_tile *tile)
{
    hm_stage *stage = tile->stage;
    tile->stage = NULL;
    stage->unfinished--;
    for (int seen = __atomic_load_n(&stage->references, __ATOMIC_RELAXED); seen > 1;)
        if (__atomic_compare_exchange_n(&stage->references, &seen, seen - 1, false,
                                        __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
            return;
    hm_unlock();
    hm_stage_release(stage);
    hm_lock();
}

static void release(hm_tile *tile, hm_lru lru)
{
    if (--tile->references > 0)
        return;
    if (tile->state == HM_READY && !tile->fleeting && !(tile->transient && lru == HM_SPENT)) {
        hm_cache_keep(&tile->entry, lru);
        return;
    }
    /* From here on no other thread can come upon the tile, so the lock may be let go. */
    hm_cache_forget(&tile->entry);
    if (is_waiting(tile)) {
        hm_withdraw(&tile->job);
        if (tile->stage->batch > 1)
            hm_offer_work(); /* its neighbours may have been waiting for it */
        release_inputs(tile);
        leave_stage(tile);
    }
    free(tile->failure);
    hm_cache_destroy(&tile->entry);
}

static bool can_run(hm_tile *tile)
{
    const int most = tile->stage->serial ? 1 : tile->stage->most_running;
    return hm_tile_has_inputs(tile) && (most == 0 || tile->stage->running < most);
}

static bool is_ready(hm_job *job)
{
    hm_tile *tile = HM_CONTAINER(hm_tile, job, job);
    hm_batch batch;
    return can_run(tile) && (tile->state == HM_SEEKING || hm_gather_batch(tile, &batch));
}

static void wait_for_inputs(hm_tile *tile)
{
    if (hm_tile_has_inputs(tile))
        hm_put_back(&tile->job);
    else
        hm_set_aside(&tile->job, &tile->inputs[tile->inputs_done]->waiting);
}

static void finish(hm_tile *tile, const hm_error *failure)
{
    tile->state = failure ? HM_FAILED : HM_READY;
    if (failure) {
        tile->failure = strdup(failure->message);
        hm_cache_forget(&tile->entry);
    }
    if (tile->awaited)
        hm_wake_waiters();
    while (tile->waiting.first)
        wait_for_inputs(HM_CONTAINER(hm_tile, job.link, tile->waiting.first));
    if (!failure)
        hm_count_down_uses(tile);
    release_inputs(tile);
    leave_stage(tile);
}

/* A running job holds a reference to its tile. */
static void begin(hm_tile *tile)
{
    hm_withdraw(&tile->job);
    tile->state = HM_RUNNING;
    tile->stage->running++;
    tile->references++;
    if (!tile->entry.data)
        tile->entry.data = hm_cache_reuse(tile->entry.size);
}

static bool is_kept_on_disk(const hm_tile *tile)
{
    return tile->disk && tile->stage->durable && tile->stage->type->costly;
}

static void run_compute(hm_job *job)
{
    hm_batch batch;
    hm_gather_batch(HM_CONTAINER(hm_tile, job, job), &batch);
    for (int n = 0; n < batch.count; n++)
        begin(batch.tiles[n]);
    hm_unlock();
    hm_error error;
    const bool ok = hm_compute_batch(&batch, &error);
    for (int n = 0; ok && n < batch.count; n++) {
        const hm_tile *tile = batch.tiles[n];
        if (is_kept_on_disk(tile))
            hm_disk_store(tile->disk, tile->stage, &tile->entry.name, tile->entry.data,
                          tile->entry.size);
    }
    hm_lock();
    for (int n = 0; n < batch.count; n++) {
        batch.tiles[n]->stage->running--;
        finish(batch.tiles[n], ok ? NULL : &error);
        release(batch.tiles[n], HM_ORDINARY);
    }
}

static hm_tile *request(hm_stage *stage, int64_t column, int64_t row, const hm_disk_cache *disk,
                        bool fleeting, hm_error *error);

static bool queue_behind_inputs(hm_tile *tile, hm_error *error)
{
    int64_t count = 0;
    for (int i = 0; hm_stage_input(tile->stage, i); i++)
        count += hm_window_area(hm_tiles_needed_of(tile, i));
    if (count > 0 && !(tile->inputs = hm_allocate(count, sizeof(hm_tile *), error)))
        return false;
    for (int i = 0; count > 0 && hm_stage_input(tile->stage, i); i++) {
        const hm_window needed = hm_tiles_needed_of(tile, i);
        for (int64_t n = 0; n < hm_window_area(needed); n++, tile->input_count++)
            if (!(tile->inputs[tile->input_count] =
                      request(hm_stage_input(tile->stage, i), needed.x + n % needed.width,
                              needed.y + n / needed.width, tile->disk, tile->fleeting, error)))
                return false;
    }
    hm_announce_uses(tile);
    tile->state = HM_QUEUED;
    tile->job.run = run_compute;
    hm_submit(&tile->job);
    wait_for_inputs(tile);
    return true;
}

/* A tile that may be on disk asks for its inputs only once it has looked there. */
static void run_load(hm_job *job)
{
    hm_tile *tile = HM_CONTAINER(hm_tile, job, job);
    hm_error error;
    begin(tile);
    hm_unlock();
    const bool found =
        hm_tile_allocate(tile, &error) &&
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
    if (stage->source_on_caller == stage)
        stage->worker = stage; /* an owner that no worker is, so none takes its tiles */
}

static hm_tile *request(hm_stage *stage, int64_t column, int64_t row, const hm_disk_cache *disk,
                        bool fleeting, hm_error *error)
{
    if (!stage->sealed)
        seal(stage);
    const hm_tile_name name = {stage->identity, column, row};
    hm_tile *tile = (hm_tile *)hm_cache_find(&name);
    if (tile) {
        hm_cache_take(&tile->entry);
        tile->references++;
        tile->fleeting = fleeting && (tile->fleeting || tile->transient);
        return tile;
    }

    if (!(tile = hm_allocate(1, sizeof *tile, error)))
        return NULL;
    const hm_window window = hm_stage_tile_window(stage, column, row);
    *tile =
        (hm_tile){.entry = {.name = name, .size = hm_stage_bytes(stage, hm_window_area(window))},
                  .job = {.is_ready = is_ready,
                          .run = run_load,
                          .owner = stage->serial ? &stage->worker : NULL},
                  .state = HM_SEEKING,
                  .references = 1,
                  .view = {.window = window, .item_size = stage->item_size},
                  .stage = hm_stage_retain(stage),
                  .disk = disk,
                  .transient = stage->type->transient || stage->type->cheap,
                  .cheap = stage->type->cheap,
                  .fleeting = fleeting};
    stage->unfinished++;
    /* The reader of fleeting tiles can hold only the inputs that have been asked for by now. */
    if (is_kept_on_disk(tile) && (!fleeting || hm_disk_has(disk, &name))) {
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
    hm_prepare_for_forks();
    *settings = (hm_settings){.threads = hm_thread_count()};
    if (!hm_current_host->configure(settings, error))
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
    hm_tile *tile = request(stage, column, row, settings->disk, settings->fleeting, error);
    if (tile && !hm_tile_is_done(tile))
        hm_wake_workers(settings->threads, 1);
    hm_unlock();
    return tile;
}

/* A helper runs only what its own tile needs: another job might need the one that it is in. For the
 * same reason it does not wait for a batch to fill. */
static hm_job *find_runnable(hm_tile *tile)
{
    if (!is_waiting(tile))
        return NULL;
    if (can_run(tile))
        return &tile->job;
    hm_job *found = NULL;
    for (size_t i = tile->inputs_done; i < tile->input_count && !found; i++)
        found = find_runnable(tile->inputs[i]);
    return found;
}

/* A ready job of any of the chain's sources that only the reader's thread may read. */
static hm_job *find_readers_job(const hm_stage *stage)
{
    hm_job *job = stage->source_on_caller == stage ? hm_find_job_of(stage) : NULL;
    for (int i = 0; !job && stage->source_on_caller && hm_stage_input(stage, i); i++)
        job = find_readers_job(hm_stage_input(stage, i));
    return job;
}

const hm_view *hm_tile_wait(hm_tile *tile, const hm_settings *settings, hm_error *error)
{
    hm_lock();
    tile->awaited = true;
    while (!hm_tile_is_done(tile)) {
        const bool helps = hm_must_help(settings->threads);
        hm_job *next = helps ? find_runnable(tile) : NULL;
        if (!next)
            next = find_readers_job(tile->stage);
        if (next)
            hm_run_here(next);
        else if (helps || tile->stage->source_on_caller)
            hm_wait_for_jobs(HM_NEVER);
        else
            hm_wait_until_woken();
    }
    hm_unlock();
    return tile->state == HM_READY || hm_tile_failure(tile, error) ? &tile->view : NULL;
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
    const double deadline = hm_seconds() + hm_max(SETTLE_SECONDS, stage->seconds_to_close);
    hm_lock();
    while (!hm_is_in_job() && !is_settled(stage) && hm_wait_for_jobs(deadline))
        ;
    hm_unlock();
}

void hm_wait_until_idle(const hm_stage *stage)
{
    hm_lock();
    while (stage->unfinished > 0)
        hm_wait_for_jobs(HM_NEVER);
    hm_unlock();
}

/* Each reducer becomes a stage of one row, with a tile for each part in turn, so the scheduler
 * runs it as soon as its inputs are there. The partial result goes to that turn's slot. */
#include "maps/pass.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "cpu/device.h"
#include "maps/part_order.h"
#include "maps/saved_parts.h"
#include "tiles/disk_cache.h"
#include "tiles/holds.h"
#include "tiles/pool.h"

enum { PARTS_PER_THREAD = 2, MOST_IN_FLIGHT = 128 };
enum { SOURCE_REACH = 4 };  /* parts */
enum { NEAR_COLUMNS = 20 }; /* only costly tiles are held for longer than a few such rows */
/* Tiles are freed by other threads than will want their room, so idle memory would build up. */
enum { TRIM_PIXELS = 1 << 27 };

typedef struct slot {
    hm_part part;
    bool was_saved;
    hm_tile *tiles[HM_MOST_REDUCERS];
    hm_buffer partials[HM_MOST_REDUCERS];
} slot;

typedef struct run {
    const hm_pass *pass;
    hm_part_order order;
    int64_t *numbers;
    size_t count, depth, asked, done;
    int reducers;
    hm_stage *stages[HM_MOST_REDUCERS];
    hm_settings settings;
    hm_holds holds;
    hm_saved_parts *saved;
    slot slots[MOST_IN_FLIGHT];
} run;

typedef struct reducer_stage {
    hm_stage stage;
    run *run; /* which waits for the stage to be idle */
    int which;
} reducer_stage;

static hm_window input_window(const hm_reducer *reducer, int input, const hm_part *part)
{
    return hm_window_grow(hm_part_window(part, reducer->inputs[input].map),
                          reducer->inputs[input].halo);
}

static hm_window needs_of_side(const hm_stage *stage, int input, hm_window turn)
{
    const reducer_stage *self = (const reducer_stage *)stage;
    const run *r = self->run;
    return input_window(r->pass->reducers[self->which], input, &r->slots[turn.x % r->depth].part);
}

static hm_window needs(const hm_stage *stage, hm_window turn)
{
    return needs_of_side(stage, 0, turn);
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *inputs,
                    const hm_view *turn, hm_error *error)
{
    const reducer_stage *self = (const reducer_stage *)stage;
    const hm_reducer *reducer = self->run->pass->reducers[self->which];
    slot *own = &self->run->slots[turn->window.x % self->run->depth];
    own->partials[self->which].size = 0;
    return reducer->reduce(reducer, &own->part, inputs, lane, &own->partials[self->which], error);
}

static bool add_stage(run *self, const hm_progress *progress, hm_error *error)
{
    static const hm_stage_type type = {
        .name = "reducer", .needs = needs, .needs_of_side = needs_of_side, .compute = compute};
    static atomic_ullong made;
    const hm_reducer *reducer = self->pass->reducers[self->reducers];
    hm_map *first = reducer->inputs[0].map;
    reducer_stage *added =
        hm_map_start(first, (hm_window){0}, progress, error)
            ? hm_stage_create(&type, sizeof *added, hm_stage_retain(first->stage), error)
            : NULL;
    if (!added)
        return false;
    added->run = self;
    added->which = self->reducers;
    hm_stage *stage = self->stages[self->reducers++] = &added->stage;
    for (int i = 1; i < HM_MAX_INPUTS && reducer->inputs[i].map; i++) {
        if (!hm_map_start(reducer->inputs[i].map, (hm_window){0}, progress, error))
            return false;
        hm_stage_add_side(stage, hm_stage_retain(reducer->inputs[i].map->stage));
    }
    stage->device = hm_cpu_device(0);
    stage->width = (int64_t)self->count;
    stage->height = stage->tile_width = stage->tile_height = 1;
    stage->item_size = 1;
    hm_stage_add_to_key(stage, "%llu", made++); /* no other shares its tiles */
    return true;
}

/* Nothing is saved if Hamlet could not tell later whether the source has changed. */
static bool open_saved(run *self, hm_error *error)
{
    const hm_pass *pass = self->pass;
    const hm_part_order *order = &self->order;
    const int64_t shape[] = {order->side, order->columns, order->rows, order->band};
    hm_digest key = hm_sha256(HM_MATHS_VERSION, strlen(HM_MATHS_VERSION));
    hm_extend_digest(&key, shape, sizeof shape);
    if (pass->job)
        hm_extend_digest(&key, pass->job, strlen(pass->job));
    for (hm_reducer *const *r = pass->reducers; *r; r++) {
        hm_extend_digest(&key, (*r)->name, strlen((*r)->name));
        hm_extend_digest(&key, &(*r)->key, sizeof key);
        for (int i = 0; i < HM_MAX_INPUTS && (*r)->inputs[i].map; i++) {
            const hm_map *map = (*r)->inputs[i].map;
            if (map->area)
                hm_extend_digest(&key, hm_shape_store_digest(hm_shapes_store(map->area)),
                                 sizeof key);
            if (!pass->job && !map->stage->durable)
                return true;
            if (!pass->job)
                hm_extend_digest(&key, &map->stage->key, sizeof key);
        }
    }
    self->saved = hm_saved_parts_open(pass->folder, &key, pass->shard, self->reducers, error);
    return self->saved != NULL;
}

static bool hold_for(run *self, int64_t number, int distance, bool near, hm_error *error)
{
    const hm_part part = hm_part_of_number(&self->order, number);
    for (int k = 0; k < self->reducers; k++) {
        hm_stage *input;
        for (int i = 0; (input = hm_stage_input(self->stages[k], i)); i++)
            if ((distance == 1 || !input->input) &&
                !hm_hold_for(&self->holds, input, input_window(self->pass->reducers[k], i, &part),
                             number, near, self->settings.cache_limit, error))
                return false;
    }
    return true;
}

/* What a part shares with later ones, it shares with its neighbours to the right and below, which
 * hand it on. But imagery is decoded a few parts ahead, for the halos of the stages after it. */
static bool hold_for_later_parts(run *self, const hm_part *part, hm_error *error)
{
    const int64_t near = SOURCE_REACH * hm_max(self->order.band + 1, NEAR_COLUMNS);
    for (int down = 0; down <= SOURCE_REACH; down++)
        for (int across = !down; across <= SOURCE_REACH; across++) {
            const int64_t number = hm_part_beside(&self->order, part, across, down);
            if (number >= 0 && !hold_for(self, number, (int)hm_max(across, down),
                                         number - part->number <= near, error))
                return false;
        }
    return true;
}

static bool request_next(run *self, hm_error *error)
{
    if (self->asked == self->count)
        return true;
    const size_t turn = self->asked++;
    slot *own = &self->slots[turn % self->depth];
    own->part = hm_part_of_number(&self->order, self->numbers[turn]);
    own->was_saved = self->saved && hm_load_part(self->saved, own->part.number, own->partials);
    for (int k = 0; !own->was_saved && k < self->reducers; k++)
        if (!(own->tiles[k] =
                  hm_tile_request(self->stages[k], (int64_t)turn, 0, &self->settings, error)))
            return false;
    const bool ok = own->was_saved || hold_for_later_parts(self, &own->part, error);
    hm_release_holds(&self->holds, own->part.number);
    return ok;
}

static void release_tiles(slot *own)
{
    for (int k = HM_MOST_REDUCERS; k-- > 0; own->tiles[k] = NULL)
        if (own->tiles[k])
            hm_tile_release(own->tiles[k], HM_NOT_SCANNED);
}

static bool merge(const run *self, const slot *own, bool anywhere, hm_error *error)
{
    for (int k = 0; hm_window_area(self->pass->shard) == 0 && k < self->reducers; k++) {
        hm_reducer *reducer = self->pass->reducers[k];
        const hm_buffer *partial = &own->partials[k];
        const hm_cursor cursor = {partial->data,
                                  partial->size ? partial->data + partial->size : partial->data};
        if (reducer->merges_anywhere == anywhere &&
            !reducer->merge(reducer, &own->part, cursor, error))
            return false;
    }
    return true;
}

/* The first call is on the caller's thread. The second does all that another thread may do. */
static bool end_turn(void *context, int64_t index, hm_error *error)
{
    run *self = context;
    const slot *own = &self->slots[self->done % self->depth];
    if (index == 0)
        return merge(self, own, false, error);
    if ((self->done + 1) % hm_divide_up(TRIM_PIXELS, self->order.side * self->order.side) == 0)
        hm_trim_memory();
    return request_next(self, error) &&
           (!self->saved || own->was_saved ||
            hm_save_part(self->saved, own->part.number, own->partials,
                         hm_window_area(self->pass->shard) > 0, error)) &&
           merge(self, own, true, error);
}

static bool take_turn(run *self, hm_error *error)
{
    slot *own = &self->slots[self->done % self->depth];
    for (int k = 0; !own->was_saved && k < self->reducers; k++)
        if (!hm_tile_wait(own->tiles[k], &self->settings, error))
            return false;
    release_tiles(own);
    return hm_parallel_for(2, end_turn, self, error);
}

static bool take_turns(run *self, const hm_progress *progress, hm_error *error)
{
    if (!hm_begin_read(&self->settings, error))
        return false;
    self->settings.fleeting = true;
    /* One slot is for the part that is being merged. */
    self->depth =
        (size_t)hm_min((int64_t)PARTS_PER_THREAD * self->settings.threads + 3, MOST_IN_FLIGHT);
    bool ok = true;
    for (size_t i = 1; ok && i < self->depth; i++)
        ok = request_next(self, error);
    for (; ok && self->done < self->count; self->done++)
        ok = take_turn(self, error) &&
             hm_report_progress(progress, (double)(self->done + 1) / (double)self->count, error);
    hm_release_holds(&self->holds, INT64_MAX);
    /* Last first, or each would free the pool to start the next. */
    for (size_t back = 1; back <= self->depth; back++)
        release_tiles(&self->slots[(self->asked + self->depth - back) % self->depth]);
    return ok;
}

static bool check_unchanged(const run *self, hm_error *error)
{
    return hm_stages_are_current(self->stages, self->reducers) ||
           hm_fail_as(error, HM_ERROR_FILE, "%s changed while it was being read: run this again",
                      self->pass->grid->name);
}

bool hm_run_pass(const hm_pass *pass, const hm_progress *progress, hm_error *error)
{
    run *self = hm_allocate(1, sizeof *self, error);
    if (!self)
        return false;
    self->pass = pass;
    hm_progress_part start;
    hm_part_of(&start, progress, 0, 0);
    bool ok = hm_order_parts(pass, &self->order, &start.progress, error) &&
              (self->numbers = hm_list_parts(pass, &self->order, &self->count, error));
    while (ok && pass->reducers[self->reducers])
        ok = add_stage(self, &start.progress, error);
    ok = ok && (!pass->folder || open_saved(self, error)) && take_turns(self, progress, error) &&
         check_unchanged(self, error);
    for (int k = 0; k < self->reducers; k++) {
        hm_wait_until_idle(self->stages[k]);
        hm_stage_release(self->stages[k]);
        for (size_t i = 0; i < self->depth; i++)
            free(self->slots[i].partials[k].data);
    }
    hm_flush_work_log();
    hm_saved_parts_close(self->saved);
    free(self->numbers);
    free(self);
    return ok;
}

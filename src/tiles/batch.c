#include "tiles/batch.h"

#include <stdlib.h>

hm_window hm_tiles_needed_of(const hm_tile *tile, int input)
{
    return hm_stage_tiles_in(hm_stage_input(tile->stage, input),
                             hm_stage_needs(tile->stage, input, tile->view.window));
}

bool hm_tile_failure(const hm_tile *tile, hm_error *error)
{
    return hm_fail(error, "%s", tile->failure ? tile->failure : "out of memory");
}

static bool allocate(const hm_stage *stage, hm_view *view, void **memory, hm_error *error)
{
    const int64_t pixels = hm_window_area(view->window);
    const size_t size = hm_stage_bytes(stage, pixels);
    if (!*memory && !(*memory = malloc(size)))
        return hm_fail(error, "out of memory: could not allocate %zu bytes for a tile of %s", size,
                       stage->type->name);
    view->data = *memory;
    view->valid = stage->masked ? (uint8_t *)view->data + size - pixels : NULL;
    return true;
}

bool hm_tile_allocate(hm_tile *tile, hm_error *error)
{
    return allocate(tile->stage, &tile->view, &tile->entry.data, error);
}

bool hm_tile_has_inputs(hm_tile *tile)
{
    while (tile->inputs_done < tile->input_count &&
           hm_tile_is_done(tile->inputs[tile->inputs_done]))
        tile->inputs_done++;
    return tile->inputs_done == tile->input_count;
}

static const hm_tile *failed_input(const hm_tile *tile)
{
    for (size_t i = 0; i < tile->input_count; i++)
        if (tile->inputs[i]->state == HM_FAILED)
            return tile->inputs[i];
    return NULL;
}

/* The tile in another column of this one's row, if it can join it. A batch keeps within a fixed
 * group of columns, and a tile with a failed input fails alone. */
static hm_tile *partner(const hm_tile *tile, int64_t column, bool *complete)
{
    const int group = tile->stage->batch;
    hm_tile_name name = tile->entry.name;
    if (column < 0 || column / group != name.column / group || failed_input(tile))
        return NULL;
    name.column = column;
    hm_tile *other = (hm_tile *)hm_cache_find(&name);
    if (!other || other->state != HM_QUEUED || other->stage != tile->stage)
        return NULL;
    const bool has_inputs = hm_tile_has_inputs(other);
    *complete &= has_inputs;
    return has_inputs && !failed_input(other) ? other : NULL;
}

bool hm_gather_batch(hm_tile *tile, hm_batch *batch)
{
    bool complete = true;
    for (hm_tile *left; (left = partner(tile, tile->entry.name.column - 1, &complete));)
        tile = left;
    for (batch->count = 0; tile; tile = partner(tile, tile->entry.name.column + 1, &complete))
        batch->tiles[batch->count++] = tile;
    return complete;
}

/* Fills a region for each input, with the tiles of the whole batch, each once. The result holds
 * them, and is for free(). */
static hm_view *gather_inputs(const hm_batch *batch, hm_window window, hm_region *regions,
                              hm_error *error)
{
    const hm_stage *stage = batch->tiles[0]->stage;
    hm_window grids[HM_MAX_INPUTS];
    size_t starts[HM_MAX_INPUTS + 1] = {0};
    int count = 0;
    for (; hm_stage_input(stage, count); count++) {
        regions[count].window = hm_stage_needs(stage, count, window);
        grids[count] = hm_stage_tiles_in(hm_stage_input(stage, count), regions[count].window);
        regions[count].count = hm_window_area(grids[count]);
        starts[count + 1] = starts[count] + regions[count].count;
    }
    hm_view *views = hm_allocate(starts[count], sizeof *views, error);
    for (int n = 0; views && n < batch->count; n++) {
        hm_tile *const *next = batch->tiles[n]->inputs;
        for (int i = 0; i < count; i++) {
            regions[i].tiles = views + starts[i];
            for (int64_t left = hm_window_area(hm_tiles_needed_of(batch->tiles[n], i)); left > 0;
                 left--, next++) {
                const hm_tile_name *name = &(*next)->entry.name;
                views[starts[i] + (name->row - grids[i].y) * grids[i].width + name->column -
                      grids[i].x] = (*next)->view;
            }
        }
    }
    return views;
}

static bool compute(const hm_batch *batch, const hm_view *output, hm_error *error)
{
    const hm_stage *stage = batch->tiles[0]->stage;
    hm_region regions[HM_MAX_INPUTS] = {0};
    hm_view *views = gather_inputs(batch, output->window, regions, error);
    hm_lane *lane = NULL;
    const bool ok = views && (!stage->device || (lane = hm_lane_take(stage->device, error))) &&
                    stage->type->compute(stage, lane, regions, output, error);
    hm_lane_give_back(lane);
    free(views);
    return ok;
}

static void copy_out(const hm_view *wide, const hm_tile *tile)
{
    const hm_region all = {wide->window, 1, wide};
    const hm_window own = tile->view.window;
    for (int plane = 0; plane < tile->stage->planes; plane++)
        hm_region_copy(&all, plane, own, hm_view_at(&tile->view, plane, own.x, own.y));
    if (tile->view.valid)
        hm_region_copy_valid(&all, own, tile->view.valid);
}

bool hm_compute_batch(const hm_batch *batch, hm_error *error)
{
    const hm_tile *first = batch->tiles[0], *failed = failed_input(first);
    if (failed)
        return hm_tile_failure(failed, error);
    for (int n = 0; n < batch->count; n++)
        if (!hm_tile_allocate(batch->tiles[n], error))
            return false;
    if (batch->count == 1)
        return compute(batch, &first->view, error);

    hm_view wide = first->view;
    for (int n = 1; n < batch->count; n++)
        wide.window.width += batch->tiles[n]->view.window.width;
    void *memory = NULL;
    const bool ok = allocate(first->stage, &wide, &memory, error) && compute(batch, &wide, error);
    for (int n = 0; ok && n < batch->count; n++)
        copy_out(&wide, batch->tiles[n]);
    free(memory);
    return ok;
}

#include "products/network/records.h"

#include <string.h>

#include "products/network/margins.h"
#include "products/network/plans.h"
#include "tiles/work_log.h"

/* Each needs a lane, with 8 MiB of pinned memory. These keep a GPU busy. */
enum { GPU_TILES_AT_ONCE = 12 };
enum { LEAST_SHARING = 256 /* pixels: smaller tiles are scattered */ };

typedef struct record_stage {
    hm_stage stage;
    hm_network *network;
    hm_shared_plan *shared;
    hm_network_layout whole; /* of a whole tile, which the scheduler asks about often */
    bool with_features, colour, shares_margins;
} record_stage;

static hm_network_layout layout_of(const record_stage *self, hm_window tile)
{
    if (tile.width == self->whole.columns && tile.height == self->whole.rows)
        return self->whole;
    return hm_lay_out_network(self->network, (int)tile.width, (int)tile.height,
                              self->with_features);
}

static hm_window input_of(const hm_network_layout *layout, hm_window tile)
{
    return hm_input_window(layout, tile.x * HM_NETWORK_CELL, tile.y * HM_NETWORK_CELL);
}

static hm_window needs(const hm_stage *stage, hm_window tile)
{
    const hm_network_layout layout = layout_of((const record_stage *)stage, tile);
    return input_of(&layout, tile);
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *tile, hm_error *error)
{
    const record_stage *self = (const record_stage *)stage;
    if (stage->input->masked &&
        !hm_region_has_flag(input, hm_window_scale(tile->window, HM_NETWORK_CELL), 1)) {
        memset(tile->data, 0, hm_stage_bytes(stage, hm_window_area(tile->window)));
        return true;
    }
    hm_network_layout layout = layout_of(self, tile->window);
    hm_margins margins = {0};
    if (self->shares_margins)
        hm_margins_begin(&margins, stage, tile->window, self->network, &layout);
    const hm_network_input pixels = {input, input_of(&layout, tile->window), self->colour};
    const bool ok = lane->device->kernels->network->run(lane, self->shared->plan, &layout, &pixels,
                                                        (uint8_t *)tile->data, error);
    hm_margins_end(&margins, ok);
    if (ok)
        hm_log_work(lane->device, "network",
                    hm_window_area(hm_window_scale(tile->window, HM_NETWORK_CELL)));
    return ok;
}

static void destroy(hm_stage *stage)
{
    record_stage *self = (record_stage *)stage;
    hm_forget_margins(stage);
    hm_release_plan(self->shared);
    hm_network_release(self->network);
}

hm_stage *hm_network_record_stage(hm_stage *input, bool colour, hm_network *network,
                                  bool with_features, hm_device *device, int side, hm_error *error)
{
    static const hm_stage_type type = {.name = "network",
                                       .needs = needs,
                                       .needs_of_side = hm_needs_as_main,
                                       .compute = compute,
                                       .destroy = destroy,
                                       .costly = true};
    record_stage *self = hm_stage_create(&type, sizeof *self, input, error);
    if (!self)
        return NULL;
    hm_stage *stage = &self->stage;
    self->network = hm_network_retain(network);
    self->with_features = with_features;
    self->colour = colour;
    self->shares_margins = device->ordinal < 0 && side >= LEAST_SHARING;
    stage->device = device;
    stage->most_running = device->ordinal >= 0 ? GPU_TILES_AT_ONCE : 0;
    stage->width = hm_divide_up(input->width, HM_NETWORK_CELL);
    stage->height = hm_divide_up(input->height, HM_NETWORK_CELL);
    stage->tile_width = stage->tile_height = side / HM_NETWORK_CELL;
    self->whole = layout_of(self, (hm_window){0, 0, stage->tile_width, stage->tile_height});
    stage->item_size = hm_network_record_size(network, with_features);
    hm_stage_add_to_key(stage, "%s %d", network->hash, with_features);

    if ((self->shared = hm_share_plan(network, device, error)))
        return stage;
    hm_stage_release(stage);
    return NULL;
}

#include "products/network/records.h"

#include <string.h>

#include "products/network/fold.h"
#include "tiles/work_log.h"

/* Each needs a lane, with 8 MiB of pinned memory. These keep a GPU busy. */
enum { GPU_TILES_AT_ONCE = 12 };

typedef struct record_stage {
    hm_stage stage;
    hm_network *network;
    hm_network_plan *plan;
    bool with_features, colour;
} record_stage;

static hm_network_layout layout_of(const record_stage *self, hm_window tile)
{
    return hm_lay_out_network(self->network, (int)tile.width, (int)tile.height,
                              self->with_features);
}

static hm_window input_of(const hm_network_layout *layout, hm_window tile)
{
    const hm_tensor_place *place = &layout->places[0];
    return (hm_window){tile.x * HM_NETWORK_CELL + place->x * HM_NETWORK_FOLD,
                       tile.y * HM_NETWORK_CELL + place->y * HM_NETWORK_FOLD,
                       place->width * HM_NETWORK_FOLD, place->height * HM_NETWORK_FOLD};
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
    const hm_network_layout layout = layout_of(self, tile->window);
    const hm_window window = input_of(&layout, tile->window);
    uint8_t *tensor =
        hm_lane_allocate(lane, HM_STAGING, hm_window_area(window) * sizeof(uint32_t), error);
    if (!tensor || !hm_fold(lane, input, self->colour, window, tensor, error) ||
        !lane->device->kernels->network->run(lane, self->plan, &layout, tensor,
                                             (uint8_t *)tile->data, error))
        return false;
    hm_log_work(lane->device, "network",
                hm_window_area(hm_window_scale(tile->window, HM_NETWORK_CELL)));
    return true;
}

static void destroy(hm_stage *stage)
{
    record_stage *self = (record_stage *)stage;
    if (self->plan)
        stage->device->kernels->network->free_plan(self->plan);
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
    stage->device = device;
    stage->most_running = device->ordinal >= 0 ? GPU_TILES_AT_ONCE : 0;
    stage->width = hm_divide_up(input->width, HM_NETWORK_CELL);
    stage->height = hm_divide_up(input->height, HM_NETWORK_CELL);
    stage->tile_width = stage->tile_height = side / HM_NETWORK_CELL;
    stage->item_size = hm_network_record_size(network, with_features);
    hm_stage_add_to_key(stage, "%s %d", network->hash, with_features);

    hm_lane *lane = hm_lane_take(device, error);
    if (lane)
        self->plan = device->kernels->network->plan(lane, network, error);
    hm_lane_give_back(lane);
    if (self->plan)
        return stage;
    hm_stage_release(stage);
    return NULL;
}

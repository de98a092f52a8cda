#include "products/network/records.h"

#include <string.h>

#include "tiles/work_log.h"

enum { FOLDED_SIDE = HM_NETWORK_CELL / HM_NETWORK_FOLD /* of a record */ };

/* Each needs a lane with 10 MB of pinned memory, which is slow to get. These keep a GPU busy. */
enum { GPU_TILES_AT_ONCE = 6 };

typedef struct record_stage {
    hm_stage stage;
    hm_network *network;
    hm_network_plan *plan;
    bool with_features;
} record_stage;

static hm_network_layout layout_of(const record_stage *self, hm_window tile)
{
    return hm_lay_out_network(self->network, (int)tile.width, (int)tile.height,
                              self->with_features);
}

static hm_window input_of(const hm_network_layout *layout, hm_window tile)
{
    const hm_tensor_place *place = &layout->places[0];
    return (hm_window){tile.x * FOLDED_SIDE + place->x, tile.y * FOLDED_SIDE + place->y,
                       place->width, place->height};
}

static hm_window needs(const hm_stage *stage, hm_window tile)
{
    const hm_network_layout layout = layout_of((const record_stage *)stage, tile);
    return input_of(&layout, tile);
}

/* An unseen pixel is all zeros, and a seen one is not. */
static bool sees_anything(const hm_region *input, hm_window window)
{
    for (const hm_view *tile = input->tiles; tile < input->tiles + input->count; tile++) {
        const hm_window part = hm_window_intersect(window, tile->window);
        for (int plane = 0; plane < HM_INPUT_PLANES; plane++)
            for (int64_t y = part.y; part.width > 0 && y < part.y + part.height; y++)
                if (memchr(hm_view_at(tile, plane, part.x, y), 255, part.width * tile->item_size))
                    return true;
    }
    return false;
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *tile, hm_error *error)
{
    const record_stage *self = (const record_stage *)stage;
    if (!sees_anything(input, hm_window_scale(tile->window, FOLDED_SIDE))) {
        memset(tile->data, 0, hm_stage_bytes(stage, hm_window_area(tile->window)));
        return true;
    }
    const hm_network_layout layout = layout_of(self, tile->window);
    const hm_window window = input_of(&layout, tile->window);
    const size_t plane_size = hm_window_area(window) * HM_PLANE_CHANNELS;
    uint8_t *planes = hm_lane_allocate(lane, HM_STAGING, HM_INPUT_PLANES * plane_size, error);
    if (!planes)
        return false;
    if (hm_window_area(input->window) < hm_window_area(window))
        memset(planes, 0, HM_INPUT_PLANES * plane_size);
    for (int plane = 0; plane < HM_INPUT_PLANES; plane++)
        hm_region_copy(input, plane, window, planes + plane * plane_size);
    if (!lane->device->kernels->network->run(lane, self->plan, &layout, planes,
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

hm_stage *hm_network_record_stage(hm_stage *input, hm_network *network, bool with_features,
                                  hm_device *device, int side, hm_error *error)
{
    static const hm_stage_type type = {
        .name = "network", .needs = needs, .compute = compute, .destroy = destroy, .costly = true};
    record_stage *self = hm_stage_create(&type, sizeof *self, input, error);
    if (!self)
        return NULL;
    hm_stage *stage = &self->stage;
    self->network = hm_network_retain(network);
    self->with_features = with_features;
    stage->device = device;
    stage->most_running = device->ordinal >= 0 ? GPU_TILES_AT_ONCE : 0;
    stage->width = hm_divide_up(input->width, FOLDED_SIDE);
    stage->height = hm_divide_up(input->height, FOLDED_SIDE);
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

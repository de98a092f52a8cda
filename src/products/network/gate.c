#include "products/network/gate.h"

#include <math.h>

#include "cpu/device.h"

typedef struct gate_stage {
    hm_stage stage;
    int span, settlement;
} gate_stage;

static hm_window cells_of(const hm_stage *stage, int input, hm_window tile)
{
    (void)input;
    const int span = ((const gate_stage *)stage)->span;
    const int64_t x = tile.x / span, y = tile.y / span;
    return (hm_window){x, y, hm_divide_up(tile.x + tile.width, span) - x,
                       hm_divide_up(tile.y + tile.height, span) - y};
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *inputs,
                    const hm_view *tile, hm_error *error)
{
    const gate_stage *self = (const gate_stage *)stage;
    const hm_window w = tile->window, cells = cells_of(stage, 1, w);
    uint8_t *classes = hm_lane_allocate(lane, HM_STAGING, hm_window_area(cells), error);
    if (!classes)
        return false;
    hm_region_copy(&inputs[1], 0, cells, classes);
    for (int plane = 0; plane < stage->planes; plane++) {
        float *value = hm_view_at(tile, plane, w.x, w.y);
        hm_region_copy(inputs, plane, w, value);
        for (int64_t y = w.y; y < w.y + w.height; y++) {
            const uint8_t *row = classes + (y / self->span - cells.y) * cells.width;
            for (int64_t x = w.x; x < w.x + w.width; x++, value++)
                if (row[x / self->span - cells.x] != self->settlement && !isnan(*value))
                    *value = 0;
        }
    }
    return true;
}

hm_stage *hm_gate_stage(hm_stage *planes, hm_stage *classes, int span, int settlement,
                        hm_error *error)
{
    static const hm_stage_type type = {
        .name = "gate", .needs_of_side = cells_of, .compute = compute, .cheap = true};
    if (!classes)
        hm_stage_release(planes);
    gate_stage *self =
        planes && classes ? hm_stage_create(&type, sizeof *self, planes, error) : NULL;
    if (!self) {
        hm_stage_release(classes);
        return NULL;
    }
    self->span = span;
    self->settlement = settlement;
    self->stage.device = hm_cpu_device(0);
    self->stage.planes = planes->planes;
    self->stage.item_size = sizeof(float);
    hm_stage_add_side(&self->stage, classes);
    return &self->stage;
}

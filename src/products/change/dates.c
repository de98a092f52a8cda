#include "products/change/dates.h"

#include <string.h>

#include "base/wide_loops.h"
#include "cpu/device.h"
#include "kernels/patch.h"
#include "products/network/parting.h"

enum { BUILDINGS, PROBABILITY, DENSITY };

typedef struct date_stage {
    hm_stage stage;
    double pixel_area;
} date_stage;

uint8_t *hm_copy_date(hm_lane *lane, const hm_region *region, int plane, hm_window window,
                      hm_error *error)
{
    const size_t count = (size_t)hm_window_area(window);
    uint8_t *copy = hm_lane_allocate(lane, HM_STAGING, count, error);
    if (!copy)
        return NULL;
    if ((size_t)hm_window_area(hm_window_intersect(window, region->window)) < count)
        memset(copy, HM_UNSEEN_PIXEL, count);
    hm_region_copy(region, plane, window, copy);
    return copy;
}

static hm_window needs_of_side(const hm_stage *stage, int input, hm_window tile)
{
    (void)stage;
    return input == PROBABILITY
               ? tile
               : (hm_window){tile.x / HM_CELL, tile.y / HM_CELL, hm_divide_up(tile.width, HM_CELL),
                             hm_divide_up(tile.height, HM_CELL)};
}

/* In place, from the values of the buildings product. */
HM_WIDE_LOOPS static void encode(const float *probabilities, int64_t count, uint8_t *restrict codes)
{
    for (int64_t i = 0; i < count; i++) {
        const float scaled = probabilities[i] * HM_SURE + 0.5f;
        const int level = (int)(scaled > 0 ? scaled : 0); /* with no branch, to be vectorised */
        codes[i] = (uint8_t)((level + codes[i] * HM_IN_BUILDING) | -(codes[i] == HM_UNSEEN_ROOF));
    }
}

/* A cell's count is shared among its own roofs. */
static void share_count(const date_stage *self, float count, const hm_view *tile, hm_window cell)
{
    int pixels = 0;
    for (int64_t y = cell.y; y < cell.y + cell.height; y++) {
        const uint8_t *codes = hm_view_at(tile, HM_DATE_CODES, cell.x, y);
        for (int64_t x = 0; x < cell.width; x++)
            pixels += hm_is_in_building(codes[x]);
    }
    if (pixels == 0)
        return;
    const double octaves = log2(count / (pixels * self->pixel_area));
    const int code = (int)hm_clamp(llround(HM_CODE_OF_ONE + HM_CODES_AN_OCTAVE * octaves), 0, 254);
    for (int64_t y = cell.y; y < cell.y + cell.height; y++)
        memset(hm_view_at(tile, HM_DATE_COUNTS, cell.x, y), code, (size_t)cell.width);
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *inputs,
                    const hm_view *tile, hm_error *error)
{
    const hm_window w = tile->window;
    const int64_t count = hm_window_area(w);
    const hm_region *probability = &inputs[PROBABILITY];
    hm_region_copy(&inputs[BUILDINGS], 0, w, tile->data);
    for (size_t i = 0; i < probability->count; i++) {
        const hm_view *from = &probability->tiles[i];
        const hm_window part = hm_window_intersect(from->window, w);
        for (int64_t y = part.y; y < part.y + part.height; y++)
            encode(hm_view_at(from, 0, part.x, y), part.width,
                   hm_view_at(tile, HM_DATE_CODES, part.x, y));
    }
    if (stage->planes <= HM_DATE_COUNTS)
        return true;

    const hm_window cells = inputs[DENSITY].window;
    float *values =
        hm_lane_allocate(lane, HM_STAGING, hm_window_area(cells) * sizeof *values, error);
    if (!values)
        return false;
    hm_region_copy(&inputs[DENSITY], 0, cells, values);
    memset(hm_view_at(tile, HM_DATE_COUNTS, w.x, w.y), 0, (size_t)count);
    for (int64_t i = 0; i < hm_window_area(cells); i++) {
        const hm_window cell = {cells.x + i % cells.width, cells.y + i / cells.width, 1, 1};
        if (values[i] > 0)
            share_count((const date_stage *)stage, values[i], tile,
                        hm_window_intersect(hm_window_scale(cell, HM_CELL), w));
    }
    return true;
}

hm_stage *hm_date_stage(hm_stage *buildings, hm_stage *probability, hm_stage *density,
                        double pixel_size, hm_error *error)
{
    static const hm_stage_type type = {
        .name = "date", .needs_of_side = needs_of_side, .compute = compute};
    date_stage *self = hm_stage_create(&type, sizeof *self, hm_stage_retain(buildings), error);
    if (!self)
        return NULL;
    hm_stage *stage = &self->stage;
    hm_stage_add_side(stage, hm_stage_retain(probability));
    if (density)
        hm_stage_add_side(stage, hm_stage_retain(density));
    self->pixel_area = pixel_size * pixel_size;
    stage->device = hm_cpu_device(0);
    stage->tile_width = stage->tile_height = HM_TILE;
    stage->planes = density ? 2 : 1;
    stage->item_size = 1;
    hm_stage_add_to_key(stage, "%a", self->pixel_area);
    return stage;
}

/* Where two windows overlap, each has the quarter nearest its own middle to itself, and between
 * those one fades into the other. So what a model makes of a window's very edge is never used. */
#include "products/onnx/blend.h"

#include <math.h>
#include <string.h>

#include "cpu/device.h"

enum { TILE = 512 /* input pixels, about */, SPARSE_TILE = 8 };

/* A window's weight at its edge. It counts only at the raster's edge, where there is no other. */
static const double faint = 1e-12;

typedef struct blend_stage {
    hm_stage stage;
    hm_window_axis x, y;
} blend_stage;

static int64_t first_window(const hm_window_axis *axis, int64_t at)
{
    return at < axis->output ? 0 : (at - axis->output) / axis->step + 1;
}

static hm_window needs(const hm_stage *stage, hm_window tile)
{
    const blend_stage *self = (const blend_stage *)stage;
    const int64_t x = first_window(&self->x, tile.x), y = first_window(&self->y, tile.y);
    return (hm_window){x, y, (tile.x + tile.width - 1) / self->x.step + 1 - x,
                       (tile.y + tile.height - 1) / self->y.step + 1 - y};
}

static double weight(const hm_window_axis *axis, int64_t window, int64_t at)
{
    const double shared = axis->output - axis->step,
                 from = (double)(at - window * axis->step) + 0.5;
    const double inside = fmin(from, axis->output - from);
    return fmax(fmin(inside - shared / 4, shared / 2), faint);
}

/* A window's share of the pixels along one axis. Shares add up to 1. */
static void find_shares(const hm_window_axis *axis, int64_t windows, int64_t window, int64_t first,
                        int64_t count, float *shares)
{
    for (int64_t at = first; at < first + count; at++) {
        double total = 0;
        for (int64_t other = first_window(axis, at); other <= at / axis->step && other < windows;
             other++)
            total += weight(axis, other, at);
        const double share = weight(axis, window, at) / total;
        *shares++ = share > sqrt(faint) ? (float)share : 0;
    }
}

static void add_window(const blend_stage *self, const hm_view *item, float *across, float *down,
                       const hm_view *tile)
{
    const hm_stage *windows = self->stage.input;
    const hm_window whole = {item->window.x * self->x.step, item->window.y * self->y.step,
                             self->x.output, self->y.output};
    const size_t values_size = item->item_size - hm_window_area(whole);
    const hm_view from = {whole, sizeof(float), item->data, (uint8_t *)item->data + values_size};
    const hm_window part = hm_window_intersect(whole, tile->window);
    find_shares(&self->x, windows->width, item->window.x, part.x, part.width, across);
    find_shares(&self->y, windows->height, item->window.y, part.y, part.height, down);
    for (int64_t y = 0; y < part.height; y++) {
        memcpy(hm_view_valid_at(tile, part.x, part.y + y),
               hm_view_valid_at(&from, part.x, part.y + y), part.width);
        for (int plane = 0; down[y] > 0 && plane < self->stage.planes; plane++) {
            const float *values = hm_view_at(&from, plane, part.x, part.y + y);
            float *sums = hm_view_at(tile, plane, part.x, part.y + y);
            for (int64_t x = 0; x < part.width; x++)
                if (across[x] > 0)
                    sums[x] += across[x] * down[y] * values[x];
        }
    }
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *tile, hm_error *error)
{
    const hm_window w = tile->window;
    const int64_t count = hm_window_area(w);
    float *shares =
        hm_lane_allocate(lane, HM_STAGING, (w.width + w.height) * sizeof *shares, error);
    if (!shares)
        return false;
    float *values = memset(tile->data, 0, stage->planes * count * sizeof *values);
    for (size_t i = 0; i < input->count; i++)
        add_window((const blend_stage *)stage, &input->tiles[i], shares, shares + w.width, tile);
    for (int plane = 0; plane < stage->planes; plane++, values += count)
        for (int64_t i = 0; i < count; i++)
            values[i] = tile->valid[i] ? values[i] : NAN;
    return true;
}

static int64_t tile_side(const hm_onnx_geometry *geometry, const hm_window_axis *axis)
{
    return axis->step * hm_max(lround(TILE / geometry->stride / axis->step), 1);
}

hm_stage *hm_onnx_output_stage(hm_stage *pixels, const hm_radiometry *radiometry,
                               const hm_regrid *grid, const hm_model *model, bool sparse,
                               hm_error *error)
{
    static const hm_stage_type type = {
        .name = "blended", .needs = needs, .compute = compute, .costly = true};
    hm_stage *windows = hm_onnx_window_stage(pixels, radiometry, grid, model, error);
    blend_stage *self = windows ? hm_stage_create(&type, sizeof *self, windows, error) : NULL;
    if (!self)
        return NULL;
    const hm_onnx_model *onnx = hm_onnx_of(model);
    const hm_onnx_geometry *geometry = &onnx->geometry;
    hm_stage *stage = &self->stage;
    self->x = geometry->x;
    self->y = geometry->y;
    stage->device = hm_cpu_device(0);
    stage->width = hm_onnx_output_size(onnx, &grid->x);
    stage->height = hm_onnx_output_size(onnx, &grid->y);
    stage->tile_width = sparse ? SPARSE_TILE : tile_side(geometry, &self->x);
    stage->tile_height = sparse ? SPARSE_TILE : tile_side(geometry, &self->y);
    stage->planes = geometry->channel_count;
    stage->item_size = sizeof(float);
    stage->masked = true;
    return stage;
}

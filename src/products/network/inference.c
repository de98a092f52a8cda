#include "products/network/inference.h"

#include <math.h>
#include <string.h>

#include "cpu/device.h"
#include "products/network/input.h"
#include "products/network/records.h"
#include "products/network/seen.h"
#include "products/onnx/blend.h"
#include "products/onnx/estimates.h"

/* Sides of tiles, in the network's input pixels. Its halo makes small tiles costly. */
enum { TILE = 1024, INPUT_TILE = 512, SPARSE_TILE = 64, SPARSE_INPUT_TILE = 128 };
enum { MOST_POOLED = 512 /* pixels along the side of a pooled tile */ };

bool hm_inference_start(hm_inference *self, hm_stage *pixels, hm_device *device, hm_error *error)
{
    hm_network *network = self->model->network;
    self->grid = hm_network_grid(self->working, network->pixel_size, self->model->pixel_size);
    self->pixels = hm_stage_retain(hm_source_pixels_of(self->working, pixels));
    if (self->pixels->masked &&
        !(self->validity = hm_validity_stage(hm_stage_retain(self->pixels), error)))
        return false;
    if (network->onnx) {
        self->records =
            hm_onnx_output_stage(hm_stage_retain(self->pixels), &self->working->radiometry,
                                 &self->grid, self->model, self->sparse, error);
        return self->records != NULL;
    }
    hm_stage *input =
        hm_network_input_stage(hm_stage_retain(self->pixels), &self->working->radiometry,
                               &self->grid, self->sparse ? SPARSE_INPUT_TILE : INPUT_TILE, error);
    const bool colour = self->working->radiometry.selection.grey_count == 3;
    const bool as_they_are = input == self->pixels;
    if (input && self->validity && !as_they_are) /* while the pixels are at hand */
        hm_stage_add_side(input, hm_stage_retain(self->validity));
    self->records = input
                        ? hm_network_record_stage(input, colour, network, self->with_features,
                                                  device, self->sparse ? SPARSE_TILE : TILE, error)
                        : NULL;
    if (self->records && self->validity && as_they_are)
        hm_stage_add_side(self->records, hm_stage_retain(self->validity));
    return self->records != NULL;
}

void hm_inference_end(hm_inference *self)
{
    hm_stage_release(self->records);
    hm_stage_release(self->pixels);
    hm_stage_release(self->validity);
    self->records = self->pixels = self->validity = NULL;
}

/* Its side input, if it has one, says which of its pixels are seen. */
typedef struct pooled_stage {
    hm_stage stage;
    hm_regrid regrid;
    GDALDataType type;
    float scales[HM_SUMMED_PLANES]; /* of sums; means have none */
    bool has_codes;                 /* its input's bytes stand for `meanings` */
    hm_code_meanings meanings[HM_COUNT((hm_estimates){0}.list)];
} pooled_stage;

static hm_window needs(const hm_stage *stage, hm_window tile)
{
    return hm_regrid_needs(&((const pooled_stage *)stage)->regrid, tile);
}

static void pool_sums(const pooled_stage *self, hm_regridder *regridder, const hm_view *tile)
{
    const hm_window w = tile->window;
    for (int64_t y = w.y; y < w.y + w.height; y++) {
        const hm_sums *sums = hm_regrid_row(regridder, 0, self->stage.planes, y);
        for (int plane = 0; plane < self->stage.planes; plane++) {
            float *to = hm_view_at(tile, plane, w.x, y);
            for (int64_t i = 0; i < w.width; i++)
                to[i] = sums[i][HM_SUMMED_AREA] == 0 ? NAN : sums[i][plane] * self->scales[plane];
        }
    }
}

static bool clear_unseen(const hm_stage *stage, hm_lane *lane, const hm_region *side,
                         const hm_view *tile, hm_error *error)
{
    const int64_t count = hm_window_area(tile->window);
    uint8_t *seen = hm_lane_allocate(lane, HM_STAGING, count, error);
    if (!seen)
        return false;
    hm_region_copy(side, 0, tile->window, seen);
    const bool all_seen = !memchr(seen, 0, count);
    for (int plane = 0; !all_seen && plane < stage->planes; plane++) {
        float *values = (float *)tile->data + plane * count;
        for (int64_t i = 0; i < count; i++)
            values[i] = seen[i] ? values[i] : NAN;
    }
    return true;
}

static bool pool(const hm_stage *stage, hm_lane *lane, const hm_region *input, const hm_view *tile,
                 hm_error *error)
{
    const pooled_stage *self = (const pooled_stage *)stage;
    hm_regridder *regridder =
        hm_regridder_create(lane, &self->regrid, input, self->type, tile->window, error);
    if (!regridder)
        return false;
    if (self->has_codes)
        hm_regrid_codes(regridder, self->meanings);
    if (self->regrid.smooth)
        hm_regrid_means(regridder, stage->planes, tile);
    else
        pool_sums(self, regridder, tile);
    return !stage->sides[0] || clear_unseen(stage, lane, &input[1], tile, error);
}

/* `planes` has a pixel for each `step` x `step` of the network's input. */
static pooled_stage *make_pooled(const hm_inference *inference, hm_stage *planes, double step,
                                 int unit, bool means, bool drops_slivers, bool skips_faint,
                                 hm_error *error)
{
    static const hm_stage_type type = {
        .name = "pooled", .needs = needs, .compute = pool, .cheap = true};
    pooled_stage *self = planes ? hm_stage_create(&type, sizeof *self, planes, error) : NULL;
    if (!self)
        return NULL;
    hm_stage *stage = &self->stage;
    const hm_working_grid *working = inference->working;
    const hm_regrid *grid = &inference->grid;
    const double span = (double)unit * working->factor.reduce / working->factor.enlarge;
    const double across = grid->x.span * step, down = grid->y.span * step;
    self->regrid = (hm_regrid){{span / across, grid->x.extent / across},
                               {span / down, grid->y.extent / down},
                               means,
                               drops_slivers};
    self->type = planes->item_size == 1 ? GDT_Byte : GDT_Float32;
    stage->device = hm_cpu_device(0);
    stage->width = hm_divide_up(working->width, unit);
    stage->height = hm_divide_up(working->height, unit);
    const int64_t side = llround(TILE * sqrt(grid->x.span * grid->y.span) / span);
    stage->tile_width = stage->tile_height = inference->sparse ? 1 : hm_clamp(side, 1, MOST_POOLED);
    stage->planes = planes->planes;
    stage->item_size = sizeof(float);
    hm_regrid_add_to_key(&self->regrid, stage);
    stage->masked = skips_faint;
    if (!inference->validity || skips_faint)
        return self;

    hm_stage *seen =
        hm_seen_stage(hm_stage_retain(inference->validity), working, unit, drops_slivers,
                      inference->sparse ? SPARSE_TILE : INPUT_TILE, error);
    if (seen) {
        hm_stage_add_side(stage, seen);
        return self;
    }
    hm_stage_release(stage);
    return NULL;
}

hm_stage *hm_pool_estimates(const hm_inference *self, hm_estimates estimates, int unit,
                            hm_error *error)
{
    const hm_onnx_model *onnx = hm_onnx_of(self->model);
    const double step = onnx ? onnx->geometry.stride : (double)HM_NETWORK_CELL / HM_RECORD_SIDE;
    const bool sums = estimates.list[0] == HM_BUILDING_COUNT || estimates.list[0] == HM_IS_ROOF;
    const bool hides = !self->working->keeps_cloud && estimates.list[0] != HM_CLOUD_PROBABILITY;
    const double hidden_from = hides ? self->model->network->cloud_threshold : 0;
    hm_stage *records = hm_stage_retain(self->records);
    hm_stage *planes =
        onnx ? hm_onnx_estimate_stage(records, self->model, estimates, hidden_from, error)
             : hm_estimate_stage(records, self->model->network, estimates, hidden_from, error);
    pooled_stage *pooled = make_pooled(self, planes, step, unit, !sums, self->drops_slivers,
                                       estimates.least > 0, error);
    if (pooled && estimates.for_halo)
        pooled->stage.shift = pooled->stage.tile_width / 2;
    for (int i = 0; pooled && !onnx && i < estimates.count; i++) {
        pooled->has_codes = true;
        hm_find_meanings(self->model->network, estimates.list[i], pooled->meanings[i]);
        hm_extend_digest(&pooled->stage.key, pooled->meanings[i], sizeof pooled->meanings[i]);
    }
    for (int i = 0; pooled && sums && i < estimates.count; i++)
        pooled->scales[i] = estimates.list[i] == HM_IS_ROOF
                                ? (float)(self->grid.x.span * self->grid.y.span * step * step)
                                : 1;
    return pooled ? &pooled->stage : NULL;
}

hm_stage *hm_pool_features(const hm_inference *self, int unit, hm_error *error)
{
    hm_stage *planes = hm_network_feature_stage(hm_stage_retain(self->records), error);
    pooled_stage *pooled =
        make_pooled(self, planes, HM_NETWORK_CELL, unit, true, false, false, error);
    return pooled ? &pooled->stage : NULL;
}

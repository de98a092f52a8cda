#include "source/resample.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/patch.h"

typedef struct resample_stage {
    hm_stage stage;
    GDALDataType type;
    int factor;
} resample_stage;

/* One row of the region as floats, with 0 in place of what is invalid, and the weights 1 or 0. */
static void load_row(const resample_stage *self, const hm_region *input, int64_t y, float *values,
                     float *weights)
{
    const hm_window line = {input->window.x, y, input->window.width, 1};
    for (const hm_view *tile = input->tiles; tile < input->tiles + input->count; tile++) {
        const hm_window part = hm_window_intersect(line, tile->window);
        if (hm_window_area(part) == 0)
            continue;
        const uint8_t *valid = tile->valid ? hm_view_valid_at(tile, part.x, y) : NULL;
        for (int64_t i = 0; i < part.width; i++)
            weights[part.x - line.x + i] = valid ? valid[i] : 1;
        for (int plane = 0; plane < self->stage.planes; plane++) {
            float *to = values + plane * line.width + part.x - line.x;
            GDALCopyWords64(hm_view_at(tile, plane, part.x, y), self->type, (int)tile->item_size,
                            to, GDT_Float32, sizeof *to, part.width);
            for (int64_t i = 0; valid && i < part.width; i++)
                to[i] = valid[i] ? to[i] : 0;
        }
    }
}

/* Both methods are separable. They weigh rows of the input into `sums`, whose last plane holds the
 * weights, and then weigh along that row. */
typedef struct rows {
    int64_t width;
    size_t length; /* of all planes */
    float *sums, *loaded;
} rows;

static bool allocate_rows(const hm_stage *stage, const hm_region *input, rows *self,
                          hm_error *error)
{
    self->width = input->window.width;
    self->length = (stage->planes + 1) * self->width;
    self->sums = hm_allocate(2 * self->length, sizeof(float), error);
    self->loaded = self->sums ? self->sums + self->length : NULL;
    return self->sums != NULL;
}

static void add_row(const resample_stage *self, const hm_region *input, int64_t y, float weight,
                    const rows *work)
{
    load_row(self, input, y, work->loaded, work->loaded + work->length - work->width);
    float *restrict sums = work->sums;
    for (size_t i = 0; i < work->length; i++)
        sums[i] += weight * work->loaded[i];
}

static hm_window reduce_needs(const hm_stage *stage, hm_window tile)
{
    return hm_window_scale(tile, ((const resample_stage *)stage)->factor);
}

static float sum_group(const float *row, int64_t group, int factor, int64_t width)
{
    float sum = 0;
    for (int64_t i = group * factor; i < hm_min((group + 1) * factor, width); i++)
        sum += row[i];
    return sum;
}

static bool reduce(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                   const hm_view *tile, hm_error *error)
{
    (void)lane;
    const resample_stage *self = (const resample_stage *)stage;
    const hm_window w = tile->window;
    rows work;
    if (!allocate_rows(stage, input, &work, error))
        return false;
    for (int64_t y = w.y; y < w.y + w.height; y++) {
        memset(work.sums, 0, work.length * sizeof(float));
        for (int64_t row = y * self->factor;
             row < hm_min((y + 1) * self->factor, stage->input->height); row++)
            add_row(self, input, row, 1, &work);
        for (int64_t x = 0; x < w.width; x++) {
            const float count =
                sum_group(work.sums + stage->planes * work.width, x, self->factor, work.width);
            for (int plane = 0; plane < stage->planes; plane++)
                *(float *)hm_view_at(tile, plane, w.x + x, y) =
                    count > 0
                        ? sum_group(work.sums + plane * work.width, x, self->factor, work.width) /
                              count
                        : 0;
            if (tile->valid)
                *hm_view_valid_at(tile, w.x + x, y) = count > 0;
        }
    }
    free(work.sums);
    return true;
}

static hm_window enlarge_needs(const hm_stage *stage, hm_window tile)
{
    const int factor = ((const resample_stage *)stage)->factor;
    const hm_window under = {tile.x / factor, tile.y / factor, hm_divide_up(tile.width, factor),
                             hm_divide_up(tile.height, factor)};
    return hm_window_grow(under, 1);
}

/* An enlarged pixel lies in `own`, and takes `share` from the neighbour that it leans to. */
typedef struct tap {
    int64_t own, neighbour;
    float share;
} tap;

static tap tap_at(int64_t position, int factor, int64_t size)
{
    const int lean = 2 * (int)(position % factor) + 1 - factor;
    const int64_t own = position / factor;
    return (tap){own, hm_clamp(own + (lean < 0 ? -1 : 1), 0, size - 1),
                 (float)abs(lean) / (float)(2 * factor)};
}

static float blend(const float *row, tap at)
{
    return (1 - at.share) * row[at.own] + at.share * row[at.neighbour];
}

static bool enlarge(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *tile, hm_error *error)
{
    (void)lane;
    const resample_stage *self = (const resample_stage *)stage;
    const hm_window w = tile->window;
    rows work;
    if (!allocate_rows(stage, input, &work, error))
        return false;
    tap taps[HM_TILE];
    for (int64_t x = 0; x < w.width; x++) {
        taps[x] = tap_at(w.x + x, self->factor, stage->input->width);
        taps[x].own -= input->window.x;
        taps[x].neighbour -= input->window.x;
    }
    const float *weights = work.sums + stage->planes * work.width;
    const float *own_weights = work.loaded + stage->planes * work.width;
    for (int64_t y = w.y; y < w.y + w.height; y++) {
        const tap row = tap_at(y, self->factor, stage->input->height);
        memset(work.sums, 0, work.length * sizeof(float));
        add_row(self, input, row.neighbour, row.share, &work);
        add_row(self, input, row.own, 1 - row.share, &work);
        for (int64_t x = 0; x < w.width; x++) {
            const bool valid = own_weights[taps[x].own] > 0;
            const float scale = valid ? 1 / blend(weights, taps[x]) : 0;
            for (int plane = 0; plane < stage->planes; plane++)
                *(float *)hm_view_at(tile, plane, w.x + x, y) =
                    scale * blend(work.sums + plane * work.width, taps[x]);
            if (tile->valid)
                *hm_view_valid_at(tile, w.x + x, y) = valid;
        }
    }
    free(work.sums);
    return true;
}

static const hm_stage_type reduce_type = {
    .name = "reduced pixels", .needs = reduce_needs, .compute = reduce, .transient = true};
static const hm_stage_type enlarge_type = {
    .name = "enlarged pixels", .needs = enlarge_needs, .compute = enlarge, .transient = true};

hm_stage *hm_resample_stage(hm_stage *pixels, GDALDataType type, hm_pixel_factor factor,
                            hm_error *error)
{
    const bool reducing = factor.reduce > 1;
    resample_stage *self =
        hm_stage_create(reducing ? &reduce_type : &enlarge_type, sizeof *self, pixels, error);
    if (!self)
        return NULL;
    hm_stage *stage = &self->stage;
    self->type = type;
    self->factor = reducing ? factor.reduce : factor.enlarge;
    stage->width = hm_divide_up(pixels->width * factor.enlarge, factor.reduce);
    stage->height = hm_divide_up(pixels->height * factor.enlarge, factor.reduce);
    /* A reduced tile needs about a chunk of the source; an enlarged one is of whole pixels. */
    stage->tile_width = stage->tile_height = HM_TILE / self->factor * factor.enlarge;
    stage->planes = pixels->planes;
    stage->item_size = sizeof(float);
    stage->masked = pixels->masked;
    hm_stage_add_to_key(stage, "%d", self->factor);
    return stage;
}

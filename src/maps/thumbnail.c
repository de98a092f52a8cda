/* A pixel stands for a square of the imagery. It belongs to the part that has the square's first
 * pixel, and is the mean of a few of the square's pixels within that part. */
#include "maps/thumbnail.h"

#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "maps/pass.h"
#include "products/change/overlay.h"
#include "products/texture/working_product.h"

enum { SAMPLES = 3 }; /* at most, along each side of a square */
enum { PART_SIDE = 512 };
static const uint8_t unseen_colour[3] = {200, 200, 210};

typedef float colour_sum __attribute__((vector_size(16))); /* of red, green, blue and ones */

/* The thumbnail's pixels that belong to a window of the imagery. */
static hm_window pixels_of(const hm_thumbnail *self, hm_window w)
{
    const int64_t x = w.x - self->window.x, y = w.y - self->window.y;
    const int64_t left = hm_divide_up(x, self->step), top = hm_divide_up(y, self->step);
    return (hm_window){left, top, hm_divide_up(x + w.width, self->step) - left,
                       hm_divide_up(y + w.height, self->step) - top};
}

/* Adds every step'th pixel of a row, from its first, to the sums. */
static void add_samples(const hm_thumbnail *self, const hm_region *region, hm_window row,
                        float *values, colour_sum *sums)
{
    for (const hm_view *tile = region->tiles; tile < region->tiles + region->count; tile++) {
        const hm_window w = hm_window_intersect(tile->window, row);
        const int64_t first = hm_divide_up(w.x - row.x, self->step), x = row.x + first * self->step;
        const int64_t count = w.height * hm_divide_up(hm_max(w.x + w.width - x, 0), self->step);
        const uint8_t *valid = count && tile->valid ? hm_view_valid_at(tile, x, w.y) : NULL;
        for (int k = 0; count && k < self->colours; k++)
            GDALCopyWords64(hm_view_at(tile, k, x, w.y), self->imagery.type,
                            (int)(self->step * tile->item_size), values + k * count, GDT_Float32,
                            sizeof *values, count);
        const int64_t next = self->colours > 1 ? count : 0;
        for (int64_t i = 0; i < count; i++)
            if (!valid || valid[i * self->step])
                sums[first + i] +=
                    (colour_sum){values[i], values[next + i], values[2 * next + i], 1};
    }
}

static void stretch(const hm_thumbnail *self, colour_sum sums, uint8_t pixel[3])
{
    const float low = (float)self->range.low, gain = (float)(255 / (self->range.high - low));
    for (int k = 0; k < 3; k++) {
        const float value = (sums[k] / sums[3] - low) * gain + 0.5f;
        pixel[k] = sums[3] == 0  ? unseen_colour[k]
                   : value > 255 ? 255
                   : value > 0   ? (uint8_t)value
                                 : 0;
    }
}

/* A partial result is the part's pixels. */
static bool reduce(const hm_reducer *reducer, const hm_part *part, const hm_region *inputs,
                   hm_lane *lane, hm_buffer *partial, hm_error *error)
{
    const hm_thumbnail *self = (const hm_thumbnail *)reducer;
    const hm_window w = hm_part_window(part, &self->imagery), own = pixels_of(self, w);
    const int64_t step = self->step, gap = hm_divide_up(step, SAMPLES);
    colour_sum *sums = hm_scratch(lane, own.width + 1, sizeof *sums, error);
    float *values = hm_scratch(lane, own.width + 1, 3 * sizeof *values, error);
    uint8_t(*to)[3] = hm_buffer_add(partial, NULL, hm_window_area(own) * sizeof *to, error);
    if (!sums || !values || !to)
        return false;
    for (int64_t y = own.y; y < own.y + own.height; y++) {
        memset(sums, 0, own.width * sizeof *sums);
        for (int64_t v = 0; v < step; v += gap)
            for (int64_t u = 0; u < step; u += gap) {
                const hm_window row = {self->window.x + own.x * step + u,
                                       self->window.y + y * step + v, w.width, 1};
                add_samples(self, inputs, hm_window_intersect(row, w), values, sums);
            }
        for (int64_t x = 0; x < own.width; x++)
            stretch(self, sums[x], *to++);
    }
    return true;
}

static bool merge(hm_reducer *reducer, const hm_part *part, hm_cursor partial, hm_error *error)
{
    (void)error;
    hm_thumbnail *self = (hm_thumbnail *)reducer;
    const hm_window own = pixels_of(self, hm_part_window(part, &self->imagery));
    const size_t row = own.width * sizeof *self->pixels;
    for (int64_t y = 0; row && y < own.height; y++)
        memcpy(self->pixels[(own.y + y) * self->width + own.x], partial.at + y * row, row);
    return true;
}

hm_thumbnail *hm_thumbnail_create(const hm_map *product, hm_window window, int side,
                                  hm_error *error)
{
    const int64_t step = hm_divide_up(hm_max(window.width, window.height), side);
    const int64_t width = hm_divide_up(window.width, step),
                  height = hm_divide_up(window.height, step);
    hm_thumbnail *self =
        hm_allocate(1, sizeof *self + (size_t)(width * height) * sizeof *self->pixels, error);
    if (!self)
        return NULL;
    const hm_working_state *state = product->product->state;
    const hm_radiometry *radiometry = &state->working.radiometry;
    hm_stage *pixels = hm_source_pixels_of(&state->working, state->pixels);
    *self = (hm_thumbnail){
        .reducer = {"thumbnail", {{.map = &self->imagery}}, .reduce = reduce, .merge = merge},
        .imagery = {.name = product->name,
                    .source = product->source,
                    .span = 1,
                    .dataset = hm_source_dataset(product->source),
                    .grid = {.width = pixels->width, .height = pixels->height},
                    .stage = pixels,
                    .type = radiometry->selection.type},
        .range = radiometry->range,
        .colours = radiometry->selection.grey_count,
        .window = window,
        .step = step,
        .width = (int)width,
        .height = (int)height};
    for (int64_t i = 0; i < width * height; i++)
        memcpy(self->pixels[i], unseen_colour, sizeof unseen_colour);
    return self;
}

bool hm_thumbnail_paint(hm_thumbnail *self, hm_error *error)
{
    const hm_pass pass = {.grid = &self->imagery,
                          .reducers = {&self->reducer},
                          .side = PART_SIDE,
                          .window = self->window};
    return hm_run_pass(&pass, &hm_only_cancel, error);
}

/* Over so little land, three corners tell where every pixel lies. */
bool hm_thumbnail_paint_earlier(hm_thumbnail *self, const hm_product *change, hm_error *error)
{
    hm_product *earlier = change->earlier;
    double x[4], y[4];
    for (int i = 0; i < 4; i++) {
        x[i] = (double)(self->window.x + self->step * self->width * (i & 1));
        y[i] = (double)(self->window.y + self->step * self->height * (i >> 1));
    }
    if (!hm_move_to_earlier(change, earlier, 4, x, y, error))
        return false;
    hm_box box = HM_NO_BOX;
    for (int i = 0; i < 4; i++)
        box = hm_box_unite(box, (hm_box){x[i], y[i], x[i], y[i]});
    const hm_window around = {llround(box.minx), llround(box.miny), llround(box.maxx - box.minx),
                              llround(box.maxy - box.miny)};
    const hm_window w = hm_window_intersect(around, hm_source_extent(earlier->source));
    if (hm_window_area(w) == 0)
        return true;
    const hm_map map = {
        .name = earlier->recipe.source, .product = earlier, .source = earlier->source};
    hm_thumbnail *own =
        hm_thumbnail_create(&map, w, 2 * (int)hm_max(self->width, self->height), error);
    const bool ok = own && hm_thumbnail_paint(own, error);
    for (int row = 0; ok && row < self->height; row++)
        for (int column = 0; column < self->width; column++) {
            const double across = (column + 0.5) / self->width, down = (row + 0.5) / self->height;
            const double u = x[0] + across * (x[1] - x[0]) + down * (x[2] - x[0]) - (double)w.x;
            const double v = y[0] + across * (y[1] - y[0]) + down * (y[2] - y[0]) - (double)w.y;
            if (u >= 0 && v >= 0 && u < (double)w.width && v < (double)w.height)
                memcpy(self->pixels[row * self->width + column],
                       own->pixels[(int64_t)v / own->step * own->width + (int64_t)u / own->step],
                       sizeof *self->pixels);
        }
    free(own);
    return ok;
}

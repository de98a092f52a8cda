#include "products/network/input.h"

#include <math.h>
#include <string.h>

#include "base/wide_loops.h"
#include "cpu/device.h"
#include "kernels/network.h"

enum { CHANNELS = 4, SEEN = 255, MOST_SOURCE_SIDE = 1024 };

/* A projection's scale is seldom exactly 1. So near a whole ratio, there is no need to blur. */
static double snap(double span)
{
    const double whole = span >= 1 ? round(span) : 1 / round(1 / span);
    return fabs(span / whole - 1) < 0.01 ? whole : span;
}

hm_regrid hm_network_grid(const hm_scene *scene, double pixel_size, double working_size)
{
    const hm_window extent = hm_source_extent(scene->source);
    const double ratio = pixel_size > 0 ? pixel_size / working_size : 1;
    const double span = snap(ratio * scene->factor.reduce / scene->factor.enlarge);
    hm_regrid grid = {{span, (double)extent.width}, {span, (double)extent.height}, true};
    if (hm_scene_suits(scene, pixel_size)) {
        const double stretch = sqrt(scene->pixel_aspect);
        grid.x.span = snap(pixel_size / scene->pixel_size / stretch);
        grid.y.span = snap(pixel_size / scene->pixel_size * stretch);
    }
    return grid;
}

typedef struct input_stage {
    hm_stage stage;
    hm_radiometry radiometry;
    hm_regrid grid;
} input_stage;

/* The network pixels of a tile that lie on the raster. */
static hm_window pixels_of(const input_stage *self, hm_window tile)
{
    const hm_regrid *grid = &self->grid;
    return hm_window_intersect(hm_window_scale(tile, HM_NETWORK_FOLD),
                               (hm_window){0, 0, hm_pixels_to_cover(grid->x.extent, grid->x.span),
                                           hm_pixels_to_cover(grid->y.extent, grid->y.span)});
}

static hm_window needs(const hm_stage *stage, hm_window tile)
{
    const input_stage *self = (const input_stage *)stage;
    return hm_regrid_needs(&self->grid, pixels_of(self, tile));
}

static hm_window needs_of_side(const hm_stage *stage, int input, hm_window tile)
{
    (void)input;
    return needs(stage, tile);
}

static bool takes_bytes_as_they_are(const input_stage *self)
{
    const hm_radiometry *radiometry = &self->radiometry;
    return self->grid.x.span == 1 && self->grid.y.span == 1 &&
           radiometry->selection.type == GDT_Byte && radiometry->range.low == 0 &&
           radiometry->range.high == 255;
}

HM_WIDE_LOOPS static void interleave(uint32_t *restrict to, const uint8_t *const bands[3],
                                     const uint8_t *valid, int64_t count)
{
    const uint8_t *red = bands[0], *green = bands[1], *blue = bands[2];
    for (int64_t i = 0; i < count; i++)
        to[i] = red[i] | green[i] << 8 | blue[i] << 16 | (uint32_t)SEEN << 24;
    for (int64_t i = 0; valid && i < count; i++)
        to[i] = valid[i] ? to[i] : 0;
}

static void copy_row(const input_stage *self, const hm_region *input, hm_window row, uint32_t *to)
{
    const int step = self->radiometry.selection.grey_count == 3;
    for (const hm_view *tile = input->tiles; tile < input->tiles + input->count; tile++) {
        const hm_window part = hm_window_intersect(row, tile->window);
        if (hm_window_area(part) == 0)
            continue;
        const uint8_t *const bands[] = {hm_view_at(tile, 0, part.x, part.y),
                                        hm_view_at(tile, step, part.x, part.y),
                                        hm_view_at(tile, 2 * step, part.x, part.y)};
        interleave(to + (part.x - row.x), bands,
                   tile->valid ? hm_view_valid_at(tile, part.x, part.y) : NULL, part.width);
    }
}

/* NaN gives 0. */
static inline uint32_t to_byte(float value)
{
    value = value > 0 ? value : 0;
    return (uint32_t)(int)(value < 255 ? value : 255);
}

/* One band is passed with `colour` false, and is repeated. */
HM_WIDE_LOOPS static void stretch_row(const float *sums, hm_range range, bool colour, int64_t count,
                                      uint32_t *restrict to)
{
    const float low = (float)range.low, scale = (float)(255 / (range.high - range.low));
    for (int64_t i = 0; i < count; i++) {
        const float area = sums[4 * i + HM_SUMMED_AREA], share = 1 / area;
        const uint32_t red = to_byte((sums[4 * i] * share - low) * scale + 0.5f);
        const uint32_t green = to_byte((sums[4 * i + 1] * share - low) * scale + 0.5f);
        const uint32_t blue = to_byte((sums[4 * i + 2] * share - low) * scale + 0.5f);
        const uint32_t bands = colour ? red | green << 8 | blue << 16 : red * 0x010101;
        to[i] = area > 0 ? bands | (uint32_t)SEEN << 24 : 0;
    }
}

static bool is_all_zero(const uint32_t *pixels, int64_t count)
{
    return pixels[0] == 0 && memcmp(pixels, pixels + 1, (count - 1) * sizeof *pixels) == 0;
}

/* Each plane of the tile holds two of the four rows that are folded together. */
static void fold_row(const uint32_t *pixels, int64_t y, const hm_view *tile)
{
    const size_t size = HM_NETWORK_FOLD * CHANNELS;
    char *to = hm_view_at(tile, y % HM_NETWORK_FOLD / 2, tile->window.x, y / HM_NETWORK_FOLD);
    to += y % 2 * size;
    for (int64_t i = 0, count = tile->window.width; i < count; i++)
        memcpy(to + i * HM_PLANE_CHANNELS, pixels + i * HM_NETWORK_FOLD, size);
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *tile, hm_error *error)
{
    const input_stage *self = (const input_stage *)stage;
    const hm_radiometry *radiometry = &self->radiometry;
    const int bands = radiometry->selection.grey_count;
    const hm_window whole = hm_window_scale(tile->window, HM_NETWORK_FOLD);
    const hm_window inside = pixels_of(self, tile->window);
    uint32_t *pixels = hm_lane_allocate(lane, HM_STAGING, whole.width * CHANNELS, error);
    hm_regridder *regridder = NULL;
    if (!pixels || (!takes_bytes_as_they_are(self) &&
                    !(regridder = hm_regridder_create(lane, &self->grid, input,
                                                      radiometry->selection.type, inside, error))))
        return false;

    memset(pixels, 0, whole.width * CHANNELS);
    for (int64_t y = whole.y; y < whole.y + whole.height; y++) {
        if (y >= inside.y + inside.height)
            memset(pixels, 0, whole.width * CHANNELS);
        else if (regridder)
            stretch_row((const float *)hm_regrid_row(regridder, 0, bands, y), radiometry->range,
                        bands == 3, inside.width, pixels);
        else
            copy_row(self, input, (hm_window){inside.x, y, inside.width, 1}, pixels);
        if (!radiometry->range.given && !is_all_zero(pixels, inside.width))
            return hm_fail_without_range(error);
        fold_row(pixels, y, tile);
    }
    return true;
}

hm_stage *hm_network_input_stage(hm_stage *pixels, const hm_radiometry *radiometry,
                                 const hm_regrid *grid, int side, hm_error *error)
{
    static const hm_stage_type type = {.name = "network input",
                                       .needs = needs,
                                       .needs_of_side = needs_of_side,
                                       .compute = compute,
                                       .transient = true};
    input_stage *self = hm_stage_create(&type, sizeof *self, pixels, error);
    if (!self)
        return NULL;
    hm_stage *stage = &self->stage;
    self->radiometry = *radiometry;
    self->radiometry.colour = false;
    self->grid = *grid;
    stage->device = hm_cpu_device(0);
    stage->width = hm_divide_up(hm_pixels_to_cover(grid->x.extent, grid->x.span), HM_NETWORK_FOLD);
    stage->height = hm_divide_up(hm_pixels_to_cover(grid->y.extent, grid->y.span), HM_NETWORK_FOLD);
    /* A tile of very fine imagery must not hold too much of it. */
    while (side > HM_NETWORK_CELL && side * fmax(grid->x.span, grid->y.span) > MOST_SOURCE_SIDE)
        side /= 2;
    stage->tile_width = stage->tile_height = side / HM_NETWORK_FOLD;
    stage->planes = HM_INPUT_PLANES;
    stage->item_size = HM_PLANE_CHANNELS;
    hm_radiometry_add_to_key(&self->radiometry, stage);
    hm_regrid_add_to_key(grid, stage);
    return stage;
}

/* Counts add over the parts of a square. Parts are counted on all threads, then added along each
 * row of parts, then down the rows: a square of any size holds only a row and a column of them. */
#include "products/psrm/counts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A GPU needs a large part to fill it; small ones spread one image over more CPU threads. */
enum { CPU_PART = 128, GPU_PART = HM_PSRM_LARGEST_PART, MOST_SQUARES_ACROSS_TILE = 4 };

bool hm_psrm_select(const hm_source *source, const hm_options *options, hm_selection *selection,
                    hm_error *error)
{
    if (!hm_choose_bands(source, &options->imagery, HM_SELECT_GREY, selection, error))
        return false;
    return selection->type == GDT_Byte || options->range.given ||
           hm_fail(error,
                   "%s holds %s values, and psrm needs 8-bit ones: set range=lo,hi to the values "
                   "that become 0 and 255",
                   hm_source_name(source), GDALGetDataTypeName(selection->type));
}

struct hm_psrm_counter {
    hm_device *device;
    hm_psrm_settings settings;
    hm_psrm_plan *plan;
    int references;
};

hm_psrm_counter *hm_psrm_counter_create(hm_device *device, const hm_options *options,
                                        hm_error *error)
{
    const hm_psrm_settings settings = {options->variant, options->projections, options->step};
    hm_psrm_counter *counter = hm_allocate(1, sizeof *counter, error);
    hm_lane *lane = counter ? hm_lane_take(device, error) : NULL;
    hm_psrm_plan *plan = lane ? device->kernels->psrm->plan(lane, settings, error) : NULL;
    hm_lane_give_back(lane);
    if (!plan) {
        free(counter);
        return NULL;
    }
    *counter = (hm_psrm_counter){device, settings, plan, 1};
    return counter;
}

void hm_psrm_counter_release(hm_psrm_counter *counter)
{
    if (!counter || __atomic_sub_fetch(&counter->references, 1, __ATOMIC_ACQ_REL) > 0)
        return;
    counter->device->kernels->psrm->free_plan(counter->plan);
    free(counter);
}

int hm_psrm_tile_side(int64_t square_side)
{
    return hm_clamp(CPU_PART / square_side, 1, MOST_SQUARES_ACROSS_TILE);
}

typedef struct part_stage {
    hm_stage base;
    hm_psrm_counter *counter;
    GDALDataType type;
    hm_range range;
    int64_t square_side, part_side;
    int64_t parts_across; /* of a whole square */
} part_stage;

/* The pixels of a part, with as much of its halo as lies in its square. */
static hm_window part_pixels(const part_stage *self, int64_t column, int64_t row)
{
    const int64_t across = self->parts_across, side = self->square_side;
    const hm_window square = {column / across * side, row / across * side, side, side};
    const hm_window part = {square.x + column % across * self->part_side,
                            square.y + row % across * self->part_side,
                            self->part_side + HM_PSRM_HALO, self->part_side + HM_PSRM_HALO};
    return hm_window_intersect(hm_window_intersect(part, square),
                               hm_stage_extent(self->base.input));
}

static hm_window parts_need(const hm_stage *stage, hm_window tile)
{
    const part_stage *self = (const part_stage *)stage;
    const hm_window first = part_pixels(self, tile.x, tile.y);
    const hm_window last = part_pixels(self, tile.x + tile.width - 1, tile.y + tile.height - 1);
    return (hm_window){first.x, first.y, last.x + last.width - first.x,
                       last.y + last.height - first.y};
}

/* Weighing in thousandths keeps the grey of 8-bit colours exact, halves included. */
static void quantise_row(const part_stage *self, const hm_view *tile, hm_window row, uint8_t *to)
{
    static const double thousandths[] = {299, 587, 114};
    enum { LONGEST = HM_PSRM_LARGEST_PART + HM_PSRM_HALO };
    const int planes = self->base.input->planes;
    double values[LONGEST], grey[LONGEST] = {0};
    for (int plane = 0; plane < planes; plane++) {
        GDALCopyWords(hm_view_at(tile, plane, row.x, row.y), self->type, (int)tile->item_size,
                      values, GDT_Float64, sizeof *values, (int)row.width);
        for (int x = 0; x < row.width; x++)
            grey[x] += (planes == 1 ? 1000 : thousandths[plane]) * values[x];
    }
    const double low = 1000 * self->range.low, span = 1000 * self->range.high - low;
    for (int x = 0; x < row.width; x++) {
        const double level = (grey[x] - low) * UINT8_MAX / span + 0.5;
        to[x] = level >= UINT8_MAX ? UINT8_MAX : level > 0 ? (uint8_t)level : 0;
    }
}

/* False if a pixel is invalid. */
static bool quantise(const part_stage *self, const hm_region *input, hm_window window, uint8_t *to)
{
    for (const hm_view *tile = input->tiles; tile < input->tiles + input->count; tile++) {
        const hm_window met = hm_window_intersect(window, tile->window);
        for (int64_t y = met.y; met.width > 0 && y < met.y + met.height; y++) {
            if (tile->valid && memchr(hm_view_valid_at(tile, met.x, y), 0, met.width))
                return false;
            quantise_row(self, tile, (hm_window){met.x, y, met.width, 1},
                         to + (y - window.y) * window.width + met.x - window.x);
        }
    }
    return true;
}

static bool count_part(const part_stage *self, const hm_region *input, hm_window window,
                       hm_lane *lane, double *item, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    const size_t features = self->base.item_size / sizeof *item;
    uint8_t *pixels = hm_lane_allocate(lane, HM_STAGING, hm_window_area(window), error);
    uint32_t *counts = hm_lane_allocate(lane, HM_STAGING, features * sizeof *counts, error);
    if (!pixels || !counts)
        return false;
    if (!quantise(self, input, window, pixels)) {
        for (size_t i = 0; i < features; i++)
            item[i] = NAN;
        return true;
    }

    const hm_psrm_part part = {hm_min(window.width, self->part_side),
                               hm_min(window.height, self->part_side), window.width, window.height,
                               pixels};
    if (!lane->device->kernels->psrm->count(lane, self->counter->plan, &part, counts, error))
        return false;
    for (size_t i = 0; i < features; i++)
        item[i] = counts[i];
    hm_log_work(lane->device, "psrm", (long long)part.columns * part.rows);
    return true;
}

static bool count_parts(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                        const hm_view *tile, hm_error *error)
{
    const part_stage *self = (const part_stage *)stage;
    const hm_window parts = tile->window;
    bool ok = true;
    for (int64_t y = parts.y; ok && y < parts.y + parts.height; y++)
        for (int64_t x = parts.x; ok && x < parts.x + parts.width; x++)
            ok = count_part(self, input, part_pixels(self, x, y), lane, hm_view_at(tile, 0, x, y),
                            error);
    return ok;
}

static void destroy_parts(hm_stage *stage)
{
    hm_psrm_counter_release(((part_stage *)stage)->counter);
}

static int64_t parts_along(const part_stage *self, int64_t pixels)
{
    return pixels / self->square_side * self->parts_across +
           hm_divide_up(pixels % self->square_side, self->part_side);
}

hm_stage *hm_psrm_part_stage(hm_stage *pixels, const hm_selection *selection,
                             const hm_options *options, hm_psrm_counter *counter, hm_error *error)
{
    static const hm_stage_type type = {.name = "psrm parts",
                                       .needs = parts_need,
                                       .compute = count_parts,
                                       .destroy = destroy_parts,
                                       .transient = true};
    part_stage *self = pixels ? hm_stage_create(&type, sizeof *self, pixels, error) : NULL;
    if (!self)
        return NULL;
    __atomic_add_fetch(&counter->references, 1, __ATOMIC_RELAXED);
    self->counter = counter;
    self->base.device = counter->device;
    self->type = selection->type;
    self->range = options->range.given ? options->range : (hm_range){true, 0, UINT8_MAX};
    self->square_side = options->psrm_size;
    self->part_side = counter->device->ordinal < 0 ? CPU_PART : GPU_PART;
    self->parts_across = hm_divide_up(self->square_side, self->part_side);

    hm_stage *stage = &self->base;
    const hm_psrm_settings *settings = &counter->settings;
    stage->width = parts_along(self, pixels->width);
    stage->height = parts_along(self, pixels->height);
    stage->tile_width = stage->tile_height = hm_psrm_tile_side(self->square_side);
    stage->item_size = sizeof(double) * HM_PSRM_FEATURES * settings->projections;
    hm_stage_add_to_key(stage, "%d %d %a %a %a %d %s", settings->variant, settings->projections,
                        settings->step, self->range.low, self->range.high, options->psrm_size,
                        counter->device->name);
    return stage;
}

/* An item of a sum stage is the sum of `across` x `down` items of its input. */
typedef struct sum_stage {
    hm_stage base;
    int64_t across, down;
} sum_stage;

static hm_window sums_need(const hm_stage *stage, hm_window tile)
{
    const sum_stage *self = (const sum_stage *)stage;
    return (hm_window){tile.x * self->across, tile.y * self->down, tile.width * self->across,
                       tile.height * self->down};
}

static bool add_up(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                   const hm_view *tile, hm_error *error)
{
    (void)lane;
    (void)error;
    const sum_stage *self = (const sum_stage *)stage;
    const size_t features = stage->input->item_size / sizeof(double);
    const size_t area = hm_window_area(tile->window), stride = stage->planes > 1 ? area : 1;
    memset(tile->data, 0, area * stage->input->item_size);
    for (const hm_view *from = input->tiles; from < input->tiles + input->count; from++) {
        const hm_window met = hm_window_intersect(input->window, from->window);
        for (int64_t y = met.y; y < met.y + met.height; y++)
            for (int64_t x = met.x; x < met.x + met.width; x++) {
                const double *counts = hm_view_at(from, 0, x, y);
                double *sums = hm_view_at(tile, 0, x / self->across, y / self->down);
                for (size_t i = 0; i < features; i++)
                    sums[i * stride] += counts[i];
            }
    }
    return true;
}

static hm_stage *sum_stage_create(const hm_stage_type *type, hm_stage *input, int64_t across,
                                  int64_t down, hm_error *error)
{
    sum_stage *self = input ? hm_stage_create(type, sizeof *self, input, error) : NULL;
    if (!self)
        return NULL;
    self->across = across;
    self->down = down;
    self->base.width = hm_divide_up(input->width, across);
    self->base.height = hm_divide_up(input->height, down);
    self->base.item_size = input->item_size;
    return &self->base;
}

hm_stage *hm_psrm_square_stage(hm_stage *parts, hm_error *error)
{
    static const hm_stage_type row_type = {
        .name = "psrm rows", .needs = sums_need, .compute = add_up, .transient = true};
    static const hm_stage_type square_type = {
        .name = "psrm squares", .needs = sums_need, .compute = add_up, .costly = true};
    if (!parts)
        return NULL;
    const int64_t across = ((const part_stage *)parts)->parts_across;
    hm_stage *rows = across > 1 ? sum_stage_create(&row_type, parts, across, 1, error) : parts;
    hm_stage *squares = sum_stage_create(&square_type, rows, 1, across, error);
    if (squares) {
        squares->planes = (int)(squares->item_size / sizeof(double));
        squares->item_size = sizeof(double);
    }
    return squares;
}

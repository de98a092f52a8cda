#include "products/network/regrid.h"

#include <math.h>
#include <string.h>

#include "base/wide_loops.h"
#include "kernels/inline.h"

/* Less of a pixel than this is a rounding error. */
static const double sliver = 1e-6;

typedef struct interval {
    double from, to;
    int64_t first, end; /* the input pixels that it meets */
} interval;

/* fmin() and fmax() are slow calls. */
static double lesser(double a, double b)
{
    return a < b ? a : b;
}

static double greater(double a, double b)
{
    return a > b ? a : b;
}

static interval interval_of(const hm_axis *axis, bool smooth, int64_t index)
{
    const double widening = smooth && axis->span < 1 ? (1 - axis->span) / 2 : 0;
    const double to = lesser((double)(index + 1) * axis->span + widening, axis->extent);
    const double from = greater(lesser((double)index * axis->span - widening, to - 4 * sliver), 0);
    return (interval){from, to, (int64_t)(from + sliver), (int64_t)ceil(to - sliver)};
}

static float overlap(const interval *part, int64_t pixel)
{
    return (float)(lesser(part->to, (double)pixel + 1) - greater(part->from, (double)pixel));
}

int64_t hm_pixels_to_cover(double extent, double span)
{
    return hm_max((int64_t)ceil(extent / span - sliver), 1);
}

hm_window hm_regrid_needs(const hm_regrid *regrid, hm_window output)
{
    const bool smooth = regrid->smooth;
    const int64_t x = interval_of(&regrid->x, smooth, output.x).first;
    const int64_t y = interval_of(&regrid->y, smooth, output.y).first;
    return (hm_window){x, y, interval_of(&regrid->x, smooth, output.x + output.width - 1).end - x,
                       interval_of(&regrid->y, smooth, output.y + output.height - 1).end - y};
}

void hm_regrid_add_to_key(const hm_regrid *regrid, hm_stage *stage)
{
    hm_stage_add_to_key(stage, "by %a of %a and %a of %a, %d %d", regrid->x.span, regrid->x.extent,
                        regrid->y.span, regrid->y.extent, regrid->smooth, regrid->drops_slivers);
}

/* Input rows are summed down into `planes`, and those are summed across. */
struct hm_regridder {
    hm_regrid regrid;
    const hm_region *input;
    GDALDataType type;
    const hm_code_meanings *meanings; /* NULL if the values stand for themselves */

    int64_t width;    /* of the output */
    int taps;         /* weights for each output pixel; those that it does not need are 0 */
    int *firsts;      /* each output pixel's first column of the region */
    float *weights;   /* width x taps */
    float *planes[4]; /* the region's width each */
    float *converted; /* the region's width */
    hm_sums *columns; /* the planes interleaved, then `taps` zeros */
    hm_sums *sums;

    /* For enlarging: the rows of the input that a band needs. */
    uint8_t *flags, *codes;
    float *values, *areas;
};

/* Enlarging goes by bands of so many rows, and in each by the squares that are not all faint. */
enum { SQUARE = 16, BAND_ROWS = SQUARE + 2 };

static void weigh_columns(hm_regridder *self, hm_window output)
{
    for (int64_t i = 0; i < output.width; i++) {
        const interval part = interval_of(&self->regrid.x, self->regrid.smooth, output.x + i);
        self->firsts[i] = (int)(part.first - self->input->window.x);
        for (int tap = 0; tap < self->taps; tap++)
            self->weights[i * self->taps + tap] =
                part.first + tap < part.end ? overlap(&part, part.first + tap) : 0;
    }
}

hm_regridder *hm_regridder_create(hm_lane *lane, const hm_regrid *regrid, const hm_region *input,
                                  GDALDataType type, hm_window output, hm_error *error)
{
    hm_regridder *self = hm_lane_allocate(lane, HM_STAGING, sizeof *self, error);
    if (!self)
        return NULL;
    *self = (hm_regridder){
        .regrid = *regrid, .input = input, .type = type, .width = output.width, .taps = 2};
    for (int64_t x = output.x; x < output.x + output.width; x++) {
        const interval part = interval_of(&regrid->x, regrid->smooth, x);
        self->taps = (int)hm_max(self->taps, part.end - part.first);
    }
    const size_t read = input->window.width, made = output.width, taps = self->taps;
    const size_t copied = BAND_ROWS * read;
    if (!(self->values =
              hm_lane_allocate(lane, HM_STAGING, 2 * copied * (sizeof(float) + 1), error)) ||
        !(self->firsts = hm_lane_allocate(lane, HM_STAGING, made * sizeof(int), error)) ||
        !(self->weights = hm_lane_allocate(lane, HM_STAGING, made * taps * sizeof(float), error)) ||
        !(self->converted = hm_lane_allocate(lane, HM_STAGING, 5 * read * sizeof(float), error)) ||
        !(self->columns =
              hm_lane_allocate(lane, HM_STAGING, (read + taps + made) * sizeof(hm_sums), error)))
        return NULL;
    for (size_t plane = 0; plane < HM_COUNT(self->planes); plane++)
        self->planes[plane] = self->converted + (plane + 1) * read;
    memset(self->columns + read, 0, taps * sizeof(hm_sums));
    self->sums = self->columns + read + taps;
    self->areas = self->values + copied;
    self->flags = (uint8_t *)(self->areas + copied);
    self->codes = self->flags + copied;
    weigh_columns(self, output);
    return self;
}

void hm_regrid_codes(hm_regridder *self, const hm_code_meanings *meanings)
{
    self->meanings = meanings;
}

static void look_up(float *restrict to, const uint8_t *codes, const float *meanings, int64_t count)
{
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; i++)
        to[i] = meanings[codes[i]];
}

/* An invalid value may be NaN, so it is cleared rather than weighed by 0. */
HM_WIDE_LOOPS static void add_floats(float *restrict sums, const float *values,
                                     const uint8_t *valid, float weight, int64_t count)
{
    for (int64_t i = 0; valid && i < count; i++) {
        uint32_t bits;
        float value;
        memcpy(&bits, values + i, sizeof bits);
        bits &= -(uint32_t)(valid[i] != 0);
        memcpy(&value, &bits, sizeof value);
        sums[i] += weight * value;
    }
    for (int64_t i = 0; !valid && i < count; i++)
        sums[i] += weight * values[i];
}

HM_WIDE_LOOPS static void add_bytes(float *restrict sums, const uint8_t *values,
                                    const uint8_t *valid, float weight, int64_t count)
{
    for (int64_t i = 0; valid && i < count; i++)
        sums[i] += weight * (float)(values[i] & -(valid[i] != 0));
    for (int64_t i = 0; !valid && i < count; i++)
        sums[i] += weight * (float)values[i];
}

HM_WIDE_LOOPS static void add_area(float *restrict sums, const uint8_t *valid, float weight,
                                   int64_t count)
{
    for (int64_t i = 0; valid && i < count; i++)
        sums[i] += weight * (float)(uint8_t)hm_min(valid[i], 1);
    for (int64_t i = 0; !valid && i < count; i++)
        sums[i] += weight;
}

static void add_row(hm_regridder *self, const hm_view *tile, hm_window row, int first_plane,
                    int count, float weight)
{
    const int64_t at = row.x - self->input->window.x;
    const uint8_t *valid = tile->valid ? hm_view_valid_at(tile, row.x, row.y) : NULL;
    if (valid && !memchr(valid, 0, row.width))
        valid = NULL;
    add_area(self->planes[HM_SUMMED_AREA] + at, valid, weight, row.width);
    for (int plane = 0; plane < count; plane++) {
        void *values = hm_view_at(tile, first_plane + plane, row.x, row.y);
        if (self->meanings) {
            look_up(self->converted, values, self->meanings[first_plane + plane], row.width);
            values = self->converted;
        } else if (self->type == GDT_Byte) {
            add_bytes(self->planes[plane] + at, values, valid, weight, row.width);
            continue;
        } else if (self->type != GDT_Float32) {
            GDALCopyWords64(values, self->type, (int)tile->item_size, self->converted, GDT_Float32,
                            sizeof(float), row.width);
            values = self->converted;
        }
        add_floats(self->planes[plane] + at, values, valid, weight, row.width);
    }
}

HM_WIDE_LOOPS static void interleave(float *restrict to, float *const planes[4], int64_t count)
{
    const float *a = planes[0], *b = planes[1], *c = planes[2], *d = planes[3];
    for (int64_t i = 0; i < count; i++) {
        to[4 * i] = a[i];
        to[4 * i + 1] = b[i];
        to[4 * i + 2] = c[i];
        to[4 * i + 3] = d[i];
    }
}

static inline void sum_across(const hm_regridder *self, const int taps)
{
    const float *weights = self->weights;
    const hm_sums *const columns = self->columns;
    const int *const firsts = self->firsts;
    hm_sums *restrict sums = self->sums;
    for (int64_t i = 0, width = self->width; i < width; i++, weights += taps) {
        const hm_sums *from = columns + firsts[i];
        hm_sums sum = weights[0] * from[0];
        for (int tap = 1; tap < taps; tap++)
            sum += weights[tap] * from[tap];
        sums[i] = sum;
    }
}

static void sum_down(hm_regridder *self, int first_plane, int count, interval part)
{
    const hm_region *input = self->input;
    const hm_window read = input->window;
    memset(self->planes[0], 0, HM_COUNT(self->planes) * read.width * sizeof(float));
    for (const hm_view *tile = input->tiles; tile < input->tiles + input->count; tile++) {
        const hm_window rows = hm_window_intersect(
            tile->window, (hm_window){read.x, part.first, read.width, part.end - part.first});
        for (int64_t row = rows.y; rows.width > 0 && row < rows.y + rows.height; row++)
            add_row(self, tile, (hm_window){rows.x, row, rows.width, 1}, first_plane, count,
                    overlap(&part, row));
    }
}

static void drop_slivers(const hm_regridder *self, float height)
{
    for (int64_t i = 0; i < self->width; i++) {
        float width = 0;
        for (int tap = 0; tap < self->taps; tap++)
            width += self->weights[i * self->taps + tap];
        if (2 * self->sums[i][HM_SUMMED_AREA] < width * height)
            self->sums[i] = (hm_sums){0};
    }
}

const hm_sums *hm_regrid_row(hm_regridder *self, int first_plane, int count, int64_t y)
{
    const interval part = interval_of(&self->regrid.y, self->regrid.smooth, y);
    sum_down(self, first_plane, count, part);
    interleave((float *)self->columns, self->planes, self->input->window.width);
    /* The usual counts are unrolled. */
    if (self->taps == 2)
        sum_across(self, 2);
    else if (self->taps == 3)
        sum_across(self, 3);
    else
        sum_across(self, self->taps);
    if (self->regrid.drops_slivers)
        drop_slivers(self, (float)(part.to - part.from));
    return self->sums;
}

/* With no area there is no sum either, and so the mean is NaN, whose sign is cleared to be the same
 * on every processor. */
static inline float mean(float sum, float area)
{
    return fabsf(sum / area);
}

HM_WIDE_LOOPS static void divide(const float *sums, int k, int64_t count, float *restrict to)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = mean(sums[4 * i + k], sums[4 * i + HM_SUMMED_AREA]);
}

static void average_rows(hm_regridder *self, int planes, const hm_view *output)
{
    const hm_window w = output->window;
    for (int64_t y = w.y; y < w.y + w.height; y++)
        for (int first = 0; first < planes; first += HM_SUMMED_PLANES) {
            const int count = (int)hm_min(planes - first, HM_SUMMED_PLANES);
            const float *sums = (const float *)hm_regrid_row(self, first, count, y);
            for (int k = 0; k < count; k++)
                divide(sums, k, w.width, hm_view_at(output, first + k, w.x, y));
        }
}

typedef struct band {
    int64_t y, height;
    hm_window read; /* of the input */
    bool all_valid;
    struct {
        int above, below; /* rows of that window */
        float a, b;       /* their weights */
    } rows[SQUARE];
} band;

/* Fills the band's `values` and, unless all are valid, `areas`, in the columns [x, end). */
static inline void load_band(hm_regridder *self, int plane, const band *on, int64_t x, int64_t end)
{
    const int64_t width = on->read.width;
    for (int64_t y = on->read.y, at = x; y < on->read.y + on->read.height; y++, at += width) {
        float *restrict values = self->values + at, *restrict areas = self->areas + at;
        const uint8_t *flags = self->flags + at;
        if (self->meanings) {
            look_up(values, self->codes + at, self->meanings[plane], end - x);
        } else {
            sum_down(self, plane, 1, (interval){(double)y, (double)y + 1, y, y + 1});
            memcpy(values, self->planes[0] + x, (end - x) * sizeof *values);
        }
        for (int64_t i = 0; !on->all_valid && i < end - x; i++) {
            areas[i] = flags[i] != 0;
            values[i] *= areas[i];
        }
    }
}

typedef float wide_row[SQUARE];

/* The usual square, with the bits that the weights would give. */
HM_INLINE void double_square(const float *from, int64_t from_width, float *restrict to,
                             int64_t width)
{
    wide_row rows[SQUARE / 2 + 2];
    for (size_t y = 0; y < HM_COUNT(rows); y++, from += from_width)
#pragma GCC unroll 1
        for (ptrdiff_t i = 0; i < SQUARE / 2; i++) {
            rows[y][2 * i] = 0.25f * from[i] + 0.75f * from[i + 1];
            rows[y][2 * i + 1] = 0.75f * from[i + 1] + 0.25f * from[i + 2];
        }
    for (int y = 0; y < SQUARE; y++, to += width)
#pragma GCC unroll 1
        for (int i = 0; i < SQUARE; i++)
            to[i] = 0.75f * rows[y / 2 + 1][i] + 0.25f * rows[y / 2 + y % 2 * 2][i];
}

/* From the rows of a band to a square's columns. */
HM_INLINE void widen(const hm_regridder *self, const float *from, hm_window read, int64_t x,
                     int64_t count, wide_row *restrict to)
{
    for (int64_t i = 0; i < count; i++) {
        const float a = self->weights[2 * (x + i)], b = self->weights[2 * (x + i) + 1];
        const float *left = from + self->firsts[x + i], *right = left + (b > 0);
        for (int64_t y = 0; y < read.height; y++)
            to[y][i] = a * left[y * read.width] + b * right[y * read.width];
    }
}

/* Summing across is the slow part, so it is done first, while the rows are fewer. */
HM_INLINE void enlarge_square(const hm_regridder *self, const band *on, int64_t x, int64_t count,
                              float *restrict to)
{
    wide_row sums[BAND_ROWS], areas[BAND_ROWS];
    widen(self, self->values, on->read, x, count, sums);
    if (!on->all_valid)
        widen(self, self->areas, on->read, x, count, areas);
    for (int64_t i = 0; on->all_valid && i < count; i++)
        areas[0][i] = self->weights[2 * (x + i)] + self->weights[2 * (x + i) + 1];
    for (int64_t y = 0, width = self->width; y < on->height; y++, to += width) {
        const int above = on->rows[y].above, below = on->rows[y].below;
        const float a = on->rows[y].a, b = on->rows[y].b;
        const float *upper = areas[on->all_valid ? 0 : above];
        const float *lower = areas[on->all_valid ? 0 : below];
#pragma GCC unroll 1
        for (int64_t i = 0; i < count; i++)
            to[i] = mean(a * sums[above][i] + b * sums[below][i], a * upper[i] + b * lower[i]);
    }
}

/* The columns [x, end) of a band. */
HM_WIDE_LOOPS static void enlarge_piece(hm_regridder *self, int plane, const band *on, int64_t x,
                                        int64_t end, const hm_view *output)
{
    load_band(self, plane, on, self->firsts[x], hm_min(self->firsts[end - 1] + 2, on->read.width));
    const bool doubles = self->regrid.x.span == 0.5 && self->regrid.y.span == 0.5 &&
                         on->all_valid && on->rows[0].a == 0.25f && on->rows[SQUARE - 1].b == 0.25f;
    for (; x < end; x += SQUARE) {
        float *to = hm_view_at(output, plane, output->window.x + x, on->y);
        const float *weights = self->weights + 2 * x;
        if (end - x < SQUARE)
            enlarge_square(self, on, x, end - x, to);
        else if (doubles && weights[0] == 0.25f && weights[2 * SQUARE - 1] == 0.25f)
            double_square(self->values + self->firsts[x], on->read.width, to, self->width);
        else
            enlarge_square(self, on, x, SQUARE, to);
    }
}

static band begin_band(const hm_regridder *self, int64_t y, int64_t height)
{
    band made = {.y = y, .height = height, .read = self->input->window};
    for (int i = 0; i < height; i++) {
        const interval part = interval_of(&self->regrid.y, true, y + i);
        made.read.y = i == 0 ? part.first : made.read.y;
        made.read.height = part.end - made.read.y;
        made.rows[i].above = (int)(part.first - made.read.y);
        made.rows[i].below = (int)made.read.height - 1;
        made.rows[i].a = overlap(&part, part.first);
        made.rows[i].b = part.end - 1 > part.first ? overlap(&part, part.end - 1) : 0;
    }
    hm_region_copy_valid(self->input, made.read, self->flags);
    made.all_valid = !memchr(self->flags, 0, hm_window_area(made.read));
    return made;
}

/* Fills the band's rows of a `valid` plane, and gives whether any square is wanted. */
HM_WIDE_LOOPS static bool find_squares(const hm_regridder *self, hm_window read, int64_t height,
                                       uint8_t *valid)
{
    const uint8_t *flags = self->flags;
    uint8_t *restrict wanted = memset(self->converted, 0, read.width + 1), any = 0;
    for (int64_t y = 0; y < read.height; y++, flags += read.width)
        for (int64_t x = 0; x < read.width; x++)
            any |= wanted[x] |= flags[x] != HM_FAINT;
    memset(valid, 0, (any ? 1 : height) * self->width);
    for (int64_t x = 0; any && x < self->width; x += SQUARE) {
        const int64_t count = hm_min(SQUARE, self->width - x), first = self->firsts[x];
        if (memchr(wanted + first, 1, self->firsts[x + count - 1] + 2 - first))
            memset(valid + x, 1, count);
    }
    for (int64_t y = 1; any && y < height; y++)
        memcpy(valid + y * self->width, valid, self->width);
    return any;
}

static void enlarge(hm_regridder *self, int planes, const hm_view *output)
{
    const hm_window w = output->window;
    for (int64_t y = w.y; y < w.y + w.height; y += SQUARE) {
        const band on = begin_band(self, y, hm_min(SQUARE, w.y + w.height - y));
        uint8_t *valid = output->valid ? hm_view_valid_at(output, w.x, y) : NULL;
        if (valid && !find_squares(self, on.read, on.height, valid))
            continue;
        for (int plane = 0; plane < planes; plane++) {
            if (self->meanings)
                hm_region_copy(self->input, plane, on.read, self->codes);
            for (int64_t x = 0, end; x < w.width; x = end + SQUARE) {
                for (end = x; end < w.width && (!valid || valid[end]);)
                    end = hm_min(end + SQUARE, w.width);
                if (x < end)
                    enlarge_piece(self, plane, &on, x, end, output);
            }
        }
    }
}

void hm_regrid_means(hm_regridder *self, int planes, const hm_view *output)
{
    const hm_regrid *regrid = &self->regrid;
    if (regrid->smooth && regrid->x.span < 1 && regrid->y.span < 1) {
        enlarge(self, planes, output);
        return;
    }
    average_rows(self, planes, output);
    if (output->valid)
        memset(output->valid, 1, hm_window_area(output->window));
}

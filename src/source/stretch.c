#include "source/stretch.h"

#include <math.h>
#include <stdlib.h>

#include "source/pixels.h"
#include "tiles/pool.h"

/* The sample is a grid of squares, placed by the raster's size alone, so that the same pixels get
 * the same range however they are stored. A small raster is sampled whole. */
enum { GRID = 16, SQUARE = 32, SIDE = GRID * SQUARE };
static const double white_percentile = 99.5;

typedef struct sample {
    hm_source *source;
    const hm_selection *selection;
    int64_t chunk_width;
    float *greys; /* SIDE x SIDE; NaN where there is no valid pixel */
} sample;

static void place(int64_t size, int index, int64_t *start, int64_t *length)
{
    const int64_t from = size * index / GRID, to = size * (index + 1) / GRID;
    *length = hm_min(to - from, SQUARE);
    *start = (from + to - *length) / 2;
}

static void keep_square(const sample *self, const char *planes, const uint8_t *valid,
                        hm_window read, int64_t x, int64_t width, float *greys)
{
    const GDALDataType type = self->selection->type;
    const int size = GDALGetDataTypeSizeBytes(type);
    for (int64_t row = 0; row < read.height; row++, greys += SQUARE) {
        const int64_t first = row * read.width + x - read.x;
        float values[3][SQUARE] = {{0}};
        for (int plane = 0; plane < self->selection->grey_count; plane++)
            GDALCopyWords(planes + (plane * hm_window_area(read) + first) * size, type, size,
                          values[plane], GDT_Float32, sizeof(float), (int)width);
        for (int64_t i = 0; i < width; i++)
            if (valid[first + i])
                greys[i] = self->selection->grey_count == 1
                               ? values[0][i]
                               : hm_grey(values[0][i], values[1][i], values[2][i]);
    }
}

/* Reads the squares `first` to `last` of a row of the grid, in one piece. */
static bool read_squares(const sample *self, int row, int first, int last, hm_error *error)
{
    const hm_window extent = hm_source_extent(self->source);
    hm_window read;
    int64_t x, width;
    place(extent.height, row, &read.y, &read.height);
    place(extent.width, first, &read.x, &width);
    place(extent.width, last, &x, &width);
    read.width = x + width - read.x;
    const size_t count = hm_window_area(read);
    const size_t size =
        (size_t)self->selection->count * GDALGetDataTypeSizeBytes(self->selection->type);
    if (count == 0)
        return true;
    char *planes = hm_allocate(count, size + 1, error);
    if (!planes)
        return false;
    uint8_t *valid = (uint8_t *)planes + count * size;
    const bool ok = hm_selection_read(self->source, self->selection, read, planes, valid, error);
    if (ok)
        hm_selection_mark_invalid(self->selection, planes, count, valid);
    for (int column = first; ok && column <= last; column++) {
        place(extent.width, column, &x, &width);
        keep_square(self, planes, valid, read, x, width,
                    self->greys + (row * GRID + column) * SQUARE * SQUARE);
    }
    free(planes);
    return ok;
}

/* Squares that share a chunk of the source are read together. */
static bool read_row(void *context, int64_t row, hm_error *error)
{
    const sample *self = context;
    const int together =
        (int)hm_clamp(self->chunk_width * GRID / hm_source_extent(self->source).width, 1, GRID);
    for (int first = 0; first < GRID; first += together)
        if (!read_squares(self, (int)row, first, (int)hm_min(first + together, GRID) - 1, error))
            return false;
    return true;
}

static int ascending(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static hm_range range_of(float *greys, size_t count)
{
    size_t valid = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(greys[i]))
            greys[valid++] = fminf(fmaxf(greys[i], -1e30f), 1e30f);
    if (valid == 0)
        return (hm_range){false, 0, 1};
    qsort(greys, valid, sizeof *greys, ascending);
    const size_t white = (size_t)round((double)(valid - 1) * white_percentile / 100);
    /* Black is 0, unless the values go below it. */
    const double low = fmin(greys[valid - 1 - white], 0);
    const double high = greys[white] > low ? greys[white] : greys[valid - 1];
    return (hm_range){true, low, high - low > 1e-30 ? high : low + fmax(1, -low)};
}

bool hm_sample_range(hm_source *source, const hm_selection *selection, hm_range *range,
                     hm_error *error)
{
    const hm_layout layout = hm_source_layout(source);
    sample self = {source, selection, layout.chunk_width,
                   hm_allocate(SIDE * SIDE, sizeof(float), error)};
    if (!self.greys)
        return false;
    for (int i = 0; i < SIDE * SIDE; i++)
        self.greys[i] = NAN;
    const bool alone = layout.sequential || hm_source_needs_reader(source);
    bool ok = alone || hm_parallel_for(GRID, read_row, &self, error);
    for (int row = 0; alone && ok && row < GRID; row++)
        ok = read_row(&self, row, error);
    if (ok)
        *range = range_of(self.greys, SIDE * SIDE);
    free(self.greys);
    return ok;
}

#include "products/statistics.h"

#include <math.h>
#include <stdlib.h>

#include "products/reader.h"

enum { GRID = 3, MAX_SIDE = 256, SMALL_PIXELS = 64 << 20 };

typedef struct sample {
    double *values; /* the valid ones */
    size_t count;
} sample;

/* Pixels of `grid` evenly spread stretches of a line, each within one block; or all of a short one.
 */
static int64_t spread(int64_t size, int64_t block, int grid, int64_t positions[GRID * MAX_SIDE])
{
    const int64_t side = hm_min(block, MAX_SIDE), stretches = hm_divide_up(size, side);
    const int64_t taken = stretches <= GRID ? stretches : grid;
    int64_t count = 0;
    for (int64_t i = 0; i < taken; i++) {
        const int64_t start = (2 * i + 1) * stretches / (2 * taken) * side;
        for (int64_t at = start; at < hm_min(start + side, size); at++)
            positions[count++] = at;
    }
    return count;
}

static bool sample_grid(hm_product *product, int band, int grid, sample *taken, hm_error *error)
{
    *taken = (sample){NULL, 0};
    int64_t columns[GRID * MAX_SIDE], rows[GRID * MAX_SIDE];
    const int64_t width = spread(product->width, product->block_width, grid, columns);
    const int64_t height = spread(product->height, product->block_height, grid, rows);
    if (!(taken->values = hm_allocate(width * height, sizeof(double), error)))
        return false;
    const hm_request request = {.window = {0, 0, product->width, product->height},
                                .band_count = 1,
                                .bands = &band,
                                .buffer = taken->values,
                                .buffer_width = width,
                                .buffer_height = height,
                                .buffer_type = GDT_Float64,
                                .pixel_space = sizeof(double),
                                .line_space = width * (int64_t)sizeof(double),
                                .columns = columns,
                                .rows = rows};
    /* Straight from the stage: a preview would spread the sample over its whole lattice. */
    hm_stage *stage = hm_product_start(product, NULL, error);
    if (!stage || !hm_read_stage(stage, product->data_type, &request, error)) {
        free(taken->values);
        return false;
    }
    for (int64_t i = 0; i < width * height; i++)
        if (!isnan(taken->values[i]) &&
            !(product->nodata.given && taken->values[i] == product->nodata.value))
            taken->values[taken->count++] = taken->values[i];
    return true;
}

/* Large tiles get a smaller grid. That misses the middle, which is tried if all else is nodata. */
static bool take_sample(hm_product *product, int band, sample *taken, hm_error *error)
{
    if (!sample_grid(product, band, GRID - product->has_large_tiles, taken, error))
        return false;
    if (taken->count > 0 || !product->has_large_tiles)
        return true;
    free(taken->values);
    return sample_grid(product, band, 1, taken, error);
}

bool hm_product_is_small(const hm_product *product)
{
    const hm_window extent = hm_source_extent(product->source);
    return hm_window_area(extent) <= SMALL_PIXELS &&
           (!product->inner || hm_product_is_small(product->inner));
}

bool hm_product_has_started(const hm_product *product)
{
    return product->reader->stage != NULL;
}

bool hm_approximate_statistics(hm_product *product, int band, hm_statistics *statistics,
                               hm_error *error)
{
    sample taken;
    if (!take_sample(product, band, &taken, error))
        return false;
    *statistics = (hm_statistics){0};
    if (taken.count > 0) {
        double least = INFINITY, most = -INFINITY, sum = 0, squares = 0;
        for (size_t i = 0; i < taken.count; i++) {
            least = fmin(least, taken.values[i]);
            most = fmax(most, taken.values[i]);
            sum += taken.values[i];
        }
        const double mean = sum / (double)taken.count;
        for (size_t i = 0; i < taken.count; i++)
            squares += (taken.values[i] - mean) * (taken.values[i] - mean);
        *statistics = (hm_statistics){least, most, mean, sqrt(squares / (double)taken.count), true};
    }
    free(taken.values);
    return true;
}

bool hm_approximate_histogram(hm_product *product, int band, double low, double high,
                              int bucket_count, bool include_outside, GUIntBig *buckets,
                              hm_error *error)
{
    sample taken;
    if (bucket_count < 1 || !(high > low) || !isfinite(high - low))
        return hm_fail(error,
                       "a histogram needs at least one bucket, and a maximum above its minimum");
    if (!take_sample(product, band, &taken, error))
        return false;
    for (int i = 0; i < bucket_count; i++)
        buckets[i] = 0;
    for (size_t i = 0; i < taken.count; i++) {
        const double place = floor((taken.values[i] - low) * bucket_count / (high - low));
        if (include_outside || (place >= 0 && place < bucket_count))
            buckets[(int)fmin(fmax(place, 0), bucket_count - 1)]++;
    }
    free(taken.values);
    return true;
}

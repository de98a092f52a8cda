/* PSRM in SIMD: a vector holds neighbouring positions of one plane.
 *
 * A patch and a kernel are each folded into four components, even or odd across and down. The four
 * sums of their products then give all four mirror images by additions alone, for a quarter of the
 * multiplications. A batch of patches is folded once for all the kernels of one size. */
#include "kernels/psrm.h"

#include <math.h>
#include <stdlib.h>

#include "base/window.h"
#include "cpu/kernels/table.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

typedef uint32_t packed_bins __attribute__((vector_size(HM_VECTOR_BYTES)));

/* A vote is a 1 in one of 8 nibbles, of which the first and last are spare. Nibbles hold the votes
 * of one step, and bytes those of one batch. Both are counted in vectors. */
enum { BIN_BITS = 4, FIRST_BIN = 1, STEP = 3, BATCH = 8 * STEP };
enum { MAX_TAPS = HM_PSRM_KERNEL_SIDE * HM_PSRM_KERNEL_SIDE };

/* Scaled and shifted so that a projection is the bit at which its vote belongs. */
typedef struct folded_kernel {
    int rows, columns, repeats;
    int feature; /* of its first bin */
    float start;
    float weights[MAX_TAPS];
} folded_kernel;

struct hm_psrm_plan {
    hm_psrm_tables tables;
    folded_kernel kernels[HM_PSRM_UNITS][2][HM_PSRM_PROJECTIONS];
    /* Each plane's kernels, in order of size. */
    const folded_kernel *sorted[HM_PSRM_PLANES][2 * HM_PSRM_PROJECTIONS];
};

typedef struct workspace {
    hm_floats patches[BATCH / STEP * MAX_TAPS][STEP];
    packed_bins totals[2 * HM_PSRM_PROJECTIONS][HM_PSRM_BINS];
} workspace;

/* Turns the values at four mirrored taps into their components, and four components' sums into
 * the projections by four mirror images. */
static inline void butterfly(hm_floats values[HM_PSRM_MIRRORS])
{
    const hm_floats top_even = values[0] + values[1], top_odd = values[0] - values[1];
    const hm_floats bottom_even = values[2] + values[3], bottom_odd = values[2] - values[3];
    values[0] = top_even + bottom_even;
    values[1] = top_odd + bottom_odd;
    values[2] = top_even - bottom_even;
    values[3] = top_odd - bottom_odd;
}

static int folded_taps(const folded_kernel *kernel)
{
    return (kernel->rows + 1) / 2 * ((kernel->columns + 1) / 2) * HM_PSRM_MIRRORS;
}

static folded_kernel fold_kernel(const hm_psrm_kernel *kernel, const hm_psrm_unit *unit, int index)
{
    folded_kernel folded = {
        .rows = kernel->rows,
        .columns = kernel->columns,
        .repeats = hm_psrm_repeats(kernel),
        .feature = unit->first + index * unit->bins,
        .start = BIN_BITS * (FIRST_BIN + HM_PSRM_BINS / 2.0 + kernel->bias),
    };
    float *to = folded.weights;
    for (int top = 0, bottom = kernel->rows - 1; top <= bottom; top++, bottom--)
        for (int left = 0, right = kernel->columns - 1; left <= right; left++, right--) {
            /* A tap of the middle row or column is its own mirror image, and comes twice. */
            const int shares = HM_PSRM_MIRRORS * (top == bottom ? 2 : 1) * (left == right ? 2 : 1);
            const double *upper = kernel->weights[top], *lower = kernel->weights[bottom];
            for (int component = 0; component < HM_PSRM_MIRRORS; component++) {
                const int across = component & 1 ? -1 : 1, down = component & 2 ? -1 : 1;
                const double sum = upper[left] + across * upper[right] +
                                   down * (lower[left] + across * lower[right]);
                *to++ = sum * BIN_BITS / (shares * unit->bin_width);
            }
        }
    return folded;
}

static int compare_sizes(const void *first, const void *second)
{
    const folded_kernel *a = *(const folded_kernel *const *)first;
    const folded_kernel *b = *(const folded_kernel *const *)second;
    return a->rows != b->rows ? a->rows - b->rows : a->columns - b->columns;
}

static hm_psrm_plan *create_plan(hm_lane *lane, hm_psrm_settings settings, hm_error *error)
{
    hm_psrm_kernel(*kernels)[HM_PSRM_PROJECTIONS] =
        hm_lane_allocate(lane, HM_SCRATCH, 2 * sizeof *kernels, error);
    hm_psrm_plan *plan = kernels ? hm_allocate(1, sizeof *plan, error) : NULL;
    if (!plan)
        return NULL;

    const int count = 2 * settings.projections;
    hm_psrm_make_tables(settings, &plan->tables);
    for (int unit = 0; unit < HM_PSRM_UNITS; unit++) {
        hm_psrm_unit_kernels(&plan->tables, unit, kernels);
        for (int i = 0; i < count; i++)
            plan->kernels[unit][i % 2][i / 2] =
                fold_kernel(&kernels[i % 2][i / 2], &plan->tables.units[unit], i / 2);
    }
    for (int plane = 0; plane < HM_PSRM_PLANES; plane++) {
        const uint8_t *units = plan->tables.planes[plane].units;
        for (int i = 0; i < count; i++)
            plan->sorted[plane][i] = &plan->kernels[units[i % 2]][i % 2][i / 2];
        qsort(plan->sorted[plane], count, sizeof(void *), compare_sizes);
    }
    return plan;
}

static void free_plan(hm_psrm_plan *plan)
{
    free(plan);
}

/* Residuals and planes keep the part's pitch, so that each is one run of values. Those whose
 * filter wraps around a row's end are never counted. */
static void find_residual(const hm_psrm_filter *filter, const hm_psrm_part *part,
                          int16_t *restrict residual)
{
    const int area = part->width * part->height;
    memset(residual, 0, area * sizeof *residual);
    for (int y = 0; y < HM_PSRM_FILTER_SIDE; y++)
        for (int x = 0; x < HM_PSRM_FILTER_SIDE; x++) {
            const int8_t weight = filter->weights[y][x];
            const int offset = y * part->width + x;
            if (weight)
                for (int i = offset; i < area; i++)
                    residual[i - offset] += weight * part->pixels[i];
        }
}

static void make_plane(const hm_psrm_plane *plane, const int16_t *residuals, int area,
                       float *restrict values)
{
    const int16_t sign = plane->least ? -1 : 1;
    for (int i = 0; i < area; i++) {
        int16_t most = INT16_MIN;
        for (int member = 0; member < HM_PSRM_SET; member++) {
            const int16_t value = sign * residuals[(size_t)plane->filters[member] * area + i];
            most = value > most ? value : most;
        }
        values[i] = sign * most;
    }
}

/* Folds the patches at one vector of positions, of which the first `wanted` count. */
static void fold_patches(const float *corner, int pitch, const folded_kernel *size, int wanted,
                         hm_floats (*patches)[STEP], int slot)
{
    hm_floats(*to)[STEP] = patches;
    for (int top = 0, bottom = size->rows - 1; top <= bottom; top++, bottom--)
        for (int left = 0, right = size->columns - 1; left <= right; left++, right--) {
            const float *upper = corner + top * pitch, *lower = corner + bottom * pitch;
            hm_floats values[] = {hm_load(upper + left), hm_load(upper + right),
                                  hm_load(lower + left), hm_load(lower + right)};
            butterfly(values);
            for (int component = 0; component < HM_PSRM_MIRRORS; component++)
                (*to++)[slot] = values[component];
        }
    if (wanted < HM_WIDTH) {
        static const int32_t order[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
        hm_ints position;
        memcpy(&position, order, sizeof position);
        patches[0][slot] = hm_blend(position < wanted, patches[0][slot], hm_splat(NAN));
    }
}

/* No vote for NaN, nor beyond the nibbles. */
static inline packed_bins vote(hm_floats bit)
{
#if defined(__AVX512F__)
    const hm_ints shift = (hm_ints)_mm512_cvttps_epi32(bit) & -BIN_BITS;
    return (packed_bins)_mm512_sllv_epi32(_mm512_set1_epi32(1), (__m512i)shift);
#elif defined(__AVX2__)
    const hm_ints shift = (hm_ints)_mm256_cvttps_epi32(bit) & -BIN_BITS;
    return (packed_bins)_mm256_sllv_epi32(_mm256_set1_epi32(1), (__m256i)shift);
#else
    /* Without a shift for each element, the power of two is built as a float. */
    const hm_ints inside = (bit >= 0) & (bit < 32);
    const hm_ints shift = __builtin_convertvector((hm_floats)((hm_ints)bit & inside), hm_ints);
    const hm_floats power = (hm_floats)(((shift & -BIN_BITS) + 127) << 23);
    return (packed_bins)(__builtin_convertvector(power, hm_ints) & inside);
#endif
}

static inline packed_bins project_step(const folded_kernel *kernel, int taps,
                                       hm_floats (*patches)[STEP])
{
    hm_floats sums[STEP][HM_PSRM_MIRRORS];
    for (int component = 0; component < HM_PSRM_MIRRORS; component++)
        for (int slot = 0; slot < STEP; slot++) {
            const hm_floats product = kernel->weights[component] * patches[component][slot];
            sums[slot][component] = component == 0 ? product + kernel->start : product;
        }
    for (int tap = HM_PSRM_MIRRORS; tap < taps; tap += HM_PSRM_MIRRORS)
        for (int component = 0; component < HM_PSRM_MIRRORS; component++)
            for (int slot = 0; slot < STEP; slot++)
                sums[slot][component] +=
                    kernel->weights[tap + component] * patches[tap + component][slot];

    packed_bins votes = {0};
    for (int slot = 0; slot < STEP; slot++) {
        butterfly(sums[slot]);
        for (int mirror = 0; mirror < HM_PSRM_MIRRORS; mirror++)
            votes += vote(sums[slot][mirror]);
    }
    return votes;
}

static void project_batch(const folded_kernel *kernel, hm_floats (*patches)[STEP], int steps,
                          packed_bins totals[HM_PSRM_BINS])
{
    const int taps = folded_taps(kernel);
    packed_bins bytes[2] = {{0}, {0}};
    for (int step = 0; step < steps; step++, patches += taps) {
        const packed_bins votes = project_step(kernel, taps, patches);
        bytes[0] += votes & 0x0F0F0F0F;
        bytes[1] += votes >> BIN_BITS & 0x0F0F0F0F;
    }
    for (int bin = 0, nibble = FIRST_BIN; bin < HM_PSRM_BINS; bin++, nibble++)
        totals[bin] += bytes[nibble % 2] >> nibble / 2 * 8 & 0xFF;
}

/* Totals the votes of kernels of one size, over the positions where they fit. */
static void project_plane(const hm_psrm_plane *plane, const float *values, const hm_psrm_part *part,
                          const folded_kernel *const *kernels, int count, workspace *work)
{
    const folded_kernel *size = kernels[0];
    const int columns = hm_min(part->columns, part->width - plane->shrink - size->columns + 1);
    const int rows = hm_min(part->rows, part->height - plane->shrink - size->rows + 1);
    const int taps = folded_taps(size);
    memset(work->totals, 0, count * sizeof work->totals[0]);

    for (int x = 0, y = 0; columns > 0 && y < rows;) {
        int steps = 0;
        for (; steps < BATCH / STEP && y < rows; steps++)
            for (int slot = 0; slot < STEP; slot++) {
                const bool inside = y < rows;
                fold_patches(inside ? values + y * part->width + x : values, part->width, size,
                             inside ? columns - x : 0, work->patches + steps * taps, slot);
                x = x + HM_WIDTH < columns ? x + HM_WIDTH : 0;
                y += x == 0;
            }
        for (int i = 0; i < count; i++)
            project_batch(kernels[i], work->patches, steps, work->totals[i]);
    }
}

static void add_totals(const hm_psrm_plane *plane, const folded_kernel *kernel,
                       const packed_bins totals[HM_PSRM_BINS], uint32_t *counts)
{
    for (int bin = 0; bin < HM_PSRM_BINS; bin++) {
        uint32_t total = 0;
        for (int i = 0; i < HM_WIDTH; i++)
            total += totals[bin][i];
        counts[kernel->feature + plane->bins[bin]] += total / kernel->repeats;
    }
}

static bool count(hm_lane *lane, const hm_psrm_plan *plan, const hm_psrm_part *part,
                  uint32_t *counts, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    const hm_psrm_tables *tables = &plan->tables;
    const int area = part->width * part->height, kernels = 2 * tables->settings.projections;
    workspace *work = hm_lane_allocate(lane, HM_SCRATCH, sizeof *work, error);
    int16_t *residuals =
        hm_lane_allocate(lane, HM_SCRATCH, sizeof *residuals * HM_PSRM_FILTERS * area, error);
    float *values = hm_lane_allocate(lane, HM_SCRATCH, sizeof *values * (area + HM_WIDTH), error);
    if (!work || !residuals || !values)
        return false;

    memset(counts, 0, sizeof *counts * HM_PSRM_FEATURES * tables->settings.projections);
    hm_store(values + area, hm_splat(0));
    for (int filter = 0; filter < HM_PSRM_FILTERS; filter++)
        find_residual(&tables->filters[filter], part, residuals + filter * area);

    for (int index = 0; index < HM_PSRM_PLANES; index++) {
        const hm_psrm_plane *plane = &tables->planes[index];
        const folded_kernel *const *sorted = plan->sorted[index];
        make_plane(plane, residuals, area, values);
        for (int first = 0, end = 0; first < kernels; first = end) {
            while (end < kernels && compare_sizes(sorted + first, sorted + end) == 0)
                end++;
            project_plane(plane, values, part, sorted + first, end - first, work);
            for (int i = first; i < end; i++)
                add_totals(plane, sorted[i], work->totals[i - first], counts);
        }
    }
    return true;
}

const hm_psrm_kernels HM_AT_LEVEL(hm_psrm) = {create_plan, free_plan, count};

/* Dense SIFT descriptors and words, a vector's lanes being neighbouring pixels of a row.
 *
 * A patch goes by in strips, a row at a time, through rings that hold only the rows still needed.
 * A descriptor is then 128 shifted reads of the smoothed planes. For words, it is rounded to 12
 * bits and multiplied with the codebook in int16 pairs, at twice the rate of floats. */
#include "kernels/dsift.h"

#include "base/window.h"
#include "cpu/kernels/texture.h"

enum {
    PLANES = HM_DSIFT_ORIENTATIONS,
    BINS = HM_DSIFT_BINS,
    BIN_SIZE = HM_DSIFT_BIN_SIZE,
    TAPS = 2 * BIN_SIZE - 1, /* of the triangle */
    BIN_ROWS = (BINS - 1) * BIN_SIZE + 1,
    STRIP = 256,
    PITCH = STRIP + 48, /* room for the halo in whole vectors; an odd number of cache lines */
    PAIRS = HM_DSIFT_VALUES / 2,
    /* The products of this many vectors of pixels and this many words stay in registers. */
    GROUP_VECTORS = 2,
    GROUP_WORDS = HM_WIDTH == 16 ? 8 : 4,
    /* What HM_DSIFT_CAP becomes: the squares of 128 such values just fit an int32. */
    ROUNDED_CAP = 4095
};

typedef struct bin_row {
    float planes[PLANES][PITCH];
    float squares[PITCH]; /* the weighted sum of squares of a descriptor's row of bins */
} bin_row;

/* Column 0 is the first that the strip's first pixel needs. */
typedef struct strip_rings {
    float oriented[PLANES][PITCH];
    float across[TAPS][PLANES][PITCH]; /* smoothed along x */
    bin_row smoothed[BIN_ROWS];        /* and along y */
} strip_rings;

/* One call's state. */
typedef struct sweep {
    const hm_patch *patch;
    strip_rings *rings;
    int left, width, y;
    int rows_read;
    const bin_row *bins[BINS]; /* of the descriptors of row y */
} sweep;

struct hm_dsift_plan {
    hm_candidates candidates;
    float step; /* of the rounded codewords */
    /* The candidates less their mean, which changes all scores alike. */
    int32_t pairs[(HM_MAX_WORDS + 1) / GROUP_WORDS][PAIRS][GROUP_WORDS];
};

HM_INLINE hm_floats root(hm_floats square)
{
    return hm_blend(square < HM_DSIFT_LEAST_SQUARE, hm_splat(0), hm_square_root(square));
}

HM_INLINE hm_floats normaliser(hm_floats square)
{
    return 1 / (root(square) + HM_DSIFT_EPSILON);
}

static void orient(const float *grey, int stride, int count, float (*restrict planes)[PITCH])
{
    for (int x = 0; x < count; x += HM_WIDTH, grey += HM_WIDTH) {
        const hm_floats gx = 0.5f * (hm_load(grey + 1) - hm_load(grey - 1));
        const hm_floats gy = 0.5f * (hm_load(grey + stride) - hm_load(grey - stride));
        const hm_floats magnitude = root(gx * gx + gy * gy);
        const hm_floats a = hm_magnitude(gy) + HM_DSIFT_EPSILON, b = hm_magnitude(gx);
        const hm_floats r = (b - a) / (b + a);
        const hm_floats acute = 1 + (HM_DSIFT_ANGLE_CUBIC * r * r + HM_DSIFT_ANGLE_LINEAR) * r;
        const hm_floats unsigned_angle = hm_blend(gx < 0, 4 - acute, acute);
        const hm_floats angle = hm_blend(gy < 0, -unsigned_angle, unsigned_angle);
        HM_UNROLL
        for (int plane = 0; plane < PLANES; plane++) {
            const float centre = (float)(plane <= PLANES / 2 ? plane : plane - PLANES);
            const hm_floats away = (plane == PLANES / 2 ? unsigned_angle : angle) - centre;
            const hm_floats share = magnitude - magnitude * hm_magnitude(away);
            hm_store(planes[plane] + x, hm_greater(share, hm_splat(0)));
        }
    }
}

/* No running sums: flat ground must come to exactly 0, or normalising would blow up the residue. */
HM_INLINE hm_floats triangle(const float *const taps[TAPS], int at)
{
    hm_floats sum = hm_load(taps[BIN_SIZE - 1] + at);
    HM_UNROLL
    for (int tap = 0; tap < BIN_SIZE - 1; tap++)
        sum += (float)(tap + 1) / BIN_SIZE *
               (hm_load(taps[tap] + at) + hm_load(taps[TAPS - 1 - tap] + at));
    return sum;
}

static void smooth_across(const float *oriented, int count, float *restrict across)
{
    const float *taps[TAPS];
    for (int tap = 0; tap < TAPS; tap++)
        taps[tap] = oriented + tap;
    for (int x = 0; x < count; x += HM_WIDTH)
        hm_store(across + x, triangle(taps, x));
}

static void smooth_down(const float *const taps[TAPS], int count, bin_row *restrict row)
{
    for (int x = 0; x < count; x += HM_WIDTH) {
        hm_floats square = {0};
        HM_UNROLL
        for (int plane = 0; plane < PLANES; plane++) {
            const hm_floats value = triangle(taps, plane * PITCH + x);
            hm_store(row->planes[plane] + x, value);
            square += value * value;
        }
        hm_store(row->squares + x, square);
    }
    for (int x = 0; x < count - 3 * BIN_SIZE; x += HM_WIDTH) {
        hm_floats sum = {0};
        for (int bin = 0; bin < BINS; bin++)
            sum += HM_DSIFT_WEIGHT(bin) * HM_DSIFT_WEIGHT(bin) *
                   hm_load(row->squares + x + bin * BIN_SIZE);
        hm_store(row->squares + x, sum);
    }
}

static void read_row(sweep *run)
{
    enum { BACK = HM_HALO - HM_DSIFT_REACH + 1 };
    strip_rings *rings = run->rings;
    const int row = run->rows_read++, stride = run->patch->width + 2 * HM_HALO;
    const int count = run->width + (BINS - 1) * BIN_SIZE;
    const float *grey = run->patch->grey + (BACK + row) * stride + BACK + run->left;
    orient(grey, stride, count + TAPS - 1, rings->oriented);
    for (int plane = 0; plane < PLANES; plane++)
        smooth_across(rings->oriented[plane], count, rings->across[row % TAPS][plane]);

    const int top = row - (TAPS - 1);
    if (top >= 0) {
        const float *taps[TAPS];
        for (int tap = 0; tap < TAPS; tap++)
            taps[tap] = (const float *)rings->across[(top + tap) % TAPS];
        smooth_down(taps, count, &rings->smoothed[top % BIN_ROWS]);
    }
}

static bool begin(sweep *run, hm_lane *lane, const hm_patch *patch, hm_error *error)
{
    *run = (sweep){.patch = patch, .y = patch->height - 1};
    run->rings = hm_lane_allocate(lane, HM_SCRATCH, sizeof *run->rings, error);
    /* Lanes past the end of a row are dropped, but stale bits in them could be slow to compute. */
    return run->rings && memset(run->rings, 0, sizeof *run->rings);
}

/* Moves down the strip, or to the top of the next. False after the last. */
static bool next_row(sweep *run)
{
    if (++run->y == run->patch->height) {
        run->left += run->width;
        run->width = (int)hm_min(STRIP, run->patch->width - run->left);
        run->y = run->rows_read = 0;
        if (run->width == 0)
            return false;
    }
    while (run->rows_read < run->y + BIN_ROWS + TAPS - 1)
        read_row(run);
    for (int bin = 0; bin < BINS; bin++)
        run->bins[bin] = &run->rings->smoothed[(run->y + bin * BIN_SIZE) % BIN_ROWS];
    return true;
}

HM_INLINE hm_floats first_normaliser(const sweep *run, int x)
{
    hm_floats square = {0};
    for (int bin = 0; bin < BINS; bin++)
        square +=
            HM_DSIFT_WEIGHT(bin) * HM_DSIFT_WEIGHT(bin) * hm_load(run->bins[bin]->squares + x);
    return normaliser(square);
}

HM_INLINE const float *bin_values(const sweep *run, int row, int column, int plane)
{
    return (const float *)run->bins[row]->planes + plane * PITCH + column * BIN_SIZE;
}

HM_INLINE hm_floats capped_value(const sweep *run, int value, int x, hm_floats scale)
{
    const int row = value / PLANES / BINS, column = value / PLANES % BINS;
    const hm_floats smoothed = hm_load(bin_values(run, row, column, value % PLANES) + x);
    const float weight = HM_DSIFT_WEIGHT(row) * HM_DSIFT_WEIGHT(column);
    return hm_lesser(smoothed * (weight * scale), hm_splat(HM_DSIFT_CAP));
}

/* Each plane gets its whole row at once: 128 interleaved streams would thrash the caches. */
static void write_descriptors(const sweep *run, float *restrict planes, size_t pixels)
{
    hm_floats first[STRIP / HM_WIDTH], second[STRIP / HM_WIDTH];
    const int vectors = run->width / HM_WIDTH;
    for (int at = 0; at < vectors; at++) {
        first[at] = first_normaliser(run, at * HM_WIDTH);
        second[at] = hm_splat(0);
    }
    for (int value = 0; value < HM_DSIFT_VALUES; value++)
        for (int at = 0; at < vectors; at++) {
            const hm_floats capped = capped_value(run, value, at * HM_WIDTH, first[at]);
            second[at] += capped * capped;
        }
    for (int at = 0; at < vectors; at++)
        second[at] = normaliser(second[at]);
    for (int value = 0; value < HM_DSIFT_VALUES; value++, planes += pixels)
        for (int at = 0; at < vectors; at++)
            hm_store(planes + at * HM_WIDTH,
                     capped_value(run, value, at * HM_WIDTH, first[at]) * second[at]);
}

bool HM_AT_LEVEL(hm_descriptors)(hm_lane *lane, const hm_patch *patch, float *planes,
                                 hm_error *error)
{
    sweep run;
    if (!begin(&run, lane, patch, error))
        return false;
    while (next_row(&run))
        write_descriptors(&run, planes + run.y * patch->width + run.left,
                          (size_t)patch->width * patch->height);
    return true;
}

/* Finds the candidates' mean, and gives the distance of the furthest from it. */
static double spread_about_mean(const float *centres, const hm_candidates *candidates,
                                double mean[HM_DSIFT_VALUES])
{
    double squares[HM_MAX_WORDS] = {0}, furthest = 0;
    for (int value = 0; value < HM_DSIFT_VALUES; value++) {
        double sum = 0;
        for (int at = 0; at < candidates->count; at++)
            sum += centres[candidates->words[at] * HM_DSIFT_VALUES + value];
        mean[value] = sum / candidates->count;
        for (int at = 0; at < candidates->count; at++) {
            const double away =
                centres[candidates->words[at] * HM_DSIFT_VALUES + value] - mean[value];
            squares[at] += away * away;
            furthest = fmax(furthest, squares[at]);
        }
    }
    return sqrt(furthest);
}

hm_dsift_plan *HM_AT_LEVEL(hm_plan_dsift)(const float *centres, const hm_candidates *candidates,
                                          hm_error *error)
{
    hm_dsift_plan *plan = hm_allocate(1, sizeof *plan, error);
    if (!plan)
        return NULL;
    /* No codeword is longer than INT16_MAX steps, so its product with a descriptor fits an int32.
     */
    double mean[HM_DSIFT_VALUES];
    const double step = fmax(spread_about_mean(centres, candidates, mean), 1e-3) / INT16_MAX;
    plan->candidates = *candidates;
    plan->step = (float)step;
    for (int at = 0; at < hm_round_up(candidates->count, GROUP_WORDS); at++) {
        const float *centre = centres + candidates->words[at] * HM_DSIFT_VALUES;
        for (int value = 0; value < HM_DSIFT_VALUES; value += 2) {
            const long low = lrint((centre[value] - mean[value]) / step);
            const long high = lrint((centre[value + 1] - mean[value + 1]) / step);
            plan->pairs[at / GROUP_WORDS][value / 2][at % GROUP_WORDS] =
                (int32_t)(high * 0x10000 + (uint16_t)low);
        }
    }
    return plan;
}

/* Scales, caps and rounds two planes' values, into the halves of each lane. Adding 2^23 leaves an
 * integer in a float's low bits, under 0x4B00 in the high ones. The second value is offset further,
 * so that shifting it up and adding cancels those. */
HM_INLINE hm_ints round_pair(const float *values, hm_floats scale)
{
    typedef uint32_t bits __attribute__((vector_size(HM_VECTOR_BYTES)));
    const float low_offset = 0x1p23f, high_offset = 0x1p23f + (0x10000 - 0x4B00);
    const hm_floats low = hm_load(values) * scale + low_offset;
    const hm_floats high = hm_load(values + PITCH) * scale + high_offset;
    return (hm_ints)((bits)hm_lesser(low, hm_splat(low_offset + ROUNDED_CAP)) +
                     ((bits)hm_lesser(high, hm_splat(high_offset + ROUNDED_CAP)) << 16));
}

/* Rounds a vector of capped descriptors into every GROUP_VECTORS-th of `pairs`, and gives what
 * will normalise them again. */
HM_INLINE hm_floats round_descriptors(const sweep *run, int x, hm_ints *restrict pairs)
{
    const hm_floats scale = first_normaliser(run, x) * (ROUNDED_CAP / HM_DSIFT_CAP);
    hm_ints squares[BINS] = {0};
    HM_ROLLED
    for (int row = 0; row < BINS; row++) {
        const hm_floats row_scale = HM_DSIFT_WEIGHT(row) * scale;
        HM_UNROLL
        for (int pair = 0; pair < PAIRS / BINS; pair++, pairs += GROUP_VECTORS) {
            const int column = 2 * pair / PLANES, plane = 2 * pair % PLANES;
            *pairs = round_pair(bin_values(run, row, column, plane) + x,
                                HM_DSIFT_WEIGHT(column) * row_scale);
            squares[column] = hm_add_pair_products(squares[column], *pairs, *pairs);
        }
    }
    const hm_ints square = squares[0] + squares[1] + squares[2] + squares[3];
    return 1 / hm_square_root(hm_greater(__builtin_convertvector(square, hm_floats), hm_splat(1)));
}

HM_INLINE void multiply(const hm_ints (*pixels)[GROUP_VECTORS], const int32_t (*words)[GROUP_WORDS],
                        hm_ints products[GROUP_WORDS][GROUP_VECTORS])
{
    for (int pair = 0; pair < PAIRS; pair++) {
        HM_UNROLL
        for (int word = 0; word < GROUP_WORDS; word++) {
            const hm_ints weights = words[pair][word] + (hm_ints){0};
            HM_UNROLL
            for (int at = 0; at < GROUP_VECTORS; at++)
                products[word][at] =
                    hm_add_pair_products(products[word][at], pixels[pair][at], weights);
        }
    }
}

static void assign_group(const sweep *run, const hm_dsift_plan *plan, int x, uint8_t *words)
{
    const hm_candidates *candidates = &plan->candidates;
    hm_ints pixels[PAIRS][GROUP_VECTORS];
    hm_floats scales[GROUP_VECTORS];
    hm_choice choices[GROUP_VECTORS];
    for (int at = 0; at < GROUP_VECTORS; at++) {
        scales[at] = plan->step * round_descriptors(run, x + at * HM_WIDTH, (hm_ints *)pixels + at);
        choices[at] = hm_offer(hm_splat(INFINITY), 0);
    }
    for (int first = 0; first < candidates->count; first += GROUP_WORDS) {
        hm_ints products[GROUP_WORDS][GROUP_VECTORS] = {0};
        multiply(pixels, plan->pairs[first / GROUP_WORDS], products);
        HM_UNROLL
        for (int word = 0; word < GROUP_WORDS; word++) {
            HM_UNROLL
            for (int at = 0; at < GROUP_VECTORS; at++) {
                const hm_floats product = __builtin_convertvector(products[word][at], hm_floats);
                const hm_floats score =
                    candidates->half_squares[first + word] - product * scales[at];
                choices[at] =
                    hm_better(choices[at], hm_offer(score, candidates->words[first + word]));
            }
        }
    }
    for (int at = 0; at < GROUP_VECTORS && x + at * HM_WIDTH < run->width; at++)
        hm_store_words(words + x + at * HM_WIDTH, choices[at].word, HM_WIDTH);
}

bool HM_AT_LEVEL(hm_dsift_words)(hm_lane *lane, const hm_dsift_plan *plan, const hm_patch *patch,
                                 uint8_t *words, hm_error *error)
{
    sweep run;
    if (!begin(&run, lane, patch, error))
        return false;
    while (next_row(&run))
        for (int x = 0; x < run.width; x += GROUP_VECTORS * HM_WIDTH)
            assign_group(&run, plan, x, words + run.y * patch->width + run.left);
    return true;
}

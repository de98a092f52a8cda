/* The patch is taken a square of 64 pixels at a time, which keeps every step in the nearest cache.
 * Each loop over x is written for the compiler to vectorise. */
#include "base/window.h"
#include "cpu/kernels/table.h"
#include "kernels/spots.h"

enum {
    SIDE = 64,
    SPOTS = SIDE / HM_SPOT,
    PADDED = SPOTS + 2 * HM_SPOT_REACH,
    AREA = SPOTS * SPOTS,
    HALVED = SIDE / 2 + 16 /* room for a halved square and its halo */
};

typedef struct square {
    int x, y;          /* of its first pixel */
    int columns, rows; /* in spots */
    float spots[HM_SPOT_VALUES][AREA];
    float weights[AREA]; /* each spot's valid pixels */
} square;

/* Both images are given by the first pixel of the square. */
static void halve(const square *s, int octave, const float *restrict from, ptrdiff_t row,
                  float *restrict to)
{
    const int halo = hm_octave_halo(octave), span = HM_SPOT >> octave;
    for (int y = -halo; y < s->rows * span + halo; y++)
        for (ptrdiff_t x = -halo; x < s->columns * span + halo; x++)
            to[y * HALVED + x] = hm_halve(from + 2 * y * row + 2 * x, row);
}

/* The mean terms of one row of spots, `span` pixels high. */
HM_INLINE void average_terms(const float *restrict pixels, ptrdiff_t row, int span, int count,
                             float means[restrict HM_TERMS][PADDED][PADDED], int y)
{
    enum { STEP = PADDED * HM_SPOT };
    float sums[HM_TERMS * STEP] = {0};
    for (int i = 0; i < span; i++)
        for (int x = 0; x < count * span; x++)
            hm_add_terms(pixels + i * row + x, row, sums + x, STEP);
    for (int term = 0; term < HM_TERMS; term++)
        for (int x = 0; x < PADDED; x++) {
            float sum = 0;
            for (int i = 0; i < span; i++)
                sum += sums[term * STEP + x * span + i];
            means[term][y][x] = sum / (span * span);
        }
}

HM_INLINE void measure_octave(square *s, int octave, const float *pixels, ptrdiff_t row)
{
    const int span = HM_SPOT >> octave, reach = HM_SPOT_REACH;
    float means[HM_TERMS][PADDED][PADDED];
    for (int y = 0; y < s->rows + 2 * reach; y++)
        average_terms(pixels + ((y - reach) * row - reach) * span, row, span,
                      s->columns + 2 * reach, means, y);

    for (int term = 0; term < HM_TERMS; term++) {
        float across[PADDED * SPOTS];
        for (int y = 0; y < s->rows + 2 * reach; y++)
            for (int x = 0; x < SPOTS; x++)
                across[y * SPOTS + x] = hm_pool(octave, &means[term][y][x + reach], 1);
        float *pooled = s->spots[HM_SPOT_POOLED + octave * HM_TERMS + term];
        for (int i = 0; i < s->rows * SPOTS; i++)
            pooled[i] = hm_pool(octave, across + reach * SPOTS + i, SPOTS);
    }
    for (int y = 0; y < s->rows; y++) {
        memcpy(&s->spots[HM_SPOT_LENGTH + octave][y * SPOTS],
               &means[HM_TERM_LENGTH][y + reach][reach], sizeof(float[SPOTS]));
        if (octave == HM_FINE)
            memcpy(&s->spots[HM_SPOT_GREY][y * SPOTS], &means[HM_TERM_GREY][y + reach][reach],
                   sizeof(float[SPOTS]));
    }
}

static void measure_edges(square *s, const hm_patch *patch)
{
    const ptrdiff_t row = patch->width + 2 * HM_HALO;
    float halved[2][HALVED * HALVED];
    const float *fine = patch->grey + (s->y + HM_HALO) * row + s->x + HM_HALO;
    float *medium = halved[0] + hm_octave_halo(HM_MEDIUM) * (HALVED + 1);
    float *coarse = halved[1] + hm_octave_halo(HM_COARSE) * (HALVED + 1);
    halve(s, HM_MEDIUM, fine, row, medium);
    halve(s, HM_COARSE, medium, HALVED, coarse);
    measure_octave(s, HM_FINE, fine, row);
    measure_octave(s, HM_MEDIUM, medium, HALVED);
    measure_octave(s, HM_COARSE, coarse, HALVED);
}

/* Adds up a row of spots. A word holds two 16-bit sums: red and blue, or green and NDVI. */
static void measure_colours(square *s, const hm_patch *patch, int y)
{
    uint32_t even[SIDE] = {0}, odd[SIDE] = {0}, counts[SIDE] = {0};
    for (int i = 0; i < HM_SPOT; i++) {
        const size_t first = (size_t)(s->y + y * HM_SPOT + i) * patch->width + s->x;
        const int width = s->columns * HM_SPOT;
        for (int x = 0; x < width; x++) {
            const uint32_t valid = !patch->valid || patch->valid[first + x];
            const hm_colour c = patch->colour ? patch->colour[first + x] : (hm_colour){0};
            even[x] += -valid & (c.red | (uint32_t)c.blue << 16);
            odd[x] += -valid & (c.green | (uint32_t)c.ndvi << 16);
            counts[x] += valid;
        }
    }
    for (int x = 0, at = y * SPOTS; x < SIDE; x += HM_SPOT, at++) {
        const int32_t count = counts[x] + counts[x + 1] + counts[x + 2] + counts[x + 3];
        const int32_t red_blue = even[x] + even[x + 1] + even[x + 2] + even[x + 3];
        const int32_t green_ndvi = odd[x] + odd[x + 1] + odd[x + 2] + odd[x + 3];
        const float share = 1.0f / (count + (count == 0));
        s->weights[at] = count;
        s->spots[HM_SPOT_COLOUR][at] = (red_blue & 0xffff) * share;
        s->spots[HM_SPOT_COLOUR + 1][at] = (green_ndvi & 0xffff) * share;
        s->spots[HM_SPOT_COLOUR + 2][at] = (red_blue >> 16) * share;
        s->spots[HM_SPOT_COLOUR + 3][at] = (green_ndvi >> 16) * share;
    }
}

/* Writes the moments of the square's row of cells that starts at the spot `first`. */
static void sum_cells(const square *s, int first, uint32_t *records, int length)
{
    enum { COUNT = HM_CELL_SPOTS * SPOTS };
    float spots[HM_SPOT_VALUES][COUNT], moments[HM_MOMENTS][COUNT];
    for (int value = 0; value < HM_SPOT_VALUES; value++)
        memcpy(spots[value], &s->spots[value][first], sizeof spots[value]);
    for (int i = 0; i < COUNT; i++)
        hm_spot_moments((const float *)spots + i, (float *)moments + i, COUNT);

    for (int moment = 0; moment < HM_MOMENTS; moment++) {
        float sums[SPOTS] = {0};
        for (int y = 0; y < COUNT; y += SPOTS)
            for (int x = 0; x < SPOTS; x++)
                sums[x] += moments[moment][y + x] * s->weights[first + y + x];
        for (int x = 0; x < s->columns; x += HM_CELL_SPOTS) {
            const float sum = (sums[x] + sums[x + 1]) + (sums[x + 2] + sums[x + 3]);
            records[x / HM_CELL_SPOTS * length + moment] = lrintf(sum * hm_entry_unit(moment));
        }
    }
}

void HM_AT_LEVEL(hm_sum_moments)(const hm_patch *patch, uint32_t *records, int length)
{
    const size_t row = (size_t)patch->width / HM_CELL * length;
    square s;
    for (s.y = 0; s.y < patch->height; s.y += SIDE)
        for (s.x = 0; s.x < patch->width; s.x += SIDE) {
            s.columns = hm_min(SIDE, patch->width - s.x) / HM_SPOT;
            s.rows = hm_min(SIDE, patch->height - s.y) / HM_SPOT;
            measure_edges(&s, patch);
            for (int y = 0; y < s.rows; y++)
                measure_colours(&s, patch, y);
            uint32_t *cells = records + s.y / HM_CELL * row + s.x / HM_CELL * length;
            for (int y = 0; y < s.rows; y += HM_CELL_SPOTS, cells += row)
                sum_cells(&s, y * SPOTS, cells, length);
        }
}

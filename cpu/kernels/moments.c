/* The patch is taken a square of 64 pixels at a time, which keeps every step in the nearest cache.
 * Each loop over x is written for the compiler to vectorise. */
#include "base/window.h"
#include "cpu/kernels/table.h"
#include "kernels/subcells.h"

enum {
    SIDE = 64,
    SUBCELLS = SIDE / HM_SUBCELL,
    PADDED = SUBCELLS + 2 * HM_SUBCELL_REACH,
    AREA = SUBCELLS * SUBCELLS,
    HALVED = SIDE / 2 + 16 /* room for a halved square and its halo */
};

typedef struct square {
    int x, y;          /* of its first pixel */
    int columns, rows; /* in subcells */
    float subcells[HM_SUBCELL_VALUES][AREA];
    float weights[AREA]; /* each subcell's valid pixels */
} square;

/* Both images are given by the first pixel of the square. */
static void halve(const square *s, int octave, const float *restrict from, ptrdiff_t row,
                  float *restrict to)
{
    const int halo = hm_octave_halo(octave), span = HM_SUBCELL >> octave;
    for (int y = -halo; y < s->rows * span + halo; y++)
        for (ptrdiff_t x = -halo; x < s->columns * span + halo; x++)
            to[y * HALVED + x] = hm_halve(from + 2 * y * row + 2 * x, row);
}

/* The mean terms of one row of subcells, `span` pixels high. */
HM_INLINE void average_terms(const float *restrict pixels, ptrdiff_t row, int span, int count,
                             float means[restrict HM_TERMS][PADDED][PADDED], int y)
{
    enum { STEP = PADDED * HM_SUBCELL };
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
    const int span = HM_SUBCELL >> octave, reach = HM_SUBCELL_REACH;
    float means[HM_TERMS][PADDED][PADDED];
    for (int y = 0; y < s->rows + 2 * reach; y++)
        average_terms(pixels + ((y - reach) * row - reach) * span, row, span,
                      s->columns + 2 * reach, means, y);

    for (int term = 0; term < HM_TERMS; term++) {
        float across[PADDED * SUBCELLS];
        for (int y = 0; y < s->rows + 2 * reach; y++)
            for (int x = 0; x < SUBCELLS; x++)
                across[y * SUBCELLS + x] = hm_pool(octave, &means[term][y][x + reach], 1);
        float *pooled = s->subcells[HM_SUBCELL_POOLED + octave * HM_TERMS + term];
        for (int i = 0; i < s->rows * SUBCELLS; i++)
            pooled[i] = hm_pool(octave, across + reach * SUBCELLS + i, SUBCELLS);
    }
    for (int y = 0; y < s->rows; y++) {
        memcpy(&s->subcells[HM_SUBCELL_LENGTH + octave][y * SUBCELLS],
               &means[HM_TERM_LENGTH][y + reach][reach], sizeof(float[SUBCELLS]));
        if (octave == HM_FINE)
            memcpy(&s->subcells[HM_SUBCELL_GREY][y * SUBCELLS],
                   &means[HM_TERM_GREY][y + reach][reach], sizeof(float[SUBCELLS]));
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

/* Adds up a row of subcells. A word holds two 16-bit sums: red and blue, or green and NDVI. */
static void measure_colours(square *s, const hm_patch *patch, int y)
{
    uint32_t even[SIDE] = {0}, odd[SIDE] = {0}, counts[SIDE] = {0};
    for (int i = 0; i < HM_SUBCELL; i++) {
        const size_t first = (size_t)(s->y + y * HM_SUBCELL + i) * patch->width + s->x;
        const int width = s->columns * HM_SUBCELL;
        for (int x = 0; x < width; x++) {
            const uint32_t valid = !patch->valid || patch->valid[first + x];
            const hm_colour c = patch->colour ? patch->colour[first + x] : (hm_colour){0};
            even[x] += -valid & (c.red | (uint32_t)c.blue << 16);
            odd[x] += -valid & (c.green | (uint32_t)c.ndvi << 16);
            counts[x] += valid;
        }
    }
    for (int x = 0, at = y * SUBCELLS; x < SIDE; x += HM_SUBCELL, at++) {
        const int32_t count = counts[x] + counts[x + 1] + counts[x + 2] + counts[x + 3];
        const int32_t red_blue = even[x] + even[x + 1] + even[x + 2] + even[x + 3];
        const int32_t green_ndvi = odd[x] + odd[x + 1] + odd[x + 2] + odd[x + 3];
        const float share = 1.0f / (count + (count == 0));
        s->weights[at] = count;
        s->subcells[HM_SUBCELL_COLOUR][at] = (red_blue & 0xffff) * share;
        s->subcells[HM_SUBCELL_COLOUR + 1][at] = (green_ndvi & 0xffff) * share;
        s->subcells[HM_SUBCELL_COLOUR + 2][at] = (red_blue >> 16) * share;
        s->subcells[HM_SUBCELL_COLOUR + 3][at] = (green_ndvi >> 16) * share;
    }
}

/* Writes the moments of the square's row of cells that starts at the subcell `first`. */
static void sum_cells(const square *s, int first, uint32_t *records, int length)
{
    enum { COUNT = HM_CELL_SUBCELLS * SUBCELLS };
    float subcells[HM_SUBCELL_VALUES][COUNT], moments[HM_MOMENTS][COUNT];
    for (int value = 0; value < HM_SUBCELL_VALUES; value++)
        memcpy(subcells[value], &s->subcells[value][first], sizeof subcells[value]);
    for (int i = 0; i < COUNT; i++)
        hm_subcell_moments((const float *)subcells + i, (float *)moments + i, COUNT);

    for (int moment = 0; moment < HM_MOMENTS; moment++) {
        float sums[SUBCELLS] = {0};
        for (int y = 0; y < COUNT; y += SUBCELLS)
            for (int x = 0; x < SUBCELLS; x++)
                sums[x] += moments[moment][y + x] * s->weights[first + y + x];
        for (int x = 0; x < s->columns; x += HM_CELL_SUBCELLS) {
            const float sum = (sums[x] + sums[x + 1]) + (sums[x + 2] + sums[x + 3]);
            records[x / HM_CELL_SUBCELLS * length + moment] = lrintf(sum * hm_entry_unit(moment));
        }
    }
}

void HM_AT_LEVEL(hm_sum_moments)(const hm_patch *patch, uint32_t *records, int length)
{
    const size_t row = (size_t)patch->width / HM_CELL * length;
    square s;
    for (s.y = 0; s.y < patch->height; s.y += SIDE)
        for (s.x = 0; s.x < patch->width; s.x += SIDE) {
            s.columns = hm_min(SIDE, patch->width - s.x) / HM_SUBCELL;
            s.rows = hm_min(SIDE, patch->height - s.y) / HM_SUBCELL;
            measure_edges(&s, patch);
            for (int y = 0; y < s.rows; y++)
                measure_colours(&s, patch, y);
            uint32_t *cells = records + s.y / HM_CELL * row + s.x / HM_CELL * length;
            for (int y = 0; y < s.rows; y += HM_CELL_SUBCELLS, cells += row)
                sum_cells(&s, y * SUBCELLS, cells, length);
        }
}

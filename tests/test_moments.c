/* A cell's moments, against their definition in float64. The reference is written with angles and
 * whole windows, and shares no code with kernels/subcells.h: saved models rely on these values. */
#include <complex.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cells.h"
#include "tests/support/harness.h"
#include "tests/support/texture_samples.h"

enum { SIDE = 144, MARGIN = 16, WIDE = SIDE + 2 * MARGIN };
static const double NOISE = 1.0 / 256;

/* An octave's pixel (x, y) is at [y + (MARGIN >> octave)][x + (MARGIN >> octave)]. */
static double pyramid[HM_OCTAVES][WIDE][WIDE];

static void build_pyramid(const hm_patch *patch)
{
    static const double taps[] = {0.125, 0.375, 0.375, 0.125};
    const int row = patch->width + 2 * HM_HALO, skip = HM_HALO - MARGIN;
    memset(pyramid, 0, sizeof pyramid);
    for (int y = 0; y < patch->height + 2 * MARGIN; y++)
        for (int x = 0; x < patch->width + 2 * MARGIN; x++)
            pyramid[0][y][x] = patch->grey[(y + skip) * row + x + skip];
    for (int o = 1; o < HM_OCTAVES; o++)
        for (int y = 1; y < (WIDE >> o) - 1; y++)
            for (int x = 1; x < (WIDE >> o) - 1; x++)
                for (int k = 0; k < 16; k++)
                    pyramid[o][y][x] += taps[k / 4] * taps[k % 4] *
                                        pyramid[o - 1][2 * y - 1 + k / 4][2 * x - 1 + k % 4];
}

typedef struct means {
    double grey, length, power;
    double complex first, second, fourth;
} means;

static void add_subcell(int octave, int column, int row, double weight, means *m)
{
    const int span = 4 >> octave, margin = MARGIN >> octave;
    weight /= span * span;
    for (int k = 0; k < span * span; k++) {
        const int x = margin + column * span + k % span, y = margin + row * span + k / span;
        double complex gradient = 0;
        for (int d = -1; d <= 1; d++)
            gradient += (d ? 3.0 : 10.0) / 16 *
                        (pyramid[octave][y + d][x + 1] - pyramid[octave][y + d][x - 1] +
                         I * (pyramid[octave][y + 1][x + d] - pyramid[octave][y - 1][x + d]));
        const double length = cabs(gradient);
        const double complex turn = length > 0 ? gradient / length : 0;
        m->grey += weight * pyramid[octave][y][x];
        m->length += weight * length;
        m->power += weight * length * length;
        m->first += weight * gradient;
        m->second += weight * gradient * turn;
        m->fourth += weight * gradient * turn * turn * turn;
    }
}

static means pool(int octave, int column, int row)
{
    static const double taps[][5] = {{0, 4, 8, 4, 0}, {1, 4, 6, 4, 1}, {3.2, 3.2, 3.2, 3.2, 3.2}};
    means m = {0};
    for (int k = 0; k < 25; k++)
        if (taps[octave][k / 5] * taps[octave][k % 5] > 0)
            add_subcell(octave, column + k % 5 - 2, row + k / 5 - 2,
                        taps[octave][k / 5] * taps[octave][k % 5] / 256, &m);
    return m;
}

static void edge_moments(means own, means near, double *out)
{
    const double whole = near.length + NOISE;
    const double parallel = cabs(near.second) / whole, square = cabs(near.fourth) / whole;
    const double complex line = 2 * near.second * parallel, box = 2 * near.fourth * square;
    const double values[HM_EDGE_MOMENTS] = {2 * own.length,
                                            sqrt(own.length),
                                            2 * sqrt(near.power),
                                            2 * pow(cabs(near.first), 2) / whole,
                                            cabs(line),
                                            pow(parallel * square, 2),
                                            cabs(box),
                                            2 * whole * square *
                                                fmax(square - parallel * parallel, 0),
                                            creal(line),
                                            cimag(line),
                                            creal(box),
                                            cimag(box),
                                            pow(fmax(near.length - own.length, 0) / whole, 2)};
    memcpy(out, values, sizeof values);
}

/* `colour` is the subcell's mean red, green, blue and NDVI. */
static void subcell_moments(int column, int row, const double colour[4], double *out)
{
    means own[HM_OCTAVES] = {0}, near[HM_OCTAVES];
    double *edges[HM_OCTAVES];
    for (int o = 0; o < HM_OCTAVES; o++) {
        add_subcell(o, column, row, 1, &own[o]);
        near[o] = pool(o, column, row);
        edge_moments(own[o], near[o], edges[o] = out + HM_MOMENT_EDGES + o * HM_EDGE_MOMENTS);
    }
    const double grey = own[0].grey, line = edges[1][HM_EDGE_SQUARE];
    const double contrast = (grey - near[2].grey) / (grey + near[2].grey + 0.0625);
    const double shadow = fmax(-contrast - 0.1, 0), light = fmax(contrast, 0);
    const double medium = near[1].length + NOISE, coarse = near[2].length + NOISE;
    const double facet = fmax(1 - 1.5 * own[0].length / medium, 0) * sqrt(line);
    const double smooth = fmax(1 - 2 * (own[0].length + NOISE) / coarse, 0);
    const double aligned = fmax(creal(near[1].fourth * conj(near[2].fourth)), 0) / medium / coarse;
    const double total = colour[0] + colour[1] + colour[2] + 48, ndvi = colour[3] / 127.5 - 1;
    const double green = 0.75 * (2 * colour[1] - colour[0] - colour[2]) / total;
    const double warm = 1.25 * (colour[0] - colour[2]) / total;
    const double bare = green > 0 ? 1 / (1 + 600 * green * green) : 1;
    const double rest[HM_MOMENTS - HM_MOMENT_GREY] = {
        grey,
        grey * grey,
        shadow,
        light,
        shadow * sqrt(line),
        light * sqrt(line),
        facet,
        facet * contrast,
        smooth,
        smooth * aligned,
        smooth * shadow,
        smooth * light,
        green,
        green * green,
        warm,
        warm * warm,
        fmax(warm / 2 - green - 0.05, 0),
        fmax(warm + green / 2 - 0.1, 0),
        fmax(green - warm / 4 - 0.02, 0),
        fmax(-warm - green / 2 - 0.02, 0),
        1 / (1 + 800 * green * green + 200 * warm * warm),
        line * green / 2,
        line * warm / 2,
        facet * green,
        facet * warm,
        light * green,
        light * warm,
        bare * edges[0][HM_EDGE_SQUARE],
        bare * edges[2][HM_EDGE_CORNER],
        ndvi,
        ndvi * ndvi,
        fmax(ndvi - 0.2, 0)};
    memcpy(out + HM_MOMENT_GREY, rest, sizeof rest);
    out[HM_MOMENT_PIXELS] = 1;
}

static void cell_moments(const hm_patch *patch, int cell_x, int cell_y, double *sums)
{
    for (int subcell = 0; subcell < 16; subcell++) {
        const int column = 4 * cell_x + subcell % 4, row = 4 * cell_y + subcell / 4;
        double colour[4] = {0}, count = 0, moments[HM_MOMENTS];
        for (int k = 0; k < 16; k++) {
            const int at = (4 * row + k / 4) * patch->width + 4 * column + k % 4;
            if (patch->valid && !patch->valid[at])
                continue;
            count++;
            for (int i = 0; i < 4 && patch->colour; i++)
                colour[i] += (((const uint8_t *)&patch->colour[at])[i] - colour[i]) / count;
        }
        subcell_moments(column, row, colour, moments);
        for (int i = 0; i < HM_MOMENTS; i++)
            sums[i] += count * moments[i];
    }
}

static int32_t *count(hm_lane *lane, const hm_patch *patch)
{
    const hm_texture_plan *const plans[HM_TEXTURES] = {NULL};
    const hm_codebook none[HM_TEXTURES] = {0};
    uint32_t *records = hm_test_allocate(patch->width * patch->height / 256, 4 * HM_MOMENTS);
    assert_succeeds(lane->device->kernels->cells->count(
        lane, plans, patch, hm_record_layout_for(none), records, &hm_test_error));
    return (int32_t *)records;
}

static void assert_moments(hm_lane *lane, const hm_patch *patch)
{
    const int columns = patch->width / HM_CELL;
    int32_t *records = count(lane, patch);
    build_pyramid(patch);
    for (int cell = 0; cell < columns * (patch->height / HM_CELL); cell++) {
        const int32_t *record = records + cell * HM_MOMENTS;
        double sums[HM_MOMENTS] = {0};
        cell_moments(patch, cell % columns, cell / columns, sums);
        assert_int_equal(record[HM_MOMENT_PIXELS], sums[HM_MOMENT_PIXELS]);
        for (int i = 1; i < HM_MOMENTS; i++) {
            const double mean = record[i] / 32768.0 / 256, expected = sums[i] / 256;
            if (!(fabs(mean - expected) <= 5e-5 + 2e-3 * fabs(expected)))
                fail_msg("moment %d of cell %d is %g, not %g", i, cell, mean, expected);
            assert_true(fabs(mean) < 3);
        }
    }
    free(records);
}

/* Patches of random colours, a third of them pure. */
static hm_colour *paint(int width, int height)
{
    hm_colour *colours = hm_test_allocate((size_t)width * height, sizeof *colours);
    for (int at = 0; at < width * height; at++) {
        uint64_t seed = at % width / 7 + at / width / 9 * 1000;
        uint32_t bits = hm_test_random(&seed);
        if (bits % 3 == 0)
            bits = (bits & 0x01010101) * 255;
        memcpy(&colours[at], &bits, sizeof bits);
    }
    return colours;
}

static void assert_land(hm_lane *lane, hm_land land, int width, int height, bool masked)
{
    hm_patch patch = hm_test_sample(land, width, height)->patch;
    hm_colour *colours = paint(width, height);
    uint8_t *valid = masked ? hm_test_mask(width, height) : NULL;
    patch.colour = colours;
    patch.valid = valid;
    assert_moments(lane, &patch);
    free(valid);
    free(colours);
}

static void every_land(void **state)
{
    for (hm_land land = HM_TOWN; land <= HM_FAINT; land++)
        assert_land(*state, land, 64, 48, false);
}

static void every_size(void **state)
{
    assert_land(*state, HM_TOWN, 16, 16, false);
    assert_land(*state, HM_TOWN, 16, 80, false);
    assert_land(*state, HM_TOWN, 112, 32, false);
}

static void invalid_pixels_do_not_count(void **state)
{
    assert_land(*state, HM_TOWN, SIDE, SIDE, true);
}

static void a_patch_needs_no_colour(void **state)
{
    assert_moments(*state, &hm_test_sample(HM_TOWN, 64, 48)->patch);
}

/* Black and white stripes, two pixels wide, have the longest gradients that there are. */
static void the_strongest_edges_fit_a_window(void **state)
{
    enum { ROW = HM_CELL + 2 * HM_HALO };
    float grey[ROW * ROW];
    for (int slant = 0; slant < 2; slant++) {
        for (int at = 0; at < ROW * ROW; at++)
            grey[at] = (at % ROW + slant * (at / ROW)) % 4 < 2;
        assert_moments(*state, &(hm_patch){HM_CELL, HM_CELL, grey, NULL, NULL});
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_land), cmocka_unit_test(every_size),
                                       cmocka_unit_test(invalid_pixels_do_not_count),
                                       cmocka_unit_test(a_patch_needs_no_colour),
                                       cmocka_unit_test(the_strongest_edges_fit_a_window)};
    return hm_test_every_device(tests, HM_COUNT(tests));
}

/* PSRM on every device, against the authors' program and against its definition. */
#include "kernels/psrm.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/window.h"
#include "tests/support/harness.h"

typedef struct image {
    int width, height;
    uint8_t *pixels;
} image;

static FILE *open_golden(const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "golden/psrm/%s", name);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    return file;
}

static double read_number(FILE *file)
{
    char word[64];
    assert_int_equal(fscanf(file, "%63s", word), 1);
    return strtod(word, NULL);
}

static image golden_image(void)
{
    const image golden = {50, 41, hm_test_allocate(50, 41)};
    const size_t area = (size_t)golden.width * golden.height;
    FILE *file = open_golden("image.pgm");
    assert_int_equal(fseek(file, -(long)area, SEEK_END), 0);
    assert_int_equal(fread(golden.pixels, 1, area, file), area);
    fclose(file);
    return golden;
}

/* Uniform in 0 to levels - 1, times `contrast`. */
static image noise(int width, int height, int levels, int contrast)
{
    const image made = {width, height, hm_test_allocate(width, height)};
    uint64_t seed = 1000 * width + height;
    for (int i = 0; i < width * height; i++)
        made.pixels[i] = (int)(hm_test_uniform(&seed) * levels) * contrast;
    return made;
}

static uint32_t *no_counts(hm_psrm_settings settings)
{
    const size_t size = sizeof(uint32_t) * HM_PSRM_FEATURES * settings.projections;
    return memset(hm_test_allocate(1, size), 0, size);
}

static uint32_t *count_in_parts(hm_lane *lane, hm_psrm_settings settings, image whole, int side)
{
    const hm_psrm_kernels *psrm = lane->device->kernels->psrm;
    const int features = HM_PSRM_FEATURES * settings.projections;
    uint32_t *sums = no_counts(settings), *counts = hm_test_allocate(features, sizeof *counts);
    hm_psrm_plan *plan = psrm->plan(lane, settings, &hm_test_error);
    assert_succeeds(plan);
    for (int y = 0; y < whole.height; y += side)
        for (int x = 0; x < whole.width; x += side) {
            const int width = hm_min(side + HM_PSRM_HALO, whole.width - x);
            const int height = hm_min(side + HM_PSRM_HALO, whole.height - y);
            uint8_t *pixels = hm_test_allocate(width, height);
            for (int row = 0; row < height; row++)
                memcpy(pixels + row * width, whole.pixels + (y + row) * whole.width + x, width);
            const hm_psrm_part part = {hm_min(side, width), hm_min(side, height), width, height,
                                       pixels};
            assert_succeeds(psrm->count(lane, plan, &part, counts, &hm_test_error));
            for (int i = 0; i < features; i++)
                sums[i] += counts[i];
            free(pixels);
        }
    psrm->free_plan(plan);
    free(counts);
    return sums;
}

/* The definition, in double precision and with no nudges. */

static int plane_value(const hm_psrm_tables *tables, const hm_psrm_plane *plane, image from, int x,
                       int y)
{
    int value = 0;
    for (int member = 0; member < HM_PSRM_SET; member++) {
        const hm_psrm_filter *filter = &tables->filters[plane->filters[member]];
        int residual = 0;
        for (int i = 0; i <= plane->shrink; i++)
            for (int j = 0; j <= plane->shrink; j++)
                residual += filter->weights[i][j] * from.pixels[(y + i) * from.width + x + j];
        if (member == 0 || (plane->least ? residual < value : residual > value))
            value = residual;
    }
    return value;
}

static double project(const hm_psrm_kernel *kernel, int mirror, const int *corner, int down,
                      int across)
{
    double sum = 0;
    for (int i = 0; i < kernel->rows; i++)
        for (int j = 0; j < kernel->columns; j++)
            sum +=
                kernel->weights[i][j] * corner[(mirror & 2 ? kernel->rows - 1 - i : i) * down +
                                               (mirror & 1 ? kernel->columns - 1 - j : j) * across];
    return sum;
}

/* A transposed kernel is the same kernel on a transposed plane. */
static void count_projections(const hm_psrm_kernel *kernel, const hm_psrm_unit *unit, bool least,
                              const int *values, const int size[2], bool transposed, uint32_t *bins)
{
    const int down = transposed ? 1 : size[0], across = transposed ? size[0] : 1;
    for (int mirror = 0; mirror < HM_PSRM_MIRRORS; mirror++) {
        if ((mirror & 1 && kernel->columns == 1) || (mirror & 2 && kernel->rows == 1))
            continue;
        for (int y = 0; y + kernel->rows <= size[!transposed]; y++)
            for (int x = 0; x + kernel->columns <= size[transposed]; x++) {
                const double steps =
                    project(kernel, mirror, values + y * down + x * across, down, across) /
                    unit->bin_width;
                const double signed_bin = least ? 2 - floor(steps) : 3 + floor(steps);
                const double bin = unit->bins == 3 ? floor(fabs(steps)) : signed_bin;
                if (bin >= 0 && bin < unit->bins)
                    bins[(int)bin]++;
            }
    }
}

static uint32_t *count_by_definition(hm_psrm_settings settings, image from)
{
    static hm_psrm_tables tables;
    static hm_psrm_kernel kernels[HM_PSRM_UNITS][HM_PSRM_PROJECTIONS];
    hm_psrm_make_tables(settings, &tables);
    for (int i = 0; i < HM_PSRM_UNITS; i++)
        hm_psrm_draw_kernels(settings.variant, tables.units[i].seed, settings.projections,
                             kernels[i]);

    uint32_t *counts = no_counts(settings);
    int *values = hm_test_allocate((size_t)from.width * from.height, sizeof *values);
    for (const hm_psrm_plane *plane = tables.planes; plane < tables.planes + HM_PSRM_PLANES;
         plane++) {
        const int size[2] = {from.width - plane->shrink, from.height - plane->shrink};
        for (int y = 0; y < size[1]; y++)
            for (int x = 0; x < size[0]; x++)
                values[y * size[0] + x] = plane_value(&tables, plane, from, x, y);
        for (int transposed = 0; transposed < 2; transposed++) {
            const int index = plane->units[transposed];
            const hm_psrm_unit *unit = &tables.units[index];
            for (int k = 0; k < settings.projections; k++)
                count_projections(&kernels[index][k], unit, plane->least, values, size, transposed,
                                  counts + unit->first + k * unit->bins);
        }
    }
    free(values);
    return counts;
}

/* Frees both, and gives the sum of their absolute differences as a share of the total count. */
static double difference(hm_psrm_settings settings, uint32_t *found, uint32_t *expected)
{
    double total = 0, moved = 0;
    for (int i = 0; i < HM_PSRM_FEATURES * settings.projections; i++) {
        total += expected[i];
        moved += fabs((double)found[i] - expected[i]);
    }
    free(found);
    free(expected);
    return moved / fmax(total, 1);
}

static void expect_definition(hm_lane *lane, hm_psrm_settings settings, image from, double allowed)
{
    const double found =
        difference(settings, count_in_parts(lane, settings, from, HM_PSRM_LARGEST_PART),
                   count_by_definition(settings, from));
    free(from.pixels);
    if (!(found <= allowed))
        fail_msg("%d x %d, variant %d: %g of the counts differ", from.width, from.height,
                 settings.variant, found);
}

static void expect_kernels(const char *name, hm_psrm_variant variant, int seeds)
{
    FILE *file = open_golden(name);
    hm_psrm_kernel kernels[HM_PSRM_PROJECTIONS];
    for (int line = 0; line < seeds * HM_PSRM_PROJECTIONS; line++) {
        const int seed = read_number(file), index = read_number(file);
        if (index == 0)
            hm_psrm_draw_kernels(variant, seed, HM_PSRM_PROJECTIONS, kernels);
        const hm_psrm_kernel *kernel = &kernels[index];
        assert_true(kernel->rows == read_number(file));
        assert_true(kernel->columns == read_number(file));
        for (int y = 0; y < kernel->rows; y++)
            for (int x = 0; x < kernel->columns; x++)
                assert_true(fabs(kernel->weights[y][x] - read_number(file)) < 1e-12);
    }
    fclose(file);
}

static void kernels_come_from_their_seeds(void **state)
{
    (void)state;
    expect_kernels("kernels_psrm.txt", HM_PSRM_REFERENCE, HM_PSRM_UNITS);
    expect_kernels("kernels_4x4.txt", HM_PSRM_SHARED, 1);
}

/* Also checks that each feature's name starts with its submodel's. */
static uint32_t *golden_counts(const char *name, hm_psrm_settings settings)
{
    enum { SUBMODEL = HM_PSRM_BINS * HM_PSRM_PROJECTIONS };
    uint32_t *counts = no_counts(settings);
    char submodel[32], feature[64];
    FILE *file = open_golden(name);
    for (int i = 0; i < HM_PSRM_FEATURES * HM_PSRM_PROJECTIONS; i++) {
        if (i % SUBMODEL == 0)
            assert_int_equal(fscanf(file, "%31s", submodel), 1);
        hm_psrm_feature_name(HM_PSRM_PROJECTIONS, i, feature, sizeof feature);
        assert_memory_equal(feature, submodel, strlen(submodel));
        assert_int_equal(feature[strlen(submodel)], '_');
        counts[i] = read_number(file);
    }
    fclose(file);
    return counts;
}

static void matches_the_authors_program(void **state)
{
    static const struct {
        const char *name;
        hm_psrm_settings settings;
    } cases[] = {{"features_4x4_q1.txt", {HM_PSRM_SHARED, HM_PSRM_PROJECTIONS, 1}},
                 {"features_psrm_q1.txt", {HM_PSRM_REFERENCE, HM_PSRM_PROJECTIONS, 1}},
                 {"features_psrm_q3.txt", {HM_PSRM_REFERENCE, HM_PSRM_PROJECTIONS, 3}}};
    const image golden = golden_image();
    for (size_t i = 0; i < HM_COUNT(cases); i++) {
        const hm_psrm_settings settings = cases[i].settings;
        const double found =
            difference(settings, count_in_parts(*state, settings, golden, HM_PSRM_LARGEST_PART),
                       golden_counts(cases[i].name, settings));
        print_message("%s: %.2g of the counts differ\n", cases[i].name, found);
        assert_true(found <= 1e-5);
    }
    free(golden.pixels);
}

static void every_shape_follows_the_definition(void **state)
{
    static const int shapes[][3] = {{1, 1, 1},   {3, 3, 9},   {5, 6, 8},  {8, 8, 17},
                                    {19, 13, 2}, {270, 8, 1}, {8, 270, 1}};
    for (hm_psrm_variant variant = HM_PSRM_SHARED; variant <= HM_PSRM_REFERENCE; variant++)
        for (size_t i = 0; i < HM_COUNT(shapes); i++)
            expect_definition(*state, (hm_psrm_settings){variant, shapes[i][2], 1.5},
                              noise(shapes[i][0], shapes[i][1], 5, 1), 1e-5);
}

/* Black and white give the largest residuals, and a wide step keeps them in the bins. */
static void extreme_residuals_stay_exact(void **state)
{
    for (hm_psrm_variant variant = HM_PSRM_SHARED; variant <= HM_PSRM_REFERENCE; variant++)
        expect_definition(*state, (hm_psrm_settings){variant, 2, 101}, noise(30, 30, 2, 255), 1e-5);
}

/* Every projection is zero: a tie, and the most that a packed counter must hold. */
static void a_flat_image_is_exact(void **state)
{
    for (hm_psrm_variant variant = HM_PSRM_SHARED; variant <= HM_PSRM_REFERENCE; variant++)
        expect_definition(*state, (hm_psrm_settings){variant, 1, 1}, noise(10, 252, 1, 0), 0);
}

static void kernels_of_one_tap_are_exact(void **state)
{
    static hm_psrm_tables tables;
    hm_psrm_kernel kernels[HM_PSRM_PROJECTIONS];
    const image from = noise(7, 7, 16, 1);
    int checked = 0;
    for (int step = 1; step <= 7; step += 2) {
        const hm_psrm_settings settings = {HM_PSRM_REFERENCE, HM_PSRM_PROJECTIONS, step};
        uint32_t *found = count_in_parts(*state, settings, from, HM_PSRM_LARGEST_PART);
        uint32_t *expected = count_by_definition(settings, from);
        hm_psrm_make_tables(settings, &tables);
        for (const hm_psrm_unit *unit = tables.units; unit < tables.units + HM_PSRM_UNITS; unit++) {
            hm_psrm_draw_kernels(settings.variant, unit->seed, settings.projections, kernels);
            for (int k = 0, at = unit->first; k < settings.projections; k++, at += unit->bins)
                if (kernels[k].rows == 1 && kernels[k].columns == 1) {
                    assert_memory_equal(found + at, expected + at, unit->bins * sizeof *found);
                    checked++;
                }
        }
        free(found);
        free(expected);
    }
    assert_true(checked > 100);
    free(from.pixels);
}

static void parts_add_up_to_the_whole(void **state)
{
    const image whole = noise(45, 38, 6, 1);
    for (hm_psrm_variant variant = HM_PSRM_SHARED; variant <= HM_PSRM_REFERENCE; variant++) {
        const hm_psrm_settings settings = {variant, 3, 1};
        assert_true(difference(settings, count_in_parts(*state, settings, whole, 17),
                               count_in_parts(*state, settings, whole, HM_PSRM_LARGEST_PART)) == 0);
    }
    free(whole.pixels);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_come_from_their_seeds),
        cmocka_unit_test(matches_the_authors_program),
        cmocka_unit_test(every_shape_follows_the_definition),
        cmocka_unit_test(extreme_residuals_stay_exact),
        cmocka_unit_test(a_flat_image_is_exact),
        cmocka_unit_test(kernels_of_one_tap_are_exact),
        cmocka_unit_test(parts_add_up_to_the_whole),
    };
    return hm_test_every_device(tests, HM_COUNT(tests));
}

/* Every labeller of every device against a flood fill. */
#include <stdlib.h>
#include <string.h>

#include "kernels/bit_rows.h"
#include "kernels/components.h"
#include "tests/support/harness.h"

/* Seeds are taken in raster order, which is the definition of the numbering. */
static uint32_t flood_fill(const hm_binary_image *mask, uint32_t *labels)
{
    const int width = mask->width, pixels = width * mask->height;
    int *stack = hm_test_allocate(pixels, sizeof *stack);
    uint32_t count = 0;
    memset(labels, 0, pixels * sizeof *labels);
    for (int seed = 0; seed < pixels; seed++) {
        if (!mask->pixels[seed] || labels[seed])
            continue;
        labels[seed] = ++count;
        stack[0] = seed;
        for (int depth = 1; depth > 0;) {
            const int from = stack[--depth];
            for (int step = 0; step < 9; step++) {
                const int x = from % width + step % 3 - 1, y = from / width + step / 3 - 1;
                const int to = y * width + x;
                if ((mask->connectivity == 8 || step % 2) && x >= 0 && x < width && y >= 0 &&
                    y < mask->height && mask->pixels[to] && !labels[to]) {
                    labels[to] = count;
                    stack[depth++] = to;
                }
            }
        }
    }
    free(stack);
    return count;
}

static uint32_t *border_of(const uint32_t *labels, int width, int height)
{
    const hm_border_layout layout = hm_border_layout_for(width, height);
    uint32_t *border = hm_test_allocate(layout.length, sizeof *border), largest = 0;
    memcpy(border + layout.top, labels, width * sizeof *labels);
    memcpy(border + layout.bottom, labels + (height - 1) * width, width * sizeof *labels);
    for (int y = 0; y < height; y++, labels += width) {
        for (int x = 0; x < width; x++)
            largest = labels[x] > largest ? labels[x] : largest;
        border[layout.left + y] = labels[0];
        border[layout.right + y] = labels[width - 1];
        border[layout.begun + y] = largest;
    }
    return border;
}

static void assert_same(const hm_binary_image *mask, const char *what, const uint32_t *got,
                        const uint32_t *expected, int count)
{
    if (memcmp(got, expected, count * sizeof *got) == 0)
        return;
    int i = 0;
    while (got[i] == expected[i])
        i++;
    fail_msg("labeller %d, %d-connected, %d x %d: %s %d is %u, not %u", mask->labeller,
             mask->connectivity, mask->width, mask->height, what, i, got[i], expected[i]);
}

static void check_labeller(hm_lane *lane, const hm_binary_image *mask, const uint32_t *expected,
                           uint32_t expected_count)
{
    const hm_component_kernels *kernels = lane->device->kernels->components;
    const int pixels = mask->width * mask->height;
    uint32_t *labels = hm_test_allocate(pixels, sizeof *labels), count;
    assert_succeeds(kernels->label(lane, mask, NULL, labels, &count, &hm_test_error));
    assert_same(mask, "pixel", labels, expected, pixels);
    assert_int_equal(count, expected_count);
    free(labels);

    const int length = hm_border_layout_for(mask->width, mask->height).length;
    uint32_t *border = hm_test_allocate(length, sizeof *border);
    uint32_t *expected_border = border_of(expected, mask->width, mask->height);
    assert_succeeds(kernels->border(lane, mask, border, &hm_test_error));
    assert_same(mask, "border entry", border, expected_border, length);
    free(border);
    free(expected_border);
}

static uint64_t *bits_of(const hm_binary_image *mask)
{
    const size_t segments = hm_segments_in(mask->width), count = segments * mask->height;
    uint64_t *bits = memset(hm_test_allocate(count, sizeof *bits), 0, count * sizeof *bits);
    for (int y = 0, i = 0; y < mask->height; y++)
        for (int x = 0; x < mask->width; x++, i++)
            bits[y * segments + x / 64] |= (uint64_t)(mask->pixels[i] != 0) << x % 64;
    return bits;
}

typedef struct painting {
    int width, rows;
    uint32_t *labels, largest;
} painting;

static void paint_runs(void *context, const hm_run_row *row)
{
    painting *self = context;
    assert_int_equal(row->y, self->rows++);
    uint32_t *labels = self->labels + (size_t)row->y * self->width;
    memset(labels, 0, self->width * sizeof *labels);
    for (int i = 0, last_end = -1; i < row->count; last_end = row->edges[2 * i++ + 1]) {
        const int start = row->edges[2 * i], end = row->edges[2 * i + 1];
        assert_true(last_end < start && start < end && end <= self->width && row->labels[i]);
        for (int x = start; x < end; x++)
            labels[x] = row->labels[i];
        self->largest = row->labels[i] > self->largest ? row->labels[i] : self->largest;
    }
    assert_int_equal(row->begun, self->largest);
}

static void check_runs(hm_lane *lane, hm_binary_image mask, const uint32_t *expected)
{
    HM_LANE_SCOPE(lane);
    const int pixels = mask.width * mask.height;
    painting made = {.width = mask.width, .labels = hm_test_allocate(pixels, sizeof(uint32_t))};
    assert_succeeds(hm_provide_pixels(lane, &mask, &hm_test_error));
    assert_succeeds(hm_visit_runs(lane, &mask, paint_runs, &made, &hm_test_error));
    assert_same(&mask, "pixel of a run", made.labels, expected, pixels);
    free(made.labels);
}

static const hm_component_kernels *whole_table;

static bool label_pixels(hm_lane *lane, const hm_binary_image *mask, const hm_renaming *renaming,
                         uint32_t *labels, uint32_t *count, hm_error *error)
{
    hm_binary_image pixels = *mask;
    pixels.bits = NULL;
    return whole_table->label(lane, &pixels, renaming, labels, count, error);
}

/* Makes any device like a GPU, which reads no bits and has no kernel for runs. */
static void check_runs_from_pixels(hm_lane *lane, hm_binary_image mask, const uint32_t *expected)
{
    static const hm_component_kernels table = {.label = label_pixels};
    static const hm_kernels kernels = {.components = &table};
    const hm_kernels *own = lane->device->kernels;
    whole_table = own->components;
    lane->device->kernels = &kernels;
    check_runs(lane, mask, expected);
    lane->device->kernels = own;
}

static void check_from_bits(hm_lane *lane, hm_binary_image mask, const uint32_t *expected,
                            uint32_t expected_count)
{
    HM_LANE_SCOPE(lane);
    uint64_t *bits = bits_of(&mask);
    mask.bits = bits;
    mask.pixels = NULL;
    check_runs(lane, mask, expected);
    check_runs_from_pixels(lane, mask, expected);
    assert_succeeds(hm_provide_pixels(lane, &mask, &hm_test_error));
    check_labeller(lane, &mask, expected, expected_count);
    free(bits);
}

/* Frees the pixels. */
static void check(hm_lane *lane, uint8_t *pixels, int width, int height)
{
    uint32_t *expected = hm_test_allocate((size_t)width * height, sizeof *expected);
    for (int connectivity = 4; connectivity <= 8; connectivity += 4) {
        hm_binary_image mask = {pixels, width, height, connectivity, HM_BY_RUNS, NULL};
        const uint32_t count = flood_fill(&mask, expected);
        check_from_bits(lane, mask, expected, count);
        const hm_labeller last = lane->device->ordinal < 0 ? HM_BY_RUNS
                                 : connectivity == 4       ? HM_SAUF
                                                           : HM_DRAG;
        for (; mask.labeller <= last; mask.labeller++)
            check_labeller(lane, &mask, expected, count);
    }
    free(expected);
    free(pixels);
}

/* Squares of `grain` pixels are foreground, of any non-zero value, with the given probability. */
static uint8_t *noise(int width, int height, double density, int grain, uint64_t seed)
{
    uint8_t *pixels = hm_test_allocate(width, height);
    for (int y = 0, i = 0; y < height; y++)
        for (int x = 0; x < width; x++, i++)
            if (y % grain || x % grain)
                pixels[i] = pixels[y % grain ? i - width : i - 1];
            else
                pixels[i] = hm_test_uniform(&seed) < density ? 1 + hm_test_random(&seed) % 255 : 0;
    return pixels;
}

/* They lie side by side, a pixel apart, so they fall on both odd and even rows and columns. */
static void test_all_4x4_images(void **state)
{
    enum { SIDE = 256 * 5 };
    uint8_t *pixels = hm_test_allocate(SIDE, SIDE);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            pixels[y * SIDE + x] =
                x % 5 < 4 && y % 5 < 4 && (y / 5 * 256 + x / 5) >> (y % 5 * 4 + x % 5) & 1;
    check(*state, pixels, SIDE, SIDE);
}

static void test_every_density_and_grain(void **state)
{
    static const int grains[] = {1, 2, 3, 16};
    for (int tenths = 0; tenths <= 10; tenths++)
        for (size_t i = 0; i < HM_COUNT(grains); i++)
            check(*state, noise(531, 139, tenths / 10.0, grains[i], 7 * tenths + i), 531, 139);
}

static void test_sizes_around_words_and_lines(void **state)
{
    /* clang-format off */
    static const int sizes[][2] = {
        {1, 1}, {2, 1}, {1, 2}, {3, 3}, {31, 33}, {32, 32}, {33, 31}, {63, 65}, {64, 64}, {65, 2},
        {256, 64}, {257, 65}, {1028, 130}, {8300, 9}, {HM_MAX_MASK_SIDE, 1}, {1, HM_MAX_MASK_SIDE}};
    /* clang-format on */
    for (size_t i = 0; i < HM_COUNT(sizes); i++)
        for (int percent = 45; percent <= 100; percent += 55) {
            const int width = sizes[i][0], height = sizes[i][1];
            check(*state, noise(width, height, percent / 100.0, 1, i), width, height);
        }
}

enum { SPIRAL, COMB, SNAKE, CHECKERBOARD, DOTS, RISING, FALLING, SHAPES };

static bool is_in_shape(int shape, int x, int y, int width, int height)
{
    const int across = x < width - 1 - x ? x : width - 1 - x;
    const int down = y < height - 1 - y ? y : height - 1 - y;
    const int ring = across < down ? across : down;
    switch (shape) {
    case SPIRAL: /* rings, each cut below its top-left corner and led into the next */
        return (ring % 2 == 0) != (x == ring && y == ring + 1);
    case COMB: /* the teeth meet only in the last row */
        return x % 2 == 0 || y == height - 1;
    case SNAKE:
        return x % 2 == 0 || y == (x % 4 == 1 ? height - 1 : 0);
    case CHECKERBOARD:
        return (x + y) % 2;
    case DOTS:
        return x % 2 && y % 2;
    case RISING:
        return (x + y) % 3 == 1;
    default:
        return (x + 2 * y) % 3 == 0;
    }
}

static void test_shapes_that_wind_or_touch_at_corners(void **state)
{
    enum { WIDTH = 803, HEIGHT = 267 };
    for (int shape = 0; shape < SHAPES; shape++) {
        uint8_t *pixels = hm_test_allocate(WIDTH, HEIGHT);
        for (int i = 0; i < WIDTH * HEIGHT; i++)
            pixels[i] = is_in_shape(shape, i % WIDTH, i / WIDTH, WIDTH, HEIGHT);
        check(*state, pixels, WIDTH, HEIGHT);
    }
}

static void test_renaming(void **state)
{
    hm_lane *lane = *state;
    static const uint8_t pixels[] = {0, 0, 1, 0, 1, /**/ 1, 0, 0, 0, 1};
    static uint32_t names[] = {0, 4000000000, 7};
    static const uint32_t expected[] = {0, 0, 4000000000, 0, 7, /* unnamed */ 0, 0, 0, 0, 7};
    const hm_binary_image mask = {pixels, 5, 2, 8, HM_BY_RUNS, NULL};
    const hm_renaming renaming = {names, 2};
    uint32_t labels[10], count;
    assert_succeeds(lane->device->kernels->components->label(lane, &mask, &renaming, labels, &count,
                                                             &hm_test_error));
    assert_memory_equal(labels, expected, sizeof labels);
    assert_int_equal(count, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_all_4x4_images),
        cmocka_unit_test(test_every_density_and_grain),
        cmocka_unit_test(test_sizes_around_words_and_lines),
        cmocka_unit_test(test_shapes_that_wind_or_touch_at_corners),
        cmocka_unit_test(test_renaming),
    };
    return hm_test_every_device(tests, HM_COUNT(tests));
}

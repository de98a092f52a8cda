/* A cell's record counts exactly the words that words() gives its pixels. */
#include <stdlib.h>
#include <string.h>

#include "kernels/cells.h"
#include "tests/support/harness.h"
#include "tests/support/texture_samples.h"

static int cell_of(const hm_patch *patch, int pixel)
{
    const int x = pixel % patch->width, y = pixel / patch->width;
    return y / HM_CELL * (patch->width / HM_CELL) + x / HM_CELL;
}

/* Fills in the count of valid pixels and of each word, and leaves the other moments 0. */
static void count_by_pixel(hm_lane *lane, const hm_codebook *codebooks, const hm_patch *patch,
                           hm_record_layout layout, uint32_t *records)
{
    const int pixels = patch->width * patch->height;
    for (int at = 0; at < pixels; at++)
        records[cell_of(patch, at) * layout.length + HM_MOMENT_PIXELS] +=
            !patch->valid || patch->valid[at];
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++) {
        if (!codebooks[texture].words)
            continue;
        uint8_t *words = hm_test_words(lane, texture, &codebooks[texture], patch);
        for (int at = 0; at < pixels; at++)
            if (words[at] != HM_NO_WORD)
                records[cell_of(patch, at) * layout.length + layout.first_word[texture] +
                        words[at]]++;
        free(words);
    }
}

static void assert_counts(hm_lane *lane, const hm_patch *patch, int textons, int dsift)
{
    const hm_kernels *kernels = lane->device->kernels;
    hm_codebook codebooks[HM_TEXTURES] = {{.words = textons}, {.words = dsift}};
    hm_texture_plan *plans[HM_TEXTURES] = {NULL};
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++)
        if (codebooks[texture].words) {
            codebooks[texture] = hm_test_codebook(texture, codebooks[texture].words);
            plans[texture] =
                kernels->texture->plan(lane, texture, &codebooks[texture], &hm_test_error);
            assert_succeeds(plans[texture]);
        }
    const hm_record_layout layout = hm_record_layout_for(codebooks);
    const int size = patch->width / HM_CELL * (patch->height / HM_CELL) * layout.length;
    uint32_t *records = hm_test_allocate(size + 1, sizeof *records);
    uint32_t *expected = hm_test_allocate(size, sizeof *expected);
    memset(expected, 0, size * sizeof *expected);

    assert_succeeds(kernels->cells->count(lane, (const hm_texture_plan *const *)plans, patch,
                                          layout, records, &hm_test_error));
    count_by_pixel(lane, codebooks, patch, layout, expected);
    for (int at = 0; at < size; at++) {
        const int entry = at % layout.length;
        if ((entry == HM_MOMENT_PIXELS || entry >= HM_MOMENTS) && records[at] != expected[at])
            fail_msg("%d x %d, %d and %d words: entry %d of cell %d is %u, not %u", patch->width,
                     patch->height, textons, dsift, entry, at / layout.length, records[at],
                     expected[at]);
    }
    assert_int_equal(records[size], 0xA5A5A5A5);

    free(expected);
    free(records);
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++)
        if (plans[texture]) {
            kernels->texture->free_plan(plans[texture]);
            free(codebooks[texture].centres);
        }
}

static void counts_at_every_size(void **state)
{
    for (int size = 0; size < HM_TEST_SIZES; size++) {
        const int width = hm_test_sizes[size][0], height = hm_test_sizes[size][1];
        assert_counts(*state, &hm_test_sample(HM_TOWN, width, height)->patch, 32, 32);
    }
}

static void counts_of_any_codebooks(void **state)
{
    static const int words[][HM_TEXTURES] = {{32, 0},  {0, 32},    {0, 0},    {1, 2},
                                             {31, 33}, {255, 100}, {100, 255}};
    for (size_t at = 0; at < HM_COUNT(words); at++)
        assert_counts(*state, &hm_test_sample(HM_TOWN, 64, 48)->patch, words[at][0], words[at][1]);
}

/* 256 does not fit in a byte. */
static void a_flat_cell_counts_one_word_256_times(void **state)
{
    assert_counts(*state, &hm_test_sample(HM_FLAT, 32, 16)->patch, 32, 32);
}

static void invalid_pixels_do_not_count(void **state)
{
    hm_patch patch = hm_test_sample(HM_TOWN, 144, 144)->patch;
    uint8_t *valid = hm_test_mask(patch.width, patch.height);
    patch.valid = valid;
    assert_counts(*state, &patch, 32, 32);
    assert_counts(*state, &patch, HM_MAX_WORDS, 5);
    memset(valid, 0, (size_t)patch.width * patch.height);
    assert_counts(*state, &patch, 32, 32);
    free(valid);
}

static void bytes_count_as_their_grey_and_colour_do(void **state)
{
    enum {
        WIDTH = 80,
        HEIGHT = 48,
        ROW = WIDTH + 2 * HM_HALO,
        PLANE = ROW * (HEIGHT + 2 * HM_HALO)
    };
    hm_lane *lane = *state;
    const hm_kernels *kernels = lane->device->kernels;
    if (!kernels->cells->count_bytes)
        skip();
    static uint8_t planes[3][PLANE];
    static float grey[PLANE];
    static hm_colour colour[HEIGHT][WIDTH];
    uint64_t seed = 1;
    for (int at = 0; at < PLANE; at++) {
        for (int plane = 0; plane < 3; plane++)
            planes[plane][at] = at % 50 < 8 ? 255 : (uint8_t)hm_test_random(&seed);
        const hm_colour c = {planes[0][at], planes[1][at], planes[2][at], HM_NO_NDVI};
        const int x = at % ROW - HM_HALO, y = at / ROW - HM_HALO;
        grey[at] = fminf(hm_grey(c.red, c.green, c.blue) * (float)(1 / 255.0), 1);
        if (x >= 0 && x < WIDTH && y >= 0 && y < HEIGHT)
            colour[y][x] = c;
    }

    const hm_codebook codebooks[] = {hm_test_codebook(HM_TEXTONS, 32), {0}};
    hm_texture_plan *plan = kernels->texture->plan(lane, HM_TEXTONS, codebooks, &hm_test_error);
    assert_succeeds(plan);
    const hm_texture_plan *const plans[] = {plan, NULL};
    const hm_record_layout layout = hm_record_layout_for(codebooks);
    for (int has_colour = 0; has_colour <= 1; has_colour++) {
        uint32_t records[2][WIDTH / HM_CELL * (HEIGHT / HM_CELL)][HM_MOMENTS + 32];
        const hm_patch patch = {WIDTH, HEIGHT, grey, NULL, has_colour ? *colour : NULL};
        const hm_byte_patch bytes = {WIDTH, HEIGHT, *planes, has_colour};
        assert_succeeds(
            kernels->cells->count(lane, plans, &patch, layout, *records[0], &hm_test_error));
        assert_succeeds(
            kernels->cells->count_bytes(lane, plans, &bytes, layout, *records[1], &hm_test_error));
        assert_memory_equal(records[0], records[1], sizeof records[0]);
    }
    kernels->texture->free_plan(plan);
    free(codebooks[HM_TEXTONS].centres);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(counts_at_every_size),
                                       cmocka_unit_test(counts_of_any_codebooks),
                                       cmocka_unit_test(a_flat_cell_counts_one_word_256_times),
                                       cmocka_unit_test(invalid_pixels_do_not_count),
                                       cmocka_unit_test(bytes_count_as_their_grey_and_colour_do)};
    return hm_test_every_device(tests, HM_COUNT(tests));
}

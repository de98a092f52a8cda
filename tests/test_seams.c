/* Labelling tile by tile gives the labels of the whole. */
#include <stdlib.h>
#include <string.h>

#include "base/window.h"
#include "cpu/device.h"
#include "kernels/seams.h"
#include "tests/support/harness.h"

enum { WIDTH = 61, HEIGHT = 47, LARGEST_TILE = 64 };

static const hm_component_kernels *kernels_of(const hm_lane *lane)
{
    return lane->device->kernels->components;
}

static hm_window tile_at(int side, int index)
{
    const int columns = hm_divide_up(WIDTH, side);
    return hm_window_intersect(
        (hm_window){index % columns * side, index / columns * side, side, side},
        (hm_window){0, 0, WIDTH, HEIGHT});
}

/* It lasts until the next call. */
static hm_binary_image crop(const hm_binary_image *whole, hm_window w)
{
    static uint8_t pixels[WIDTH * HEIGHT];
    for (int y = 0; y < w.height; y++)
        memcpy(pixels + y * w.width, whole->pixels + (w.y + y) * WIDTH + w.x, w.width);
    return (hm_binary_image){pixels, w.width, w.height, whole->connectivity, HM_BY_RUNS, NULL};
}

static void check_tiling(hm_lane *lane, const hm_binary_image *whole, int side)
{
    static uint32_t expected[WIDTH * HEIGHT], labels[WIDTH * HEIGHT], border[5 * LARGEST_TILE];
    uint32_t count;
    assert_succeeds(kernels_of(lane)->label(lane, whole, NULL, expected, &count, &hm_test_error));

    hm_seams *seams = hm_seams_create(WIDTH, HEIGHT, side, whole->connectivity, &hm_test_error);
    assert_succeeds(seams);
    const int tiles = hm_divide_up(WIDTH, side) * hm_divide_up(HEIGHT, side);
    for (int i = 0; i < tiles; i++) {
        const hm_binary_image tile = crop(whole, tile_at(side, i));
        assert_succeeds(kernels_of(lane)->border(lane, &tile, border, &hm_test_error));
        assert_succeeds(hm_seams_add(seams, border, &hm_test_error));
    }
    assert_int_equal(hm_seams_settled_rows(seams), hm_divide_up(HEIGHT, side));
    assert_int_equal(hm_seams_count(seams), count);

    for (int i = tiles - 1; i >= 0; i--) {
        const hm_window w = tile_at(side, i);
        const hm_binary_image tile = crop(whole, w);
        hm_renaming renaming;
        assert_succeeds(hm_seams_rename(seams, w.x / side, w.y / side, &renaming, &hm_test_error));
        assert_succeeds(
            kernels_of(lane)->label(lane, &tile, &renaming, labels, &count, &hm_test_error));
        assert_int_equal(count, renaming.count);
        for (int y = 0; y < w.height; y++)
            assert_memory_equal(labels + y * w.width, expected + (w.y + y) * WIDTH + w.x,
                                w.width * sizeof *labels);
        free(renaming.names);
    }
    hm_seams_free(seams);
}

static void test_any_tiling_gives_the_labels_of_the_whole(void **state)
{
    static const int sides[] = {1, 2, 3, 8, 23, 47, 60, LARGEST_TILE};
    uint8_t pixels[WIDTH * HEIGHT];
    uint64_t seed = 1;
    for (int percent = 0; percent <= 100; percent += 5) {
        for (size_t i = 0; i < sizeof pixels; i++)
            pixels[i] = hm_test_uniform(&seed) < percent / 100.0;
        for (int connectivity = 4; connectivity <= 8; connectivity += 4)
            for (size_t i = 0; i < HM_COUNT(sides); i++)
                check_tiling(*state,
                             &(hm_binary_image){pixels, WIDTH, HEIGHT, connectivity, 0, NULL},
                             sides[i]);
    }
}

static void test_rows_settle_once_their_components_have_ended(void **state)
{
    /* Tiles of 2 x 2. The bar on the left begins in the second row of tiles, and ends in the third.
     */
    static const uint8_t tiles[][4] = {{0, 1, 0, 0}, {0, 0, 1, 0}, {1, 0, 0, 0}, {0, 1, 0, 1}};
    static const int settled[] = {1, 1, 3, 4};
    hm_seams *seams = hm_seams_create(2, 8, 2, 4, &hm_test_error);
    assert_succeeds(seams);
    for (size_t i = 0; i < HM_COUNT(tiles); i++) {
        const hm_binary_image tile = {tiles[i], 2, 2, 4, HM_BY_RUNS, NULL};
        uint32_t border[10];
        assert_succeeds(kernels_of(*state)->border(*state, &tile, border, &hm_test_error));
        assert_succeeds(hm_seams_add(seams, border, &hm_test_error));
        assert_int_equal(hm_seams_settled_rows(seams), settled[i]);
    }
    assert_int_equal(hm_seams_count(seams), 3);
    hm_seams_free(seams);
}

/* A 4-connected checkerboard of 65,536 pixels a side has 2^31 components, and all of its tiles
 * have one border. The last tile may lack its last square. */
static hm_seams *join_checkerboard(hm_lane *lane, bool complete, bool *joined)
{
    enum { SIDE = 2048, TILES = 32 };
    uint8_t *pixels = hm_test_allocate(SIDE, SIDE);
    for (int i = 0; i < SIDE * SIDE; i++)
        pixels[i] = (i / SIDE + i) % 2 == 0;
    const hm_binary_image tile = {pixels, SIDE, SIDE, 4, HM_BY_RUNS, NULL};
    static uint32_t border[5 * SIDE];
    assert_succeeds(kernels_of(lane)->border(lane, &tile, border, &hm_test_error));

    hm_seams *seams = hm_seams_create(TILES * SIDE, TILES * SIDE, SIDE, 4, &hm_test_error);
    assert_succeeds(seams);
    for (int i = 1; i < TILES * TILES; i++)
        assert_succeeds(hm_seams_add(seams, border, &hm_test_error));
    pixels[SIDE * SIDE - 1] = complete;
    assert_succeeds(kernels_of(lane)->border(lane, &tile, border, &hm_test_error));
    *joined = hm_seams_add(seams, border, &hm_test_error);
    free(pixels);
    return seams;
}

static void test_the_largest_label_is_reached(void **state)
{
    bool joined;
    hm_seams *seams = join_checkerboard(*state, false, &joined);
    assert_succeeds(joined);
    assert_int_equal(hm_seams_count(seams), 2147483647);
    hm_renaming last;
    assert_succeeds(hm_seams_rename(seams, 31, 31, &last, &hm_test_error));
    assert_int_equal(last.names[1], 31u * 2048 * 32768 + 31 * 1024 + 1);
    assert_int_equal(last.names[last.count], 2147483647);
    free(last.names);
    hm_seams_free(seams);
}

static void test_one_more_component_is_refused(void **state)
{
    bool joined;
    hm_seams_free(join_checkerboard(*state, true, &joined));
    assert_false(joined);
    assert_non_null(
        strstr(hm_test_error.message, "2147483648 components, and labels end at 2147483647"));
}

static int take_lane(void **state)
{
    *state = hm_lane_take(hm_cpu_device(hm_cpu_levels() - 1), &hm_test_error);
    return *state ? 0 : -1;
}

static int give_lane_back(void **state)
{
    hm_lane_give_back(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_any_tiling_gives_the_labels_of_the_whole),
        cmocka_unit_test(test_rows_settle_once_their_components_have_ended),
        cmocka_unit_test(test_the_largest_label_is_reached),
        cmocka_unit_test(test_one_more_component_is_refused),
    };
    return cmocka_run_group_tests(tests, take_lane, give_lane_back);
}

/* Dense SIFT descriptors. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/harness.h"
#include "tests/support/texture_reference.h"
#include "tests/support/texture_samples.h"

enum { GOLDEN_WIDTH = 50, GOLDEN_HEIGHT = 41, GOLDEN_FRAMES = 80 };

static hm_test_image golden_image(void)
{
    static float pixels[GOLDEN_WIDTH * GOLDEN_HEIGHT];
    FILE *file = fopen("golden/dsift/image.pgm", "rb");
    assert_non_null(file);
    assert_int_equal(fseek(file, -(long)HM_COUNT(pixels), SEEK_END), 0);
    for (size_t at = 0; at < HM_COUNT(pixels); at++)
        pixels[at] = (float)fgetc(file);
    fclose(file);
    return (hm_test_image){pixels, GOLDEN_WIDTH, GOLDEN_HEIGHT};
}

static double next_number(FILE *file)
{
    double number;
    assert_int_equal(fscanf(file, "%lf", &number), 1);
    return number;
}

static void the_reference_is_vlfeat(void **state)
{
    (void)state;
    const hm_test_image image = golden_image();
    FILE *file = fopen("golden/dsift/step4_bin4_flat.txt", "r");
    assert_non_null(file);
    for (int frame = 0; frame < GOLDEN_FRAMES; frame++) {
        const int x = (int)next_number(file), y = (int)next_number(file);
        next_number(file); /* the frame's contrast */
        double descriptor[HM_DSIFT_VALUES];
        hm_reference_descriptor(image, x, y, descriptor);
        for (int value = 0; value < HM_DSIFT_VALUES; value++)
            assert_true(fabs(descriptor[value] - next_number(file)) < 2e-5);
    }
    fclose(file);
}

static void descriptors_on_every_land(void **state)
{
    for (hm_land land = HM_TOWN; land <= HM_FAINT; land++)
        hm_assert_vectors(*state, HM_DSIFT, hm_test_sample(land, 64, 48));
}

static void descriptors_at_every_size(void **state)
{
    for (int size = 0; size < HM_TEST_SIZES; size++)
        hm_assert_vectors(*state, HM_DSIFT,
                          hm_test_sample(HM_TOWN, hm_test_sizes[size][0], hm_test_sizes[size][1]));
}

/* Normalising would blow up the least residue of a running sum into a full descriptor. */
static void flat_ground_beside_a_town_is_exactly_zero(void **state)
{
    enum { WIDTH = 64, HEIGHT = 48, STRIDE = WIDTH + 2 * HM_HALO, TOWN = 12, REACH = 10 };
    static float grey[HEIGHT + 2 * HM_HALO][STRIDE];
    const float *town = hm_test_sample(HM_TOWN, WIDTH, HEIGHT)->patch.grey;
    for (int y = 0; y < HEIGHT + 2 * HM_HALO; y++)
        for (int x = 0; x < STRIDE; x++)
            grey[y][x] = x < HM_HALO + TOWN || y < HM_HALO + TOWN ? town[y * STRIDE + x] : 0.9f;

    const hm_patch patch = {.width = WIDTH, .height = HEIGHT, .grey = grey[0]};
    float *planes = hm_test_vectors(*state, HM_DSIFT, &patch);
    for (int at = 0; at < WIDTH * HEIGHT; at++) {
        double square = 0;
        for (int value = 0; value < HM_DSIFT_VALUES; value++)
            square += pow(planes[value * WIDTH * HEIGHT + at], 2);
        const bool flat = at % WIDTH >= TOWN + REACH && at / WIDTH >= TOWN + REACH;
        assert_true(flat ? square == 0 : fabs(square - 1) < 1e-2);
    }
    free(planes);
}

/* A pixel's word must not depend on its place in the GPU's blocks, which are several cells wide. */
static void the_words_of_a_window_are_a_crop(void **state)
{
    enum { WIDTH = 272, HEIGHT = 176, SIDE = 112, PADDED = SIDE + 2 * HM_HALO };
    static float grey[PADDED][PADDED];
    const hm_patch *whole = &hm_test_sample(HM_TOWN, WIDTH, HEIGHT)->patch;
    const hm_patch window = {.width = SIDE, .height = SIDE, .grey = grey[0]};
    const hm_codebook codebook = hm_test_codebook(HM_DSIFT, HM_MAX_WORDS);
    uint8_t *all = hm_test_words(*state, HM_DSIFT, &codebook, whole);
    for (int shift = HM_CELL; shift + SIDE <= HEIGHT; shift += HM_CELL) {
        for (int y = 0; y < PADDED; y++)
            memcpy(grey[y], whole->grey + (shift + y) * (WIDTH + 2 * HM_HALO) + shift,
                   sizeof grey[y]);
        uint8_t *words = hm_test_words(*state, HM_DSIFT, &codebook, &window);
        for (int y = 0; y < SIDE; y++)
            assert_memory_equal(words + y * SIDE, all + (shift + y) * WIDTH + shift, SIDE);
        free(words);
    }
    free(all);
    free(codebook.centres);
}

int main(void)
{
    const struct CMUnitTest reference[] = {cmocka_unit_test(the_reference_is_vlfeat)};
    const struct CMUnitTest kernels[] = {
        cmocka_unit_test(descriptors_on_every_land), cmocka_unit_test(descriptors_at_every_size),
        cmocka_unit_test(flat_ground_beside_a_town_is_exactly_zero),
        cmocka_unit_test(the_words_of_a_window_are_a_crop)};
    const int failures = cmocka_run_group_tests(reference, NULL, NULL);
    return hm_test_every_device(kernels, HM_COUNT(kernels)) || failures;
}

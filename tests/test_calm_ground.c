/* Words where rounding has the most say: on ground that is all but flat, beside ground of another
 * brightness, with codewords that tell its faint textures apart. */
#include <stdlib.h>

#include "tests/support/harness.h"
#include "tests/support/texture_reference.h"
#include "tests/support/texture_samples.h"

enum {
    SIDE = 96,
    PADDED = SIDE + 2 * HM_HALO,
    SHORE = 10, /* the rows and columns, from the halo's first, that hold the other ground */
    CALM = SIDE - SHORE,
    WORDS = 32
};

typedef struct ground {
    double other, level, slope, noise;
} ground;

static void draw(ground look, float grey[PADDED][PADDED])
{
    uint64_t seed = 1;
    for (int y = 0; y < PADDED; y++)
        for (int x = 0; x < PADDED; x++) {
            const double calm = look.level + look.slope * (x + y / 2.0);
            grey[y][x] = (float)((x < SHORE || y < SHORE ? look.other : calm) +
                                 look.noise * hm_test_uniform(&seed));
        }
}

/* Of the pixels that are out of the shore's reach, counted in raster order. */
static void find_vector(hm_texture texture, const float *grey, int calm, double *vector)
{
    const hm_test_image image = {grey, PADDED, PADDED};
    (texture == HM_TEXTONS ? hm_reference_responses : hm_reference_descriptor)(
        image, HM_HALO + SHORE + calm % CALM, HM_HALO + SHORE + calm / CALM, vector);
}

/* A town's codewords, of which the last `own` give way to vectors of the calm ground. */
static hm_codebook make_codebook(hm_texture texture, const float *grey, int own)
{
    const hm_codebook codebook = hm_test_codebook(texture, WORDS);
    const int length = hm_texture_length(texture);
    uint64_t seed = 2;
    for (int word = WORDS - own; word < WORDS; word++) {
        double vector[HM_DSIFT_VALUES];
        find_vector(texture, grey, (int)(hm_test_random(&seed) % (CALM * CALM)), vector);
        for (int value = 0; value < length; value++)
            codebook.centres[word * length + value] = (float)vector[value];
    }
    return codebook;
}

static void assert_words(hm_lane *lane, ground look, int own_words, double allowed)
{
    static float grey[PADDED][PADDED];
    draw(look, grey);
    const hm_patch patch = {.width = SIDE, .height = SIDE, .grey = grey[0]};
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++) {
        const hm_codebook codebook = make_codebook(texture, patch.grey, own_words);
        uint8_t *words = hm_test_words(lane, texture, &codebook, &patch);
        int checked = 0, unequal = 0;
        for (int calm = 0; calm < CALM * CALM; calm += 5, checked++) {
            double vector[HM_DSIFT_VALUES];
            find_vector(texture, patch.grey, calm, vector);
            unequal +=
                words[(SHORE + calm / CALM) * SIDE + SHORE + calm % CALM] !=
                hm_reference_word(vector, codebook.centres, WORDS, hm_texture_length(texture));
        }
        if (unequal > allowed * checked)
            fail_msg("texture %d: %d of %d words differ", texture, unequal, checked);
        free(words);
        free(codebook.centres);
    }
}

static void dark_water_beside_bright_sand(void **state)
{
    assert_words(*state, (ground){.other = 0.95, .level = 0.04, .noise = 0.004}, WORDS / 2, 0.005);
}

static void bright_sand_beside_dark_water(void **state)
{
    assert_words(*state, (ground){.other = 0.04, .level = 0.95, .noise = 0.004}, WORDS / 2, 0.005);
}

/* Every vector, and so every codeword, is nearly that of the slope alone. */
static void a_slope_with_crowded_codewords(void **state)
{
    const ground haze = {.other = 0.1, .level = 0.6, .slope = 0.001, .noise = 0.008};
    assert_words(*state, haze, WORDS, 0.005);
}

static void flat_ground_has_the_shortest_codeword(void **state)
{
    assert_words(*state, (ground){.other = 0.04, .level = 0.95}, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(dark_water_beside_bright_sand),
                                       cmocka_unit_test(bright_sand_beside_dark_water),
                                       cmocka_unit_test(a_slope_with_crowded_codewords),
                                       cmocka_unit_test(flat_ground_has_the_shortest_codeword)};
    return hm_test_every_device(tests, HM_COUNT(tests));
}

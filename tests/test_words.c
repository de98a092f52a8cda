/* The nearest codeword: of a patch's pixels, and of given vectors. */
#include <math.h>
#include <stdlib.h>

#include "tests/support/harness.h"
#include "tests/support/texture_reference.h"
#include "tests/support/texture_samples.h"

static const int word_counts[] = {1, 2, 31, 32, 33, 100, HM_MAX_WORDS};

typedef struct tally {
    int pixels, unequal;
} tally;

static bool on_gpu(const hm_lane *lane)
{
    return lane->device->ordinal >= 0;
}

/* Counts the words that are not the reference's. Even those must be all but the nearest. */
static void compare(const hm_lane *lane, hm_texture texture, const hm_codebook *codebook,
                    const double *vector, int word, tally *total)
{
    static const float origin[HM_DSIFT_VALUES];
    const int length = hm_texture_length(texture);
    const int nearest = hm_reference_word(vector, codebook->centres, codebook->words, length);
    total->pixels++;
    if (word == nearest)
        return;
    total->unequal++;
    assert_true(word < codebook->words);
    const double size = hm_reference_distance(vector, origin, length);
    const double excess =
        hm_reference_distance(vector, codebook->centres + word * length, length) -
        hm_reference_distance(vector, codebook->centres + nearest * length, length);
    if (excess > (on_gpu(lane) ? 1e-2 * size + 4e-4 : 2e-4 * size + 1e-6))
        fail_msg("texture %d, %d words: word %d is %g further than word %d from a vector of %g",
                 texture, codebook->words, word, excess, nearest, size);
}

static void compare_sample(hm_lane *lane, hm_texture texture, const hm_codebook *codebook,
                           const hm_sample *sample, tally *total)
{
    uint8_t *words = hm_test_words(lane, texture, codebook, &sample->patch);
    for (int at = 0; at < sample->count; at++)
        compare(lane, texture, codebook, sample->vectors[texture] + at * hm_texture_length(texture),
                words[sample->pixels[at]], total);
    free(words);
}

static void assert_agreement(const hm_lane *lane, tally total, hm_texture texture, const char *what,
                             int which)
{
    if (total.unequal > total.pixels * (on_gpu(lane) ? 0.005 : 0.001))
        fail_msg("texture %d, %s %d: %d of %d words differ", texture, what, which, total.unequal,
                 total.pixels);
}

static void words_on_every_land(void **state)
{
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++) {
        const hm_codebook codebook = hm_test_codebook(texture, 32);
        for (hm_land land = HM_TOWN; land <= HM_FAINT; land++) {
            tally total = {0};
            compare_sample(*state, texture, &codebook, hm_test_sample(land, 64, 48), &total);
            assert_agreement(*state, total, texture, "land", land);
        }
        free(codebook.centres);
    }
}

static void words_at_every_size(void **state)
{
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++) {
        const hm_codebook codebook = hm_test_codebook(texture, 32);
        tally total = {0};
        for (int size = 0; size < HM_TEST_SIZES; size++) {
            const int width = hm_test_sizes[size][0], height = hm_test_sizes[size][1];
            compare_sample(*state, texture, &codebook, hm_test_sample(HM_TOWN, width, height),
                           &total);
        }
        assert_agreement(*state, total, texture, "sizes", HM_TEST_SIZES);
        free(codebook.centres);
    }
}

static void codebooks_of_every_size(void **state)
{
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++)
        for (size_t at = 0; at < HM_COUNT(word_counts); at++) {
            const hm_codebook codebook = hm_test_codebook(texture, word_counts[at]);
            tally total = {0};
            compare_sample(*state, texture, &codebook, hm_test_sample(HM_TOWN, 64, 48), &total);
            assert_agreement(*state, total, texture, "words", codebook.words);
            free(codebook.centres);
        }
}

static uint8_t *nearest_words(hm_lane *lane, const hm_codebook *codebook, int length,
                              const float *values, size_t count)
{
    const float *planes[HM_DSIFT_VALUES];
    for (int value = 0; value < length; value++)
        planes[value] = values + value * count;
    uint8_t *words = hm_test_allocate(count + 1, 1);
    assert_succeeds(lane->device->kernels->texture->nearest(lane, codebook, length, planes, count,
                                                            words, &hm_test_error));
    assert_int_equal(words[count], 0xA5);
    return words;
}

/* The first `count` reference vectors of a sample, as planes. */
static float *reference_planes(const hm_sample *sample, hm_texture texture, int count)
{
    const int length = hm_texture_length(texture);
    float *planes = hm_test_allocate(count, length * sizeof *planes);
    for (int at = 0; at < count * length; at++)
        planes[at % length * count + at / length] = (float)sample->vectors[texture][at];
    return planes;
}

static void the_lowest_of_equal_codewords_wins(void **state)
{
    enum { DISTINCT = 13, WORDS = 70 };
    const hm_sample *sample = hm_test_sample(HM_TOWN, 64, 48);
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++) {
        const int length = hm_texture_length(texture);
        const hm_codebook codebook = hm_test_codebook(texture, WORDS);
        for (int at = DISTINCT * length; at < WORDS * length; at++)
            codebook.centres[at] = codebook.centres[at - DISTINCT * length];

        float *planes = reference_planes(sample, texture, sample->count);
        uint8_t *given = nearest_words(*state, &codebook, length, planes, sample->count);
        uint8_t *words = hm_test_words(*state, texture, &codebook, &sample->patch);
        for (int at = 0; at < sample->count; at++) {
            assert_true(words[at] < DISTINCT);
            assert_true(given[at] < DISTINCT);
        }
        free(words);
        free(given);
        free(planes);
        free(codebook.centres);
    }
}

static void a_remote_codeword_does_not_blur_the_others(void **state)
{
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++) {
        const hm_codebook codebook = hm_test_codebook(texture, 32);
        for (int value = 0; value < hm_texture_length(texture); value++)
            codebook.centres[value] = 1000;
        tally total = {0};
        compare_sample(*state, texture, &codebook, hm_test_sample(HM_TOWN, 64, 48), &total);
        assert_agreement(*state, total, texture, "words", codebook.words);
        free(codebook.centres);
    }
}

/* Other work comes between the two runs, so that what a kernel leaves in its lane would show. */
static void a_mask_changes_only_the_invalid_pixels(void **state)
{
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++) {
        const hm_codebook codebook = hm_test_codebook(texture, 32);
        hm_patch patch = hm_test_sample(HM_TOWN, 112, 48)->patch;
        uint8_t *plain = hm_test_words(*state, texture, &codebook, &patch);
        free(hm_test_vectors(*state, texture, &hm_test_sample(HM_SATURATED, 144, 144)->patch));
        uint8_t *valid = hm_test_mask(patch.width, patch.height);
        patch.valid = valid;
        uint8_t *masked = hm_test_words(*state, texture, &codebook, &patch);
        for (int at = 0; at < patch.width * patch.height; at++)
            assert_int_equal(masked[at], valid[at] ? plain[at] : HM_NO_WORD);
        free(masked);
        free(valid);
        free(plain);
        free(codebook.centres);
    }
}

/* This covers the pixels of a large patch that have no reference. */
static void words_are_the_nearest_to_the_vectors(void **state)
{
    const hm_patch *patch = &hm_test_sample(HM_TOWN, 272, 176)->patch;
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++) {
        const hm_codebook codebook = hm_test_codebook(texture, 32);
        tally total = {patch->width * patch->height, 0};
        float *planes = hm_test_vectors(*state, texture, patch);
        uint8_t *given =
            nearest_words(*state, &codebook, hm_texture_length(texture), planes, total.pixels);
        uint8_t *words = hm_test_words(*state, texture, &codebook, patch);
        for (int at = 0; at < total.pixels; at++)
            total.unequal += words[at] != given[at];
        assert_agreement(*state, total, texture, "width", patch->width);
        free(words);
        free(given);
        free(planes);
        free(codebook.centres);
    }
}

/* On Hopper a block goes on to other pixels only where the patch has more than fill the GPU. */
static void a_large_patch_has_the_words_of_its_slices(void **state)
{
    enum { WIDTH = 1024, SLICE = 48, SLICES = 19, STRIDE = WIDTH + 2 * HM_HALO };
    if (!on_gpu(*state))
        skip();
    const size_t count = (size_t)STRIDE * (SLICES * SLICE + 2 * HM_HALO);
    float *grey = hm_test_allocate(count, sizeof *grey);
    uint64_t seed = 3;
    for (size_t i = 0; i < count; i++)
        grey[i] = (float)(0.5 + 0.3 * sin(0.11 * (double)i) + 0.2 * hm_test_uniform(&seed));
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++) {
        const hm_codebook codebook = hm_test_codebook(texture, 70);
        hm_patch patch = {.width = WIDTH, .height = SLICES * SLICE, .grey = grey};
        uint8_t *all = hm_test_words(*state, texture, &codebook, &patch);
        assert_memory_not_equal(all, all + 1, WIDTH);
        for (size_t top = 0; top < (size_t)SLICES * SLICE; top += SLICE) {
            patch = (hm_patch){.width = WIDTH, .height = SLICE, .grey = grey + top * STRIDE};
            uint8_t *words = hm_test_words(*state, texture, &codebook, &patch);
            assert_memory_equal(words, all + top * WIDTH, (size_t)WIDTH * SLICE);
            free(words);
        }
        free(all);
        free(codebook.centres);
    }
    free(grey);
}

static void nearest_of_any_number_of_vectors(void **state)
{
    static const int counts[HM_COUNT(word_counts)] = {1, 7, 1000, 3072, 33, 257, 511};
    const hm_sample *sample = hm_test_sample(HM_TOWN, 64, 48);
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++) {
        const int length = hm_texture_length(texture);
        tally total = {0};
        for (size_t run = 0; run < HM_COUNT(counts); run++) {
            const hm_codebook codebook = hm_test_codebook(texture, word_counts[run]);
            float *planes = reference_planes(sample, texture, counts[run]);
            uint8_t *words = nearest_words(*state, &codebook, length, planes, counts[run]);
            for (int at = 0; at < counts[run]; at++)
                compare(*state, texture, &codebook, sample->vectors[texture] + at * length,
                        words[at], &total);
            free(words);
            free(planes);
            free(codebook.centres);
        }
        assert_agreement(*state, total, texture, "runs", HM_COUNT(counts));
    }
}

static void a_vector_that_is_not_finite_has_no_word(void **state)
{
    enum { COUNT = 300 };
    static const float spoilers[] = {NAN, INFINITY, -INFINITY};
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++) {
        const int length = hm_texture_length(texture);
        const hm_codebook codebook = hm_test_codebook(texture, 32);
        float *planes = reference_planes(hm_test_sample(HM_TOWN, 64, 48), texture, COUNT);
        uint8_t *before = nearest_words(*state, &codebook, length, planes, COUNT);
        for (int at = 1; at < COUNT; at += 2)
            planes[at / 2 % length * COUNT + at] = spoilers[at % 3];
        uint8_t *after = nearest_words(*state, &codebook, length, planes, COUNT);
        for (int at = 0; at < COUNT; at++)
            assert_int_equal(after[at], at % 2 ? HM_NO_WORD : before[at]);
        free(after);
        free(before);
        free(planes);
        free(codebook.centres);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(words_on_every_land),
                                       cmocka_unit_test(words_at_every_size),
                                       cmocka_unit_test(codebooks_of_every_size),
                                       cmocka_unit_test(the_lowest_of_equal_codewords_wins),
                                       cmocka_unit_test(a_remote_codeword_does_not_blur_the_others),
                                       cmocka_unit_test(a_mask_changes_only_the_invalid_pixels),
                                       cmocka_unit_test(words_are_the_nearest_to_the_vectors),
                                       cmocka_unit_test(a_large_patch_has_the_words_of_its_slices),
                                       cmocka_unit_test(nearest_of_any_number_of_vectors),
                                       cmocka_unit_test(a_vector_that_is_not_finite_has_no_word)};
    return hm_test_every_device(tests, HM_COUNT(tests));
}

#include "tests/support/texture_samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/harness.h"
#include "tests/support/texture_reference.h"

enum { CHECK_ALL = 64 * 48, GUARD = 256, KMEANS_ROUNDS = 3, KMEANS_STEP = 7 };

const int hm_test_sizes[HM_TEST_SIZES][2] = {{16, 16},   {32, 16},   {16, 80},
                                             {112, 48},  {144, 144}, {272, 176},
                                             {1040, 16}, {16, 528},  {528, 512}};

static double town_at(int x, int y)
{
    enum { PLOT = 19 };
    uint64_t seed = y / PLOT * 1000 + x / PLOT;
    const double angle = M_PI * hm_test_uniform(&seed), roof = hm_test_uniform(&seed);
    const double length = 3 + 5 * hm_test_uniform(&seed), dx = x % PLOT - 9, dy = y % PLOT - 9;
    const double along = dx * cos(angle) - dy * sin(angle);
    const double across = dx * sin(angle) + dy * cos(angle);
    if (fabs(along) > length || across < -4 || across > 6)
        return 0.45 + 0.1 * sin(x / 23.0) * cos(y / 31.0);
    return across > 4 ? 0.1 : 0.3 + 0.65 * roof;
}

static double land_at(hm_land land, int x, int y, double noise)
{
    uint64_t block = y / 13 * 1000 + x / 7;
    switch (land) {
    case HM_TOWN:
        return town_at(x, y) + 0.06 * noise;
    case HM_WATER:
        return 0.07 + 0.005 * sin(0.5 * x + 0.3 * y + 2 * sin(y / 7.0)) + 0.01 * noise;
    case HM_SAND:
        return 0.88 + 0.02 * sin(0.11 * x - 0.07 * y + sin(x / 9.0)) + 0.02 * noise;
    case HM_SATURATED:
        return hm_test_random(&block) % 2;
    default:
        return 0.7;
    }
}

/* Grey comes from three bands of 8 bits, which differ a little. */
static float *draw(hm_land land, int width, int height, uint64_t *seed)
{
    static const double weights[] = {0.299, 0.587, 0.114};
    float *grey = hm_test_allocate((size_t)width * height, sizeof *grey);
    for (int at = 0; at < width * height; at++) {
        const double value = land_at(land, at % width, at / width, hm_test_uniform(seed) - 0.5);
        double sum = 0;
        for (int band = 0; band < 3; band++) {
            const double dither = land < HM_FLAT ? hm_test_uniform(seed) : 0;
            sum += weights[band] * floor(255 * value + dither) / 255;
        }
        if (land == HM_FAINT && hm_test_random(seed) % 200 == 0)
            sum += 1e-4 + 4e-4 * hm_test_uniform(seed);
        grey[at] = (float)fmin(fmax(sum, 0), 1);
    }
    return grey;
}

static void choose_pixels(hm_sample *sample, uint64_t *seed)
{
    const int width = sample->patch.width, height = sample->patch.height;
    const bool all = width * height <= CHECK_ALL;
    sample->count = all ? width * height : width + height + 4;
    int *pixel = sample->pixels = hm_test_allocate(sample->count, sizeof *pixel);
    if (all) {
        for (int at = 0; at < sample->count; at++)
            pixel[at] = at;
        return;
    }
    for (int x = 0; x < width; x++)
        *pixel++ = hm_test_random(seed) % height * width + x;
    for (int y = 0; y < height; y++)
        *pixel++ = y * width + hm_test_random(seed) % width;
    for (int corner = 0; corner < 4; corner++)
        *pixel++ = corner / 2 * (height - 1) * width + corner % 2 * (width - 1);
}

static void make_sample(hm_sample *sample, hm_land land, int width, int height)
{
    uint64_t seed = land + 10 * width + 100000 * height;
    hm_test_image image = {NULL, width + 2 * HM_HALO, height + 2 * HM_HALO};
    image.pixels = draw(land, image.width, image.height, &seed);
    sample->land = land;
    sample->patch = (hm_patch){.width = width, .height = height, .grey = image.pixels};
    choose_pixels(sample, &seed);

    double *responses = hm_test_allocate(sample->count, HM_LM_FILTERS * sizeof(double));
    double *descriptors = hm_test_allocate(sample->count, HM_DSIFT_VALUES * sizeof(double));
    for (int at = 0; at < sample->count; at++) {
        const int x = sample->pixels[at] % width + HM_HALO;
        const int y = sample->pixels[at] / width + HM_HALO;
        hm_reference_responses(image, x, y, responses + at * HM_LM_FILTERS);
        hm_reference_descriptor(image, x, y, descriptors + at * HM_DSIFT_VALUES);
    }
    sample->vectors[HM_TEXTONS] = responses;
    sample->vectors[HM_DSIFT] = descriptors;
}

const hm_sample *hm_test_sample(hm_land land, int width, int height)
{
    static hm_sample samples[HM_FAINT + 1][2 * HM_TEST_SIZES];
    hm_sample *sample = samples[land];
    for (; sample->count; sample++) {
        if (sample->patch.width == width && sample->patch.height == height)
            return sample;
        assert_true(sample + 1 < samples[land] + HM_COUNT(samples[land]));
    }
    make_sample(sample, land, width, height);
    return sample;
}

/* Half of the vectors are of town, a quarter of water and a quarter of sand. */
static const double *training_vector(hm_texture texture, int index)
{
    static const hm_land lands[] = {HM_TOWN, HM_WATER, HM_TOWN, HM_SAND};
    const hm_sample *sample = hm_test_sample(lands[index % 4], 64, 48);
    return sample->vectors[texture] + index * 1013 % sample->count * hm_texture_length(texture);
}

static void move_to_means(hm_texture texture, const hm_codebook *codebook)
{
    const int length = hm_texture_length(texture);
    static double sums[HM_MAX_WORDS][HM_DSIFT_VALUES];
    int members[HM_MAX_WORDS] = {0};
    memset(sums, 0, sizeof sums);
    for (int index = 0; index < CHECK_ALL / KMEANS_STEP; index++) {
        const double *vector = training_vector(texture, index);
        const int word = hm_reference_word(vector, codebook->centres, codebook->words, length);
        members[word]++;
        for (int value = 0; value < length; value++)
            sums[word][value] += vector[value];
    }
    for (int word = 0; word < codebook->words; word++)
        for (int value = 0; value < length && members[word]; value++)
            codebook->centres[word * length + value] = (float)(sums[word][value] / members[word]);
}

hm_codebook hm_test_codebook(hm_texture texture, int words)
{
    static hm_codebook trained[HM_TEXTURES][HM_MAX_WORDS + 1];
    const int length = hm_texture_length(texture);
    const size_t size = sizeof(float) * words * length;
    hm_codebook *kept = &trained[texture][words];
    if (!kept->words) {
        *kept = (hm_codebook){words, hm_test_allocate(size, 1)};
        for (int at = 0; at < words * length; at++)
            kept->centres[at] = (float)training_vector(texture, at / length)[at % length];
        for (int round = 0; round < KMEANS_ROUNDS; round++)
            move_to_means(texture, kept);
    }
    return (hm_codebook){words, memcpy(hm_test_allocate(size, 1), kept->centres, size)};
}

uint8_t *hm_test_mask(int width, int height)
{
    uint64_t seed = 1;
    uint8_t *valid = hm_test_allocate(width, height);
    for (int at = 0; at < width * height; at++) {
        const int x = at % width, y = at / width;
        const bool first_cell = x < HM_CELL && y < HM_CELL && width * height > HM_CELL * HM_CELL;
        const bool collar = 3 * (width - x) + height - y < 40;
        /* Any value but 0 means valid. */
        const uint8_t mark = 1 + hm_test_random(&seed) % 255;
        valid[at] = first_cell || collar || mark % 16 == 0 ? 0 : mark;
    }
    return valid;
}

static void assert_untouched(const void *guard, uint8_t poison)
{
    for (int at = 0; at < GUARD; at++)
        assert_int_equal(((const uint8_t *)guard)[at], poison);
}

float *hm_test_vectors(hm_lane *lane, hm_texture texture, const hm_patch *patch)
{
    const hm_texture_kernels *kernels = lane->device->kernels->texture;
    const size_t count = (size_t)patch->width * patch->height * hm_texture_length(texture);
    float *planes = hm_test_allocate(count * sizeof *planes + GUARD, 1);
    memset(planes, 0xFF, count * sizeof *planes + GUARD); /* NaN */

    hm_texture_plan *plan = kernels->plan(lane, texture, NULL, &hm_test_error);
    assert_succeeds(plan);
    assert_succeeds(kernels->vectors(lane, plan, patch, planes, &hm_test_error));
    kernels->free_plan(plan);

    size_t wild = 0;
    for (size_t at = 0; at < count; at++)
        wild += !(fabsf(planes[at]) < 1.01f);
    assert_int_equal(wild, 0);
    assert_untouched(planes + count, 0xFF);
    return planes;
}

uint8_t *hm_test_words(hm_lane *lane, hm_texture texture, const hm_codebook *codebook,
                       const hm_patch *patch)
{
    const hm_texture_kernels *kernels = lane->device->kernels->texture;
    const int count = patch->width * patch->height;
    uint8_t *words = hm_test_allocate(count + GUARD, 1);

    hm_texture_plan *plan = kernels->plan(lane, texture, codebook, &hm_test_error);
    assert_succeeds(plan);
    assert_succeeds(kernels->words(lane, plan, patch, words, &hm_test_error));
    kernels->free_plan(plan);

    for (int at = 0; at < count; at++)
        if (patch->valid && !patch->valid[at] ? words[at] != HM_NO_WORD
                                              : words[at] >= codebook->words)
            fail_msg("pixel (%d, %d) of %d x %d has word %d of %d", at % patch->width,
                     at / patch->width, patch->width, patch->height, words[at], codebook->words);
    assert_untouched(words + count, 0xA5);
    return words;
}

void hm_assert_vectors(hm_lane *lane, hm_texture texture, const hm_sample *sample)
{
    const hm_patch *patch = &sample->patch;
    const int length = hm_texture_length(texture);
    const bool gpu = lane->device->ordinal >= 0;
    /* The faintest descriptors are divided by 2^-23, and so is the rounding of their angles. */
    const double least = texture == HM_DSIFT && sample->land == HM_FAINT ? 1e-5 : 2e-7;
    float *planes = hm_test_vectors(lane, texture, patch);
    for (int band = 0; band < length; band++) {
        const float *plane = planes + (size_t)band * patch->width * patch->height;
        double power = 0, error_power = 0, worst = 0;
        for (int at = 0; at < sample->count; at++) {
            const double expected = sample->vectors[texture][at * length + band];
            const double error = fabs(plane[sample->pixels[at]] - expected);
            power += expected * expected / sample->count;
            error_power += error * error / sample->count;
            worst = fmax(worst, error);
        }
        const double limit = gpu ? 5e-3 * sqrt(power) + 2e-4 : 2e-5 * sqrt(power) + least;
        if (sqrt(error_power) > limit || worst > 10 * limit)
            fail_msg("band %d of %d x %d: RMS %g, RMS error %g (limit %g), worst error %g", band,
                     patch->width, patch->height, sqrt(power), sqrt(error_power), limit, worst);
    }
    free(planes);
}

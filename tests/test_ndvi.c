/* The NDVI kernels against the definition, in long double. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/ndvi.h"
#include "tests/support/harness.h"

enum { PIXELS = 4099, NODATA = 7 };

static const hm_value_type types[] = {HM_UINT8, HM_UINT16, HM_INT16, HM_FLOAT32, HM_FLOAT64};

/* Red's scale and offset, then near infrared's. */
static const double calibrations[][4] = {
    {1, 0, 1, 0}, {1e-4, 0, 1e-4, 0}, {1e-4, -0.1, 1e-4, -0.1}, {2, 0, 3, 0}, {0.5, -4, -1, 9}};

static void compute(hm_lane *lane, const hm_ndvi_input *input, size_t count, float *ndvi)
{
    assert_succeeds(lane->device->kernels->ndvi->compute(lane, input, count, ndvi, &hm_test_error));
}

static float one_pixel(hm_lane *lane, hm_value_type type, const void *red, const void *nir,
                       double scale, double offset)
{
    const hm_ndvi_input input = {type, {red, NAN, scale, offset}, {nir, NAN, scale, offset}, NULL};
    float ndvi;
    compute(lane, &input, 1, &ndvi);
    return ndvi;
}

static float of_counts(hm_lane *lane, uint16_t red, uint16_t nir, double scale, double offset)
{
    return one_pixel(lane, HM_UINT16, &red, &nir, scale, offset);
}

static float of_doubles(hm_lane *lane, double red, double nir)
{
    return one_pixel(lane, HM_FLOAT64, &red, &nir, 1, 0);
}

static void assert_undefined(float ndvi)
{
    const float expected = NAN;
    assert_memory_equal(&ndvi, &expected, sizeof ndvi);
}

static void test_integers_neither_wrap_nor_truncate(void **state)
{
    assert_true(of_counts(*state, 2, 1, 1, 0) == -1.0f / 3);
    assert_true(of_counts(*state, 65535, 65535, 1, 0) == 0);
    assert_true(of_counts(*state, 0, 65535, 1, 0) == 1);
    assert_undefined(of_counts(*state, 0, 0, 1, 0));
}

static void test_offset_comes_before_the_ratio(void **state)
{
    assert_true(fabs(of_counts(*state, 1718, 3338, 1e-4, -0.1) - 1620.0 / 3056) < 1e-7);
    assert_true(of_counts(*state, 700, 1301, 1e-4, -0.1) == 601);
    assert_undefined(of_counts(*state, 700, 1300, 1e-4, -0.1));
    assert_undefined(of_counts(*state, 1000, 1000, 1e-4, -0.1));
    assert_undefined(of_counts(*state, 1, 2, 0, 0));
}

static void test_extreme_values(void **state)
{
    assert_true(of_doubles(*state, 1e300, 3e300) == 0.5);
    assert_true(of_doubles(*state, 1e-300, 3e-300) == 0.5);
    assert_true(of_doubles(*state, -1, 1 + 0x1p-18) == 0x1p19 + 1);
    assert_undefined(of_doubles(*state, -1, 1 + 0x1p-20));
    assert_undefined(of_doubles(*state, 1, INFINITY));
    assert_undefined(of_doubles(*state, INFINITY, INFINITY));
    assert_undefined(of_doubles(*state, -NAN, 1));
    const float red = FLT_MAX / 3, nir = FLT_MAX;
    assert_true(one_pixel(*state, HM_FLOAT32, &red, &nir, 1, 0) == 0.5);
}

/* Half of the values are small, so that nodata and zero sums are common. */
static void *random_band(hm_value_type type, uint64_t *seed, double exact[PIXELS])
{
    void *values = hm_test_allocate(PIXELS, hm_value_size(type));
    for (int i = 0; i < PIXELS; i++) {
        const bool small = hm_test_random(seed) % 2;
        const int whole = (int)(hm_test_random(seed) % (small ? 10 : 65536));
        const double real = small ? whole - 2 : hm_test_uniform(seed) - 0.1;
        if (type == HM_UINT8)
            exact[i] = ((uint8_t *)values)[i] = whole % 256;
        else if (type == HM_UINT16)
            exact[i] = ((uint16_t *)values)[i] = whole;
        else if (type == HM_INT16)
            exact[i] = ((int16_t *)values)[i] = whole - (small ? 2 : 32768);
        else if (type == HM_FLOAT32)
            exact[i] = ((float *)values)[i] = (float)real;
        else
            exact[i] = ((double *)values)[i] = real;
    }
    return values;
}

static double reference(const hm_ndvi_input *input, long double red, long double nir)
{
    const hm_ndvi_band *r = &input->red, *n = &input->nir;
    if (red == r->nodata || nir == n->nodata)
        return NAN;
    const long double terms =
        fabsl(red * r->scale) + fabsl(nir * n->scale) + fabs(r->offset) + fabs(n->offset);
    red = red * r->scale + r->offset;
    nir = nir * n->scale + n->offset;
    return fabsl(nir + red) <= 1e-6 * terms ? NAN : (double)((nir - red) / (nir + red));
}

/* Any part gives the bits of the whole, and nothing is written past its end. */
static void check_parts(hm_lane *lane, const hm_ndvi_input *input, const float *whole)
{
    static const size_t counts[] = {0, 1, 3, 17, 256, 2050};
    for (size_t i = 0; i < HM_COUNT(counts); i++) {
        const size_t first = 5 * i, count = counts[i];
        const hm_ndvi_input rest = hm_ndvi_input_from(input, first);
        float *part = hm_test_allocate(count + 1, sizeof *part);
        part[count] = 42;
        compute(lane, &rest, count, part);
        assert_memory_equal(part, whole + first, count * sizeof *part);
        assert_true(part[count] == 42);
        free(part);
    }
}

static void check_random(hm_lane *lane, hm_value_type type, const double calibration[4],
                         bool with_holes, uint64_t *seed)
{
    static double reds[PIXELS], nirs[PIXELS];
    static uint8_t valid[PIXELS];
    for (int i = 0; i < PIXELS; i++)
        valid[i] = hm_test_random(seed) % 4 * 64;
    void *red = random_band(type, seed, reds), *nir = random_band(type, seed, nirs);
    const hm_ndvi_input input = {
        .type = type,
        .red = {red, with_holes ? NODATA : NAN, calibration[0], calibration[1]},
        .nir = {nir, with_holes ? NODATA - 1 : NAN, calibration[2], calibration[3]},
        .valid = with_holes ? valid : NULL};

    float *ndvi = hm_test_allocate(PIXELS, sizeof *ndvi);
    compute(lane, &input, PIXELS, ndvi);
    for (int i = 0; i < PIXELS; i++) {
        const double expected = with_holes && !valid[i] ? NAN : reference(&input, reds[i], nirs[i]);
        if (isnan(expected))
            assert_undefined(ndvi[i]);
        else if (!(fabs(ndvi[i] - expected) <= 6.1e-8 * fabs(expected) + 1e-15))
            fail_msg("red %g and NIR %g gave %.9g, not %.9g", reds[i], nirs[i], ndvi[i], expected);
    }
    check_parts(lane, &input, ndvi);
    free(ndvi);
    free(red);
    free(nir);
}

static void test_every_type_is_rounded_once(void **state)
{
    uint64_t seed = 1;
    for (size_t type = 0; type < HM_COUNT(types); type++)
        for (size_t i = 0; i < HM_COUNT(calibrations); i++)
            for (int with_holes = 0; with_holes < 2; with_holes++)
                check_random(*state, types[type], calibrations[i], with_holes, &seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_integers_neither_wrap_nor_truncate),
        cmocka_unit_test(test_offset_comes_before_the_ratio),
        cmocka_unit_test(test_extreme_values),
        cmocka_unit_test(test_every_type_is_rounded_once),
    };
    return hm_test_every_device(tests, HM_COUNT(tests));
}

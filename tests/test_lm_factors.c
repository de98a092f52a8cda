/* The factors that the GPU filters with, multiplied out, against the bank. */
#include <math.h>

#include "kernels/lm_factors.h"
#include "tests/support/harness.h"

static void add_row(const hm_lm_factors *factors, int pass, const float *weights, double *pixels)
{
    for (int i = 0; i < HM_LM_DIFFERENCES; i++)
        for (int coordinate = 0; coordinate < (pass ? HM_LM_DETAILS : HM_LM_COORDINATES);
             coordinate++) {
            const double weight = (double)weights[coordinate] * factors->basis[pass][i][coordinate];
            pixels[i + 1] += weight;
            pixels[i] -= weight;
        }
}

/* The weight of each of the 49 x 49 pixels, from the top left. */
static void multiply_out(int index, double pixels[HM_LM_SIDE][HM_LM_SIDE])
{
    const hm_lm_factors *factors = hm_lm_factorise();
    const float *weights = factors->weights[index];
    for (int row = 0; row < HM_LM_SIDE; row++, weights += HM_LM_COORDINATES) {
        add_row(factors, 0, weights, pixels[row]);
        if (row == HM_LM_SIDE - 1) {
            assert_true(weights[HM_LM_LEVEL] == 0);
            continue;
        }
        for (int i = 0; i < HM_LM_SIDE; i++) {
            pixels[row + 1][i] += weights[HM_LM_LEVEL] * HM_LM_LEVEL_GAIN;
            pixels[row][i] -= weights[HM_LM_LEVEL] * HM_LM_LEVEL_GAIN;
        }
    }
    for (int dy = -HM_LM_DETAIL_REACH; dy <= HM_LM_DETAIL_REACH; dy++, weights += HM_LM_DETAILS)
        add_row(factors, 1, weights, pixels[HM_HALO + dy]);
    while (weights < factors->weights[index] + HM_LM_WEIGHTS)
        assert_true(*weights++ == 0);
}

static void test_factors_multiply_out_to_the_bank(void **state)
{
    (void)state;
    for (int index = 0; index < HM_LM_FILTERS; index++) {
        double taps[HM_LM_TAPS], pixels[HM_LM_SIDE][HM_LM_SIDE] = {0}, error = 0, length = 0;
        hm_lm_filter(index, taps);
        multiply_out(index, pixels);
        for (int at = 0; at < HM_LM_TAPS; at++) {
            const double tap = taps[HM_LM_TAPS - 1 - at];
            error += pow(pixels[at / HM_LM_SIDE][at % HM_LM_SIDE] - tap, 2);
            length += tap * tap;
        }
        if (!(sqrt(error / length) <= 2e-3))
            fail_msg("filter %d is off by %g of its length", index, sqrt(error / length));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_factors_multiply_out_to_the_bank)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The Leung-Malik bank and its responses. */
#include <math.h>
#include <stdlib.h>

#include "kernels/lm_bank.h"
#include "tests/support/harness.h"
#include "tests/support/texture_reference.h"
#include "tests/support/texture_samples.h"

static void bank_is_the_golden_one(void **state)
{
    (void)state;
    double taps[HM_LM_TAPS];
    for (int filter = 0; filter < HM_LM_FILTERS; filter++) {
        hm_lm_filter(filter, taps);
        for (int tap = 0; tap < HM_LM_TAPS; tap++) {
            const double golden = hm_reference_tap(filter, tap / HM_LM_SIDE, tap % HM_LM_SIDE);
            assert_true(fabs(taps[tap] - golden) < 1e-8);
        }
    }
}

static void folding_weights_the_filters(void **state)
{
    (void)state;
    const float centre[HM_LM_FILTERS] = {[1] = 2, [47] = -0.5f};
    double taps[HM_LM_TAPS];
    hm_lm_fold(centre, taps);
    for (int tap = 0; tap < HM_LM_TAPS; tap++) {
        const int row = tap / HM_LM_SIDE, column = tap % HM_LM_SIDE;
        const double expected =
            2 * hm_reference_tap(1, row, column) - hm_reference_tap(47, row, column) / 2;
        assert_true(fabs(taps[tap] - expected) < 2e-8);
    }
}

/* True convolution draws each filter the right way round, about a lone white pixel. */
static void an_impulse_draws_the_filters(void **state)
{
    enum { SIDE = 64, STRIDE = SIDE + 2 * HM_HALO, LEFT = 9, TOP = 3 };
    static float grey[STRIDE][STRIDE];
    grey[TOP + 2 * HM_HALO][LEFT + 2 * HM_HALO] = 1;
    hm_lane *lane = *state;
    const hm_patch patch = {.width = SIDE, .height = SIDE, .grey = grey[0]};
    const double tolerance = lane->device->ordinal >= 0 ? 2e-4 : 5e-8;

    float *planes = hm_test_vectors(lane, HM_TEXTONS, &patch);
    for (int at = 0; at < HM_LM_FILTERS * SIDE * SIDE; at++) {
        const int filter = at / SIDE / SIDE, row = at / SIDE % SIDE - TOP;
        const int column = at % SIDE - LEFT;
        const bool reached = row >= 0 && row < HM_LM_SIDE && column >= 0 && column < HM_LM_SIDE;
        const double expected = reached ? hm_reference_tap(filter, row, column) : 0;
        if (fabs(planes[at] - expected) > tolerance)
            fail_msg("filter %d, row %d, column %d: %g, not %g", filter, row, column, planes[at],
                     expected);
    }
    free(planes);
}

static void responses_on_every_land(void **state)
{
    for (hm_land land = HM_TOWN; land <= HM_FAINT; land++)
        hm_assert_vectors(*state, HM_TEXTONS, hm_test_sample(land, 64, 48));
}

static void responses_at_every_size(void **state)
{
    for (int size = 0; size < HM_TEST_SIZES; size++)
        hm_assert_vectors(*state, HM_TEXTONS,
                          hm_test_sample(HM_TOWN, hm_test_sizes[size][0], hm_test_sizes[size][1]));
}

int main(void)
{
    const struct CMUnitTest bank[] = {cmocka_unit_test(bank_is_the_golden_one),
                                      cmocka_unit_test(folding_weights_the_filters)};
    const struct CMUnitTest kernels[] = {cmocka_unit_test(an_impulse_draws_the_filters),
                                         cmocka_unit_test(responses_on_every_land),
                                         cmocka_unit_test(responses_at_every_size)};
    const int failures = cmocka_run_group_tests(bank, NULL, NULL);
    return hm_test_every_device(kernels, HM_COUNT(kernels)) || failures;
}

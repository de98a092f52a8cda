#include <math.h>
#include <stdio.h>

#include "base/decimal.h"
#include "tests/support/harness.h"

enum { TRIES = 100000 };

/* Of any size, and often with few bits or few digits, which makes ties and near ties. */
static double awkward_number(uint64_t *seed, int largest_power)
{
    const double fraction = (hm_test_random(seed) + hm_test_random(seed) / 0x1p32) / 0x1p32;
    const double value = fraction * pow(10, largest_power - (int)(hm_test_random(seed) % 20));
    const double grains[] = {0x1p60, 16, 4096, 2000, 1, 2e8};
    const double grain = grains[hm_test_random(seed) % HM_COUNT(grains)];
    return hm_test_random(seed) % 50 ? round(value * grain) / grain
                                     : nextafter(pow(10, round(log10(value + 1e-9))), 0);
}

static void all_are_as_printf_writes_them(void **state)
{
    (void)state;
    uint64_t seed = 1;
    char ours[HM_DECIMAL_ROOM], theirs[HM_DECIMAL_ROOM];
    for (int i = 0; i < TRIES; i++) {
        const uint64_t integer = ((uint64_t)hm_test_random(&seed) << 32 | (uint64_t)i) >> i % 64;
        snprintf(theirs, sizeof theirs, "%llu", (unsigned long long)integer);
        *hm_put_integer(ours, integer) = '\0';
        assert_string_equal(ours, theirs);

        double value = awkward_number(&seed, 10);
        snprintf(theirs, sizeof theirs, "%.*f", i % 5, value);
        *hm_put_fixed(ours, value, i % 5) = '\0';
        assert_string_equal(ours, theirs);

        value = awkward_number(&seed, 0);
        snprintf(theirs, sizeof theirs, "%.*f", i % 15, value);
        *hm_put_fixed(ours, value, i % 15) = '\0';
        assert_string_equal(ours, theirs);

        value = awkward_number(&seed, 14) * (i % 2 ? -1 : 1);
        snprintf(theirs, sizeof theirs, "%.*g", 1 + i % 15, value);
        *hm_put_significant(ours, value, 1 + i % 15) = '\0';
        assert_string_equal(ours, theirs);
    }
}

/* Where the number of digits changes, and rounding carries into the units. */
static void powers_of_ten_and_their_neighbours(void **state)
{
    (void)state;
    char ours[HM_DECIMAL_ROOM], theirs[HM_DECIMAL_ROOM];
    for (int power = -5; power <= 16; power++)
        for (int digits = 1; digits <= 15; digits++) {
            const double ten = pow(10, power), step = pow(10, power - digits);
            const double values[] = {ten,        nextafter(ten, 0), nextafter(ten, INFINITY),
                                     ten - step, ten - step / 2,    ten + 10 * step};
            for (size_t i = 0; i < 2 * HM_COUNT(values); i++) {
                const double value = i % 2 ? -values[i / 2] : values[i / 2];
                snprintf(theirs, sizeof theirs, "%.*g", digits, value);
                *hm_put_significant(ours, value, digits) = '\0';
                assert_string_equal(ours, theirs);
            }
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(all_are_as_printf_writes_them),
                                       cmocka_unit_test(powers_of_ten_and_their_neighbours)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

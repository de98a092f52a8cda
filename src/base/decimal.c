#include "base/decimal.h"

#include <endian.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};

/* The four digits of each number under 10,000, the first in the lowest byte. */
static uint32_t four_digits[10000];

__attribute__((constructor)) static void list_digits(void)
{
    for (uint32_t n = 0; n < 10000; n++)
        four_digits[n] = n / 1000 | n / 100 % 10 << 8 | n / 10 % 10 << 16 | n % 10 << 24;
}

/* A number under 10^8, with zeros in front up to `least` digits. */
static inline char *put_eight(char *to, uint32_t value, int least)
{
    const uint64_t digits = four_digits[value / 10000] | (uint64_t)four_digits[value % 10000] << 32;
    const int skipped = __builtin_ctzll(digits | UINT64_C(1) << 8 * (8 - least)) / 8;
    const uint64_t text = htole64((digits | 0x3030303030303030) >> 8 * skipped);
    memcpy(to, &text, sizeof text);
    return to + 8 - skipped;
}

static inline char *put_digits(char *to, uint64_t value, int least)
{
    enum { GROUP = 100000000 };
    if (value < GROUP && least <= 8)
        return put_eight(to, value, least);
    const uint64_t high = value / GROUP;
    if (high < GROUP && least <= 16)
        to = put_eight(to, high, least > 8 ? least - 8 : 1);
    else
        to = put_eight(put_eight(to, high / GROUP, least > 16 ? least - 16 : 1), high % GROUP, 8);
    return put_eight(to, value % GROUP, 8);
}

char *hm_put_integer(char *to, uint64_t value)
{
    return put_digits(to, value, 1);
}

char *hm_put_fixed(char *to, double value, int decimals)
{
    const double scaled = value * powers[decimals];
    int64_t whole = llrint(scaled);
    if (fabs(scaled - (double)whole) == 0.5) { /* a tie, unless the product was rounded to it */
        const double error = fma(value, powers[decimals], -scaled);
        whole = error == 0 ? whole : (int64_t)(scaled + copysign(0.5, error));
    }
    const int64_t unit = (int64_t)powers[decimals];
    int64_t units = (int64_t)value; /* a division would take as long as all the rest */
    units += whole - units * unit == unit;
    to = put_digits(to, units, 1);
    if (decimals == 0)
        return to;
    *to = '.';
    return put_digits(to + 1, whole - units * unit, decimals);
}

char *hm_put_significant(char *to, double value, int digits)
{
    const double size = fabs(value);
    if (!(size >= 1e-3 && size < powers[digits - 1])) {
        char *const end = to + snprintf(to, HM_DECIMAL_ROOM, "%.*g", digits, value);
        char *point = memchr(to, ',', end - to); /* a worker has the process's locale */
        if (point)
            *point = '.';
        return end;
    }
    int decimals = 1;
    while (size * powers[decimals] < powers[digits - 1])
        decimals++;
    *to = '-';
    to = hm_put_fixed(to + (value < 0), size, decimals);
    while (to[-1] == '0')
        to--;
    return to - (to[-1] == '.');
}

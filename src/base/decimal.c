#include "base/decimal.h"

#include <endian.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const int64_t powers[] = {1e0, 1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7, 1e8,
                                 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16};

/* The four digits of each number under 10,000, the first in the lowest byte. */
static uint32_t four_digits[10000];

__attribute__((constructor)) static void list_digits(void)
{
    for (uint32_t n = 0; n < 10000; n++)
        four_digits[n] = n / 1000 | n / 100 % 10 << 8 | n / 10 % 10 << 16 | n % 10 << 24;
}

enum { GROUP = 100000000, MOST_DECIMALS = 16 };

/* The eight digits of a number under GROUP, the first in the lowest byte. */
static inline uint64_t eight_digits(uint32_t value)
{
    return four_digits[value / 10000] | (uint64_t)four_digits[value % 10000] << 32;
}

static inline void put_eight(char *to, uint64_t digits)
{
    const uint64_t text = htole64(digits | 0x3030303030303030);
    memcpy(to, &text, sizeof text);
}

/* A number under GROUP. */
static inline char *put_short(char *to, uint32_t value)
{
    const uint64_t digits = eight_digits(value);
    const int zeros = __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    put_eight(to, digits >> 8 * zeros);
    return to + 8 - zeros;
}

char *hm_put_integer(char *to, uint64_t value)
{
    if (value < GROUP)
        return put_short(to, value);
    to = hm_put_integer(to, value / GROUP);
    put_eight(to, eight_digits(value % GROUP));
    return to + 8;
}

/* The exact product of a value and a power of ten, rounded half to even. */
static inline int64_t scale(double value, int decimals)
{
    const double scaled = value * (double)powers[decimals];
    const int64_t whole = llrint(scaled);
    if (fabs(scaled - (double)whole) != 0.5)
        return whole;
    const double error = fma(value, (double)powers[decimals], -scaled); /* 0 for a true tie */
    return error == 0 ? whole : (int64_t)(scaled + copysign(0.5, error));
}

/* Writes a point and the decimals, and gives the end of the last that is not 0, or else `to`. */
static inline char *put_fraction(char *to, uint64_t fraction, int decimals)
{
    uint64_t digits;
    *to = '.';
    if (decimals <= 8) {
        digits = eight_digits(fraction * powers[8 - decimals]);
        put_eight(to + 1, digits);
    } else {
        fraction *= powers[MOST_DECIMALS - decimals];
        const uint64_t last = eight_digits(fraction % GROUP);
        digits = eight_digits(fraction / GROUP);
        put_eight(to + 1, digits);
        put_eight(to + 9, last);
        to += last ? 8 : 0;
        digits = last ? last : digits;
    }
    return to + (digits ? 9 - __builtin_clzll(digits) / 8 : 0);
}

/* Writes the whole part of a value that is rounded to so many decimals, and sets `fraction`
 * to those decimals. */
static inline char *put_units(char *to, double value, int decimals, int64_t *fraction)
{
    int64_t units = (int64_t)value; /* a division would take as long as all the rest */
    *fraction = scale(value, decimals) - units * powers[decimals];
    if (*fraction == powers[decimals]) {
        *fraction = 0;
        units++;
    }
    return units < GROUP ? put_short(to, units) : hm_put_integer(to, units);
}

char *hm_put_fixed(char *to, double value, int decimals)
{
    int64_t fraction;
    to = put_units(to, value, decimals, &fraction);
    put_fraction(to, fraction, decimals);
    return decimals ? to + 1 + decimals : to;
}

/* floor(log10(size)), for a size from 0.001 and under 10^14. Counting is quicker than computing it,
 * since the numbers of a column are much alike and the processor guesses the count. */
static inline int decimal_exponent(double size)
{
    static const double from_thousandth[] = {1e-3, 1e-2, 1e-1, 1e0, 1e1,  1e2,  1e3,  1e4,  1e5,
                                             1e6,  1e7,  1e8,  1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    int exponent = size < 1 ? -3 : 0;
    while (size >= from_thousandth[exponent + 4])
        exponent++;
    return exponent;
}

static char *put_by_printf(char *to, double value, int digits)
{
    char *const end = to + snprintf(to, HM_DECIMAL_ROOM, "%.*g", digits, value);
    char *point = memchr(to, ',', end - to); /* a worker has the process's locale */
    if (point)
        *point = '.';
    return end;
}

char *hm_put_significant(char *to, double value, int digits)
{
    const double size = fabs(value);
    if (!(size >= 1e-3 && size < (double)powers[digits - 1]))
        return put_by_printf(to, value, digits);
    const int decimals = digits - 1 - decimal_exponent(size);
    if (decimals > MOST_DECIMALS)
        return put_by_printf(to, value, digits);
    int64_t fraction;
    *to = '-';
    to = put_units(to + (value < 0), size, decimals, &fraction);
    return put_fraction(to, fraction, decimals);
}

/* Numbers as text, exactly as printf() writes them, for tables of many millions of rows, where it
 * would take most of the time. Each gives the end of what it wrote, which is not terminated. */
#ifndef HAMLET_BASE_DECIMAL_H
#define HAMLET_BASE_DECIMAL_H

#include <stdint.h>

/* The room that any of them needs. */
enum { HM_DECIMAL_ROOM = 32 };

char *hm_put_integer(char *to, uint64_t value);

/* "%.*f", for a value from 0 whose digits in all are at most 15. */
char *hm_put_fixed(char *to, double value, int decimals);

/* "%.*g", for 1 to 15 digits. */
char *hm_put_significant(char *to, double value, int digits);

#endif

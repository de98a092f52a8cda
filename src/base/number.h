/* Numbers that may be absent. */
#ifndef HAMLET_BASE_NUMBER_H
#define HAMLET_BASE_NUMBER_H

#include "base/error.h"

HM_BEGIN_C

typedef struct hm_number {
    bool given;
    double value;
} hm_number;

typedef struct hm_range {
    bool given;
    double low, high;
} hm_range;

HM_END_C
#endif

/* The Leung-Malik bank as two small matrix products, in a form that survives fp16.
 *
 * A filter that sums to 0 is a filter of differences, so the ground's brightness never enters.
 * Number the rows and columns of the 49 x 49 pixels around a pixel from the top left.
 *
 * 1. Each row has 48 differences, pixel[i + 1] - pixel[i]. A pass's basis turns them into
 *    coordinates. The first pass gives every row 16; the second gives the middle 25 rows 8 more.
 * 2. In the first pass the coordinate HM_LM_LEVEL, whose basis is all zero, is instead the sum of
 *    the next row less the sum of this one, times HM_LM_LEVEL_GAIN. The last row's has no weight.
 * 3. A response is the weighted sum of the coordinates of the 49 + 25 rows.
 *
 * That is 984 products for a filter of 2401 taps, which it matches to 2e-3 of its length. */
#ifndef HAMLET_KERNELS_LM_FACTORS_H
#define HAMLET_KERNELS_LM_FACTORS_H

#include "kernels/lm_bank.h"

HM_BEGIN_C

enum {
    HM_LM_DIFFERENCES = HM_LM_SIDE - 1,
    HM_LM_COORDINATES = 16,
    HM_LM_LEVEL = HM_LM_COORDINATES - 1,
    HM_LM_PASSES = 2,
    HM_LM_DETAILS = HM_LM_COORDINATES / 2, /* the second pass's coordinates; its others are 0 */
    HM_LM_DETAIL_REACH = 12,               /* its rows above and below the pixel */
    /* A step is 16 weights: one row of the first pass, or two of the second, which ends with 0s. */
    HM_LM_DETAIL_STEPS = HM_LM_DETAIL_REACH + 1,
    HM_LM_STEPS = HM_LM_SIDE + HM_LM_DETAIL_STEPS,
    HM_LM_WEIGHTS = HM_LM_STEPS * HM_LM_COORDINATES
};

/* Brings the level to the range of the other coordinates, whose bases have length 1. */
#define HM_LM_LEVEL_GAIN 0.125f

typedef struct hm_lm_factors {
    float basis[HM_LM_PASSES][HM_LM_DIFFERENCES][HM_LM_COORDINATES];
    float weights[HM_LM_FILTERS][HM_LM_WEIGHTS]; /* by pass, then row, then coordinate */
} hm_lm_factors;

/* Made at the first call. Any thread may call. */
const hm_lm_factors *hm_lm_factorise(void);

HM_END_C
#endif

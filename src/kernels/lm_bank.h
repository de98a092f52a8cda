/* The Leung-Malik bank of 48 filters, at its large scales (LML): sqrt 2, 2, 2 sqrt 2 and 4.
 *
 *   6 k + o        edge (first derivative) at scale k < 3, turned by o < 6 steps of 30 degrees
 *   18 + 6 k + o   bar (second derivative), likewise
 *   36 + 3 k       Gaussian at scale k < 4
 *   37 + 3 k       Laplacian of a Gaussian at that scale
 *   38 + 3 k       Laplacian of a Gaussian at three times that scale
 *
 * Every filter sums to 0, and its magnitudes sum to 1. Taps are row-major, and are applied by true
 * convolution: response(x, y) = sum of taps[row][column] grey(x + 24 - column, y + 24 - row). */
#ifndef HAMLET_KERNELS_LM_BANK_H
#define HAMLET_KERNELS_LM_BANK_H

#include "kernels/texture.h"

HM_BEGIN_C

enum { HM_LM_SIDE = 49, HM_LM_TAPS = HM_LM_SIDE * HM_LM_SIDE };

/* For 0 <= index < HM_LM_FILTERS. Any thread may call. */
void hm_lm_filter(int index, double taps[HM_LM_TAPS]);

/* The sum of the filters, each weighted by its value in a codeword. Its response is the product of
 * the 48 responses with the codeword, which is all that the nearest word depends on. */
void hm_lm_fold(const float centre[HM_LM_FILTERS], double taps[HM_LM_TAPS]);

HM_END_C
#endif

/* The codewords that can be the nearest to some pixel's vector. */
#ifndef HAMLET_KERNELS_CANDIDATES_H
#define HAMLET_KERNELS_CANDIDATES_H

#include "kernels/texture.h"

HM_BEGIN_C

/* They are in the codebook's order. After `count` of them the last repeats, so that a kernel may
 * take several at a time. The nearest to a vector v has the least half_square - v . centre. */
typedef struct hm_candidates {
    int count;
    uint8_t words[HM_MAX_WORDS + 1];
    float half_squares[HM_MAX_WORDS + 1]; /* of their lengths, less the least of these */
} hm_candidates;

/* For a codebook of at least one word. It leaves out a repeated codeword, which rounding could let
 * win, and one too remote ever to win, which would cost the others their precision. */
hm_candidates hm_find_candidates(hm_texture texture, const hm_codebook *codebook);

HM_END_C
#endif

/* What the texture kernels of one SIMD level share. */
#ifndef HAMLET_CPU_KERNELS_TEXTURE_H
#define HAMLET_CPU_KERNELS_TEXTURE_H

#include "cpu/kernels/intrinsics.h"
#include "kernels/candidates.h"

/* The least score that each lane has been offered, and the first word that had it. */
typedef struct hm_choice {
    hm_floats score;
    hm_ints word;
} hm_choice;

HM_INLINE hm_choice hm_offer(hm_floats score, int word)
{
    return (hm_choice){score, word + (hm_ints){0}};
}

HM_INLINE hm_choice hm_better(hm_choice earlier, hm_choice later)
{
    return (hm_choice){hm_lesser(later.score, earlier.score),
                       hm_if_less(later.score, earlier.score, later.word, earlier.word)};
}

/* Writes the first `count` lanes. */
HM_INLINE void hm_store_words(uint8_t *to, hm_ints words, size_t count)
{
    typedef uint16_t shorts __attribute__((vector_size(2 * HM_WIDTH)));
    typedef uint8_t bytes __attribute__((vector_size(HM_WIDTH)));
    const bytes narrow = __builtin_convertvector(__builtin_convertvector(words, shorts), bytes);
    memcpy(to, &narrow, count);
}

/* The functions below are hm_texture_kernels' for one texture, but ignore patch->valid. */

typedef struct hm_texton_plan hm_texton_plan;
hm_texton_plan *HM_AT_LEVEL(hm_plan_responses)(hm_error *error);
hm_texton_plan *HM_AT_LEVEL(hm_plan_textons)(const float *centres, const hm_candidates *candidates,
                                             hm_error *error);
void HM_AT_LEVEL(hm_free_texton_plan)(hm_texton_plan *plan);
bool HM_AT_LEVEL(hm_responses)(hm_lane *lane, hm_texton_plan *plan, const hm_patch *patch,
                               float *planes, hm_error *error);
bool HM_AT_LEVEL(hm_texton_words)(hm_lane *lane, hm_texton_plan *plan, const hm_patch *patch,
                                  uint8_t *words, hm_error *error);

/* Free the plan with free(). */
typedef struct hm_dsift_plan hm_dsift_plan;
hm_dsift_plan *HM_AT_LEVEL(hm_plan_dsift)(const float *centres, const hm_candidates *candidates,
                                          hm_error *error);
bool HM_AT_LEVEL(hm_descriptors)(hm_lane *lane, const hm_patch *patch, float *planes,
                                 hm_error *error);
bool HM_AT_LEVEL(hm_dsift_words)(hm_lane *lane, const hm_dsift_plan *plan, const hm_patch *patch,
                                 uint8_t *words, hm_error *error);

#endif

/* Per-pixel texture: Leung-Malik responses, dense SIFT descriptors and their nearest words. */
#ifndef HAMLET_KERNELS_TEXTURE_H
#define HAMLET_KERNELS_TEXTURE_H

#include "kernels/device.h"
#include "kernels/patch.h"

HM_BEGIN_C

typedef enum hm_texture { HM_TEXTONS, HM_DSIFT, HM_TEXTURES } hm_texture;

enum { HM_LM_FILTERS = 48, HM_DSIFT_VALUES = 128, HM_MAX_WORDS = 255, HM_NO_WORD = 255 };

static inline int hm_texture_length(hm_texture texture)
{
    return texture == HM_TEXTONS ? (int)HM_LM_FILTERS : (int)HM_DSIFT_VALUES;
}

typedef struct hm_codebook {
    int words;      /* up to HM_MAX_WORDS; 0 if the texture is not used */
    float *centres; /* words x hm_texture_length() */
} hm_codebook;

/* What a back end prepares once for one texture and codebook. Lanes of its device share it. */
typedef struct hm_texture_plan hm_texture_plan;

typedef struct hm_texture_kernels {
    /* With a codebook, a plan for words() and counting; with NULL, one for vectors(). */
    hm_texture_plan *(*plan)(hm_lane *lane, hm_texture texture, const hm_codebook *codebook,
                             hm_error *error);
    /* Any thread may call, holding no lane. */
    void (*free_plan)(hm_texture_plan *plan);

    /* Writes hm_texture_length() planes of width x height. It ignores patch->valid. */
    bool (*vectors)(hm_lane *lane, const hm_texture_plan *plan, const hm_patch *patch,
                    float *planes, hm_error *error);
    /* Writes each pixel's nearest word, the lowest of equals, or HM_NO_WORD where invalid. */
    bool (*words)(hm_lane *lane, const hm_texture_plan *plan, const hm_patch *patch, uint8_t *words,
                  hm_error *error);
    /* The same for `count` given vectors, as `length` planes; HM_NO_WORD unless all is finite. */
    bool (*nearest)(hm_lane *lane, const hm_codebook *codebook, int length,
                    const float *const *planes, size_t count, uint8_t *words, hm_error *error);
} hm_texture_kernels;

HM_END_C
#endif

/* Features in coordinates where the imagery's cells vary about alike in every direction. There, a
 * short vector of weights changes few cells much, and cells that are near each other look alike. */
#ifndef HAMLET_LEARN_CORRECT_WHITEN_H
#define HAMLET_LEARN_CORRECT_WHITEN_H

#include "learn/train/samples.h"

/* A sample's point is (its standard features - mean) x matrix. Its mean square length is 1. */
typedef struct hm_whitened {
    size_t count;
    int length, stride; /* of a point; the stride leaves at least one zero after it */
    float *points;
    float *mean, *matrix; /* the matrix has a row of `stride` for each feature */

    /* The network's outputs are whitened apart, and so keep their coordinates. Times this scale,
     * they alone have a mean square length of 1. */
    bool is_output[HM_MAX_FEATURES];
    float output_scale;
} hm_whitened;

/* Free it whether or not this succeeds. */
bool hm_whiten(const hm_samples *samples, const hm_model *model, hm_whitened *whitened,
               hm_error *error);
void hm_whitened_free(hm_whitened *whitened);

/* Writes the weights, and returns the bias, that give direction . point from standard features. */
float hm_unwhiten(const hm_whitened *whitened, const float *direction, float *weights);

#endif

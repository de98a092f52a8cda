/* The last pass of training: from samples to a calibrated classifier, and how good it is. */
#ifndef HAMLET_LEARN_TRAIN_CLASSIFIER_H
#define HAMLET_LEARN_TRAIN_CLASSIFIER_H

#include "learn/train/calibration.h"
#include "learn/train/fit.h"

/* How a trial classifier did on land that was kept from it. */
typedef struct hm_trial {
    int64_t cells;     /* 0 if no land could be spared */
    int64_t all_right; /* those of them that it mapped as labelled */
    int side;          /* of the squares that were held out, in cells */
    int64_t labelled[HM_MAX_CLASSES], mapped[HM_MAX_CLASSES], right[HM_MAX_CLASSES];
} hm_trial;

typedef struct hm_outcome {
    hm_trial trial;
    hm_calibration calibration;
} hm_outcome;

/* Fits the model's layers to all the samples. Beside it a trial classifier is fitted to most of
 * them, and its scores on the others tell how confident the model may be. With two classes, a
 * threshold of NaN is replaced by a fair one. */
bool hm_learn_classifier(hm_classifier_type type, const hm_samples *samples, uint64_t seed,
                         hm_model *model, hm_outcome *outcome, const hm_progress *progress,
                         hm_error *error);

#endif

/* Fitting a classifier to samples. Each fit runs on one thread, so its seed settles its result. */
#ifndef HAMLET_LEARN_TRAIN_FIT_H
#define HAMLET_LEARN_TRAIN_FIT_H

#include "learn/train/samples.h"

typedef enum hm_classifier_type { HM_SVM, HM_MLP } hm_classifier_type;

typedef struct hm_fit {
    hm_classifier_type type;
    const hm_samples *samples;
    hm_subset subset;
    uint64_t seed;
    const hm_progress *progress;
    hm_model *model; /* has its features, their scales and its classes, and gets its layers */
} hm_fit;

#endif

/* Fitting a classifier to samples. Each fit runs on one thread, so its seed settles its result. */
#ifndef HAMLET_LEARN_TRAIN_FIT_H
#define HAMLET_LEARN_TRAIN_FIT_H

#include "learn/train/samples.h"

typedef struct hm_fit {
    const hm_samples *samples;
    hm_subset subset;
    uint64_t seed;
    const hm_progress *progress;
    hm_model *model; /* has its features, their scales and its classes, and gets its layers */
} hm_fit;

/* A linear SVM for each class against the rest, with the squared hinge loss and a bias that is
 * regularised like a weight. Of two classes, the first has a score of zero. */
bool hm_fit_svm(const hm_fit *fit, hm_error *error);

/* The SVM's C, for so many samples. */
double hm_svm_cost(size_t count);

/* A network with two hidden layers. */
bool hm_fit_mlp(const hm_fit *fit, hm_error *error);

#endif

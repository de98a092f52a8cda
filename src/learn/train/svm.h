#ifndef HAMLET_LEARN_TRAIN_SVM_H
#define HAMLET_LEARN_TRAIN_SVM_H

#include "learn/train/fit.h"

/* A linear SVM for each class against the rest, with the squared hinge loss and a bias that is
 * regularised like a weight. Of two classes, the first has a score of zero. */
bool hm_fit_svm(const hm_fit *fit, hm_error *error);

/* The SVM's C, for so many samples. */
double hm_svm_cost(size_t count);

#endif

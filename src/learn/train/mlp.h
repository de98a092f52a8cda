#ifndef HAMLET_LEARN_TRAIN_MLP_H
#define HAMLET_LEARN_TRAIN_MLP_H

#include "learn/train/fit.h"

/* A perceptron with two hidden layers. */
bool hm_fit_mlp(const hm_fit *fit, hm_error *error);

#endif

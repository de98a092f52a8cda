/* Setting aside whole squares of land, to see how a classifier does where it has not learnt. */
#ifndef HAMLET_LEARN_TRAIN_HOLDOUT_H
#define HAMLET_LEARN_TRAIN_HOLDOUT_H

#include "learn/train/samples.h"

/* The rims of the squares that are set aside are in neither `rest` nor `held`: they keep the two
 * apart. `held` is empty if the labels are too few, or too close together, to spare any. */
typedef struct hm_holdout {
    hm_subset all, rest, held; /* the first list is for free(), and holds the others */
    int side;                  /* of a square, in cells */
} hm_holdout;

/* Sets aside about a fifth of the samples, and leaves most of every class. */
bool hm_hold_out(const hm_samples *samples, uint64_t seed, hm_holdout *holdout, hm_error *error);

#endif

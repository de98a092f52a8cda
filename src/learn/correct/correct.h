/* Correcting a model by labels, and no further than they justify.
 *
 * A class's logit gains two things. One is a linear function of the features, kept small by a ridge
 * penalty whose strength cross-validation chooses: it carries a lesson over to other land. The
 * other is a narrow unit for each label that is still unmet: it mends that place and what is very
 * like it. */
#ifndef HAMLET_LEARN_CORRECT_CORRECT_H
#define HAMLET_LEARN_CORRECT_CORRECT_H

#include "learn/correct/examples.h"

enum { HM_MOST_NAMED = 10 };

/* Features, or else cells with an id of -1, that a warning is about. */
typedef struct hm_named_labels {
    int64_t count;
    hm_mark first[HM_MOST_NAMED];
} hm_named_labels;

/* All of it is of the settlement class. */
typedef struct hm_correction {
    /* Of the labelled cells that were used. */
    int64_t cells, met_before, met_after;
    int64_t undecided; /* more, in rough polygons, that were left to the model */
    hm_named_labels contradicting, unmet;

    /* Of a sample of the imagery that was drawn without regard to the labels. */
    int64_t sampled, settled_before, added, removed;

    double strength; /* of the ridge penalty; infinite if nothing was carried over */
    int units;

    /* By cross-validation. It is NULL, or why there are no figures. */
    const char *no_hold_out;
    double f1_before, f1_held_out;
} hm_correction;

/* The survey has its images and options. Gives the corrected model. */
hm_model *hm_correct(const hm_model *base, hm_survey *survey, hm_correction *correction,
                     const hm_progress *progress, hm_error *error);

#endif

/* Training a model from nothing but labels: the order of the passes. */
#ifndef HAMLET_LEARN_TRAIN_AFRESH_H
#define HAMLET_LEARN_TRAIN_AFRESH_H

#include "learn/train/classifier.h"

typedef struct hm_design {
    bool groups[HM_GROUPS]; /* of features */
    bool
        network_if_it_suits; /* that group too, if the imagery's resolution is the network's kind */
    const char *network;     /* the model whose network it is */
    int words;               /* in each codebook */
    hm_classifier_type classifier;
} hm_design;

typedef struct hm_training {
    int64_t cells[HM_MAX_CLASSES]; /* of each class that were trained on */
    size_t cell_count;
    hm_outcome outcome;
    const char *no_hold_out; /* NULL, or why the trial's figures mean nothing */
} hm_training;

/* The survey has its images and options. */
hm_model *hm_train_afresh(const hm_design *design, hm_survey *survey, hm_training *training,
                          const hm_progress *progress, hm_error *error);

#endif

/* The third pass of training: the features of a bounded sample of the labelled cells. */
#ifndef HAMLET_LEARN_TRAIN_SAMPLES_H
#define HAMLET_LEARN_TRAIN_SAMPLES_H

#include "learn/train/survey.h"

/* Start from zeroes. */
typedef struct hm_samples {
    hm_sites sites;
    int16_t *values;               /* a row of features for each site */
    float steps[HM_MAX_FEATURES];  /* what 1 stands for among each feature's values */
    int64_t cells[HM_MAX_CLASSES]; /* sites of each class */
} hm_samples;

/* Computes the features at the samples' sites, and only the tiles that are near one. Sites with no
 * valid pixel are dropped. */
bool hm_compute_samples(hm_survey *survey, hm_model *model, hm_device *device, hm_samples *samples,
                        const hm_progress *progress, hm_error *error);

/* Sets the model's centres and scales, to give each feature a mean of 0 and like weight. */
void hm_standardise(const hm_samples *samples, hm_model *model);

/* Draws sites from the survey, and does both. */
bool hm_take_samples(hm_survey *survey, hm_model *model, hm_device *device, hm_samples *samples,
                     const hm_progress *progress, hm_error *error);
void hm_samples_free(hm_samples *samples);

/* A sample's features as the model's first layer gets them. */
void hm_standard_features(const hm_samples *samples, size_t index, const hm_model *model,
                          float *features);

/* Some of the samples, by their indices. */
typedef struct hm_subset {
    uint32_t *list;
    size_t count;
} hm_subset;

#endif

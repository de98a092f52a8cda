/* Making a classifier's scores into honest probabilities, by Platt's method for any number of
 * classes: softmax(slope x score + the class's offset). */
#ifndef HAMLET_LEARN_TRAIN_CALIBRATION_H
#define HAMLET_LEARN_TRAIN_CALIBRATION_H

#include "learn/train/samples.h"

/* What a model's last layer gives for some samples. */
typedef struct hm_scores {
    size_t count;
    int class_count;
    float *values; /* count x class_count */
    uint8_t *labels;
} hm_scores;

/* Of a large subset it scores an evenly spread part; with NULL, it scores every sample. Free the
 * scores whether or not this succeeds. */
bool hm_score(const hm_model *model, const hm_samples *samples, const hm_subset *subset,
              hm_scores *scores, hm_error *error);
void hm_scores_free(hm_scores *scores);

typedef struct hm_calibration {
    double slope;
    double offsets[HM_MAX_CLASSES];
} hm_calibration;

/* Fits the offsets, and with `free_slope` the slope, from where they are. A class that the scores
 * have no label of becomes all but impossible. */
void hm_calibrate(const hm_scores *scores, bool free_slope, hm_calibration *calibration);

/* The probabilities of one row of scores. */
void hm_calibrated(const hm_calibration *calibration, const hm_scores *scores, size_t row,
                   float *probabilities);

/* Of two classes, the threshold nearest to a half at which about as many cells are mapped as
 * class 1 as are labelled so. At a half, the area of the rarer class comes out too small. */
double hm_fair_threshold(const hm_calibration *calibration, const hm_scores *scores);

/* Makes the calibration part of the model's last layer. */
void hm_apply_calibration(const hm_calibration *calibration, hm_model *model);

#endif

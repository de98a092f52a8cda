/* Logistic regression from a given logit, with a ridge penalty whose strength is chosen by
 * cross-validation. */
#ifndef HAMLET_LEARN_CORRECT_RIDGE_H
#define HAMLET_LEARN_CORRECT_RIDGE_H

#include "learn/correct/whiten.h"

enum { HM_FOLDS = 5 };

static inline float hm_logistic(float logit)
{
    return 1 / (1 + expf(logit < -30 ? 30 : logit > 30 ? -30 : -logit));
}

typedef struct hm_ridge_row {
    uint32_t sample;
    int fold; /* HM_FOLDS for a row that is never held out */
    float logit, target, weight;
    float held_out; /* becomes the change of its logit by the fit that did not see its fold */
} hm_ridge_row;

/* A point's logit changes by direction . point + bias. */
typedef struct hm_ridge {
    float direction[HM_MAX_FEATURES];
    float bias;
    double strength; /* of the penalty; infinite if no change did better than none */
} hm_ridge;

/* It tries no strength below `weakest`, but always the strongest that it knows. */
bool hm_fit_ridge(const hm_whitened *whitened, hm_ridge_row *rows, size_t count, double weakest,
                  hm_ridge *ridge, const hm_progress *progress, hm_error *error);

#endif

#include "learn/train/classifier.h"

#include <stdlib.h>

#include "kernels/classifier.h"
#include "learn/correct/added_units.h"
#include "learn/train/holdout.h"
#include "learn/train/mlp.h"
#include "learn/train/svm.h"
#include "tiles/pool.h"

enum { FINAL, TRIAL, FITS };

static bool run_fit(void *context, int64_t index, hm_error *error)
{
    const hm_fit *fit = (const hm_fit *)context + index;
    return (fit->type == HM_SVM ? hm_fit_svm : hm_fit_mlp)(fit, error);
}

static void count_hits(const hm_scores *scores, const hm_calibration *calibration,
                       const hm_model *model, hm_trial *trial)
{
    for (size_t row = 0; row < scores->count; row++) {
        float probabilities[HM_MAX_CLASSES];
        uint8_t mapped;
        hm_calibrated(calibration, scores, row, probabilities);
        hm_decide_classes(probabilities, scores->class_count, 1, model->settlement,
                          model->threshold, &mapped);
        trial->labelled[scores->labels[row]]++;
        if (mapped != HM_NO_CLASS)
            trial->mapped[mapped]++;
        trial->right[scores->labels[row]] += mapped == scores->labels[row];
        trial->all_right += mapped == scores->labels[row];
    }
    trial->cells = (int64_t)scores->count;
}

static bool calibrate_on_own_samples(const hm_fit *fit, bool free_slope,
                                     hm_calibration *calibration, hm_error *error)
{
    hm_scores scores;
    const bool ok = hm_score(fit->model, fit->samples, &fit->subset, &scores, error);
    if (ok)
        hm_calibrate(&scores, free_slope, calibration);
    if (ok && isnan(fit->model->threshold) && scores.class_count == 2) {
        const double of_class_1 = hm_fair_threshold(calibration, &scores);
        fit->model->threshold = fit->model->settlement ? of_class_1 : 1 - of_class_1;
    }
    hm_scores_free(&scores);
    return ok;
}

/* Scores the trial with nothing that was learnt from the held-out land, then finds the slope there.
 * The offsets found there are of no use: a few squares say little of how common each class is. */
static bool hold_trial(const hm_fit *fit, hm_subset held, hm_outcome *outcome, hm_error *error)
{
    hm_calibration calibration = {.slope = 1};
    hm_scores scores = {0};
    const bool ok = calibrate_on_own_samples(fit, true, &calibration, error) &&
                    hm_score(fit->model, fit->samples, &held, &scores, error);
    if (ok) {
        count_hits(&scores, &calibration, fit->model, &outcome->trial);
        hm_calibrate(&scores, true, &calibration);
        outcome->calibration.slope = calibration.slope;
    }
    hm_scores_free(&scores);
    return ok;
}

bool hm_learn_classifier(hm_classifier_type type, const hm_samples *samples, uint64_t seed,
                         hm_model *model, hm_outcome *outcome, const hm_progress *progress,
                         hm_error *error)
{
    hm_holdout holdout = {0};
    hm_model *trial = hm_copy_model(model, (hm_number){0}, error); /* which has no layers yet */
    bool ok = trial && hm_hold_out(samples, seed, &holdout, error);

    const bool tried = holdout.held.count > 0;
    hm_fit fits[FITS] = {[FINAL] = {type, samples, holdout.all, seed, progress, model},
                         [TRIAL] = {type, samples, holdout.rest, seed, &hm_only_cancel, trial}};
    *outcome = (hm_outcome){.trial.side = holdout.side, .calibration.slope = 1};
    ok = ok && hm_parallel_for(tried ? FITS : 1, run_fit, fits, error) &&
         (!tried || hold_trial(&fits[TRIAL], holdout.held, outcome, error)) &&
         calibrate_on_own_samples(&fits[FINAL], !tried, &outcome->calibration, error);
    if (ok)
        hm_apply_calibration(&outcome->calibration, model);
    free(holdout.all.list);
    hm_model_release(trial);
    return ok;
}

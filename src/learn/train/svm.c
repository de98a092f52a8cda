/* Dual coordinate descent, as in Hsieh et al., "A dual coordinate descent method for large-scale
 * linear SVM" (ICML 2008), which is also LIBLINEAR's method. */
#include <stdlib.h>

#include "learn/random.h"
#include "learn/train/matrix.h"
#include "learn/train/svm.h"

/* Descent stops when no sample's gradient is this far from its optimum, or the work is spent. */
static const double TOLERANCE = 0.02, MOST_VISITS = 2e7;

/* The loss is then in effect a mean, so that more samples of the same land give the same SVM. */
double hm_svm_cost(size_t count)
{
    return 100.0 / (double)count;
}

typedef struct dual {
    uint32_t sample;
    float alpha;
} dual;

/* Visits each sample once, and gives the largest projected gradient that it met. */
static float descend(const hm_fit *fit, int label, dual *duals, float *restrict weights,
                     float *bias)
{
    const int length = fit->model->feature_count;
    const float diagonal = 0.5 / hm_svm_cost(fit->subset.count);
    float x[HM_MAX_FEATURES], worst = 0;
    for (dual *d = duals; d < duals + fit->subset.count; d++) {
        hm_standard_features(fit->samples, d->sample, fit->model, x);
        const float y = fit->samples->sites.list[d->sample].label == label ? 1 : -1;
        const float gradient = y * (hm_dot(weights, x, length) + *bias) - 1 + diagonal * d->alpha;
        if (d->alpha == 0 && gradient >= 0)
            continue;
        worst = fmaxf(worst, fabsf(gradient));
        const float alpha = fmaxf(d->alpha - gradient / (hm_dot(x, x, length) + 1 + diagonal), 0);
        const float change = (alpha - d->alpha) * y;
        d->alpha = alpha;
        for (int f = 0; f < length; f++)
            weights[f] += change * x[f];
        *bias += change;
    }
    return worst;
}

static bool fit_class(const hm_fit *fit, int label, dual *duals, hm_error *error)
{
    const hm_layer *layer = fit->model->layers;
    uint64_t random = fit->seed;
    for (size_t i = 0; i < fit->subset.count; i++)
        duals[i] = (dual){fit->subset.list[i], 0};
    for (size_t visits = 0; visits < MOST_VISITS; visits += fit->subset.count) {
        hm_shuffle(duals, fit->subset.count, sizeof *duals, &random);
        if (descend(fit, label, duals, layer->weights + label * layer->inputs,
                    layer->biases + label) < TOLERANCE)
            break;
        if (!hm_report_progress(fit->progress, (double)label / layer->outputs, error))
            return false;
    }
    return true;
}

bool hm_fit_svm(const hm_fit *fit, hm_error *error)
{
    const int classes = fit->model->class_count;
    dual *duals = hm_allocate(fit->subset.count, sizeof *duals, error);
    bool ok = duals && hm_model_add_layer(fit->model, classes, error);
    for (int label = classes == 2; ok && label < classes; label++)
        ok = !fit->samples->cells[label] || fit_class(fit, label, duals, error);
    free(duals);
    return ok;
}

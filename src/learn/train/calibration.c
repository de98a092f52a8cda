#include "learn/train/calibration.h"

#include <stdlib.h>

#include "learn/train/matrix.h"

enum { MOST_SCORES = 1 << 18, ROUNDS = 200 };
static const double LEAST_SLOPE = 0.1, MOST_SLOPE = 30, IMPOSSIBLE = -100;

/* Takes a panel of samples through the layers, and gives the panel of their scores. */
static const float *score_panel(const hm_model *model, float *in, float *out)
{
    for (int l = 0; l < model->layer_count; l++) {
        const hm_layer *layer = &model->layers[l];
        hm_multiply((hm_matrix_product){layer->outputs, layer->inputs, HM_PANEL, layer->weights,
                                        layer->inputs, 1, in, out});
        for (int i = 0; i < layer->outputs * HM_PANEL; i++) {
            const float sum = out[i] + layer->biases[i / HM_PANEL];
            in[i] = l + 1 < model->layer_count ? hm_positive(sum) : sum;
        }
    }
    return in;
}

/* Gives how many it has chosen. Counting by class keeps the first of every class. */
static size_t choose(const hm_samples *samples, const hm_subset *subset, int classes,
                     uint32_t *chosen)
{
    const size_t step = subset ? hm_divide_up(subset->count * classes, MOST_SCORES) : 1;
    size_t seen[HM_MAX_CLASSES + 1] = {0}, count = 0;
    for (size_t i = 0; i < (subset ? subset->count : samples->sites.count); i++) {
        const uint32_t sample = subset ? subset->list[i] : i;
        if (seen[samples->sites.list[sample].label]++ % step == 0)
            chosen[count++] = sample;
    }
    return count;
}

bool hm_score(const hm_model *model, const hm_samples *samples, const hm_subset *subset,
              hm_scores *scores, hm_error *error)
{
    const int classes = model->class_count;
    const size_t size = (size_t)hm_model_widest_layer(model) * HM_PANEL;
    uint32_t *chosen = hm_allocate(samples->sites.count, sizeof *chosen, error);
    const size_t count = chosen ? choose(samples, subset, classes, chosen) : 0;
    *scores = (hm_scores){count, classes, NULL, NULL};
    float *panels = chosen ? hm_allocate(2 * size, sizeof *panels, error) : NULL;
    const bool ok = panels && (scores->labels = hm_allocate(count, 1, error)) &&
                    (scores->values = hm_allocate(count, classes * sizeof(float), error));
    for (size_t first = 0; ok && first < count; first += HM_PANEL) {
        const int width = (int)hm_min(HM_PANEL, count - first);
        for (int i = 0; i < HM_PANEL; i++) {
            float features[HM_MAX_FEATURES];
            hm_standard_features(samples, chosen[first + i % width], model, features);
            for (int f = 0; f < model->feature_count; f++)
                panels[f * HM_PANEL + i] = features[f];
        }
        const float *panel = score_panel(model, panels, panels + size);
        for (int i = 0; i < width; i++) {
            scores->labels[first + i] = samples->sites.list[chosen[first + i]].label;
            for (int k = 0; k < classes; k++)
                scores->values[(first + i) * classes + k] = panel[k * HM_PANEL + i];
        }
    }
    free(panels);
    free(chosen);
    return ok;
}

void hm_scores_free(hm_scores *scores)
{
    free(scores->values);
    free(scores->labels);
}

void hm_calibrated(const hm_calibration *calibration, const hm_scores *scores, size_t row,
                   float *probabilities)
{
    for (int k = 0; k < scores->class_count; k++)
        probabilities[k] = calibration->slope * scores->values[row * scores->class_count + k] +
                           calibration->offsets[k];
    hm_softmax(probabilities, scores->class_count, 1);
}

/* The cross-entropy's first and second derivatives by each offset, and last by the slope. */
typedef struct derivatives {
    double first[HM_MAX_CLASSES + 1], second[HM_MAX_CLASSES + 1];
} derivatives;

/* As Platt advises, a label of a class with n examples is taken to be wrong one time in n + 2, so
 * that a few examples never give certainty. */
static derivatives differentiate(const hm_scores *scores, const hm_calibration *calibration,
                                 const double *examples, int present)
{
    const int classes = scores->class_count;
    derivatives d = {0};
    for (size_t row = 0; row < scores->count; row++) {
        const float *values = scores->values + row * classes;
        const double doubt = 1 / (examples[scores->labels[row]] + 2);
        float p[HM_MAX_CLASSES];
        double mean = 0, square = 0;
        hm_calibrated(calibration, scores, row, p);
        for (int k = 0; k < classes; k++) {
            if (examples[k] == 0)
                continue;
            const double excess =
                p[k] - (k == scores->labels[row] ? 1 - doubt : doubt / (present - 1));
            d.first[k] += excess;
            d.second[k] += p[k] * (1 - p[k]);
            d.first[classes] += excess * values[k];
            mean += p[k] * values[k];
            square += p[k] * values[k] * values[k];
        }
        d.second[classes] += fmax(square - mean * mean, 0);
    }
    return d;
}

/* Half of Newton's step, since all parameters move at once, and never a long one. */
static double step_of(const derivatives *d, int parameter, double longest)
{
    return fmin(fmax(-0.5 * d->first[parameter] / (d->second[parameter] + 1e-9), -longest),
                longest);
}

void hm_calibrate(const hm_scores *scores, bool free_slope, hm_calibration *calibration)
{
    const int classes = scores->class_count;
    double examples[HM_MAX_CLASSES] = {0}, moved = 1;
    int present = 0;
    for (size_t row = 0; row < scores->count; row++)
        present += examples[scores->labels[row]]++ == 0;
    for (int k = 0; k < classes; k++)
        if (examples[k] == 0)
            calibration->offsets[k] = IMPOSSIBLE;

    for (int round = 0; round < ROUNDS && moved > 1e-3; round++) {
        const derivatives d = differentiate(scores, calibration, examples, present);
        const double before = calibration->slope;
        if (free_slope)
            calibration->slope =
                fmin(fmax(before + step_of(&d, classes, before / 4), LEAST_SLOPE), MOST_SLOPE);
        moved = fabs(calibration->slope - before);
        for (int k = 0; k < classes; k++) {
            calibration->offsets[k] += step_of(&d, k, 0.5);
            moved += fabs(step_of(&d, k, 0.5));
        }
    }
}

double hm_fair_threshold(const hm_calibration *calibration, const hm_scores *scores)
{
    enum { STEPS = 100, LOWEST = 35, HIGHEST = 65 };
    double mapped[STEPS + 1] = {0}, labelled = 0;
    for (size_t row = 0; row < scores->count; row++) {
        float probabilities[HM_MAX_CLASSES] = {0};
        hm_calibrated(calibration, scores, row, probabilities);
        mapped[(int)(fmaxf(probabilities[1], 0) * STEPS)]++;
        labelled += scores->labels[row];
    }
    for (int step = STEPS; step > 0; step--)
        mapped[step - 1] += mapped[step];

    const double slack = 0.01 * fmin(labelled, scores->count - labelled) + 1;
    int step = STEPS / 2;
    while (step < HIGHEST && mapped[step] > labelled + slack)
        step++;
    while (step > LOWEST && mapped[step] < labelled - slack)
        step--;
    return (double)step / STEPS;
}

void hm_apply_calibration(const hm_calibration *calibration, hm_model *model)
{
    const hm_layer *last = &model->layers[model->layer_count - 1];
    for (int k = 0; k < last->outputs; k++) {
        for (int i = 0; i < last->inputs; i++)
            last->weights[k * last->inputs + i] *= calibration->slope;
        last->biases[k] = calibration->slope * last->biases[k] + calibration->offsets[k];
    }
}

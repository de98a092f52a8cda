/* Minibatches, cross-entropy and AdamW. The weight decay is strong, because cells that lie close
 * together are much alike: there are far fewer examples than samples. */
#include <stdlib.h>
#include <string.h>

#include "learn/random.h"
#include "learn/train/matrix.h"
#include "learn/train/mlp.h"

enum { LAYERS = 3, BATCH = 256, EPOCHS = 8, LEAST_STEPS = 600, MOST_STEPS = 8000, WARM_UP = 100 };
static const int HIDDEN_UNITS[LAYERS - 1] = {64, 32};
static const float RATE = 3e-3f, DECAY = 1, BETA1 = 0.9f, BETA2 = 0.99f;

/* Matrices have a row for each input or sample, and a padded column for each output. */
typedef struct layer {
    int inputs, outputs, columns;
    float *weights; /* with one more row, the biases; and likewise the next three */
    float *gradients, *first_moments, *second_moments;
    float *transposed;   /* the weights, transposed */
    float *out, *errors; /* of the batch; an error is the loss's gradient by an output */
} layer;

typedef struct perceptron {
    float *batch;
    uint8_t labels[BATCH];
    layer layers[LAYERS];
} perceptron;

static bool make_layer(layer *l, int inputs, int outputs, uint64_t *random, hm_error *error)
{
    *l = (layer){.inputs = inputs, .outputs = outputs, .columns = hm_padded(outputs)};
    const size_t size = (size_t)(inputs + 1) * l->columns, batch = (size_t)BATCH * l->columns;
    if (!(l->weights = hm_allocate(5 * size + 2 * batch, sizeof(float), error)))
        return false;
    l->gradients = l->weights + size;
    l->first_moments = l->gradients + size;
    l->second_moments = l->first_moments + size;
    l->transposed = l->second_moments + size;
    l->out = l->transposed + size;
    l->errors = l->out + batch;
    for (int i = 0; i < inputs; i++)
        for (int o = 0; o < outputs; o++)
            l->weights[i * l->columns + o] = (2 * hm_uniform(random) - 1) * sqrt(3.0 / inputs);
    return true;
}

static void forward(const layer *l, const float *in, bool last)
{
    const float *biases = l->weights + l->inputs * l->columns;
    hm_multiply(
        (hm_matrix_product){BATCH, l->inputs, l->columns, in, l->inputs, 1, l->weights, l->out});
    for (float *row = l->out; row < l->out + BATCH * l->columns; row += l->columns)
        for (int o = 0; o < l->columns; o++)
            row[o] = last ? row[o] + biases[o] : hm_positive(row[o] + biases[o]);
}

static void find_errors(const layer *last, const uint8_t *labels)
{
    memcpy(last->errors, last->out, BATCH * last->columns * sizeof(float));
    for (int i = 0; i < BATCH; i++) {
        float *row = last->errors + i * last->columns;
        hm_softmax(row, last->outputs, 1);
        row[labels[i]] -= 1;
        for (int o = 0; o < last->outputs; o++) /* or they would become slow, subnormal numbers */
            row[o] = fabsf(row[o]) < 1e-9f ? 0 : row[o];
    }
}

static void find_gradients(const layer *l, const float *in)
{
    hm_multiply((hm_matrix_product){l->inputs, BATCH, l->columns, in, 1, l->inputs, l->errors,
                                    l->gradients});
    float *biases = memset(l->gradients + l->inputs * l->columns, 0, l->columns * sizeof(float));
    for (int i = 0; i < BATCH; i++)
        for (int o = 0; o < l->columns; o++)
            biases[o] += l->errors[i * l->columns + o];
}

/* A hidden layer's outputs need no padding. */
static void pass_back(const layer *l, const layer *before)
{
    for (int i = 0; i < l->inputs; i++)
        for (int o = 0; o < l->outputs; o++)
            l->transposed[o * l->inputs + i] = l->weights[i * l->columns + o];
    hm_multiply((hm_matrix_product){BATCH, l->outputs, l->inputs, l->errors, l->columns, 1,
                                    l->transposed, before->errors});
    for (int i = 0; i < BATCH * l->inputs; i++)
        before->errors[i] = before->out[i] > 0 ? before->errors[i] : 0;
}

/* The tiny term keeps the sums of a unit that never fires from decaying to subnormal numbers. */
static void update(const layer *l, int first, int end, float rate, float decay, float unbias)
{
    float *restrict weights = l->weights, *restrict first_moments = l->first_moments;
    float *restrict second_moments = l->second_moments;
    for (int i = first; i < end; i++) {
        const float gradient = l->gradients[i] + 1e-15f;
        first_moments[i] += (1 - BETA1) * (gradient - first_moments[i]);
        second_moments[i] += (1 - BETA2) * (gradient * gradient - second_moments[i]);
        weights[i] -= rate * (first_moments[i] / (sqrtf(second_moments[i] * unbias) + 1e-6f) +
                              decay * weights[i]);
    }
}

static void learn_batch(perceptron *net, int step, int steps)
{
    const float rate = RATE * fminf((step + 1.0f) / WARM_UP, 1) * (1 - (float)step / steps);
    const float unbias = 1 / (1 - powf(BETA2, step + 1));
    for (int i = 0; i < LAYERS; i++)
        forward(&net->layers[i], i ? net->layers[i - 1].out : net->batch, i == LAYERS - 1);
    find_errors(&net->layers[LAYERS - 1], net->labels);
    for (int i = LAYERS - 1; i >= 0; i--) {
        const layer *l = &net->layers[i];
        find_gradients(l, i ? l[-1].out : net->batch);
        if (i)
            pass_back(l, l - 1);
        const int biases = l->inputs * l->columns;
        update(l, 0, biases, rate, DECAY, unbias);
        update(l, biases, biases + l->columns, rate, 0, unbias);
    }
}

static bool learn(perceptron *net, const hm_fit *fit, uint64_t random, hm_error *error)
{
    const int steps = (int)hm_clamp(EPOCHS * fit->subset.count / BATCH, LEAST_STEPS, MOST_STEPS);
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < BATCH; i++) {
            const size_t sample = fit->subset.list[hm_random(&random) % fit->subset.count];
            hm_standard_features(fit->samples, sample, fit->model,
                                 net->batch + i * fit->model->feature_count);
            net->labels[i] = fit->samples->sites.list[sample].label;
        }
        learn_batch(net, step, steps);
        if (!hm_report_progress(fit->progress, (double)step / steps, error))
            return false;
    }
    return true;
}

static bool export_layer(const layer *l, hm_model *model, hm_error *error)
{
    const hm_layer *to = hm_model_add_layer(model, l->outputs, error);
    for (int o = 0; to && o < l->outputs; o++) {
        for (int i = 0; i < l->inputs; i++)
            to->weights[o * l->inputs + i] = l->weights[i * l->columns + o];
        to->biases[o] = l->weights[l->inputs * l->columns + o];
    }
    return to;
}

bool hm_fit_mlp(const hm_fit *fit, hm_error *error)
{
    hm_model *model = fit->model;
    uint64_t random = fit->seed;
    perceptron net = {.batch = hm_allocate(BATCH, model->feature_count * sizeof(float), error)};
    bool ok = net.batch;
    for (int i = 0; ok && i < LAYERS; i++)
        ok = make_layer(&net.layers[i], i ? HIDDEN_UNITS[i - 1] : model->feature_count,
                        i < LAYERS - 1 ? HIDDEN_UNITS[i] : model->class_count, &random, error);
    ok = ok && learn(&net, fit, random, error);
    for (int i = 0; i < LAYERS; i++) {
        ok = ok && export_layer(&net.layers[i], model, error);
        free(net.layers[i].weights);
    }
    free(net.batch);
    return ok;
}

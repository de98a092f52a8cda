#include "learn/correct/whiten.h"

#include <stdlib.h>
#include <string.h>

#include "learn/train/matrix.h"

/* This share of the mean variance is added in every direction, so that those in which the imagery
 * hardly varies are not magnified into noise. */
static const double SHRINKAGE = 0.5, OUTPUT_SHRINKAGE = 0.02;
enum { MOST_FOR_COVARIANCE = 6000, BATCH = 256 };

static void centre(const hm_samples *samples, const hm_model *model, hm_whitened *w)
{
    double sums[HM_MAX_FEATURES] = {0};
    for (size_t i = 0; i < w->count; i++) {
        float *point = w->points + i * w->stride;
        hm_standard_features(samples, i, model, point);
        for (int f = 0; f < w->length; f++)
            sums[f] += point[f];
    }
    for (int f = 0; f < w->length; f++)
        w->mean[f] = (float)(sums[f] / (double)w->count);
    for (size_t i = 0; i < w->count; i++)
        for (int f = 0; f < w->length; f++)
            w->points[i * w->stride + f] -= w->mean[f];
}

/* Leaves it in the matrix. `spare` has room for the rows that are used. */
static void find_covariance(hm_whitened *w, float *spare)
{
    const size_t step = (size_t)hm_divide_up((int64_t)w->count, MOST_FOR_COVARIANCE);
    int rows = 0;
    for (size_t i = 0; i < w->count; i += step)
        memcpy(spare + (size_t)rows++ * w->stride, w->points + i * w->stride,
               w->stride * sizeof(float));
    hm_multiply(
        (hm_matrix_product){w->length, rows, w->stride, spare, 1, w->stride, spare, w->matrix});
    double trace = 0;
    for (int f = 0; f < w->length; f++)
        trace += w->matrix[f * w->stride + f];
    for (int f = 0; f < w->length; f++) {
        float *row = w->matrix + (size_t)f * w->stride;
        for (int other = 0; other < w->length; other++)
            row[other] = w->is_output[f] == w->is_output[other] ? row[other] : 0;
        row[f] += (float)((w->is_output[f] ? OUTPUT_SHRINKAGE : SHRINKAGE) * trace / w->length +
                          1e-6 * rows);
    }
}

/* Replaces a covariance L L' by the transpose of the inverse of L, by Cholesky's method. */
static void invert_root(hm_whitened *w, double *lower)
{
    const int n = w->length;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) {
            double rest = w->matrix[i * w->stride + j];
            for (int k = 0; k < j; k++)
                rest -= lower[i * n + k] * lower[j * n + k];
            lower[i * n + j] = i == j ? sqrt(rest) : rest / lower[j * n + j];
        }
    }
    memset(w->matrix, 0, (size_t)n * w->stride * sizeof(float));
    for (int f = 0; f < n; f++) {
        float *row = w->matrix + (size_t)f * w->stride;
        for (int i = f; i < n; i++) {
            double rest = i == f;
            for (int k = f; k < i; k++)
                rest -= lower[i * n + k] * row[k];
            row[i] = (float)(rest / lower[i * n + i]);
        }
    }
}

static void transform(hm_whitened *w, float *spare)
{
    double squares = 0, of_outputs = 0;
    for (size_t first = 0; first < w->count; first += BATCH) {
        const int rows = (int)hm_min(BATCH, (int64_t)(w->count - first));
        float *points = w->points + first * w->stride;
        memcpy(spare, points, (size_t)rows * w->stride * sizeof(float));
        hm_multiply((hm_matrix_product){rows, w->length, w->stride, spare, w->stride, 1, w->matrix,
                                        points});
        for (const float *point = points; point < points + (size_t)rows * w->stride;
             point += w->stride) {
            squares += hm_dot(point, point, w->length);
            for (int f = 0; f < w->length; f++)
                of_outputs += w->is_output[f] ? point[f] * point[f] : 0;
        }
    }
    w->output_scale = of_outputs > 0 ? (float)sqrt(squares / of_outputs) : 0;
    const float scale = squares > 0 ? (float)sqrt((double)w->count / squares) : 0;
    for (size_t i = 0; i < w->count * w->stride; i++)
        w->points[i] *= scale;
    for (int i = 0; i < w->length * w->stride; i++)
        w->matrix[i] *= scale;
}

bool hm_whiten(const hm_samples *samples, const hm_model *model, hm_whitened *w, hm_error *error)
{
    const int length = model->feature_count;
    *w = (hm_whitened){
        .count = samples->sites.count, .length = length, .stride = hm_padded(length + 1)};
    for (int f = 0; f < length; f++)
        w->is_output[f] = model->features[f].group == HM_GROUP_NETWORK &&
                          !hm_is_hidden_channel(model->features[f]);
    const size_t row = w->stride * sizeof(float);
    float *spare = hm_allocate(MOST_FOR_COVARIANCE, row, error);
    double *lower = spare ? hm_allocate(length, length * sizeof *lower, error) : NULL;
    const bool ok = lower && (w->points = hm_allocate(w->count, row, error)) &&
                    (w->mean = hm_allocate(1, row, error)) &&
                    (w->matrix = hm_allocate(length, row, error));
    if (ok) {
        centre(samples, model, w);
        find_covariance(w, spare);
        invert_root(w, lower);
        transform(w, spare);
    }
    free(lower);
    free(spare);
    return ok;
}

void hm_whitened_free(hm_whitened *w)
{
    free(w->points);
    free(w->mean);
    free(w->matrix);
}

float hm_unwhiten(const hm_whitened *w, const float *direction, float *weights)
{
    double bias = 0;
    for (int f = 0; f < w->length; f++) {
        weights[f] = hm_dot(w->matrix + (size_t)f * w->stride, direction, w->length);
        bias -= weights[f] * w->mean[f];
    }
    return (float)bias;
}

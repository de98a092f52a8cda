/* Each strength is fitted once for each fold and once to all rows. Those fits are the columns of
 * one panel, so each round of conjugate gradients costs two matrix products for all of them. */
#include "learn/correct/ridge.h"

#include <stdlib.h>
#include <string.h>

#include "learn/train/matrix.h"

enum { STRENGTHS = 5, FITS = STRENGTHS * (HM_FOLDS + 1), ROUNDS = 40, LINE_STEPS = 12 };
_Static_assert((int)FITS <= (int)HM_PANEL, "the fits are the columns of one panel");
static const double STRONGEST = 32, STRENGTH_STEP = 4;
static const double STANDARD_ERRORS = 0.5, MOST_OF_THE_GAIN = 0.8;
static const float OUTPUT_INPUT = 1.5f, BIAS_INPUT = 0.7f; /* beside a point's length of 1 */

typedef float panel_row[HM_PANEL];

typedef struct fitting {
    const hm_ridge_row *rows;
    size_t count;
    int length;    /* of a point, with the bias's input */
    float *points; /* of the rows */
    panel_row *weights, *gradients, *last_gradients, *directions; /* `length` of each */
    panel_row *changes, *residuals, *slopes;                      /* `count` of each */
    double first_size[FITS];                                      /* of the gradient, squared */
    bool done[FITS];
} fitting;

static double strength_of(int fit)
{
    const int level = fit / (HM_FOLDS + 1);
    return STRONGEST / pow(STRENGTH_STEP, level);
}

static float weight_in(const hm_ridge_row *row, int fit)
{
    return row->fold < HM_FOLDS && row->fold == fit % (HM_FOLDS + 1) ? 0 : row->weight;
}

static void find_gradients(fitting *f)
{
    for (size_t i = 0; i < f->count; i++) {
        const hm_ridge_row *row = &f->rows[i];
        for (int fit = 0; fit < FITS; fit++)
            if (!f->done[fit])
                f->residuals[i][fit] = weight_in(row, fit) *
                                       (hm_logistic(row->logit + f->changes[i][fit]) - row->target);
    }
    memcpy(f->last_gradients, f->gradients, f->length * sizeof(panel_row));
    hm_multiply((hm_matrix_product){f->length, (int)f->count, HM_PANEL, f->points, 1, f->length,
                                    *f->residuals, *f->gradients});
}

/* By Polak and Ribiere's rule. */
static void choose_direction(fitting *f, int fit, bool first)
{
    const float strength = (float)strength_of(fit);
    double size = 0, last_size = 0, overlap = 0;
    for (int k = 0; k < f->length; k++) {
        const double gradient = f->gradients[k][fit] += strength * f->weights[k][fit];
        size += gradient * gradient;
        last_size += f->last_gradients[k][fit] * f->last_gradients[k][fit];
        overlap += gradient * f->last_gradients[k][fit];
    }
    f->first_size[fit] = first ? size : f->first_size[fit];
    f->done[fit] = size <= 1e-4 * f->first_size[fit] || size < 1e-12;
    const float kept = first ? 0 : (float)fmax((size - overlap) / last_size, 0);
    for (int k = 0; k < f->length; k++)
        f->directions[k][fit] = kept * f->directions[k][fit] - f->gradients[k][fit];
}

/* Newton's method along one fit's direction. Where the logistic is flat it would leap too far, so
 * it keeps within the steps that are known to be too short and too long. */
static float find_step(const fitting *f, int fit)
{
    const double strength = strength_of(fit);
    double along = 0, size = 0, step = 0, low = 0, high = INFINITY, start = 0;
    for (int k = 0; k < f->length; k++) {
        along += strength * f->weights[k][fit] * f->directions[k][fit];
        size += strength * f->directions[k][fit] * f->directions[k][fit];
    }
    for (int round = 0; round < LINE_STEPS; round++) {
        double slope = along + step * size, curvature = size;
        for (size_t i = 0; i < f->count; i++) {
            const hm_ridge_row *row = &f->rows[i];
            const float d = f->slopes[i][fit], weight = weight_in(row, fit);
            const float p = hm_logistic(row->logit + f->changes[i][fit] + (float)step * d);
            slope += weight * (p - row->target) * d;
            curvature += weight * p * (1 - p) * d * d;
        }
        start = round ? start : slope;
        *(slope < 0 ? &low : &high) = step;
        step -= slope / curvature;
        if (!(step >= low && step <= high))
            step = (low + high) / 2;
        if (fabs(slope) < 0.3 * fabs(start))
            break;
    }
    return (float)step;
}

static bool descend(fitting *f, bool first)
{
    bool moving = false;
    find_gradients(f);
    for (int fit = 0; fit < FITS; fit++)
        if (!f->done[fit])
            choose_direction(f, fit, first);
    hm_multiply((hm_matrix_product){(int)f->count, f->length, HM_PANEL, f->points, f->length, 1,
                                    *f->directions, *f->slopes});
    for (int fit = 0; fit < FITS; fit++) {
        if (f->done[fit])
            continue;
        const float step = find_step(f, fit);
        for (int k = 0; k < f->length; k++)
            f->weights[k][fit] += step * f->directions[k][fit];
        for (size_t i = 0; i < f->count; i++)
            f->changes[i][fit] += step * f->slopes[i][fit];
        moving = true;
    }
    return moving;
}

static double squared_error(const hm_ridge_row *row, float change)
{
    const double error = hm_logistic(row->logit + change) - row->target;
    return error * error;
}

/* How much a strength lessens the squared error of the rows that were held out, less a part of that
 * gain's own standard error. Unlike the logistic loss, it is not ruled by a few wrong labels. */
static double sure_gain(const fitting *f, int level)
{
    double gain = 0, squares = 0;
    for (size_t i = 0; i < f->count; i++) {
        const hm_ridge_row *row = &f->rows[i];
        if (row->fold == HM_FOLDS)
            continue;
        const float change = f->changes[i][level * (HM_FOLDS + 1) + row->fold];
        const double own = row->weight * (squared_error(row, 0) - squared_error(row, change));
        gain += own;
        squares += own * own;
    }
    return gain - STANDARD_ERRORS * sqrt(squares);
}

/* Larger inputs are in effect penalised less. The network's few outputs say most, and a lesson
 * about them carries over to other land better than one about its hidden channels. */
static float input_scale(const hm_whitened *whitened, int k)
{
    return whitened->is_output[k] ? whitened->output_scale * OUTPUT_INPUT : 1;
}

static void choose(const fitting *f, const hm_whitened *whitened, hm_ridge_row *rows,
                   hm_ridge *ridge)
{
    double gains[STRENGTHS], most = 0;
    for (int level = 0; level < STRENGTHS; level++)
        most = fmax(most, gains[level] = sure_gain(f, level));
    /* Other land differs from the labelled land more than the folds do from each other, so the
     * strongest penalty that gives most of the gain is the safer one. */
    int best = -1;
    for (int level = STRENGTHS - 1; most > 0 && level >= 0; level--)
        best = gains[level] >= MOST_OF_THE_GAIN * most ? level : best;
    *ridge = (hm_ridge){.strength = INFINITY};
    if (best < 0)
        return;
    const int first = best * (HM_FOLDS + 1), whole = first + HM_FOLDS;
    for (size_t i = 0; i < f->count; i++)
        rows[i].held_out = f->changes[i][first + rows[i].fold];
    for (int k = 0; k < f->length - 1; k++)
        ridge->direction[k] = f->weights[k][whole] * input_scale(whitened, k);
    ridge->bias = BIAS_INPUT * f->weights[f->length - 1][whole];
    ridge->strength = strength_of(whole);
}

bool hm_fit_ridge(const hm_whitened *whitened, hm_ridge_row *rows, size_t count, double weakest,
                  hm_ridge *ridge, const hm_progress *progress, hm_error *error)
{
    const size_t length = (size_t)whitened->length + 1;
    fitting f = {.rows = rows, .count = count, .length = (int)length};
    bool ok = (f.points = hm_allocate(count, length * sizeof(float), error)) &&
              (f.weights = hm_allocate(4 * length + 3 * count, sizeof(panel_row), error));
    if (ok) {
        f.gradients = f.weights + length;
        f.last_gradients = f.gradients + length;
        f.directions = f.last_gradients + length;
        f.changes = f.directions + length;
        f.residuals = f.changes + count;
        f.slopes = f.residuals + count;
    }
    for (size_t i = 0; ok && i < count; i++) {
        float *point = f.points + i * length;
        for (size_t k = 0; k + 1 < length; k++)
            point[k] = whitened->points[rows[i].sample * (size_t)whitened->stride + k] *
                       input_scale(whitened, (int)k);
        point[length - 1] = BIAS_INPUT;
    }
    for (int fit = HM_FOLDS + 1; fit < FITS; fit++)
        f.done[fit] = strength_of(fit) < weakest;
    for (int round = 0; ok && round < ROUNDS && descend(&f, round == 0); round++)
        ok = hm_report_progress(progress, (double)round / ROUNDS, error);
    if (ok)
        choose(&f, whitened, rows, ridge);
    free(f.weights);
    free(f.points);
    return ok;
}

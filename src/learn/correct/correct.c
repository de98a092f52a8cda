#include "learn/correct/correct.h"

#include <stdlib.h>
#include <string.h>

#include "learn/correct/exemplars.h"
#include "learn/correct/outcome.h"
#include "learn/random.h"
#include "learn/train/calibration.h"
#include "learn/train/matrix.h"

enum {
    MOST_UNITS = 256,
    LABELS_FOR_STRENGTH_1 = 200,
    LARGEST_SQUARE = 64,
    SMALLEST_SQUARE = 4,
    ANCHORS_OF_A_SIDE = 1500, /* in the fit */
    REST = HM_MAX_CLASSES - 1 /* a label that says only "not settlement" */
};
static const double ANCHOR_WEIGHT = 4; /* of each side's anchors, for each unit of unmet labels */

typedef struct correcting {
    const hm_survey *survey;
    hm_model *model;
    hm_examples examples;
    hm_whitened whitened;
    uint8_t classes[HM_MAX_CLASSES]; /* the model's class for each of the survey's */
    hm_target *before, *targets;
    hm_ridge_row *rows;
} correcting;

/* Footprints, and numbers that are all 0 or 1, mean settlement and the rest. */
static bool relate_classes(correcting *c, hm_error *error)
{
    const hm_classes *classes = &c->survey->classes;
    const hm_model *model = c->model;
    bool binary = classes->origin == HM_CLASSES_OF_MAP && !classes->by_name;
    for (int k = 2; k < HM_MAX_CLASSES; k++)
        binary &= c->survey->cells[k] == 0;
    const int settlement = binary ? 1 : hm_classes_settlement(classes);
    for (int k = 0; k < HM_MAX_CLASSES; k++) {
        c->classes[k] = k == settlement ? (uint8_t)model->settlement : REST;
        for (int own = 0; !binary && k != settlement && own < model->class_count; own++)
            if (own != model->settlement &&
                hm_same_label(hm_class_name(classes, k), model->class_names[own]))
                c->classes[k] = (uint8_t)own;
        if (c->survey->cells[k] && c->classes[k] == REST && model->class_count > 2 && !binary &&
            classes->origin == HM_CLASSES_OF_MAP && k != classes->rest)
            return hm_fail(error,
                           "the model has no class %d, and a correction cannot add one: train "
                           "afresh, with no --from",
                           k);
    }
    return true;
}

static float logit_of_threshold(const hm_model *model, int k)
{
    const double p = fmin(fmax(model->threshold, 1e-6), 1 - 1e-6);
    return k == model->settlement && !isnan(model->threshold) ? (float)log(p / (1 - p)) : 0;
}

/* Against all other classes together where a threshold decides, and else against the best. */
static float logit_of(const hm_model *model, const float *scores, int k)
{
    float best = -INFINITY, sum = 0;
    for (int other = 0; other < model->class_count; other++)
        best = other == k ? best : fmaxf(best, scores[other]);
    for (int other = 0; other < model->class_count; other++)
        sum += other == k ? 0 : expf(scores[other] - best);
    return scores[k] - best - (k == model->settlement && !isnan(model->threshold) ? logf(sum) : 0);
}

static bool set_targets(correcting *c, int k, hm_error *error)
{
    const hm_model *model = c->model;
    const hm_sites *sites = &c->examples.samples.sites;
    hm_scores scores;
    const bool ok = hm_score(model, &c->examples.samples, NULL, &scores, error);
    for (size_t i = 0; ok && i < sites->count; i++) {
        const int label = sites->list[i].label,
                  wanted = label == HM_NO_CLASS ? label : c->classes[label];
        c->targets[i].margin = logit_of(model, scores.values + i * model->class_count, k) -
                               logit_of_threshold(model, k);
        c->targets[i].demand = wanted == HM_NO_CLASS                      ? HM_STAY
                               : wanted == k                              ? HM_BE
                               : wanted == REST && k != model->settlement ? HM_NO_DEMAND
                                                                          : HM_NOT_BE;
    }
    hm_scores_free(&scores);
    return ok &&
           (k != model->settlement || hm_choose_within_polygons(&c->examples, c->targets, error)) &&
           hm_weigh_targets(&c->examples, c->targets, error);
}

/* People label where a map is wrong. Such labels say what is wrong, but not how often, and a fit to
 * them alone would turn the whole map. They show by being polygons, of one class, or far more often
 * unmet than the model expects to be wrong. Gives the weight of the unmet, or -1 for a fair sample.
 */
static double hand_picked_errors(const correcting *c)
{
    const hm_sites *sites = &c->examples.samples.sites;
    double weights[2] = {0}, unmet = 0, expected = 0;
    bool polygons = false;
    for (size_t i = 0; i < sites->count; i++) {
        const hm_target t = c->targets[i];
        if (!hm_is_demanded(t))
            continue;
        polygons |= sites->list[i].mark >= 0 && c->examples.marks[sites->list[i].mark].is_rough &&
                    c->examples.marks[sites->list[i].mark].cells > 1;
        weights[t.demand == HM_BE] += t.weight;
        unmet += hm_is_met(t) ? 0 : t.weight;
        expected += t.weight / (1 + expf(fabsf(t.margin)));
    }
    const bool picked = polygons || fmin(weights[0], weights[1]) == 0 ||
                        unmet > expected + 0.3 * (weights[0] + weights[1]);
    return picked ? unmet : -1;
}

static int fold_of(const correcting *c, hm_site site, int side)
{
    const hm_mark *mark = site.mark >= 0 ? &c->examples.marks[site.mark] : NULL;
    const int64_t x = mark ? (int64_t)mark->x : site.x, y = mark ? (int64_t)mark->y : site.y;
    return (int)(hm_random_at(c->survey->seed + (uint64_t)site.image, x / side, y / side) %
                 HM_FOLDS);
}

/* Neighbours are much alike, so whole squares of land are held out together: the largest with which
 * each fold has a fair part of the labels. Gives their side. */
static int choose_fold_side(const correcting *c)
{
    const hm_sites *sites = &c->examples.samples.sites;
    for (int side = LARGEST_SQUARE; side > SMALLEST_SQUARE; side /= 2) {
        double weights[HM_FOLDS] = {0}, all = 0, least = INFINITY;
        for (size_t i = 0; i < sites->count; i++)
            if (hm_is_demanded(c->targets[i]))
                weights[fold_of(c, sites->list[i], side)] += c->targets[i].weight;
        for (int fold = 0; fold < HM_FOLDS; fold++)
            all += weights[fold], least = fmin(least, weights[fold]);
        if (least >= all / (4 * HM_FOLDS))
            return side;
    }
    return SMALLEST_SQUARE;
}

/* `errors` is from hand_picked_errors(). Such labels pull only where they are unmet; elsewhere
 * their target is the model's own probability, as an anchor's is. The anchors on each side of the
 * threshold weigh the same together, so that rare settlements are held as firmly as the land around
 * them. */
static size_t list_rows(const correcting *c, float threshold, double errors)
{
    const hm_sites *sites = &c->examples.samples.sites;
    int64_t anchors[2] = {0}, seen[2] = {0};
    for (size_t i = 0; i < sites->count; i++)
        anchors[c->targets[i].margin >= 0] += c->targets[i].demand == HM_STAY;
    const int fold_side = choose_fold_side(c);
    size_t count = 0;
    for (uint32_t i = 0; i < sites->count; i++) {
        const hm_target t = c->targets[i];
        const float logit = t.margin + threshold;
        const int side = t.margin >= 0;
        const int64_t step = hm_divide_up(anchors[side], ANCHORS_OF_A_SIDE);
        hm_ridge_row row = {i, HM_FOLDS, logit, hm_logistic(logit), t.weight, 0};
        if (hm_is_demanded(t)) {
            row.fold = fold_of(c, sites->list[i], fold_side);
            if (errors < 0 || !hm_is_met(t))
                row.target = t.demand == HM_BE;
        } else if (t.demand == HM_STAY && errors > 0 && seen[side]++ % step == 0) {
            row.weight =
                (float)fmin(ANCHOR_WEIGHT * errors * (double)step / (double)anchors[side], 1);
        } else {
            continue;
        }
        c->rows[count++] = row;
    }
    return count;
}

static bool fit_units(correcting *c, int k, hm_added_units *units, int most_rows,
                      hm_correction *outcome, const hm_progress *progress, hm_error *error)
{
    const hm_whitened *w = &c->whitened;
    const float threshold = logit_of_threshold(c->model, k);
    const double errors = hand_picked_errors(c);
    const size_t count = list_rows(c, threshold, errors);
    /* With no anchors, the folds of a few labels could favour a weak penalty by luck. */
    const double weakest = errors < 0 ? LABELS_FOR_STRENGTH_1 / (double)count : 0;
    hm_ridge ridge;
    if (!hm_fit_ridge(w, c->rows, count, weakest, &ridge, progress, error))
        return false;
    for (size_t i = 0; i < w->count; i++)
        c->targets[i].margin +=
            hm_dot(w->points + i * w->stride, ridge.direction, w->length) + ridge.bias;
    units->biases[0] = hm_unwhiten(w, ridge.direction, units->weights) + ridge.bias;
    units->rows = 1;
    if (!hm_add_exemplars(w, c->targets, units, most_rows, errors < 0 ? MOST_UNITS : 4 * MOST_UNITS,
                          error))
        return false;
    *outcome = (hm_correction){.strength = ridge.strength, .units = units->rows - 1};
    hm_note_hold_out(c->rows, count, threshold, errors >= 0, outcome);
    return true;
}

static bool correct_class(correcting *c, int k, hm_correction *outcome, const hm_progress *progress,
                          hm_error *error)
{
    /* Half of the room is left for later rounds. */
    const int room = hm_room_for_units(c->model);
    const int most_rows = (int)hm_clamp(room / 2, 1, MOST_UNITS + 1);
    if (room < 1)
        return hm_fail(error,
                       "the model has been corrected too often: correct the first model again, "
                       "with all the labels in one round");
    if (!set_targets(c, k, error))
        return false;
    memcpy(c->before, c->targets, c->whitened.count * sizeof *c->targets);
    const size_t weights = (size_t)most_rows * c->model->feature_count;
    hm_added_units units = {.weights =
                                hm_allocate(weights + 2 * (size_t)most_rows, sizeof(float), error)};
    if (!units.weights)
        return false;
    units.biases = units.weights + weights;
    units.gains = units.biases + most_rows;
    const bool ok = fit_units(c, k, &units, most_rows, outcome, progress, error) &&
                    ((isinf(outcome->strength) && units.rows == 1) ||
                     hm_add_units(c->model, k, &units, error)) &&
                    hm_note_changes(&c->examples, c->before, c->targets, outcome, error);
    free(units.weights);
    return ok;
}

/* Of two classes, the one's score is enough. Of more, settlement comes last, to have the last word.
 */
static bool correct_classes(correcting *c, hm_correction *outcome, const hm_progress *progress,
                            hm_error *error)
{
    const hm_model *model = c->model;
    for (int k = 0; model->class_count > 2 && k < model->class_count; k++) {
        bool labelled = false;
        for (int label = 0; label < HM_MAX_CLASSES; label++)
            labelled |= c->examples.samples.cells[label] > 0 && c->classes[label] == k;
        if (labelled && k != model->settlement &&
            !correct_class(c, k, outcome, &hm_only_cancel, error))
            return false;
    }
    return correct_class(c, model->settlement, outcome, progress, error);
}

static bool gather(correcting *c, hm_survey *survey, const hm_progress *progress, hm_error *error)
{
    hm_progress_part part;
    hm_samples *samples = &c->examples.samples;
    hm_device *device = NULL;
    if (!hm_survey_labels(survey, c->model, hm_part_of(&part, progress, 0, 0.03), error) ||
        !relate_classes(c, error) || !hm_draw_examples(survey, c->model, &c->examples, error) ||
        !(device = hm_choose_device(survey->options.device, HM_PREFER_GPU, error)) ||
        !hm_compute_samples(survey, c->model, device, samples, hm_part_of(&part, progress, 0.03, 1),
                            error))
        return false;
    int64_t labelled = 0;
    for (int k = 0; k < HM_MAX_CLASSES; k++)
        labelled += samples->cells[k];
    if (labelled == 0)
        return hm_fail(error, "the labels lie only on invalid pixels: check that they are for this "
                              "image, and its nodata (see --nodata)");
    if (c->model->layer_count > 0)
        return true;
    hm_standardise(samples, c->model);
    return hm_add_plain_layer(c->model, error);
}

hm_model *hm_correct(const hm_model *base, hm_survey *survey, hm_correction *correction,
                     const hm_progress *progress, hm_error *error)
{
    correcting c = {.survey = survey,
                    .model = hm_copy_model(base, survey->options.threshold, error)};
    hm_progress_part part;
    survey->corrects = true;
    const bool ok = c.model && gather(&c, survey, hm_part_of(&part, progress, 0, 0.85), error) &&
                    hm_whiten(&c.examples.samples, c.model, &c.whitened, error) &&
                    (c.before = hm_allocate(c.whitened.count, sizeof *c.before, error)) &&
                    (c.targets = hm_allocate(c.whitened.count, sizeof *c.targets, error)) &&
                    (c.rows = hm_allocate(c.whitened.count, sizeof *c.rows, error)) &&
                    correct_classes(&c, correction, hm_part_of(&part, progress, 0.85, 1), error);
    free(c.rows);
    free(c.targets);
    free(c.before);
    hm_whitened_free(&c.whitened);
    hm_examples_free(&c.examples);
    if (!ok)
        hm_model_release(c.model);
    return ok ? c.model : NULL;
}

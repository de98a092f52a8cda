#include "learn/tune/tune.h"

#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "learn/correct/added_units.h"
#include "learn/tune/align.h"
#include "learn/tune/calibrate.h"
#include "learn/tune/lessons.h"
#include "learn/tune/tail.h"
#include "learn/tune/targets.h"
#include "tiles/pool.h"

static const float RATE = 0.015f, NOISE = 0.7f;
static const double USUAL_NEAR = 4; /* metres */

typedef struct tuner {
    const hm_tuning_request *request;
    hm_tuning *outcome;
    hm_model *model;
    hm_tuning_squares squares;
    hm_target_rules rules;
    hm_runner runner;
    hm_trainer trainer;
    hm_lessons *lessons;
    float *old_weights, *spare_weights;
    hm_network *tuned;
} tuner;

static bool ask_network(void *context, int64_t index, hm_error *error)
{
    const tuner *t = context;
    hm_tuning_square *square = t->squares.list[index];
    const double cloud =
        t->request->survey->options.keeps_cloud ? 0 : t->runner.network->cloud_threshold;
    hm_opinion *own = hm_keep_going(error) ? hm_allocate(1, sizeof *own, error) : NULL;
    const bool ok = own && hm_ask_network(&t->runner, square, cloud, own, error);
    if (ok)
        hm_complete_opinion(square, own);
    free(own);
    return ok;
}

static bool make_targets(void *context, int64_t index, hm_error *error)
{
    const tuner *t = context;
    return hm_make_targets(t->squares.list[index], &t->rules, error);
}

static void measure_land(const tuner *t)
{
    const hm_network *network = t->model->network;
    const double area = pow(network->pixel_size * HM_OUTPUT_STEP, 2);
    for (int i = 0; i < t->squares.count; i++)
        for (int at = 0; at < HM_SQUARE_OUTPUTS * HM_SQUARE_OUTPUTS; at++) {
            const hm_target *target =
                &t->squares.list[i]->targets[at / HM_SQUARE_OUTPUTS][at % HM_SQUARE_OUTPUTS];
            t->outcome->areas[target->witness] += area;
            if (target->witness == HM_BY_LABELS)
                t->outcome->labelled +=
                    target->values[HM_OUTPUT_DENSITY] * network->density_scale * area;
        }
}

static bool prepare_squares(tuner *t, const hm_progress *progress, hm_error *error)
{
    const hm_number buffer = t->request->survey->label_options->buffer;
    const double *areas = t->outcome->areas;
    t->rules = (hm_target_rules){t->model->network, buffer.given ? buffer.value : USUAL_NEAR,
                                 .missed = t->request->missed};
    if (!hm_gather_squares(t->request, t->model, &t->squares, &t->rules.teacher_gives_all, progress,
                           error) ||
        !hm_runner_start(&t->runner, t->model->network, error) ||
        !hm_parallel_for(t->squares.count, ask_network, t, error) ||
        !hm_align_footprints(&t->squares, &t->outcome->moved, error) ||
        !hm_parallel_for(t->squares.count, make_targets, t, error))
        return false;
    t->outcome->moved *= t->model->network->pixel_size;
    measure_land(t);
    if (t->request->survey->images->labels && areas[HM_BY_LABELS] == 0)
        return hm_fail(error,
                       "the labels lie only on unseen land: check that they are for this image, "
                       "and its nodata (see --nodata)");
    return true;
}

/* The network's own answers, in all, are to count for so many times the labels. */
static float trust_in_network(const tuner *t, double times)
{
    const double *areas = t->outcome->areas;
    const bool anchors = areas[HM_BY_NETWORK] > 0 && areas[HM_BY_TEACHER] == 0;
    return anchors ? (float)fmin(times * areas[HM_BY_LABELS] / areas[HM_BY_NETWORK], 0.5) : 0;
}

/* Labels outrank the teacher, however much more land that has seen. The network's own answers only
 * keep it from straying where nobody else has spoken. */
static hm_course plan_course(const tuner *t)
{
    const double *areas = t->outcome->areas;
    const double labelled = areas[HM_BY_LABELS], taught = areas[HM_BY_TEACHER];
    hm_course course = {.rate = RATE, .noise = NOISE, .trust[HM_BY_LABELS] = 1};
    course.trust[HM_BY_NETWORK] = trust_in_network(t, 0.1);
    if (taught > 0)
        course.trust[HM_BY_TEACHER] =
            (float)(labelled > 0 ? fmin(0.5 * labelled / taught, 0.5) : 1);
    const double quarters =
        (labelled + taught) / pow(t->model->network->pixel_size * HM_QUARTER, 2);
    course.steps = (int)fmin(100 + 1.5 * quarters, taught > 0 ? 400 : 280);
    return course;
}

/* The weights that lie so far from the old towards the trainer's. */
static float *blend(const tuner *t, double share)
{
    for (size_t i = 0; i < t->trainer.count; i++)
        t->spare_weights[i] =
            t->old_weights[i] + (float)share * (t->trainer.weights[i] - t->old_weights[i]);
    return t->spare_weights;
}

static bool score_held_out(const tuner *t, const hm_network *network, const hm_trainer *floats,
                           hm_tally *score, hm_error *error)
{
    const hm_thresholds own = hm_thresholds_of(network);
    return hm_score_network(network, (hm_exam){&t->squares, t->outcome->judge, true, floats}, &own,
                            1, score, error);
}

static bool score_clicked(const tuner *t, const hm_network *network, hm_tally *score,
                          hm_error *error)
{
    const hm_thresholds own = hm_thresholds_of(network);
    return hm_score_network(network, (hm_exam){&t->squares, HM_BY_LABELS, false, NULL}, &own, 1,
                            score, error);
}

static bool score_blend(const tuner *t, double share, hm_tally *score, hm_tally *clicked,
                        hm_error *error)
{
    hm_network *network = hm_with_tail(t->model, &t->trainer, blend(t, share), error);
    const bool ok = network && score_held_out(t, network, NULL, score, error) &&
                    (!t->request->missed || score_clicked(t, network, clicked, error));
    hm_network_release(network);
    return ok;
}

static int64_t mistakes_of(const hm_tally *score)
{
    return score->buildings + score->drawn - 2 * score->found;
}

static bool is_better(const tuner *t, const hm_tally *score)
{
    const hm_tally *before = &t->outcome->before;
    if (t->request->missed) /* new buildings are wanted, but the old must stay */
        return 10 * (score->found + 1) >= 9 * before->found;
    return mistakes_of(score) < mistakes_of(before) + (score->found > 0) &&
           score->squared_error < before->squared_error;
}

/* The further the weights go, the more they forget of land that is unlike the squares. So a long
 * way must be borne out by many buildings, or by a great gain. */
static double merit_of(const tuner *t, const hm_tally *score, const hm_tally *clicked, double share)
{
    static const double CAUTION = 2;
    const hm_tally *before = &t->outcome->before;
    if (t->request->missed)
        return (double)clicked->found - share;
    return -(double)mistakes_of(score) / (double)(mistakes_of(before) + HM_FEW_BUILDINGS) -
           score->squared_error / before->squared_error -
           score->miscount / (before->miscount + HM_FEW_BUILDINGS) -
           CAUTION * pow(share, 3) / sqrt((double)before->buildings + HM_FEW_BUILDINGS);
}

static bool choose_share(const tuner *t, hm_error *error)
{
    static const double shares[] = {1, 0.65, 0.35};
    hm_tuning *outcome = t->outcome;
    double best = -INFINITY;
    outcome->share = 0;
    for (size_t i = 0; i < HM_COUNT(shares); i++) {
        hm_tally score, clicked = {0};
        if (!score_blend(t, shares[i], &score, &clicked, error))
            return false;
        const double merit =
            is_better(t, &score) ? merit_of(t, &score, &clicked, shares[i]) : -INFINITY;
        if (i == 0 || merit > best)
            outcome->after = score, outcome->clicked = clicked;
        if (merit > best)
            best = merit, outcome->share = shares[i];
    }
    return true;
}

/* Labels judge if there are enough. Missed roofs are too few to spare any. */
static bool choose_judge(tuner *t, hm_error *error)
{
    hm_tuning *outcome = t->outcome;
    const bool enough = outcome->labelled >= 8 * HM_FEW_BUILDINGS && !t->request->missed;
    outcome->judge = t->request->teacher && !enough ? HM_BY_TEACHER
                     : t->request->missed           ? HM_BY_NETWORK
                                                    : HM_BY_LABELS;
    hm_hold_land_out(&t->squares, outcome->judge, t->request->survey->seed);
    if (!score_held_out(t, t->model->network, NULL, &outcome->before, error))
        return false;
    const hm_tally *before = &outcome->before;
    outcome->too_few =
        !t->request->missed && before->buildings + before->drawn - before->found < HM_FEW_BUILDINGS;
    return true;
}

static bool start_lessons(tuner *t, const hm_progress *progress, hm_error *error)
{
    if (!hm_load_tail(&t->trainer, t->model->network, error) ||
        !(t->old_weights = hm_allocate(t->trainer.count, 2 * sizeof(float), error)))
        return false;
    t->spare_weights = t->old_weights + t->trainer.count;
    memcpy(t->old_weights, t->trainer.weights, t->trainer.count * sizeof(float));
    return (t->lessons = hm_prepare_lessons(&t->runner, &t->trainer, &t->squares,
                                            t->request->survey->seed, progress, error));
}

static bool round_chosen_blend(tuner *t, hm_error *error)
{
    hm_network_release(t->tuned);
    return (t->tuned = hm_with_tail(t->model, &t->trainer, blend(t, t->outcome->share), error));
}

/* It keeps its old thresholds if new ones would undo the gain on the held-out land. */
static bool calibrate(const tuner *t, hm_error *error)
{
    hm_tally *after = &t->outcome->after;
    if (!hm_calibrate_network(t->tuned, &t->squares, t->outcome->judge, error) ||
        !score_held_out(t, t->tuned, NULL, after, error))
        return false;
    if (is_better(t, after))
        return true;
    t->tuned->roof_threshold = t->model->network->roof_threshold;
    t->tuned->core_threshold = t->model->network->core_threshold;
    return score_held_out(t, t->tuned, NULL, after, error);
}

static bool score_floats(const tuner *t, hm_error *error)
{
    hm_trainer floats = t->trainer;
    hm_network network = *t->model->network; /* the floats follow its layers */
    floats.weights = blend(t, t->outcome->share);
    network.roof_threshold = t->tuned->roof_threshold;
    network.core_threshold = t->tuned->core_threshold;
    network.density_scale = t->tuned->density_scale;
    return score_held_out(t, &network, &floats, &t->outcome->in_floats, error);
}

/* Labels are too dear to leave a quarter unused. A mean of the two fits is steadier than either. */
static bool fit_to_all_land(tuner *t, const hm_course *course, const hm_progress *progress,
                            hm_error *error)
{
    static const float SHARE_OF_FIRST = 0.4f;
    float *weights = t->trainer.weights;
    for (int i = 0; i < t->squares.count; i++)
        memset(t->squares.list[i]->held_out, 0, sizeof t->squares.list[i]->held_out);
    memcpy(t->spare_weights, weights, t->trainer.count * sizeof *weights);
    memcpy(weights, t->old_weights, t->trainer.count * sizeof *weights);
    hm_weights_changed(&t->trainer);
    if (!hm_take_course(t->lessons, course, progress, error))
        return false;
    for (size_t i = 0; i < t->trainer.count; i++)
        weights[i] += SHARE_OF_FIRST * (t->spare_weights[i] - weights[i]);
    t->outcome->steps += course->steps;
    return round_chosen_blend(t, error) &&
           hm_calibrate_network(t->tuned, &t->squares, HM_BY_LABELS, error);
}

static bool fit(tuner *t, const hm_progress *progress, hm_error *error)
{
    hm_progress_part part;
    const hm_course course = plan_course(t);
    const bool twice = t->outcome->judge == HM_BY_LABELS;
    const double tried = twice ? 0.5 : 1; /* of the progress */
    t->outcome->steps = course.steps;
    if (!hm_take_course(t->lessons, &course, hm_part_of(&part, progress, 0, tried), error) ||
        !choose_share(t, error))
        return false;
    if (t->outcome->share == 0)
        return true;
    return round_chosen_blend(t, error) && calibrate(t, error) && score_floats(t, error) &&
           (!twice || fit_to_all_land(t, &course, hm_part_of(&part, progress, tried, 1), error));
}

/* Around a few missed roofs, the network's own answers are all that says what is no roof. But they
 * also deny the roofs that are like the clicked ones and have no click. So their hold is loosened
 * only until half of the clicked ones are found. */
static bool fit_missed(tuner *t, const hm_progress *progress, hm_error *error)
{
    static const double holds[] = {6, 1.5, 0.4};
    hm_tuning *outcome = t->outcome;
    hm_course course = plan_course(t);
    hm_tally old;
    if (!score_clicked(t, t->model->network, &old, error))
        return false;
    outcome->clicked = old;
    course.noise = 0;
    course.steps = (int)hm_max(course.steps, 200);
    for (int i = 0; i < (int)HM_COUNT(holds); i++) {
        hm_progress_part part;
        outcome->steps += course.steps;
        const hm_tuning previous = *outcome;
        course.trust[HM_BY_NETWORK] = trust_in_network(t, holds[i]);
        if (!hm_take_course(t->lessons, &course,
                            hm_part_of(&part, progress, 1 - pow(0.5, i), 1 - pow(0.5, i + 1)),
                            error) ||
            !choose_share(t, error))
            return false;
        if (outcome->share == 0 || outcome->clicked.found <= previous.clicked.found) {
            outcome->share = 0;
            if (t->tuned)
                *outcome = previous;
            else
                outcome->clicked = old;
        } else if (!round_chosen_blend(t, error) || !score_floats(t, error))
            return false;
        if (2 * outcome->clicked.found >= old.found + old.buildings)
            break;
    }
    return true;
}

static bool learn(tuner *t, const hm_progress *progress, hm_error *error)
{
    hm_progress_part part;
    return start_lessons(t, hm_part_of(&part, progress, 0, 0.25), error) &&
           (t->request->missed ? fit_missed : fit)(t, hm_part_of(&part, progress, 0.25, 0.95),
                                                   error);
}

hm_model *hm_tune(const hm_model *base, const hm_tuning_request *request, hm_tuning *tuning,
                  const hm_progress *progress, hm_error *error)
{
    const double gathered = request->teacher ? 0.7 : 0.1; /* of the progress */
    const hm_number threshold = request->survey->options.threshold;
    tuner t = {request, tuning, .model = hm_copy_model(base, threshold, error)};
    hm_progress_part part;
    *tuning = (hm_tuning){0};
    const bool ok = t.model &&
                    prepare_squares(&t, hm_part_of(&part, progress, 0, gathered), error) &&
                    choose_judge(&t, error) &&
                    (tuning->too_few || learn(&t, hm_part_of(&part, progress, gathered, 1), error));
    hm_free_lessons(t.lessons);
    free(t.old_weights);
    hm_trainer_end(&t.trainer);
    hm_runner_end(&t.runner);
    for (int i = 0; i < t.squares.count; i++)
        free(t.squares.list[i]);
    if (ok && t.tuned) {
        hm_network_release(t.model->network);
        t.model->network = t.tuned;
        return t.model;
    }
    hm_network_release(t.tuned);
    hm_model_release(t.model);
    return ok ? hm_copy_model(base, threshold, error) : NULL; /* which no more land has tuned */
}

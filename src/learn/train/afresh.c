#include "learn/train/afresh.h"

#include <string.h>

#include "formats/builtin_models.h"
#include "formats/model_file.h"
#include "learn/train/codebooks.h"

/* Source pixels, as multiples of the network's: where it helps, and where it can run at all. */
static const double COARSEST_BY_DEFAULT = 2.5, COARSEST = 4.001;

/* The network's features are of the cell alone. */
static bool list_features(const hm_design *design, hm_model *model, hm_error *error)
{
    int sizes[HM_GROUPS], scales[HM_GROUPS], count = 0;
    for (hm_feature_group group = 0; group < HM_GROUPS; group++) {
        scales[group] = group == HM_GROUP_NETWORK ? 1 : HM_SCALES;
        if (group == HM_GROUP_NETWORK)
            sizes[group] = model->network
                               ? HM_NETWORK_STATISTICS + hm_network_feature_count(model->network)
                               : 0;
        else
            sizes[group] = design->groups[group] ? hm_group_size(group, model->codebooks) : 0;
        count += scales[group] * sizes[group];
    }
    if (!hm_model_reserve_features(model, count, error))
        return false;
    hm_feature *next = model->features;
    for (hm_feature_group group = 0; group < HM_GROUPS; group++)
        for (int scale = 0; scale < scales[group]; scale++)
            for (int statistic = 0; statistic < sizes[group]; statistic++)
                *next++ = hm_make_feature(group, statistic, scale, model->codebooks);
    hm_model_derive_needs(model);
    return true;
}

static bool take_network(const hm_design *design, const hm_survey *survey, hm_model *model,
                         hm_error *error)
{
    const bool asked = design->groups[HM_GROUP_NETWORK];
    if (!asked && !(design->network_if_it_suits && survey->coarsest_size > 0))
        return true;
    hm_model *owner = hm_model_open(design->network, error);
    if (!owner)
        return false;
    const double size = owner->network ? owner->network->pixel_size : 0;
    if (owner->network && (asked || survey->coarsest_size <= COARSEST_BY_DEFAULT * size))
        model->network = hm_network_retain(owner->network);
    hm_model_release(owner);
    if (size == 0)
        return hm_fail(error, "the model %s has no network: leave out --network", design->network);
    if (asked && survey->coarsest_size > COARSEST * size)
        return hm_fail(error,
                       "pixels of %.3g m are over four times coarser than the network's (%.3g m): "
                       "leave network out of --features",
                       survey->coarsest_size, size);
    if (model->pixel_size == 0) {
        hm_warn_caller("the network takes the images to have pixels of %.3g m; if they do not, set "
                       "--pixel-size",
                       size);
        model->pixel_size = size;
    }
    return true;
}

static bool name_classes(const hm_survey *survey, hm_model *model, hm_error *error)
{
    for (int k = 0; k < HM_MAX_CLASSES; k++)
        if (survey->cells[k] > 0 || survey->classes.names[k])
            model->class_count = k + 1;
    model->settlement = hm_classes_settlement(&survey->classes);
    if (!(model->class_names = hm_allocate(model->class_count + 1, sizeof(char *), error)))
        return false;
    for (int k = 0; k < model->class_count; k++) {
        const char *name = hm_class_name(&survey->classes, k);
        if (strlen(name) > HM_MAX_CLASS_NAME)
            return hm_fail(error, "the name of class %d, '%.40s...', is over %d bytes: shorten it",
                           k, name, HM_MAX_CLASS_NAME);
        if (!(model->class_names[k] = strdup(name)))
            return hm_fail_as(error, HM_ERROR_MEMORY, "out of memory");
        if (survey->cells[k] == 0 && survey->classes.names[k])
            hm_warn_caller("no cell has the class %s, so the model will never give it", name);
    }
    return true;
}

/* The survey needs to know the bands, and the choice of the network needs the survey. */
static bool lay_out(const hm_design *design, hm_survey *survey, hm_model *model,
                    const hm_progress *progress, hm_error *error)
{
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++)
        model->codebooks[texture].words = design->groups[texture] ? design->words : 0;
    model->needs_ndvi = design->groups[HM_GROUP_NDVI];
    model->threshold = survey->options.threshold.given ? survey->options.threshold.value : NAN;
    if (!hm_survey_labels(survey, model, progress, error) ||
        !hm_check_class_counts(survey->cells, &survey->classes, error))
        return false;
    model->needs_rgb = survey->all_rgb && design->groups[HM_GROUP_COLOUR];
    return name_classes(survey, model, error) && take_network(design, survey, model, error) &&
           list_features(design, model, error);
}

/* A map errs mostly at the edges of built-up land, so labels that keep clear of all edges can be
 * told apart almost without fail by a model whose map is poor. */
static const char *judge_trial(const hm_trial *trial, const hm_survey *survey, int settlement)
{
    enum { FEWEST_CELLS = 40, FEWEST_OF_A_CLASS = 10 };
    const int64_t settled = trial->labelled[settlement];
    if (trial->cells < FEWEST_CELLS || hm_min(settled, trial->cells - settled) < FEWEST_OF_A_CLASS)
        return "the labels are too few or too close together. For an accuracy, label each class in "
               "several places";
    if (survey->cells_at_edges < FEWEST_OF_A_CLASS &&
        (double)trial->all_right >= 0.95 * (double)trial->cells)
        return "the labels keep clear of the edges of built-up land, so they are too easy. For an "
               "accuracy, use hamlet sample and hamlet assess";
    return NULL;
}

hm_model *hm_train_afresh(const hm_design *design, hm_survey *survey, hm_training *training,
                          const hm_progress *progress, hm_error *error)
{
    hm_progress_part part;
    hm_samples samples = {0};
    hm_device *device = NULL;
    hm_model *model = hm_model_create(error);
    const bool ok =
        model && lay_out(design, survey, model, hm_part_of(&part, progress, 0, 0.03), error) &&
        (device = hm_choose_device(survey->options.device, HM_PREFER_GPU, error)) &&
        hm_learn_codebooks(survey, model, device, hm_part_of(&part, progress, 0.03, 0.15), error) &&
        hm_take_samples(survey, model, device, &samples, hm_part_of(&part, progress, 0.15, 0.6),
                        error) &&
        hm_learn_classifier(design->classifier, &samples, survey->seed, model, &training->outcome,
                            hm_part_of(&part, progress, 0.6, 1), error);
    if (ok) {
        memcpy(training->cells, samples.cells, sizeof training->cells);
        training->cell_count = samples.sites.count;
        training->no_hold_out = judge_trial(&training->outcome.trial, survey, model->settlement);
    } else {
        hm_model_release(model);
    }
    hm_samples_free(&samples);
    return ok ? model : NULL;
}

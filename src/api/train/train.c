/* hamlet train: its flags, and the order of its passes. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "api/label_flags.h"
#include "api/train/report.h"
#include "formats/model_file.h"
#include "formats/output.h"
#include "kernels/class_names.h"
#include "learn/train/codebooks.h"
#include "products/table.h"

typedef struct settings {
    const char *output, *features;
    int classifier, words, seed;
    hm_number pixel_size;
    hm_label_options labels;
} settings;

static const hm_flag flags[] = {
    {"output", HM_FLAG_OUTPUT, offsetof(settings, output), "MODEL", "the model file to write", 0,
     0},
    HM_LABEL_FLAGS(offsetof(settings, labels)),
    {"features", HM_FLAG_TEXT, offsetof(settings, features), "NAME,NAME,...",
     "some of textons, dsift, structure, colour and ndvi (default: the first four, and ndvi too if "
     "--nir is given)",
     0, 0},
    {"classifier", HM_FLAG_CHOICE, offsetof(settings, classifier), "svm|mlp",
     "a linear SVM, or a small neural network (default: mlp)", 0, 0},
    {"words", HM_FLAG_INTEGER, offsetof(settings, words), "K",
     "the size of each codebook (default: 32)", 2, HM_MAX_WORDS},
    {"seed", HM_FLAG_INTEGER, offsetof(settings, seed), "N",
     "the same seed gives the same file (default: 0)", 0, INT_MAX},
    {"pixel-size", HM_FLAG_LENGTH, offsetof(settings, pixel_size), "LENGTH",
     "the ground size of a pixel of the images that have no CRS, such as 0.5m", 0, 0},
    {0}};

static bool parse_groups(const char *list, bool groups[HM_GROUPS], hm_error *error)
{
    char **names = CSLTokenizeString2(list, ", ", 0);
    bool ok = CSLCount(names) > 0;
    for (char **name = names; ok && *name; name++) {
        hm_feature_group group = 0;
        while (group < HM_GROUPS && !EQUAL(*name, hm_group_names[group]))
            group++;
        if (EQUAL(*name, "color"))
            group = HM_GROUP_COLOUR;
        if ((ok = group < HM_GROUPS))
            groups[group] = true;
    }
    CSLDestroy(names);
    return ok || hm_fail(error,
                         "--features takes some of textons, dsift, structure, colour and ndvi, "
                         "with commas between, not '%s'",
                         list);
}

static bool choose_features(const settings *s, const hm_options *options, hm_model *model,
                            hm_error *error)
{
    bool groups[HM_GROUPS] = {[HM_GROUP_NDVI] = !s->features && options->imagery.nir};
    if (!parse_groups(s->features ? s->features : "textons,dsift,structure,colour", groups, error))
        return false;
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++)
        model->codebooks[texture].words = groups[texture] ? s->words : 0;

    int sizes[HM_GROUPS], count = 0;
    for (hm_feature_group group = 0; group < HM_GROUPS; group++)
        count += sizes[group] = groups[group] ? hm_group_size(group, model->codebooks) : 0;
    if (!hm_model_reserve_features(model, HM_SCALES * count, error))
        return false;
    hm_feature *next = model->features;
    for (hm_feature_group group = 0; group < HM_GROUPS; group++)
        for (int scale = 0; scale < HM_SCALES; scale++)
            for (int statistic = 0; statistic < sizes[group]; statistic++)
                *next++ = hm_make_feature(group, statistic, scale, model->codebooks);
    hm_model_derive_needs(model);
    return true;
}

static bool name_classes(const hm_survey *survey, hm_model *model, hm_error *error)
{
    for (int k = 0; k < HM_MAX_CLASSES; k++)
        if (survey->cells[k] > 0 || survey->classes.names[k])
            model->class_count = k + 1;
    model->settlement = hm_settlement_class(survey->classes.names, model->class_count);
    if (!(model->class_names = hm_allocate(model->class_count + 1, sizeof(char *), error)))
        return false;
    for (int k = 0; k < model->class_count; k++) {
        const char *name = hm_class_name(&survey->classes, k);
        if (strlen(name) > HM_MAX_CLASS_NAME)
            return hm_fail(error, "the name of class %d, '%.40s...', is over %d bytes: shorten it",
                           k, name, HM_MAX_CLASS_NAME);
        if (!(model->class_names[k] = strdup(name)))
            return hm_fail(error, "out of memory");
        if (survey->cells[k] == 0 && survey->classes.names[k])
            hm_warn_caller("no cell has the class %s, so the model will never give it", name);
    }
    return true;
}

static bool prepare(const settings *s, hm_call *call, hm_survey *survey, hm_model *model,
                    hm_error *error)
{
    if (s->pixel_size.given && !(s->pixel_size.value >= 1e-3 && s->pixel_size.value <= 1e4))
        return hm_fail(error, "--pixel-size must be from 0.001m to 10km");
    call->options = CSLSetNameValue(call->options, "product", "settlement");
    survey->image_count = call->operand_count / 2;
    survey->label_options = &s->labels;
    survey->assumed_size = s->pixel_size.given ? s->pixel_size.value : 0;
    survey->seed = s->seed;
    if (!hm_parse_options((const char *const *)call->options, &survey->options, error) ||
        !(survey->images = hm_allocate(survey->image_count, sizeof *survey->images, error)))
        return false;
    for (int i = 0; i < survey->image_count; i++) {
        survey->images[i].name = call->operands[2 * i];
        survey->images[i].labels = call->operands[2 * i + 1];
    }
    model->threshold = survey->options.threshold.given ? survey->options.threshold.value : NAN;
    return choose_features(s, &survey->options, model, error);
}

static bool run_passes(const settings *s, hm_survey *survey, hm_samples *samples, hm_model *model,
                       hm_outcome *outcome, const hm_progress *bar, hm_error *error)
{
    hm_progress_part part;
    if (!hm_survey_labels(survey, model, hm_part_of(&part, bar, 0, 0.03), error) ||
        !name_classes(survey, model, error))
        return false;
    for (int i = 0; i < model->feature_count; i++)
        model->needs_rgb |= survey->all_rgb && model->features[i].group == HM_GROUP_COLOUR;
    hm_device *device = hm_choose_device(survey->options.device, HM_PREFER_GPU, error);
    return device &&
           hm_learn_codebooks(survey, model, device, hm_part_of(&part, bar, 0.03, 0.15), error) &&
           hm_take_samples(survey, model, device, samples, hm_part_of(&part, bar, 0.15, 0.6),
                           error) &&
           hm_learn((hm_classifier_type)s->classifier, samples, survey->seed, model, outcome,
                    hm_part_of(&part, bar, 0.6, 0.99), error) &&
           hm_report_progress(bar, 1, error);
}

static bool save(const hm_report *report, hm_output *output, hm_error *error)
{
    json_object *training = hm_describe_training(report);
    char *text = hm_model_to_json(report->model, json_object_to_json_string(training), error);
    /* A file that would not open is never written. */
    hm_model *parsed = text ? hm_model_parse(text, strlen(text), "that was trained", error) : NULL;
    const bool ok = parsed && hm_output_write(output, text, strlen(text), error);
    hm_model_release(parsed);
    free(text);
    json_object_put(training);
    return ok;
}

static bool train(void *context, hm_call *call, hm_error *error)
{
    const settings *s = context;
    if (call->operand_count % 2)
        return hm_fail(error, "%s has no labels: give each image, then its labels",
                       call->operands[call->operand_count - 1]);
    if (!s->output)
        return hm_fail(error, "name the model file to write with -o, such as -o town.json");

    hm_survey survey = {0};
    hm_samples samples = {0};
    hm_outcome outcome;
    hm_output *output = NULL;
    hm_model *model = hm_model_create(error);
    const hm_report report = {&survey, &samples, model, &outcome};
    bool ok = model && prepare(s, call, &survey, model, error) &&
              (output = hm_call_output(call, s->output, error)) &&
              run_passes(s, &survey, &samples, model, &outcome, call->progress, error) &&
              save(&report, output, error);
    ok = hm_output_end(output, ok, error) && ok;
    if (ok)
        hm_print_report(call->report, &report);
    hm_samples_free(&samples);
    hm_survey_free(&survey);
    hm_model_release(model);
    return ok;
}

static const char *const without[] = {
    "pixel_size", "product", "model",      "preview", "model_pixel_size", "tile", "halo",
    "mean",       "std",     "activation", NULL};
const hm_command hm_train_command = {
    .name = "train",
    .summary = "train a model on images and their labels",
    .usage = "IMAGE LABELS [IMAGE LABELS ...] -o MODEL",
    .description =
        "Learns a model from labelled imagery, and says how well it does on land held out.\n"
        "LABELS is a raster (0 other, 1 settlement, further classes 2 and up, nodata\n"
        "unknown) or a vector layer: polygons of each class (--field), or footprints\n"
        "alone (--buffer 4m).",
    .least_operands = 2,
    .most_operands = INT_MAX,
    .flags = flags,
    .settings_size = sizeof(settings),
    .products = "settlement",
    .without = without,
    .writes = true,
    .defaults = &(const settings){.classifier = HM_MLP, .words = 32},
    .run = train};

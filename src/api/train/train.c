/* hamlet train: its flags, and saving the model. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "api/label_flags.h"
#include "api/train/correction.h"
#include "api/train/counts.h"
#include "api/train/report.h"
#include "api/train/tuning.h"
#include "formats/builtin_models.h"
#include "formats/model_file.h"
#include "learn/count/square_files.h"
#include "learn/tune/building_labels.h"
#include "products/table.h"

enum { NOT_GIVEN = -1, WORDS = 32 };

typedef struct settings {
    const char *output, *from, *teacher, *features, *network;
    bool missed;
    int classifier, words, seed;
    hm_number pixel_size;
    hm_label_options labels;
} settings;

static const hm_flag flags[] = {
    {"output", HM_FLAG_OUTPUT, offsetof(settings, output), "MODEL", "the model file to write", 0,
     0},
    {"from", HM_FLAG_INPUT, offsetof(settings, from), "MODEL",
     "tune or correct this model, such as builtin, rather than train a new one", 0, 0},
    {"teacher", HM_FLAG_INPUT, offsetof(settings, teacher), "MODEL",
     "tune the network to what this model sees, such as builtin:large; labels are then optional", 0,
     0},
    {"missed", HM_FLAG_SWITCH, offsetof(settings, missed), NULL,
     "the labels are only the roofs that the model misses, and its other buildings stand", 0, 0},
    HM_LABEL_FLAGS(offsetof(settings, labels)),
    {"features", HM_FLAG_TEXT, offsetof(settings, features), "NAME,NAME,...",
     "some of textons, dsift, structure, colour, ndvi and network (default: the first four; ndvi "
     "too "
     "with --nir, and network if pixels are no coarser than 1.25m)",
     0, 0},
    {"network", HM_FLAG_INPUT, offsetof(settings, network), "MODEL",
     "the model whose network gives those features (default: builtin)", 0, 0},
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
        if ((ok = group < HM_GROUPS))
            groups[group] = true;
    }
    CSLDestroy(names);
    return ok ||
           hm_fail(error,
                   "--features takes some of textons, dsift, structure, colour, ndvi and network, "
                   "with commas between, not '%s'",
                   list);
}

/* A folder of scenes may hold a Shapefile, and would open as that. */
static bool holds_vectors(const char *name)
{
    VSIStatBufL status;
    if (VSIStatL(name, &status) == 0 && VSI_ISDIR(status.st_mode) && !strstr(name, ".gdb"))
        return hm_holds_squares(name);
    return hm_has_layers(name);
}

static bool check_teacher_options(const settings *s, const hm_call *call, hm_error *error)
{
    char **keys = CSLTokenizeString(HM_ONNX_OPTIONS);
    bool ok = true;
    for (char **key = keys; ok && !s->teacher && *key; key++)
        ok = !CSLFetchNameValue(call->options, *key) ||
             hm_fail_as(error, HM_ERROR_ARGUMENT,
                        "%s describes an ONNX model: name one with --teacher", *key);
    CSLDestroy(keys);
    return ok;
}

static bool prepare(const settings *s, hm_call *call, hm_survey *survey, hm_error *error)
{
    bool labelled = !s->teacher;
    for (int i = 0; !labelled && i < call->operand_count; i++)
        labelled = holds_vectors(call->operands[i]);
    const int step = labelled ? 2 : 1;
    if (call->operand_count % step)
        return hm_fail(error, "%s has no labels: give each image, then its labels",
                       call->operands[call->operand_count - 1]);
    if (s->pixel_size.given && !(s->pixel_size.value >= 1e-3 && s->pixel_size.value <= 1e4))
        return hm_fail(error, "--pixel-size must be from 0.001m to 10km");
    if (s->missed && (!s->from || s->teacher || s->labels.area))
        return hm_fail(error, "--missed needs --from, and goes with neither --teacher nor --area");
    if ((s->from || s->teacher) &&
        (s->features || s->network || s->classifier != NOT_GIVEN || s->words != NOT_GIVEN))
        return hm_fail(error,
                       "--from keeps the model's features and classifier: leave out --features, "
                       "--network, --classifier and --words, or train afresh with no --from");
    call->options = CSLSetNameValue(call->options, "product", "settlement");
    survey->image_count = call->operand_count / step;
    survey->label_options = &s->labels;
    survey->assumed_size = s->pixel_size.given ? s->pixel_size.value : 0;
    survey->seed = s->seed;
    if (!check_teacher_options(s, call, error) ||
        !hm_parse_options((const char *const *)call->options, &survey->options, error) ||
        !(survey->images = hm_allocate(survey->image_count, sizeof *survey->images, error)))
        return false;
    for (int i = 0; i < survey->image_count; i++) {
        survey->images[i].name = call->operands[step * i];
        survey->images[i].labels = labelled ? call->operands[2 * i + 1] : NULL;
    }
    hm_json_add_integer(call->result, "images", survey->image_count);
    return true;
}

static bool save(const hm_model *model, json_object *training, hm_output *output, hm_error *error)
{
    char *text = hm_model_to_json(model, json_object_to_json_string(training), error);
    /* A file that would not open is never written. */
    hm_model *parsed = text ? hm_model_parse(text, strlen(text), "that was trained", error) : NULL;
    const bool ok = parsed && hm_output_write(output, text, strlen(text), error);
    hm_model_release(parsed);
    free(text);
    return ok;
}

static bool make_new(const settings *s, hm_survey *survey, hm_call *call, hm_output *output,
                     hm_model **model, hm_error *error)
{
    hm_design design = {.groups[HM_GROUP_NDVI] = !s->features && survey->options.imagery.nir,
                        .network_if_it_suits = !s->features,
                        .network = hm_model_for_maps(s->network ? s->network : "builtin"),
                        .words = s->words == NOT_GIVEN ? WORDS : s->words,
                        .classifier = s->classifier == HM_SVM ? HM_SVM : HM_MLP};
    if (!parse_groups(s->features ? s->features : "textons,dsift,structure,colour", design.groups,
                      error))
        return false;
    design.groups[HM_GROUP_NETWORK] |= s->network != NULL;
    hm_training training;
    hm_progress_part part;
    *model = hm_train_afresh(&design, survey, &training, hm_part_of(&part, call->progress, 0, 0.99),
                             error);
    if (!*model)
        return false;
    hm_print_training(call->report, &training, survey, *model);
    hm_describe_training(call->result, &training, *model);
    return save(*model, call->result, output, error);
}

/* A network is tuned by a teacher, or by labels that all give buildings. */
static bool decide_to_tune(const settings *s, const hm_survey *survey, const hm_model *base,
                           bool *tunes, hm_error *error)
{
    const bool must = s->teacher || s->missed;
    *tunes = must || base->network;
    for (int i = 0; *tunes && i < survey->image_count; i++) {
        const char *labels = survey->images[i].labels;
        if (labels && !hm_labels_are_buildings(labels, &s->labels, s->missed, tunes, error))
            return false;
        if (must && !*tunes)
            return hm_fail(error,
                           "%s must be footprints, counted squares, or points with %s, and have no "
                           "class field. To mark classes of land, run hamlet train --from again on "
                           "the tuned model",
                           labels, s->missed ? "--missed" : "--area");
    }
    return true;
}

/* The result is the file's account of its training, and then a little of the model itself. */
static void complete_result(json_object *result, const hm_model *model, const char *path)
{
    hm_json_add_text(result, "output", path);
    json_object *classes = hm_json_add_list(result, "classes");
    for (int k = 0; k < model->class_count; k++)
        json_object_array_add(classes, hm_json_text(model->class_names[k]));
    hm_json_add_number(result, "threshold", model->threshold);
    hm_json_add_number(result, "pixel_size", model->pixel_size > 0 ? model->pixel_size : NAN);
}

static bool make_from(const settings *s, hm_survey *survey, hm_call *call, hm_output *output,
                      hm_model **model, hm_error *error)
{
    const char *name = hm_model_for_maps(s->from ? s->from : "builtin");
    hm_progress_part part;
    bool tunes = false;
    survey->options.pixel_size = s->pixel_size; /* as the products take it */
    hm_model *base = hm_model_open(name, error);
    if (base && decide_to_tune(s, survey, base, &tunes, error))
        *model = tunes ? hm_tune_and_tell(base, name,
                                          &(hm_tuning_request){survey, s->teacher, s->missed},
                                          call->report, call->result,
                                          hm_part_of(&part, call->progress, 0, 0.99), error)
                       : hm_correct_and_tell(base, name, survey, call,
                                             hm_part_of(&part, call->progress, 0, 0.6), error);
    hm_model_release(base);
    return *model && save(*model, call->result, output, error) &&
           (tunes || !(*model)->network ||
            hm_report_counts(call, survey, name, hm_output_path(output),
                             hm_part_of(&part, call->progress, 0.6, 0.99), error));
}

static bool train(void *context, hm_call *call, hm_error *error)
{
    const settings *s = context;
    hm_survey survey = {0};
    hm_output *output = NULL;
    hm_model *model = NULL;
    hm_json_add_text(call->result, "hamlet_version", HM_VERSION);
    hm_json_add_integer(call->result, "seed", s->seed);
    const bool ok =
        prepare(s, call, &survey, error) && (output = hm_add_output(call, s->output, error)) &&
        (s->from || s->teacher ? make_from : make_new)(s, &survey, call, output, &model, error) &&
        hm_report_progress(call->progress, 1, error);
    if (ok)
        complete_result(call->result, model, s->output);
    hm_survey_free(&survey);
    hm_model_release(model);
    return ok;
}

static const char *const without[] = {"pixel_size", "product", "model", "preview", NULL};
const hm_command hm_train_command = {
    .name = "train",
    .summary = "tune or correct a model, or train a new one",
    .usage = "IMAGE [LABELS] [IMAGE [LABELS] ...] -o MODEL",
    .description =
        "Tunes a model's network (--from) to footprints, to counted squares, to a click\n"
        "on each roof of an --area, or with no labels, to a --teacher. Labels with classes\n"
        "(--field), or a raster of them (0 other, 1 settlement, further classes 2 and up),\n"
        "correct its cells instead. Without --from or --teacher, it learns a new model.",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .flags = flags,
    .settings_size = sizeof(settings),
    .products = "settlement",
    .without = without,
    .writes = true,
    .defaults = &(const settings){.classifier = NOT_GIVEN, .words = NOT_GIVEN},
    .run = train};

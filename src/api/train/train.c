/* hamlet train: its flags, and saving the model. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "api/label_flags.h"
#include "api/train/correction.h"
#include "api/train/report.h"
#include "formats/builtin_models.h"
#include "formats/json_output.h"
#include "formats/model_file.h"
#include "products/table.h"

enum { NOT_GIVEN = -1, WORDS = 32 };

typedef struct settings {
    const char *output, *from, *features, *network;
    int classifier, words, seed;
    hm_number pixel_size;
    hm_label_options labels;
} settings;

static const hm_flag flags[] = {
    {"output", HM_FLAG_OUTPUT, offsetof(settings, output), "MODEL", "the model file to write", 0,
     0},
    {"from", HM_FLAG_INPUT, offsetof(settings, from), "MODEL",
     "correct this model, such as builtin, rather than train a new one", 0, 0},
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
        if (EQUAL(*name, "color"))
            group = HM_GROUP_COLOUR;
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

static bool prepare(const settings *s, hm_call *call, hm_survey *survey, hm_error *error)
{
    if (call->operand_count % 2)
        return hm_fail(error, "%s has no labels: give each image, then its labels",
                       call->operands[call->operand_count - 1]);
    if (!s->output)
        return hm_fail(error, "name the model file to write with -o, such as -o town.json");
    if (s->pixel_size.given && !(s->pixel_size.value >= 1e-3 && s->pixel_size.value <= 1e4))
        return hm_fail(error, "--pixel-size must be from 0.001m to 10km");
    if (s->from &&
        (s->features || s->network || s->classifier != NOT_GIVEN || s->words != NOT_GIVEN))
        return hm_fail(error,
                       "--from keeps the model's features and classifier: leave out --features, "
                       "--network, --classifier and --words, or train afresh with no --from");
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
    return true;
}

static hm_model *train_afresh(const settings *s, hm_survey *survey, hm_call *call,
                              const hm_progress *progress, hm_error *error)
{
    hm_design design = {.groups[HM_GROUP_NDVI] = !s->features && survey->options.imagery.nir,
                        .network_if_it_suits = !s->features,
                        .network = hm_model_for_maps(s->network ? s->network : "builtin"),
                        .words = s->words == NOT_GIVEN ? WORDS : s->words,
                        .classifier = s->classifier == HM_SVM ? HM_SVM : HM_MLP};
    hm_training training;
    if (!parse_groups(s->features ? s->features : "textons,dsift,structure,colour", design.groups,
                      error))
        return NULL;
    design.groups[HM_GROUP_NETWORK] |= s->network != NULL;
    hm_model *model = hm_train_afresh(&design, survey, &training, progress, error);
    if (model) {
        hm_print_training(call->report, &training, survey, model);
        hm_describe_training(call->result, &training, model);
    }
    return model;
}

static hm_model *correct(const settings *s, hm_survey *survey, hm_call *call,
                         const hm_progress *progress, hm_error *error)
{
    const char *name = hm_model_for_maps(s->from);
    hm_correction correction;
    survey->options.pixel_size = s->pixel_size; /* as the products take it */
    hm_model *base = hm_model_open(name, error);
    hm_model *model = base ? hm_correct(base, survey, &correction, progress, error) : NULL;
    if (model) {
        hm_warn_of_labels(&correction, survey);
        hm_print_correction(call->report, &correction, name);
        hm_json_add_text(call->result, "from_hash", base->hash);
        hm_describe_correction(call->result, &correction);
    }
    hm_model_release(base);
    return model;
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

/* The result is the file's account of its training, and then a little of the model itself. */
static void complete_result(json_object *result, const hm_model *model, const char *path)
{
    json_object *classes = json_object_new_array();
    for (int k = 0; k < model->class_count; k++)
        json_object_array_add(classes, hm_json_text(model->class_names[k]));
    hm_json_add_text(result, "output", path);
    json_object_object_add(result, "classes", classes);
    hm_json_add_number(result, "threshold", model->threshold);
    hm_json_add_number(result, "pixel_size", model->pixel_size > 0 ? model->pixel_size : NAN);
}

static bool train(void *context, hm_call *call, hm_error *error)
{
    const settings *s = context;
    hm_survey survey = {0};
    hm_progress_part part;
    hm_output *output = NULL;
    hm_model *model = NULL;
    hm_json_add_text(call->result, "hamlet_version", HM_VERSION);
    hm_json_add_integer(call->result, "seed", s->seed);
    hm_json_add_integer(call->result, "images", call->operand_count / 2);
    bool ok =
        prepare(s, call, &survey, error) && (output = hm_call_output(call, s->output, error)) &&
        (model = (s->from ? correct : train_afresh)(
             s, &survey, call, hm_part_of(&part, call->progress, 0, 0.99), error)) &&
        save(model, call->result, output, error) && hm_report_progress(call->progress, 1, error);
    ok = hm_output_end(output, ok, error) && ok;
    if (ok)
        complete_result(call->result, model, s->output);
    hm_survey_free(&survey);
    hm_model_release(model);
    return ok;
}

static const char *const without[] = {
    "pixel_size", "product", "model",      "preview", "model_pixel_size", "tile", "halo",
    "mean",       "std",     "activation", NULL};
const hm_command hm_train_command = {
    .name = "train",
    .summary = "correct a model by labels, or train a new one",
    .usage = "IMAGE LABELS [IMAGE LABELS ...] -o MODEL",
    .description = "Corrects a model by labelled imagery (--from), or learns a new one.\n"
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
    .defaults = &(const settings){.classifier = NOT_GIVEN, .words = NOT_GIVEN},
    .run = train};

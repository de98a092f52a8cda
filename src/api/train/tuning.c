#include "api/train/tuning.h"

#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "formats/builtin_models.h"
#include "formats/model_file.h"
#include "products/table.h"

static const double HECTARE = 1e4;

static void print_lessons(FILE *to, const hm_tuning *t, bool has_teacher)
{
    if (t->areas[HM_BY_LABELS] > 0)
        fprintf(to, "The labels give %.0f buildings in %.1f ha.\n", t->labelled,
                t->areas[HM_BY_LABELS] / HECTARE);
    if (t->moved >= 0.5)
        fprintf(to, "The footprints lie about %.0f m off the roofs, and were moved onto them.\n",
                t->moved);
    if (has_teacher)
        fprintf(to, "The teacher has seen %.1f ha.\n", t->areas[HM_BY_TEACHER] / HECTARE);
}

static void print_score(FILE *to, const char *title, const hm_tally *score)
{
    fprintf(to, "%-8s %8lld %8lld %8lld %8.0f\n", title, (long long)score->found,
            (long long)(score->buildings - score->found), (long long)(score->drawn - score->found),
            score->count);
}

static void print_tuning(FILE *to, const hm_tuning *t, const char *base_name)
{
    static const char *const judges[] = {[HM_BY_NETWORK] = "the old model has",
                                         [HM_BY_TEACHER] = "the teacher has",
                                         [HM_BY_LABELS] = "the labels have"};
    fprintf(to, "In %.1f ha that were held out, %s %lld buildings.\n", t->before.area / HECTARE,
            judges[t->judge], (long long)t->before.buildings);
    if (t->too_few) {
        fprintf(to, "That is too few to judge new weights by, so those of %s are kept.%s\n",
                base_name, t->judge == HM_BY_LABELS ? " Label 50 buildings or more." : "");
        return;
    }
    fprintf(to, "            found   missed %8s  counted\n",
            t->judge == HM_BY_NETWORK ? "added" : "invented");
    print_score(to, "before", &t->before);
    print_score(to, "after", &t->after);
    if (t->share > 0 && t->judge == HM_BY_NETWORK)
        fprintf(to, "Tuned %s. It finds %lld of the %lld buildings at or beside the clicks.\n",
                base_name, (long long)t->clicked.found, (long long)t->clicked.buildings);
    else if (t->share > 0)
        fprintf(to, "Tuned %s%s.\n", base_name,
                t->judge == HM_BY_LABELS ? ", now with that land too" : "");
    else
        fprintf(to, "The new weights are no better, so those of %s are kept.\n", base_name);
}

static json_object *describe_score(const hm_tally *score)
{
    json_object *object = json_object_new_object();
    hm_json_add_integer(object, "found", score->found);
    hm_json_add_integer(object, "invented", score->drawn - score->found);
    hm_json_add_number(object, "pair_f1", hm_pair_f1(score));
    hm_json_add_number(object, "building_count", round(score->count * 10) / 10);
    return object;
}

static void describe_tuning(json_object *object, const hm_tuning *t)
{
    static const char *const judges[] = {
        [HM_BY_NETWORK] = "network", [HM_BY_TEACHER] = "teacher", [HM_BY_LABELS] = "labels"};
    hm_json_add_number(object, "labelled_m2", round(t->areas[HM_BY_LABELS]));
    hm_json_add_number(object, "labelled_buildings", round(t->labelled));
    hm_json_add_number(object, "footprints_moved_m", round(t->moved * 10) / 10);
    hm_json_add_number(object, "taught_m2", round(t->areas[HM_BY_TEACHER]));
    hm_json_add_integer(object, "steps", t->steps);
    hm_json_add_number(object, "share_of_new_weights", t->share);
    json_object *hold_out = hm_json_add_object(object, "hold_out");
    hm_json_add_text(hold_out, "judge", judges[t->judge]);
    hm_json_add_number(hold_out, "area_m2", round(t->before.area));
    hm_json_add_integer(hold_out, "buildings", t->before.buildings);
    json_object_object_add(hold_out, "before", describe_score(&t->before));
    json_object_object_add(hold_out, "after", t->too_few ? NULL : describe_score(&t->after));
    json_object_object_add(hold_out, "in_floats",
                           t->share == 0 ? NULL : describe_score(&t->in_floats));
}

hm_model *hm_tune_and_tell(const hm_model *base, const char *base_name,
                           const hm_tuning_request *request, FILE *report, json_object *result,
                           const hm_progress *progress, hm_error *error)
{
    if (!base->network) {
        hm_set_error_as(error, HM_ERROR_ARGUMENT,
                        "%s has no network to tune: start from " HM_BUILTIN_NETWORK, base_name);
        return NULL;
    }
    hm_tuning tuning;
    hm_model *model = hm_tune(base, request, &tuning, progress, error);
    if (model) {
        print_lessons(report, &tuning, request->teacher);
        print_tuning(report, &tuning, base_name);
        hm_json_add_text(result, "from_hash", base->hash);
        describe_tuning(result, &tuning);
    }
    return model;
}

static bool holds(const char *path, const char *text)
{
    GByte *bytes = NULL;
    CPLPushErrorHandler(CPLQuietErrorHandler);
    const bool same =
        VSIIngestFile(NULL, path, &bytes, NULL, HM_MAX_MODEL_SIZE) && !strcmp((char *)bytes, text);
    CPLPopErrorHandler();
    VSIFree(bytes);
    return same;
}

static bool save(hm_call *call, const hm_model *model, json_object *training, const char *path,
                 hm_error *error)
{
    char *text = hm_model_to_json(model, json_object_to_json_string(training), error);
    bool ok = text;
    if (text && !holds(path, text)) {
        hm_output *output = hm_call_output(call, path, error);
        ok = output && hm_output_write(output, text, strlen(text), error);
        ok = hm_output_end(output, ok, error);
    }
    free(text);
    return ok;
}

bool hm_adapt_recipe(hm_call *call, hm_recipe *recipe, const char *area, const char *path,
                     const hm_progress *progress, hm_error *error)
{
    hm_survey survey = {.images = &(hm_training_image){.name = recipe->source},
                        .image_count = 1,
                        .label_options = &(hm_label_options){.area = area}};
    if (!hm_parse_options((const char *const *)recipe->options, &survey.options, error))
        return false;
    const char *name = hm_model_for_maps(survey.options.model);
    hm_model *base = hm_model_open(name, error);
    json_object *training = hm_json_add_object(call->result, "tuning");
    hm_json_add_text(training, "hamlet_version", HM_VERSION);
    hm_model *model =
        base ? hm_tune_and_tell(base, name, &(hm_tuning_request){&survey, HM_BUILTIN_LARGE, false},
                                call->report, training, progress, error)
             : NULL;
    const bool ok = model && save(call, model, training, path, error);
    hm_model_release(model);
    hm_model_release(base);
    recipe->options = CSLSetNameValue(recipe->options, "model", path);
    return ok;
}

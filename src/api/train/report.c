#include "api/train/report.h"

#include <stdio.h>
#include <string.h>

#include <cpl_string.h>

#include "learn/train/svm.h"

static double f1_of(const hm_trial *trial, int k)
{
    return 2.0 * trial->right[k] / fmax(trial->labelled[k] + trial->mapped[k], 1);
}

static void print_class(FILE *to, const hm_training *training, const hm_survey *survey,
                        const char *name, int k, int name_width)
{
    const hm_trial *trial = &training->outcome.trial;
    fprintf(to, "%5d  %-*s %14lld %11lld", k, name_width, name, (long long)survey->cells[k],
            (long long)training->cells[k]);
    if (trial->labelled[k] && !training->no_hold_out)
        fprintf(to, " %9lld %6.1f%% %10.1f%% %6.3f", (long long)trial->labelled[k],
                100.0 * trial->right[k] / fmax(trial->mapped[k], 1),
                100.0 * trial->right[k] / trial->labelled[k], f1_of(trial, k));
    fputc('\n', to);
}

void hm_print_training(FILE *to, const hm_training *training, const hm_survey *survey,
                       const hm_model *model)
{
    const hm_trial *trial = &training->outcome.trial;
    int name_width = (int)strlen("name");
    for (int k = 0; k < model->class_count; k++)
        name_width = (int)hm_max(name_width, (int64_t)strlen(model->class_names[k]));

    fprintf(to, "class  %-*s labelled cells  trained on%s\n", name_width, "name",
            training->no_hold_out ? "" : "  held out  user's  producer's     F1");
    for (int k = 0; k < model->class_count; k++)
        print_class(to, training, survey, model->class_names[k], k, name_width);
    if (training->no_hold_out)
        fprintf(to, "No hold-out: %s.\n", training->no_hold_out);
    else
        fprintf(to,
                "Hold-out: overall accuracy %.1f%%, on %lld cells in squares of %d x %d that a "
                "trial model did not see.\n",
                100.0 * trial->all_right / trial->cells, (long long)trial->cells, trial->side,
                trial->side);
    if (!isnan(model->threshold))
        fprintf(to, "A cell is %s from a probability of %g.\n",
                model->class_names[model->settlement], model->threshold);
    if (model->pixel_size > 0)
        fprintf(to, "The model works on pixels of %.3g m, in cells of %.3g m.\n", model->pixel_size,
                HM_CELL * model->pixel_size);
}

static json_object *number(double value)
{
    char text[32];
    CPLsnprintf(text, sizeof text, "%.6g", value);
    return json_object_new_double_s(value, text);
}

static json_object *describe_trial(const hm_trial *trial, int class_count)
{
    json_object *object = json_object_new_object(), *f1 = json_object_new_array();
    for (int k = 0; k < class_count; k++)
        json_object_array_add(f1, trial->labelled[k] ? number(f1_of(trial, k)) : NULL);
    hm_json_add_integer(object, "cells", trial->cells);
    json_object_object_add(object, "overall_accuracy",
                           number((double)trial->all_right / trial->cells));
    json_object_object_add(object, "f1", f1);
    return object;
}

void hm_describe_training(json_object *object, const hm_training *training, const hm_model *model)
{
    const hm_calibration *calibration = &training->outcome.calibration;
    json_object *cells = hm_json_add_list(object, "cells"), *offsets = json_object_new_array();
    for (int k = 0; k < model->class_count; k++) {
        json_object_array_add(cells, json_object_new_int64(training->cells[k]));
        json_object_array_add(offsets, number(calibration->offsets[k]));
    }
    if (model->layer_count == 1)
        json_object_object_add(object, "svm_cost", number(hm_svm_cost(training->cell_count)));
    json_object_object_add(object, "platt_slope", number(calibration->slope));
    json_object_object_add(object, "platt_offsets", offsets);
    json_object_object_add(object, "hold_out",
                           training->no_hold_out
                               ? NULL
                               : describe_trial(&training->outcome.trial, model->class_count));
}

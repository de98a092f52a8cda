#include "api/train/report.h"

#include <stdio.h>
#include <string.h>

#include <cpl_string.h>

static double overall_accuracy(const hm_trial *trial)
{
    double right = 0;
    for (int k = 0; k < HM_MAX_CLASSES; k++)
        right += trial->right[k];
    return right / trial->cells;
}

static double f1_of(const hm_trial *trial, int k)
{
    return 2.0 * trial->right[k] / fmax(trial->labelled[k] + trial->mapped[k], 1);
}

static void print_class(FILE *to, const hm_report *report, int k, int name_width)
{
    const hm_trial *trial = &report->outcome->trial;
    fprintf(to, "%5d  %-*s %14lld %11lld", k, name_width, report->model->class_names[k],
            (long long)report->survey->cells[k], (long long)report->samples->cells[k]);
    if (trial->labelled[k])
        fprintf(to, " %9lld %6.1f%% %10.1f%% %6.3f", (long long)trial->labelled[k],
                100.0 * trial->right[k] / fmax(trial->mapped[k], 1),
                100.0 * trial->right[k] / trial->labelled[k], f1_of(trial, k));
    fprintf(to, "\n");
}

void hm_print_report(FILE *to, const hm_report *report)
{
    const hm_model *model = report->model;
    const hm_trial *trial = &report->outcome->trial;
    int name_width = (int)strlen("name");
    for (int k = 0; k < model->class_count; k++)
        name_width = (int)hm_max(name_width, (int64_t)strlen(model->class_names[k]));

    fprintf(to, "class  %-*s labelled cells  trained on%s\n", name_width, "name",
            trial->cells ? "  held out  user's  producer's     F1" : "");
    for (int k = 0; k < model->class_count; k++)
        print_class(to, report, k, name_width);
    if (trial->cells)
        fprintf(to,
                "Hold-out: overall accuracy %.1f%%, on %lld cells in squares of %d x %d that a "
                "trial model did not see.\n",
                100 * overall_accuracy(trial), (long long)trial->cells, trial->side, trial->side);
    else
        fprintf(to,
                "No hold-out: the labels are too few or too close together. For an accuracy, label "
                "each class in several places.\n");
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
    if (!trial->cells)
        return NULL;
    json_object *object = json_object_new_object(), *f1 = json_object_new_array();
    for (int k = 0; k < class_count; k++)
        json_object_array_add(f1, trial->labelled[k] ? number(f1_of(trial, k)) : NULL);
    json_object_object_add(object, "cells", json_object_new_int64(trial->cells));
    json_object_object_add(object, "overall_accuracy", number(overall_accuracy(trial)));
    json_object_object_add(object, "f1", f1);
    return object;
}

json_object *hm_describe_training(const hm_report *report)
{
    const hm_calibration *calibration = &report->outcome->calibration;
    const int class_count = report->model->class_count;
    json_object *object = json_object_new_object();
    json_object *cells = json_object_new_array(), *offsets = json_object_new_array();
    for (int k = 0; k < class_count; k++) {
        json_object_array_add(cells, json_object_new_int64(report->samples->cells[k]));
        json_object_array_add(offsets, number(calibration->offsets[k]));
    }
    json_object_object_add(object, "hamlet_version", json_object_new_string(HM_VERSION));
    json_object_object_add(object, "seed", json_object_new_int64((int64_t)report->survey->seed));
    json_object_object_add(object, "images", json_object_new_int(report->survey->image_count));
    json_object_object_add(object, "cells", cells);
    if (report->model->layer_count == 1)
        json_object_object_add(object, "svm_cost",
                               number(hm_svm_cost(report->samples->sites.count)));
    json_object_object_add(object, "platt_slope", number(calibration->slope));
    json_object_object_add(object, "platt_offsets", offsets);
    json_object_object_add(object, "hold_out",
                           describe_trial(&report->outcome->trial, class_count));
    return object;
}

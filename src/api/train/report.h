/* What training tells the user, and what it records in the model file. */
#ifndef HAMLET_API_TRAIN_REPORT_H
#define HAMLET_API_TRAIN_REPORT_H

#include <stdio.h>

#include <json-c/json.h>

#include "learn/train/learn.h"

typedef struct hm_report {
    const hm_survey *survey;
    const hm_samples *samples;
    const hm_model *model;
    const hm_outcome *outcome;
} hm_report;

void hm_print_report(FILE *to, const hm_report *report);

/* The file's "training" object, for json_object_put(). It holds no path, date or device. */
json_object *hm_describe_training(const hm_report *report);

#endif

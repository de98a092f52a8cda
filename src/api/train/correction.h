/* What a correction tells: on the terminal, and in the result and the model file. */
#ifndef HAMLET_API_TRAIN_CORRECTION_H
#define HAMLET_API_TRAIN_CORRECTION_H

#include <stdio.h>

#include <json-c/json.h>

#include "learn/correct/correct.h"

void hm_warn_of_labels(const hm_correction *correction, const hm_survey *survey);
void hm_print_correction(FILE *to, const hm_correction *correction, const char *base_name);

/* Adds members to an object. */
void hm_describe_correction(json_object *object, const hm_correction *correction);

#endif

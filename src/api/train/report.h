/* What training afresh tells: on the terminal, and in the result and the model file. */
#ifndef HAMLET_API_TRAIN_REPORT_H
#define HAMLET_API_TRAIN_REPORT_H

#include "api/command.h"
#include "learn/train/afresh.h"

void hm_print_training(FILE *to, const hm_training *training, const hm_survey *survey,
                       const hm_model *model);

/* Adds members to an object. */
void hm_describe_training(json_object *object, const hm_training *training, const hm_model *model);

#endif

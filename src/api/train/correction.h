/* What a correction tells: on the terminal, and in the result and the model file. */
#ifndef HAMLET_API_TRAIN_CORRECTION_H
#define HAMLET_API_TRAIN_CORRECTION_H

#include "api/command.h"
#include "learn/correct/correct.h"

/* Corrects a model, and adds the account of that to the call's report and result. */
hm_model *hm_correct_and_tell(const hm_model *base, const char *base_name, hm_survey *survey,
                              hm_call *call, const hm_progress *progress, hm_error *error);

#endif

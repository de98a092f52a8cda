/* The second pass of training: the words of the labelled land. */
#ifndef HAMLET_LEARN_TRAIN_CODEBOOKS_H
#define HAMLET_LEARN_TRAIN_CODEBOOKS_H

#include "learn/train/survey.h"

/* Fills in each of the model's codebooks that is to have words, from the pixels of a few thousand
 * cells. Every class gets a fair part of them, however rare it is. */
bool hm_learn_codebooks(hm_survey *survey, hm_model *model, hm_device *device,
                        const hm_progress *progress, hm_error *error);

#endif

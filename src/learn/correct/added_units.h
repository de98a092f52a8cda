/* Adding a correction to a model's classifier. The result is an ordinary classifier, with a few
 * more units, so every device runs it as it is. */
#ifndef HAMLET_LEARN_CORRECT_ADDED_UNITS_H
#define HAMLET_LEARN_CORRECT_ADDED_UNITS_H

#include "base/number.h"
#include "kernels/model.h"

/* A copy that may be changed, with another threshold if that is given. */
hm_model *hm_copy_model(const hm_model *model, hm_number threshold, hm_error *error);

/* Gives a network alone the one layer that changes nothing. Its centres and scales must be set,
 * but for those of its logit. */
bool hm_add_plain_layer(hm_model *model, hm_error *error);

/* Of standard features x, a class's score gains the first row's weights . x + bias, and for each
 * later row gain x max(0, weights . x + bias). */
typedef struct hm_added_units {
    int rows;
    float *weights, *biases, *gains;
} hm_added_units;

/* How many rows may be added. Less than 1 if the classifier is full. */
int hm_room_for_units(const hm_model *model);

bool hm_add_units(hm_model *model, int class_number, const hm_added_units *units, hm_error *error);

#endif

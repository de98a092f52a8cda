/* What a correction of the settlement class met with, and what it did. */
#ifndef HAMLET_LEARN_CORRECT_OUTCOME_H
#define HAMLET_LEARN_CORRECT_OUTCOME_H

#include "learn/correct/correct.h"
#include "learn/correct/ridge.h"
#include "learn/correct/targets.h"

/* Compares the targets from before the correction with those after it. */
bool hm_note_changes(const hm_examples *examples, const hm_target *before, const hm_target *after,
                     hm_correction *correction, hm_error *error);

/* From the rows of a finished fit, whose logits are of the class from `threshold` up. */
void hm_note_hold_out(const hm_ridge_row *rows, size_t count, float threshold, bool hand_picked,
                      hm_correction *correction);

#endif

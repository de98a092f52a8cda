/* Comparing a map with its reference, cell by cell. */
#ifndef HAMLET_LEARN_ASSESS_COMPARE_H
#define HAMLET_LEARN_ASSESS_COMPARE_H

#include "learn/assess/accuracy.h"
#include "learn/map.h"

/* Adds every labelled cell to the confusion matrix. A lazy map computes only what has labels. */
bool hm_compare_cells(hm_map *map, hm_labels *labels, const hm_classes *classes,
                      hm_confusion *confusion, const hm_progress *progress, hm_error *error);

#endif

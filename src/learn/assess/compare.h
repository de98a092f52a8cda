/* Comparing a map with its reference, cell by cell. */
#ifndef HAMLET_LEARN_ASSESS_COMPARE_H
#define HAMLET_LEARN_ASSESS_COMPARE_H

#include "learn/assess/assess.h"

/* Adds every labelled cell to the confusion matrix. A lazy map computes only what has labels. */
bool hm_compare_cells(hm_assessment *assessment, hm_map *map, const hm_label_file *file,
                      const hm_progress *progress, hm_error *error);

#endif

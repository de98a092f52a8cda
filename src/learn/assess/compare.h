/* Comparing a map with its reference, cell by cell. */
#ifndef HAMLET_LEARN_ASSESS_COMPARE_H
#define HAMLET_LEARN_ASSESS_COMPARE_H

#include "learn/assess/accuracy.h"
#include "learn/assess/objects.h"

typedef struct hm_comparison {
    hm_map *map;
    hm_labels *labels;
    const hm_label_file *file;           /* of the labels */
    bool of_points;                      /* so it fails if they look stratified */
    const hm_feature_places *footprints; /* NULL unless objects are to be counted */
} hm_comparison;

/* Adds every labelled cell to the confusion matrix. A lazy map computes only what has labels. */
bool hm_compare_cells(const hm_comparison *comparison, hm_confusion *confusion, hm_objects *objects,
                      const hm_progress *progress, hm_error *error);

#endif

/* Comparing a map with the labelled points of a stratified sample. */
#ifndef HAMLET_LEARN_ASSESS_POINTS_H
#define HAMLET_LEARN_ASSESS_POINTS_H

#include "learn/assess/assess.h"

/* Adds the file's strata and points, and counts the points in the confusion matrix. If the file has
 * no strata, it must be `stratified` by the map's classes, and the whole map is read for their
 * areas. */
bool hm_compare_points(hm_assessment *a, hm_map *map, const hm_label_file *file, bool stratified,
                       const hm_progress *progress, hm_error *error);

#endif

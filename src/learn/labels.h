/* Labels, as a raster or as vectors, turned into the class of each cell. */
#ifndef HAMLET_LEARN_LABELS_H
#define HAMLET_LEARN_LABELS_H

#include "base/context.h"
#include "base/window.h"
#include "learn/label_file.h"
#include "maps/map.h"

/* Labels are for one thread at a time. */
typedef struct hm_labels hm_labels;

/* Of a raster or a vector layer, in any CRS, whose classes hm_gather_classes() has found. Labels
 * that lie wholly outside the image are an error. The grid is copied; its dataset and the file must
 * outlive the labels. */
hm_labels *hm_labels_open(const hm_label_file *file, const hm_cell_grid *grid, hm_error *error);
void hm_labels_close(hm_labels *labels);

/* The cells outside this window are all unknown. */
hm_window hm_labels_extent(const hm_labels *labels);

/* Gives each cell of a window of the grid, row by row, the majority class of its labelled pixels
 * (ties to the lower), or HM_NO_CLASS if under half of its pixels inside the image are labelled.
 * Memory does not grow with the window, and a window far from any vector label is quick. */
bool hm_labels_read(hm_labels *labels, hm_window cells, uint8_t *classes, hm_error *error);

#endif

/* A raster of classes, sampled on another grid by nearest neighbour. */
#ifndef HAMLET_LEARN_LABEL_RASTER_H
#define HAMLET_LEARN_LABEL_RASTER_H

#include "geo/frame.h"
#include "learn/labels.h"

typedef struct hm_label_raster hm_label_raster;

/* `frame` is that of the grid's dataset. All three are borrowed, and what the grid does not know of
 * the image is filled in if the raster tells. `*extent` becomes the cells that it may cover. */
hm_label_raster *hm_label_raster_open(const hm_label_file *file, const hm_frame *frame,
                                      hm_cell_grid *grid, hm_window *extent, hm_error *error);
void hm_label_raster_close(hm_label_raster *raster);

/* Takes `side` x `side` evenly spaced samples of each cell, as one image of `stride` bytes a row.
 * Those that fall outside the raster are left as they are. */
bool hm_label_raster_sample(hm_label_raster *raster, hm_window cells, int64_t side,
                            uint8_t *samples, int64_t stride, hm_error *error);

#endif

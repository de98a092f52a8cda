/* From planes of bytes to tensor 0 of kernels/network.h. */
#ifndef HAMLET_PRODUCTS_NETWORK_FOLD_H
#define HAMLET_PRODUCTS_NETWORK_FOLD_H

#include "tiles/stage.h"

/* Fills both planes of the tensor for a window of pixels, whose sides are whole folds. What lies
 * outside the region is unseen. The region's first planes are red, green and blue if `colour` is
 * true; else its first stands for all three. */
bool hm_fold(hm_lane *lane, const hm_region *pixels, bool colour, hm_window window, uint8_t *tensor,
             hm_error *error);

#endif

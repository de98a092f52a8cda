/* What the `components` product knows besides its pixels. */
#ifndef HAMLET_PRODUCTS_COMPONENTS_COMPONENTS_H
#define HAMLET_PRODUCTS_COMPONENTS_COMPONENTS_H

#include "kernels/components.h"
#include "tiles/stage.h"

/* For the stage that hm_product_start() gives for this product. */
uint32_t hm_component_count(const hm_stage *labels);

/* Labels the tile of which `input` is the foreground: as in the raster if `rename` is set, and else
 * from 1. The caller frees the renaming's names, also after a failure. */
bool hm_label_tile(const hm_stage *stage, hm_lane *lane, const hm_region *input, bool rename,
                   hm_renaming *renaming, uint32_t *labels, hm_error *error);

#endif

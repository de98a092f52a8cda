/* What the `components` product knows besides its pixels. */
#ifndef HAMLET_PRODUCTS_COMPONENTS_COMPONENTS_H
#define HAMLET_PRODUCTS_COMPONENTS_COMPONENTS_H

#include "tiles/stage.h"

/* For the stage that hm_product_start() gives for this product. */
uint32_t hm_component_count(const hm_stage *labels);

#endif

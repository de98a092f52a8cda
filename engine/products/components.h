/* What the `components` product knows besides its pixels. */
#ifndef HAMLET_ENGINE_PRODUCTS_COMPONENTS_H
#define HAMLET_ENGINE_PRODUCTS_COMPONENTS_H

#include "engine/stage.h"

/* For the stage that hm_product_start() gives for this product. */
uint32_t hm_component_count(const hm_stage *labels);

#endif

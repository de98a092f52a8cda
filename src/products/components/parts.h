/* A part is what one tile holds of a component. */
#ifndef HAMLET_PRODUCTS_COMPONENTS_PARTS_H
#define HAMLET_PRODUCTS_COMPONENTS_PARTS_H

#include "products/components/foreground.h"
#include "products/product.h"

typedef struct hm_component_part {
    int32_t x_min, y_min; /* in the raster */
    int16_t x_end, y_max; /* from the tile's corner; x_end is after the last column */
    int32_t pixels;
    int32_t twice_x_sum, y_sum; /* from the tile's corner */
    double area;
} hm_component_part;

typedef struct hm_tile_parts {
    uint32_t border[5 * HM_MASK_TILE]; /* see hm_border_layout */
    uint32_t count;
    hm_component_part
        parts[HM_MASK_TILE * HM_MASK_TILE / 2 + 1]; /* by the tile's own labels, 1 to `count` */
} hm_tile_parts;

/* A stage with an hm_tile_parts for each item of a `components` product's foreground, whose
 * reference it takes over. */
hm_stage *hm_parts_stage(const hm_product *product, hm_stage *foreground, hm_error *error);

#endif

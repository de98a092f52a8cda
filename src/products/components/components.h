/* What the `components` product shares with its table. */
#ifndef HAMLET_PRODUCTS_COMPONENTS_COMPONENTS_H
#define HAMLET_PRODUCTS_COMPONENTS_COMPONENTS_H

#include "kernels/components.h"
#include "products/product.h"

/* Chooses the product's device, and makes the stage of its mask. The source must have started.
 * `once` is as for hm_foreground_stage(). */
hm_stage *hm_components_foreground(hm_product *product, bool once, hm_error *error);

/* The first member of each stage that labels the foreground. */
typedef struct hm_labeller_stage {
    hm_stage stage;
    int connectivity;
    hm_labeller labeller;
} hm_labeller_stage;

/* As hm_stage_create(), with the product's device and options. */
void *hm_labeller_stage_create(const hm_product *product, const hm_stage_type *type, size_t size,
                               hm_stage *foreground, hm_error *error);

/* The tile of which `input` is the foreground, as the stage's kernels take it. */
bool hm_mask_of_tile(const hm_labeller_stage *self, hm_lane *lane, const hm_region *input,
                     hm_binary_image *mask, hm_error *error);

#endif

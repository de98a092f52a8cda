/* What the products about buildings have in common. Their state is an hm_working_state. */
#ifndef HAMLET_PRODUCTS_NETWORK_BUILDING_PRODUCT_H
#define HAMLET_PRODUCTS_NETWORK_BUILDING_PRODUCT_H

#include "products/network/decode.h"
#include "products/texture/working_product.h"

#define HM_NETWORK_OPTIONS HM_IMAGE_OPTIONS "model pixel_factor pixel_size " HM_ONNX_OPTIONS
#define HM_BUILDING_OPTIONS HM_NETWORK_OPTIONS "cloud "

/* For open(): describes a grid of `unit` x `unit` working pixels, and fails unless the model has a
 * network. */
bool hm_open_for_buildings(hm_product *product, int unit, hm_error *error);

/* For start(): the estimates on that grid, as hm_pool_estimates() gives them. If the model has a
 * classifier, they are 0 in the cells that it rejects. With `least`, the stage may mask pixels that
 * are under that, and may have values for single pixels that are not seen. */
hm_stage *hm_start_estimates(hm_product *product, hm_estimates estimates, int unit,
                             const hm_progress *progress, hm_error *error);

/* Whether the model gives cores and counts. Other people's give only a class. */
bool hm_finds_single_buildings(const hm_product *product);

/* Metres along a working pixel's side: true, or as the network takes them to be. */
double hm_working_pixel_size(const hm_product *product);

/* Before a density starts: gives it a value in every cell of which anything is seen. */
void hm_keep_slivers(hm_product *density);

/* Before a building_probability starts: lets it mask what is no roof in that buildings product. */
void hm_keep_only_roofs(hm_product *probability, const hm_product *buildings);

#endif

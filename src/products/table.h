/* The products. Each is defined in a file of this folder. */
#ifndef HAMLET_PRODUCTS_TABLE_H
#define HAMLET_PRODUCTS_TABLE_H

#include "products/product.h"

extern const hm_product_type hm_ndvi_product;
extern const hm_product_type hm_lm_responses_product, hm_dsift_descriptors_product;
extern const hm_product_type hm_texton_words_product, hm_dsift_words_product;
extern const hm_product_type hm_textons_product, hm_dsift_product;
extern const hm_product_type hm_features_product;
extern const hm_product_type hm_probability_product;
extern const hm_product_type hm_settlement_product;
extern const hm_product_type hm_components_product;
extern const hm_product_type hm_psrm_product;

#endif

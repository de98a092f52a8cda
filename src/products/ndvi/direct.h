/* Reads of NDVI that do without its stage. */
#ifndef HAMLET_PRODUCTS_NDVI_DIRECT_H
#define HAMLET_PRODUCTS_NDVI_DIRECT_H

#include "products/product.h"

/* The product's read() hook. Its state is the hm_selection of red and near infrared. */
bool hm_read_ndvi_directly(hm_product *product, const hm_request *request, bool *done,
                           hm_error *error);

#endif

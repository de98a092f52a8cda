/* A product's bands and place in GDAL's terms, without its pixels. */
#ifndef HAMLET_PRODUCTS_DESCRIPTION_H
#define HAMLET_PRODUCTS_DESCRIPTION_H

#include "products/product.h"

HM_BEGIN_C

/* For GDALDestroyColorTable(); NULL unless the product has classes. */
GDALColorTableH hm_product_colours(const hm_product *product);

/* An empty dataset like the product, from which the one around it chooses bands and takes its place
 * on the ground. A recipe that names no product is an error. */
GDALDatasetH hm_describe_product(const hm_product *product, hm_error *error);

HM_END_C
#endif

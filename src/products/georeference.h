/* A product's place on the ground: the source's, with larger or smaller pixels. */
#ifndef HAMLET_PRODUCTS_GEOREFERENCE_H
#define HAMLET_PRODUCTS_GEOREFERENCE_H

#include "products/product.h"

HM_BEGIN_C

/* False if there is none. The product of a bare image gets one, in that image's pixels, unless it
 * is on the same grid. */
bool hm_product_transform(const hm_product *product, double transform[6]);

/* For GDALDeinitGCPs() and CPLFree(). */
GDAL_GCP *hm_product_gcps(const hm_product *product, int *count);

/* The metadata domain RPC or GEOLOCATION, for CSLDestroy(); NULL if the source has none. */
char **hm_product_location_metadata(const hm_product *product, const char *domain);

HM_END_C
#endif

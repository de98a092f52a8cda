/* How QGIS should draw a product whose values a colour table cannot hold. */
#ifndef HAMLET_PRODUCTS_STYLE_H
#define HAMLET_PRODUCTS_STYLE_H

#include "products/product.h"

/* The text of a .qml file, for CPLFree(), which QGIS applies to a raster of the same name: a ramp
 * over the first band, clear where there is nothing. NULL for a product that needs none. */
char *hm_qgis_style(const hm_product_type *type);

#endif

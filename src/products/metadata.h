/* A product's settings as text, for its dataset and for saved copies. */
#ifndef HAMLET_PRODUCTS_METADATA_H
#define HAMLET_PRODUCTS_METADATA_H

#include "products/product.h"

HM_BEGIN_C

/* KEY=VALUE, for CSLDestroy(). Starting the product adds the device and what was sampled. */
char **hm_product_metadata(const hm_product *product);

/* Sets `key` in a string list to one number, or to "RED,NIR" if they differ, with no digit lost. */
char **hm_set_band_pair(char **list, const char *key, double red, double nir);

/* Sets red, nir, band_scale and band_offset. */
char **hm_note_ndvi_bands(char **list, const hm_plane *red, const hm_plane *nir);

HM_END_C
#endif

/* The part of `hamlet info` that counts and measures components. */
#ifndef HAMLET_API_INFO_COMPONENTS_H
#define HAMLET_API_INFO_COMPONENTS_H

#include "products/product.h"

/* Resolves the count of a `components` product. Unless `path` is NULL, it also writes a CSV file
 * there, with a row for each. */
bool hm_info_components(hm_product *product, const char *path, const hm_progress *progress,
                        hm_error *error);

#endif

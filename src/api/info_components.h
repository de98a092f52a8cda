/* The part of `hamlet info` that counts and measures components. */
#ifndef HAMLET_API_INFO_COMPONENTS_H
#define HAMLET_API_INFO_COMPONENTS_H

#include "products/product.h"

/* Writes a CSV file with a row for each of a `components` product, and so resolves their count. */
bool hm_write_component_table(hm_product *product, const char *path, const hm_progress *progress,
                              hm_error *error);

#endif

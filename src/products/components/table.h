/* The size, place and area of each component. */
#ifndef HAMLET_PRODUCTS_COMPONENTS_TABLE_H
#define HAMLET_PRODUCTS_COMPONENTS_TABLE_H

#include "products/components/tile_row.h"

/* Runs on the caller's thread, and the row lasts until it returns. */
typedef bool hm_tile_row_visitor(void *context, const hm_tile_row *row, hm_error *error);

/* Reads all of a `components` product's source, once, and resolves the product's count. It visits
 * each row of tiles in order, chained, soon after the last of its components has ended. */
bool hm_measure_components(hm_product *product, hm_tile_row_visitor *visit, void *context,
                           const hm_progress *progress, hm_error *error);

#endif

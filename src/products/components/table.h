/* The size, place and area of each component. */
#ifndef HAMLET_PRODUCTS_COMPONENTS_TABLE_H
#define HAMLET_PRODUCTS_COMPONENTS_TABLE_H

#include "products/product.h"

typedef struct hm_component {
    int64_t pixels;
    int32_t x_min, y_min, x_max, y_max; /* columns and rows, inclusive */
    double x_sum, y_sum;                /* of the pixels' columns and rows */
    double area; /* in square metres; NaN if any of its pixels has no size on the ground */
} hm_component;

typedef struct hm_component_table hm_component_table;

/* Reads all of a `components` product's source, once, and resolves the product's count. */
hm_component_table *hm_measure_components(hm_product *product, const hm_progress *progress,
                                          hm_error *error);
void hm_component_table_free(hm_component_table *table);

/* Describes `count` components, from the label `first`. Any thread may call. */
void hm_describe_components(const hm_component_table *table, uint32_t first, uint32_t count,
                            hm_component *components);

#endif

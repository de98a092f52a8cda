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

/* Reads all of a `components` product. Entry n of the result, which the caller frees, describes
 * the label n + 1. */
hm_component *hm_measure_components(hm_product *product, const hm_progress *progress,
                                    hm_error *error);

#endif

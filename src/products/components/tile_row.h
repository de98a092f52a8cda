/* The parts of the components that begin in one row of tiles. */
#ifndef HAMLET_PRODUCTS_COMPONENTS_TILE_ROW_H
#define HAMLET_PRODUCTS_COMPONENTS_TILE_ROW_H

#include "products/components/parts.h"

typedef struct hm_component {
    int64_t pixels;
    int32_t x_min, y_min, x_max, y_max; /* columns and rows, inclusive */
    double x_sum, y_sum;                /* of the pixels' columns and rows */
    double area; /* in square metres; NaN if any of its pixels has no size on the ground */
} hm_component;

/* It starts zeroed. */
typedef struct hm_tile_row {
    uint32_t before, count;   /* its components have the `count` labels after `before` */
    hm_component_part *parts; /* in the order of their tiles */
    uint32_t *links;          /* each part's label; once they are chained, its next part */
    uint32_t *first_parts;    /* of each component, once they are chained */
    size_t part_count, part_capacity, link_capacity, first_capacity;
} hm_tile_row;

/* Adds parts, whose labels the caller then sets. */
bool hm_tile_row_add(hm_tile_row *row, const hm_component_part *parts, size_t count,
                     hm_error *error);
void hm_tile_row_free(hm_tile_row *row);

/* An empty row that takes over the memory of another. */
hm_tile_row hm_tile_row_reuse(hm_tile_row *row);

/* Call it once the row has all its parts. Those of earlier rows' components are passed over. */
bool hm_tile_row_chain(hm_tile_row *row, hm_error *error);

/* Describes `count` of a chained row's components, after the first `skipped`. Any thread may
 * call. */
void hm_describe_components(const hm_tile_row *row, uint32_t skipped, uint32_t count,
                            hm_component *components);

#endif

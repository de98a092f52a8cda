/* The outline of a settlement's buildings. */
#ifndef HAMLET_VECTOR_EXTENT_OUTLINE_H
#define HAMLET_VECTOR_EXTENT_OUTLINE_H

#include "vector/count_grid.h"

/* `squares` all touch, and are the only ones near them that have the mark; they may be reordered.
 * The outline is a valid MultiPolygon of one part in the grid's metres, `margin` outside the
 * buildings. */
OGRGeometryH hm_outline_squares(const hm_count_grid *grid, hm_square **squares, size_t count,
                                uint8_t mark, double margin, hm_error *error);

#endif

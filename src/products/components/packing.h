/* The foreground of each tile of the source, at a bit for each pixel. Packing a tile as soon as it
 * is decoded lets the next one reuse its memory, while that is still in the processor's cache. */
#ifndef HAMLET_PRODUCTS_COMPONENTS_PACKING_H
#define HAMLET_PRODUCTS_COMPONENTS_PACKING_H

#include "source/selection.h"

/* A stage with rows of bits, as in kernels/bit_rows.h, for each tile of `pixels`. The arguments are
 * as for hm_foreground_stage(). */
hm_stage *hm_packing_stage(hm_stage *pixels, GDALDataType type, hm_number value, hm_error *error);

#endif

/* The mask that `components` labels. It is cached at a bit for each pixel, so that labelling a
 * window seldom has to decode the source a second time. */
#ifndef HAMLET_PRODUCTS_COMPONENTS_FOREGROUND_H
#define HAMLET_PRODUCTS_COMPONENTS_FOREGROUND_H

#include "source/selection.h"

enum { HM_MASK_TILE = 512 };

/* Gives the option `value` as the selected band holds it. A value that no valid pixel can have is
 * an error. */
bool hm_foreground_value(const hm_selection *selection, hm_number *value, hm_error *error);

/* A stage with one item for each HM_MASK_TILE square of `pixels`, a pixel stage of one band, whose
 * reference it takes over. The foreground is the valid pixels that have the value, or else are not
 * 0. If it is to be read only `once`, it is not cached. An item is rows of bits, as in
 * kernels/bit_rows.h. */
hm_stage *hm_foreground_stage(hm_stage *pixels, GDALDataType type, hm_number value, bool once,
                              hm_error *error);

/* The pixels that all its items cover, and that one does. */
hm_window hm_foreground_extent(const hm_stage *foreground);
hm_window hm_foreground_window(const hm_stage *foreground, int64_t column, int64_t row);

#endif

/* NDVI into a caller's buffer of any type and spacing, for the product and the pixel function. */
#ifndef HAMLET_PRODUCTS_NDVI_BUFFER_H
#define HAMLET_PRODUCTS_NDVI_BUFFER_H

#include <gdal.h>

#include "base/window.h"
#include "kernels/ndvi.h"
#include "source/selection.h"
#include "tiles/devices.h"

/* What device=auto means. The CPU is done with a pixel before it could have reached a GPU. */
#define HM_NDVI_PREFERENCE HM_PREFER_CPU

typedef struct hm_target {
    char *data;
    GDALDataType type;
    int pixel_space; /* in bytes; both may be negative */
    int64_t line_space;
} hm_target;

/* Converts dense rows of `type` into a window of the buffer, as GDAL does. */
void hm_target_write(const hm_target *buffer, hm_window window, const void *rows,
                     GDALDataType type);

/* Fills a window of the buffer from input of the window's size, whose values are of any real
 * `type`; input.type is not read. */
bool hm_ndvi_to_buffer(hm_lane *lane, hm_ndvi_input input, GDALDataType type,
                       const hm_target *buffer, hm_window window, hm_error *error);

/* The same from a selection's two planes, red and near infrared. `valid` may be NULL. */
bool hm_ndvi_of_planes(hm_lane *lane, const hm_selection *selection, const char *planes,
                       const uint8_t *valid, const hm_target *buffer, hm_window window,
                       hm_error *error);

#endif

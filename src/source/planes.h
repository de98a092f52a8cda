/* A selection's pixels, as they are in one raster. */
#ifndef HAMLET_SOURCE_PLANES_H
#define HAMLET_SOURCE_PLANES_H

#include "source/layout.h"
#include "source/selection.h"

HM_BEGIN_C

/* In these, the view has the selection's planes, in its type, and may have their validity. */

/* Pixels are valid unless a mask or an alpha band is 0. Call it under an hm_guard. */
CPLErr hm_read_planes(GDALDatasetH dataset, const hm_selection *selection, const hm_view *to);

/* Expands a palette and restores signs, in values that did not come from hm_read_planes(). */
void hm_decode_planes(const hm_selection *selection, const hm_view *view);

/* Clears validity where a value is not finite, or is nodata: in all grey bands, or in red or near
 * infrared. */
void hm_mark_invalid_values(const hm_selection *selection, const hm_view *view);

/* Whether that can clear any. */
bool hm_has_invalid_values(const hm_selection *selection);

/* A raster as those see it who judge its pixels: a source, or one scene of a folder. */
typedef struct hm_picture {
    hm_window extent;
    const hm_selection *selection;
    hm_layout layout;
    bool needs_reader; /* only the calling thread may read it */
    int64_t number;    /* among the pictures of its source */
    /* Fills the view, with validity by masks and by values. */
    bool (*read)(const struct hm_picture *picture, const hm_view *to, hm_error *error);
    const void *context;
} hm_picture;

/* Makes a view with validity. Its `data` is for free(), whether or not this succeeds. */
bool hm_read_picture(const hm_picture *picture, hm_window window, hm_view *view, hm_error *error);

HM_END_C
#endif

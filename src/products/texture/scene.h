/* A scene is a source as the texture kernels see it: stretched to grey, on the working grid. */
#ifndef HAMLET_PRODUCTS_TEXTURE_SCENE_H
#define HAMLET_PRODUCTS_TEXTURE_SCENE_H

#include "kernels/model.h"
#include "source/selection.h"
#include "tiles/scan.h"

HM_BEGIN_C

/* How source values become a patch. */
typedef struct hm_look {
    hm_selection selection;
    hm_range range;    /* not given until the scene has started, if it comes from a sample */
    GDALDataType type; /* of the working pixels */
    bool colour;       /* patches carry colour */
} hm_look;

typedef struct hm_scene {
    hm_source *source; /* borrowed */
    hm_look look;
    double pixel_size; /* of the source, in metres; 0 if unknown */
    hm_pixel_factor factor;
    int64_t width, height; /* in working pixels */
} hm_scene;

/* Chooses the bands and the working grid, reading no pixels. Of the model it uses pixel_size,
 * uses_colour, needs_rgb and needs_ndvi; with NULL, the working grid is the source's. */
bool hm_scene_describe(hm_scene *scene, hm_source *source, const hm_options *options,
                       const hm_model *model, hm_error *error);

/* Settles the range, and gives the stage of working pixels, which are in the source's units. */
hm_stage *hm_scene_start(hm_scene *scene, const hm_progress *progress, hm_error *error);

/* Makes a stage's key depend on the look. */
void hm_look_add_to_key(const hm_look *look, hm_stage *stage);

enum {
    /* Patches lie half a tile off the source's chunks and the products' tiles, so that a tile
     * with its halo meets 2 x 2 tiles of its input rather than 3 x 3. */
    HM_PATCH_SHIFT = HM_TILE / 2
};

/* The working pixels that the patch of a window needs. */
static inline hm_window hm_patch_needs(hm_window window)
{
    return hm_window_grow(window, 2 * HM_HALO);
}

/* Builds the patch of a window of `pixels` (a scene's stage) in the lane's staging memory.
 * The patch is the window padded to whole cells, on the right and below, with invalid pixels.
 * Sets `empty`, and leaves the patch unusable, if no pixel of the window is valid. */
bool hm_make_patch(const hm_look *look, const hm_stage *pixels, const hm_region *region,
                   hm_window window, hm_lane *lane, hm_patch *patch, bool *empty, hm_error *error);

/* Whether the window's patch can be had as bytes, and the making of it. */
bool hm_has_byte_patch(const hm_look *look, const hm_stage *pixels, const hm_region *region,
                       hm_window window);
bool hm_make_byte_patch(const hm_look *look, const hm_region *region, hm_window window,
                        hm_lane *lane, hm_byte_patch *patch, hm_error *error);

/* The stage of cell records (kernels/cells.h), one item a cell, by the model's codebooks. It keeps
 * a reference to the model and keys tiles by its hash. It takes over the reference to `pixels`. */
hm_stage *hm_record_stage(hm_stage *pixels, const hm_look *look, hm_model *model, hm_device *device,
                          hm_error *error);

HM_END_C
#endif

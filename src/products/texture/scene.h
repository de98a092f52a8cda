/* A scene is a source as the texture kernels see it: stretched to grey, on the working grid. */
#ifndef HAMLET_PRODUCTS_TEXTURE_SCENE_H
#define HAMLET_PRODUCTS_TEXTURE_SCENE_H

#include "formats/options.h"
#include "kernels/model.h"
#include "products/texture/patch.h"
#include "source/pixels.h"
#include "tiles/scan.h"

HM_BEGIN_C

typedef struct hm_scene {
    hm_source *source; /* borrowed */
    hm_radiometry radiometry;
    bool range_of_bytes; /* its range is the type's own, not the user's or a sample's */
    double pixel_size;   /* of the source, in metres; 0 if unknown */
    double pixel_aspect; /* a source pixel's true width over its height; 1 if unknown */
    hm_pixel_factor factor;
    int64_t width, height; /* in working pixels */
} hm_scene;

/* Chooses the bands and the working grid, reading no pixels. Of the model it uses pixel_size,
 * uses_colour, needs_rgb and needs_ndvi; with NULL, the working grid is the source's. */
bool hm_scene_describe(hm_scene *scene, hm_source *source, const hm_options *options,
                       const hm_model *model, hm_error *error);

/* Settles the range, and gives the stage of working pixels, which are in the source's units. */
hm_stage *hm_scene_start(hm_scene *scene, hm_error *error);

/* The source's own pixels, behind that stage. Both are borrowed. */
hm_stage *hm_scene_source_pixels(const hm_scene *scene, hm_stage *working_pixels);

/* Whether the source's pixel size is known, and near enough to a model's to be resampled to it. */
bool hm_scene_suits(const hm_scene *scene, double model_size);

HM_END_C
#endif

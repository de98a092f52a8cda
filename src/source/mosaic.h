/* Many scenes as one raster: a VRT in memory, whose mask shows where some scene is valid. Each
 * pixel comes from one scene. Those that are off the grid, or can be invalid, are warped. */
#ifndef HAMLET_SOURCE_MOSAIC_H
#define HAMLET_SOURCE_MOSAIC_H

#include <cpl_quad_tree.h>

#include "base/window.h"
#include "source/dependencies.h"
#include "source/scenes.h"

typedef struct hm_mosaic {
    char *path;         /* of the VRT */
    char **files;       /* in memory: that, and the warped scenes */
    hm_scene_list list; /* from the bottom up */
    hm_digest digest;   /* of the options that shaped it */
    CPLQuadTree *index; /* of the scenes' boxes, in its pixels */
    bool has_gaps;      /* those boxes leave much of it bare */
} hm_mosaic;

/* `name` is one for hm_holds_scenes(), and `title` stands for it in messages. It reads no pixels.
 * Call it under an hm_guard. */
hm_mosaic *hm_mosaic_create(const char *name, const char *title,
                            const struct hm_band_options *options, hm_error *error);
void hm_mosaic_free(hm_mosaic *mosaic);

/* Whether a window meets or touches the box of any scene. Any thread may ask. */
bool hm_mosaic_meets(const hm_mosaic *mosaic, hm_window window);

/* As hm_depend_on_dataset(), for the scenes that it has. */
bool hm_depend_on_mosaic(hm_dependencies *found, const hm_mosaic *mosaic, hm_error *error);

#endif

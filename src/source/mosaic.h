/* Many scenes on one grid. Those that are off it are warped. */
#ifndef HAMLET_SOURCE_MOSAIC_H
#define HAMLET_SOURCE_MOSAIC_H

#include "source/dependencies.h"
#include "source/layout.h"
#include "source/raster.h"
#include "source/scenes.h"

typedef struct hm_mosaic_member {
    hm_raster raster;   /* the scene, or if it is warped a VRT that is NaN where it is invalid */
    int *bands;         /* the raster's, for each of the mosaic's */
    hm_plane any_plane; /* the scene's, unless it is warped */
    bool is_warped;
    bool is_left_out; /* by hm_screen_scenes() */
} hm_mosaic_member;

typedef struct hm_mosaic {
    GDALDatasetH description; /* its place and bands, with no pixels */
    double pixel_size;        /* in metres */
    hm_band_options options;  /* without `exclude` */

    hm_scene_list list;        /* from the bottom up */
    hm_mosaic_member *members; /* for each scene... */
    hm_window *windows;        /* ...and its box, in the mosaic's pixels */
    CPLQuadTree *index;        /* of those */
    bool has_gaps;             /* they leave much of it bare */
    size_t reference;          /* the scene whose grid it continues */
    bool is_screened;          /* see hm_screen_scenes() */
    char **files;              /* in memory, for the warped scenes */
} hm_mosaic;

/* `name` is one for hm_holds_scenes(), and `title` stands for it in messages. The scenes will be
 * read through `pool`. It reads no pixels. */
hm_mosaic *hm_mosaic_create(const char *name, const char *title, const hm_band_options *options,
                            hm_raster_pool *pool, hm_error *error);
void hm_mosaic_free(hm_mosaic *mosaic);

/* The items of `windows` that meet or touch a window, for CPLFree(). Any thread may ask. */
const hm_window **hm_mosaic_search(const hm_mosaic *mosaic, hm_window window, int *count);
bool hm_mosaic_meets(const hm_mosaic *mosaic, hm_window window);

/* As hm_find_layout() and hm_depend_on_dataset(). */
hm_layout hm_mosaic_layout(const hm_mosaic *mosaic);
bool hm_depend_on_mosaic(hm_dependencies *found, const hm_mosaic *mosaic, hm_error *error);

#endif

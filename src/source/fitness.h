/* Whether a raster is fit to map: by its header, beside the others in its folder, and by a sample
 * of its pixels. A reason is a clause that starts with "it", or NULL for a raster that is fit. */
#ifndef HAMLET_SOURCE_FITNESS_H
#define HAMLET_SOURCE_FITNESS_H

#include "source/planes.h"
#include "source/scene_file.h"

/* How many times coarser than a model's pixels imagery may be, with room for rounding. */
#define HM_COARSEST_RATIO 4.001
#define HM_USUAL_PIXEL_SIZE 0.5 /* metres: that of the built-in models */

const char *hm_judge_header(GDALDatasetH dataset);

/* The same, and whether it can join a mosaic. */
const char *hm_judge_scene(GDALDatasetH dataset, const hm_scene_file *file);

/* Whether those may judge a file otherwise than one that differs only in its name. */
bool hm_has_telling_name(const char *name);

/* Sorts a folder's files from the worst to the best, which is how they lie, and finds those that
 * are too coarse or only accompany a better one. It fails for a scene that has lost its place. */
bool hm_judge_together(hm_scene_file *files, size_t count, hm_error *error);

/* One band may be a mask, probabilities or heights as well as a picture, and three a mask. */
bool hm_judge_pixels(const hm_picture *picture, const char **reason, hm_error *error);

#endif

/* Which files of a folder, or of a list, are imagery. */
#ifndef HAMLET_SOURCE_SCENES_H
#define HAMLET_SOURCE_SCENES_H

#include <gdal.h>

#include "base/error.h"
#include "base/sha256.h"

/* A file with this extension names scenes and folders of them, one on each line. It is how a
 * command hands several files to a product. */
#define HM_SCENE_LIST_EXTENSION "hamlet-scenes"

struct hm_band_options;

typedef struct hm_scene_file {
    char *name;
    double pixel_size, area; /* on the ground, in metres and square metres */
    int band_count;          /* without a last one that is alpha */
    hm_digest layout;        /* of what those bands are said to be */
} hm_scene_file;

typedef struct hm_scene_list {
    hm_scene_file *scenes; /* in the order of their names */
    size_t count, capacity;
    char **left_out; /* a sentence for each other file, but for sidecars and hidden files */
} hm_scene_list;

/* Whether a name is such a list, or a folder that GDAL does not open as a raster. */
bool hm_holds_scenes(const char *name);

/* Opens each file, and reads no pixels. `options` may be NULL. Call it under an hm_guard, and free
 * the list, which starts zeroed, whether or not this succeeds. */
bool hm_list_scenes(const char *name, const struct hm_band_options *options, hm_scene_list *list,
                    hm_error *error);
void hm_free_scene_list(hm_scene_list *list);

#endif

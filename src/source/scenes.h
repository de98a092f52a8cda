/* The rasters of a folder, or of a list. */
#ifndef HAMLET_SOURCE_SCENES_H
#define HAMLET_SOURCE_SCENES_H

#include "source/scene_file.h"

/* A file with this extension names scenes and folders of them, one on each line. It is how a
 * command hands several files to a product. */
#define HM_SCENE_LIST_EXTENSION "hamlet-scenes"

typedef struct hm_scene_list {
    hm_scene_file *scenes; /* some may be unfit */
    size_t count, capacity;
    char **left_out;  /* "FILE is left out: why" for each other file, but for sidecars and hidden
                         files */
    char **unfit;     /* those of them that are about rasters, but for Hamlet's own */
    bool has_results; /* Hamlet made some of the files */
} hm_scene_list;

/* Whether a name is such a list, or a folder that GDAL does not open as a raster. */
bool hm_holds_scenes(const char *name);

/* Opens each file, and reads no pixels. It fails if one that should be a raster does not open.
 * Without `options` it is quicker, but most files get only their names. Free the list, which starts
 * zeroed, whether or not this succeeds. */
bool hm_list_scenes(const char *name, const hm_band_options *options, hm_scene_list *list,
                    hm_error *error);
void hm_free_scene_list(hm_scene_list *list);

void hm_note_unfit(hm_scene_list *list, const char *name, const char *why);

/* Raises a warning for each item of `left_out` from that one on. */
void hm_warn_of_left_out(const hm_scene_list *list, int first);

#endif

/* The files of one folder, and what opening each one shows. */
#ifndef HAMLET_SOURCE_FOLDER_H
#define HAMLET_SOURCE_FOLDER_H

#include "source/scene_file.h"

typedef struct hm_folder_file {
    enum { HM_UNOPENED, HM_WITHOUT_BANDS, HM_OWN_OUTPUT, HM_SCENE } kind;
    hm_scene_file scene; /* only its names, unless it is a scene */
} hm_folder_file;

typedef struct hm_folder {
    hm_folder_file *files; /* by name, without sidecars and hidden files */
    int64_t count;
} hm_folder;

bool hm_is_sidecar(const char *name);

/* It opens no file. Free the folder whether or not this succeeds. */
bool hm_list_folder(const char *name, hm_folder *folder, hm_error *error);
void hm_free_folder(hm_folder *folder);

/* Sets the file's kind, and with `options` describes a scene. If it stays unopened, GDAL's last
 * error says why, or is empty. Call it under an hm_guard. */
void hm_read_header(hm_folder_file *file, const hm_band_options *options, hm_last_scene *last);

/* Does that for the plain images of a large folder, on all threads. */
void hm_read_headers_ahead(hm_folder *folder, const hm_band_options *options);

#endif

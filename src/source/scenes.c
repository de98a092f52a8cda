#include "source/scenes.h"

#include <stdlib.h>
#include <string.h>

#include <cpl_hash_set.h>
#include <cpl_string.h>

#include "base/files.h"
#include "base/secrets.h"
#include "geo/gdal_error.h"
#include "source/folder.h"
#include "source/guard.h"
#include "source/paths.h"

enum { DEEPEST_FOLDER = 6 };

static bool is_folder(const char *name)
{
    VSIStatBufL status;
    return *name != '<' && VSIStatExL(name, &status, VSI_STAT_NATURE_FLAG) == 0 &&
           VSI_ISDIR(status.st_mode);
}

static bool is_list(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && EQUAL(dot + 1, HM_SCENE_LIST_EXTENSION) && !hm_is_recipe_string(name);
}

bool hm_holds_scenes(const char *name)
{
    hm_gdal_error_state state;
    hm_silence_gdal(&state);
    const bool folder = !is_list(name) && is_folder(name);
    GDALDatasetH dataset = folder ? hm_open_scene(name, NULL) : NULL;
    if (dataset)
        GDALClose(dataset);
    hm_end_silence(&state);
    return is_list(name) || (folder && !dataset);
}

/* Whether a file that does not open was meant to be a raster. */
static bool should_open(const char *name)
{
    static const char *const extensions[] = {"tif", "tiff", "jp2",  "j2k",        "jpg", "jpeg",
                                             "png", "ntf",  "nitf", "img",        "ecw", "sid",
                                             "vrt", "webp", "part", "crdownload", NULL};
    VSIStatBufL status;
    return CSLFindString((CSLConstList)extensions, CPLGetExtension(name)) >= 0 ||
           VSIStatL(name, &status) != 0;
}

static void note_left_out(hm_scene_list *list, const char *name, const char *why)
{
    char *sentence = CPLStrdup(CPLSPrintf("%s is left out: %s", name, why));
    list->left_out = CSLAddString(list->left_out, hm_hide_secrets(sentence));
    CPLFree(sentence);
}

void hm_note_unfit(hm_scene_list *list, const char *name, const char *why)
{
    note_left_out(list, name, why);
    list->unfit = CSLAddString(list->unfit, list->left_out[CSLCount(list->left_out) - 1]);
}

void hm_warn_of_left_out(const hm_scene_list *list, int first)
{
    for (int i = first; list->left_out && list->left_out[i]; i++)
        CPLError(CE_Warning, CPLE_AppDefined, "%s", list->left_out[i]);
}

typedef struct listing {
    hm_scene_list *list;
    const hm_band_options *options;
    bool names_only;
    size_t folder_start; /* the first of the list that is from the folder being read */
    hm_last_scene last;
    CPLHashSet *seen; /* the names that have been met */
    char **folders;   /* those among them that have not been searched */
    hm_error *error;
} listing;

static bool has_scene_since(const hm_scene_list *list, size_t first)
{
    while (first < list->count && list->scenes[first].why_unfit)
        first++;
    return first < list->count;
}

static bool add_other_file(listing *self, const char *name)
{
    hm_error cause;
    hm_set_error(&cause, "%s",
                 *CPLGetLastErrorMsg() ? CPLGetLastErrorMsg() : "it is no raster that GDAL reads");
    const char *advice = hm_advice_on_archive(name);
    if (is_folder(name))
        self->folders = CSLAddString(self->folders, name);
    else if (!should_open(name))
        note_left_out(self->list, name, advice ? advice : cause.message);
    else
        return hm_fail_as(self->error, HM_ERROR_OPEN,
                          "cannot open the scene %s (%s): fetch it again, or take it away", name,
                          cause.message);
    return true;
}

/* If it is a scene, the list takes over what the file holds. */
static bool add_file(listing *self, hm_folder_file *file)
{
    hm_scene_list *list = self->list;
    const char *name = file->scene.name;
    if ((self->options->exclude && hm_is_same_file(name, self->options->exclude)) ||
        !CPLHashSetInsert(self->seen, CPLStrdup(name)))
        return true;
    if (hm_is_recipe_file(name)) { /* which may name this very folder */
        note_left_out(list, name, "it is a recipe");
        return true;
    }
    if (!hm_reserve(&list->scenes, &list->capacity, list->count + 1, sizeof *list->scenes,
                    self->error))
        return false;
    /* One scene settles whether a folder is searched deeper. */
    const bool name_is_enough = self->names_only && has_scene_since(list, self->folder_start);
    if (file->kind == HM_UNOPENED)
        hm_read_header(file, name_is_enough ? NULL : self->options, &self->last);
    switch (file->kind) {
    case HM_UNOPENED:
        return add_other_file(self, name);
    case HM_WITHOUT_BANDS:
        hm_note_unfit(list, name, "it has no bands (make a VRT of one of its subdatasets)");
        break;
    case HM_OWN_OUTPUT:
        note_left_out(list, name, "Hamlet made it");
        list->has_results = true;
        break;
    case HM_SCENE:
        list->scenes[list->count++] = file->scene;
        file->scene = (hm_scene_file){0};
    }
    return true;
}

static bool add_named_file(listing *self, const char *name)
{
    hm_folder_file file = {.scene.name = CPLStrdup(name)};
    const bool ok = hm_is_sidecar(name) || add_file(self, &file);
    hm_free_scene_file(&file.scene);
    return ok;
}

/* Vendors deliver a folder for each scene. So one that has no scene itself is searched deeper. */
static bool add_folder(listing *self, const char *name, int depth)
{
    char **outer = self->folders;
    const size_t before = self->folder_start = self->list->count;
    self->folders = NULL;
    hm_folder folder;
    bool ok = hm_list_folder(name, &folder, self->error);
    if (!self->names_only)
        hm_read_headers_ahead(&folder, self->options);
    for (int64_t i = 0; ok && i < folder.count; i++)
        ok = add_file(self, &folder.files[i]);
    hm_free_folder(&folder);
    const bool deeper = depth < DEEPEST_FOLDER && !has_scene_since(self->list, before);
    for (char **inner = self->folders; ok && inner && *inner; inner++)
        if (deeper)
            ok = add_folder(self, *inner, depth + 1);
        else
            note_left_out(self->list, *inner, "it is another folder (name it too, to map it)");
    CSLDestroy(self->folders);
    self->folders = outer;
    return ok;
}

bool hm_list_scenes(const char *name, const hm_band_options *options, hm_scene_list *list,
                    hm_error *error)
{
    static const hm_band_options defaults;
    listing self = {.list = list,
                    .options = options ? options : &defaults,
                    .names_only = !options,
                    .seen = CPLHashSetNew(CPLHashSetHashStr, CPLHashSetEqualStr, VSIFree),
                    .error = error};
    hm_guard guard;
    hm_guard_begin(&guard, NULL);
    char **lines = is_list(name) ? CSLLoad(name) : CSLAddString(NULL, name);
    for (char **line = lines; line && *line; line++) /* so that no other folder leaves them out */
        if (is_folder(*line) && hm_holds_scenes(*line))
            CPLHashSetInsert(self.seen, CPLStrdup(CPLCleanTrailingSlash(*line)));
    bool ok = true;
    for (char **line = lines; ok && line && *line; line++)
        ok = !is_list(*line) && hm_holds_scenes(*line) ? add_folder(&self, *line, 0)
                                                       : add_named_file(&self, *line);
    hm_frame_close(&self.last.frame);
    hm_guard_end(&guard);
    CPLHashSetDestroy(self.seen);
    CSLDestroy(lines);
    return ok;
}

void hm_free_scene_list(hm_scene_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        hm_free_scene_file(&list->scenes[i]);
    free(list->scenes);
    CSLDestroy(list->left_out);
    CSLDestroy(list->unfit);
    *list = (hm_scene_list){0};
}

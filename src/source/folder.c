#include "source/folder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "source/fitness.h"
#include "source/guard.h"
#include "source/paths.h"
#include "tiles/pool.h"

enum { LARGE_FOLDER = 200, LEAST_SHARE = 64 }; /* files */

static bool is_raster_sidecar(const char *name)
{
    static const char *const extensions[] = {"aux", "msk", "ovr", "rrd", NULL};
    return CSLFindString((CSLConstList)extensions, CPLGetExtension(name)) >= 0;
}

bool hm_is_sidecar(const char *name)
{
    static const char *const texts[] = {"hdr", "imd", "j2w",  "jgw",   "jpw", "pgw",
                                        "prj", "qml", "rpb",  "stx",   "tfw", "til",
                                        "wld", "xml", "tifw", "tiffw", NULL};
    return is_raster_sidecar(name) ||
           CSLFindString((CSLConstList)texts, CPLGetExtension(name)) >= 0;
}

static int by_name(const void *a, const void *b)
{
    const char *first = *(char *const *)a, *second = *(char *const *)b;
    const int order = STRCASECMP(first, second);
    return order ? order : strcmp(first, second);
}

/* GDAL would list the folder again for each file, to find its sidecars. Their names begin as the
 * file's does, so they lie beside it in the sorted list. */
static char **find_siblings(char **entries, int count, int place)
{
    const size_t stem = strlen(CPLGetBasename(entries[place]));
    int first = place;
    while (first > 0 && EQUALN(entries[first - 1], entries[place], stem))
        first--;
    char **siblings = NULL;
    for (int i = first; i < count && EQUALN(entries[i], entries[place], stem); i++)
        if (entries[i][stem] == '.' || entries[i][stem] == '_' || i == place)
            siblings = CSLAddString(siblings, entries[i]);
    return siblings;
}

bool hm_list_folder(const char *name, hm_folder *folder, hm_error *error)
{
    char **entries = VSIReadDir(name);
    const int count = CSLCount(entries);
    if (entries)
        qsort((void *)entries, count, sizeof *entries, by_name);
    *folder = (hm_folder){hm_allocate(count, sizeof *folder->files, error), 0};
    for (int i = 0; folder->files && entries && i < count; i++)
        if (*entries[i] != '.' && !hm_is_sidecar(entries[i]))
            folder->files[folder->count++].scene = (hm_scene_file){
                .name = CPLStrdup(CPLFormFilename(name, entries[i], NULL)),
                .siblings = count > LARGE_FOLDER ? find_siblings(entries, count, i) : NULL};
    CSLDestroy(entries);
    return folder->files != NULL;
}

void hm_free_folder(hm_folder *folder)
{
    for (int64_t i = 0; i < folder->count; i++)
        hm_free_scene_file(&folder->files[i].scene);
    free(folder->files);
}

static bool opens_no_other(const hm_scene_file *scene)
{
    bool alone = scene->siblings != NULL;
    for (char **sibling = scene->siblings; alone && *sibling; sibling++)
        alone = !is_raster_sidecar(*sibling);
    return alone && (scene->is_plain_tiff || hm_is_plain_image(scene->name));
}

/* As much of it as no sidecar can overrule. */
static hm_tiff_header trusted_header(const hm_scene_file *scene)
{
    static const char *const harmless[] = {"prj", "tfw", "tifw", "wld", NULL};
    bool trusted = scene->siblings && !CPLGetConfigOption("GDAL_PAM_PROXY_DIR", NULL);
    for (char **sibling = scene->siblings; trusted && *sibling; sibling++)
        trusted = strcmp(*sibling, CPLGetFilename(scene->name)) == 0 ||
                  CSLFindString((CSLConstList)harmless, CPLGetExtension(*sibling)) >= 0;
    hm_tiff_header tiff = trusted ? hm_read_tiff_header(scene->name) : (hm_tiff_header){0};
    if (CSLCount(scene->siblings) > 1)
        tiff.tie_point[0] = NAN;
    return tiff;
}

static void read_header(hm_folder_file *file, const hm_band_options *options, hm_last_scene *last,
                        bool may_open_others)
{
    hm_scene_file *scene = &file->scene;
    const hm_tiff_header tiff = trusted_header(scene);
    scene->is_plain_tiff = tiff.is_known;
    if (!hm_has_telling_name(scene->name) && hm_describe_by_pattern(scene, tiff, last)) {
        file->kind = HM_SCENE;
        return;
    }
    GDALDatasetH dataset = may_open_others || opens_no_other(scene)
                               ? hm_open_scene(scene->name, scene->siblings)
                               : NULL;
    if (!dataset)
        return;
    file->kind = GDALGetRasterCount(dataset) == 0                       ? HM_WITHOUT_BANDS
                 : GDALGetMetadataItem(dataset, "hamlet_version", NULL) ? HM_OWN_OUTPUT
                                                                        : HM_SCENE;
    if (options && file->kind == HM_SCENE) {
        hm_describe_scene_file(scene, dataset, tiff, options, last);
        const char *reason = hm_judge_scene(dataset, scene);
        scene->why_unfit = reason ? CPLStrdup(reason) : NULL;
        last->is_pattern &= !reason;
    }
    GDALClose(dataset);
}

void hm_read_header(hm_folder_file *file, const hm_band_options *options, hm_last_scene *last)
{
    read_header(file, options, last, true);
}

typedef struct reading {
    hm_folder *folder;
    const hm_band_options *options;
    char **config;
    int64_t share; /* the files that a thread takes at once */
} reading;

/* While it opens a VRT's member, GDAL holds a lock that other threads need to open a raster on
 * behalf of another. The folder may be that member, so such files are left to the caller. */
static bool read_share(void *context, int64_t index, hm_error *error)
{
    (void)error;
    const reading *self = context;
    const int64_t end = hm_min((index + 1) * self->share, self->folder->count);
    hm_last_scene last = {0};
    hm_guard guard;
    hm_guard_begin(&guard, self->config);
    for (int64_t i = index * self->share; i < end; i++)
        read_header(&self->folder->files[i], self->options, &last, false);
    hm_frame_close(&last.frame);
    hm_guard_end(&guard);
    return true;
}

void hm_read_headers_ahead(hm_folder *folder, const hm_band_options *options)
{
    if (folder->count == 0 || !folder->files->scene.siblings)
        return;
    reading self = {folder, options, CPLGetThreadLocalConfigOptions(),
                    hm_max(hm_divide_up(folder->count, hm_thread_count()), LEAST_SHARE)};
    hm_error never;
    hm_parallel_for(hm_divide_up(folder->count, self.share), read_share, &self, &never);
    CSLDestroy(self.config);
}

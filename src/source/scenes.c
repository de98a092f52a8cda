#include "source/scenes.h"

#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "geo/gdal_error.h"
#include "geo/ground.h"
#include "source/paths.h"
#include "source/selection.h"

static const char *const sidecar_extensions[] = {"aux", "hdr", "imd",  "j2w",   "jgw", "jpw", "msk",
                                                 "ovr", "pgw", "prj",  "qml",   "rpb", "rrd", "stx",
                                                 "tfw", "wld", "tifw", "tiffw", "xml", NULL};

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

static GDALDatasetH open_raster(const char *name)
{
    CPLErrorReset();
    return GDALOpenEx(name, GDAL_OF_RASTER | GDAL_OF_INTERNAL, NULL, NULL, NULL);
}

bool hm_holds_scenes(const char *name)
{
    hm_gdal_error_state state;
    hm_silence_gdal(&state);
    const bool folder = !is_list(name) && is_folder(name);
    GDALDatasetH dataset = folder ? open_raster(name) : NULL;
    if (dataset)
        GDALClose(dataset);
    hm_end_silence(&state);
    return is_list(name) || (folder && !dataset);
}

static int count_bands(GDALDatasetH dataset, const hm_band_options *options)
{
    const int last = GDALGetRasterCount(dataset);
    GDALRasterBandH band = GDALGetRasterBand(dataset, last);
    const char *description = GDALGetDescription(band);
    bool is_data = last == 1 || GDALGetRasterColorInterpretation(band) != GCI_AlphaBand ||
                   (*description && !EQUAL(description, "alpha")) || options->red == last ||
                   options->nir == last;
    for (int i = 0; i < options->bands.count; i++)
        is_data |= options->bands.numbers[i] == last;
    return is_data ? last : last - 1;
}

static hm_digest digest_layout(GDALDatasetH dataset, int band_count)
{
    hm_digest digest = {0};
    for (int number = 1; number <= band_count; number++) {
        GDALRasterBandH band = GDALGetRasterBand(dataset, number);
        const GDALColorInterp colour = GDALGetRasterColorInterpretation(band);
        hm_extend_digest(&digest, &colour, sizeof colour);
        hm_extend_digest(&digest, GDALGetDescription(band), strlen(GDALGetDescription(band)));
    }
    return digest;
}

static bool is_on_earth(GDALDatasetH dataset)
{
    hm_frame frame;
    hm_error ignored;
    const bool found = hm_frame_open(&frame, dataset, 0, &ignored) && frame.georeferenced &&
                       hm_is_on_earth(frame.crs) && hm_ground_pixel_size(dataset) > 0;
    hm_frame_close(&frame);
    return found;
}

/* NULL if it is one. */
static const char *why_no_scene(GDALDatasetH dataset)
{
    if (GDALGetRasterCount(dataset) == 0)
        return "it has no bands (make a VRT of one of its subdatasets)";
    GDALRasterBandH band = GDALGetRasterBand(dataset, 1);
    if (GDALGetMetadataItem(dataset, "hamlet_version", NULL))
        return "Hamlet made it";
    if (!is_on_earth(dataset))
        return "it has no place on Earth (give it a CRS and a geotransform)";
    if (GDALGetRasterCategoryNames(band) || hm_declared_bits(band) == 1)
        return "it holds classes";
    if (GDALGetRasterColorTable(band))
        return "it has a palette (if it is imagery, use gdal_translate -expand rgb)";
    return NULL;
}

static bool is_same_file(const char *a, const char *b)
{
    VSIStatBufL first = {0}, second = {0};
    return VSIStatL(a, &first) == 0 && VSIStatL(b, &second) == 0 && first.st_ino &&
           first.st_ino == second.st_ino && first.st_dev == second.st_dev;
}

static bool add_file(hm_scene_list *list, const char *name, const hm_band_options *options,
                     hm_error *error)
{
    if (CSLFindString((CSLConstList)sidecar_extensions, CPLGetExtension(name)) >= 0 ||
        (options->exclude && is_same_file(name, options->exclude)))
        return true;
    if (!hm_reserve(&list->scenes, &list->capacity, list->count + 1, sizeof *list->scenes, error))
        return false;
    /* A recipe may name this very folder. */
    GDALDatasetH dataset = hm_is_recipe_file(name) ? NULL : open_raster(name);
    const char *reason = dataset                   ? why_no_scene(dataset)
                         : hm_is_recipe_file(name) ? "it is a recipe"
                         : *CPLGetLastErrorMsg()   ? CPLGetLastErrorMsg()
                         : is_folder(name)         ? "it is another folder"
                                                   : "it is no raster that GDAL reads";
    if (reason) {
        list->left_out = CSLAppendPrintf(list->left_out, "%s is left out: %s", name, reason);
    } else {
        const double size = hm_ground_pixel_size(dataset);
        const int bands = count_bands(dataset, options);
        list->scenes[list->count++] =
            (hm_scene_file){CPLStrdup(name), size,
                            size * size * GDALGetRasterXSize(dataset) * GDALGetRasterYSize(dataset),
                            bands, digest_layout(dataset, bands)};
    }
    if (dataset)
        GDALClose(dataset);
    return true;
}

static char **add_entries(char **names, const char *folder)
{
    char **entries = VSIReadDir(folder);
    for (char **entry = entries; entry && *entry; entry++)
        if (**entry != '.')
            names = CSLAddString(names, CPLFormFilename(folder, *entry, NULL));
    CSLDestroy(entries);
    return names;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

bool hm_list_scenes(const char *name, const hm_band_options *options, hm_scene_list *list,
                    hm_error *error)
{
    char **lines = is_list(name) ? CSLLoad(name) : CSLAddString(NULL, name), **names = NULL;
    for (char **line = lines; line && *line; line++)
        names = !is_list(*line) && hm_holds_scenes(*line) ? add_entries(names, *line)
                                                          : CSLAddString(names, *line);
    const int count = CSLCount(names);
    if (names)
        qsort((void *)names, count, sizeof *names, by_name);
    bool ok = true;
    for (int i = 0; ok && names && i < count; i++)
        ok = (i > 0 && strcmp(names[i], names[i - 1]) == 0) ||
             add_file(list, names[i], options ? options : &(hm_band_options){0}, error);
    CSLDestroy(names);
    CSLDestroy(lines);
    return ok;
}

void hm_free_scene_list(hm_scene_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        CPLFree(list->scenes[i].name);
    free(list->scenes);
    CSLDestroy(list->left_out);
    *list = (hm_scene_list){0};
}

#include "formats/inputs.h"

#include <string.h>
#include <sys/stat.h>

#include <cpl_string.h>
#include <gdal_utils.h>
#include <ogr_api.h>

#include "base/context.h"
#include "formats/options.h"
#include "geo/gdal_error.h"
#include "geo/vector_file.h"
#include "source/lent.h"

#include "source/dependencies.h"
#include "source/guard.h"

/* A dataset of our own, to be closed as any other, that reads the caller's. */
static GDALDatasetH view_of(GDALDatasetH lent, const char *name)
{
    GDALTranslateOptions *options = GDALTranslateOptionsNew((char *[]){"-of", "VRT", NULL}, NULL);
    GDALDatasetH view = GDALTranslate("", lent, options, NULL);
    GDALTranslateOptionsFree(options);
    if (view) {
        GDALFlushCache(view); /* or it would be saved under its name, which is for messages */
        GDALSetDescription(view, name);
    }
    return view;
}

GDALDatasetH hm_open_raster(const char *name, hm_error *error)
{
    GDALDatasetH lent = hm_lent_dataset(name);
    CPLErrorReset();
    GDALDatasetH dataset =
        lent ? view_of(lent, name)
             : GDALOpenEx(name, GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR, NULL, NULL, NULL);
    if (!dataset) {
        hm_set_gdal_error(error, "cannot open %s as a raster", name);
    } else if (GDALGetRasterCount(dataset) == 0) {
        hm_set_error(error, "%s has no bands: name one of the subdatasets that gdalinfo lists",
                     name);
        GDALClose(dataset);
        dataset = NULL;
    }
    return dataset;
}

bool hm_read_window(GDALRasterBandH band, hm_window window, void *to, GDALDataType type,
                    hm_error *error)
{
    /* GDAL 3.6 reports a VRT's missing source, and then reads zeroes. */
    const int width = (int)window.width, height = (int)window.height;
    GDALRasterIOExtraArg extra;
    INIT_RASTERIO_EXTRA_ARG(extra);
    extra.pfnProgress = hm_only_cancel.report;
    CPLErrorReset();
    if (GDALRasterIOEx(band, GF_Read, (int)window.x, (int)window.y, width, height, to, width,
                       height, type, 0, 0, &extra) == CE_None &&
        CPLGetLastErrorType() != CE_Failure)
        return true;
    GDALDatasetH dataset = GDALGetBandDataset(band);
    return hm_fail_gdal(error, "cannot read %s", dataset ? GDALGetDescription(dataset) : "a mask");
}

bool hm_recipe_of_arguments(const char *source, char **options, const char *default_product,
                            hm_recipe *recipe, hm_error *error)
{
    *recipe = (hm_recipe){0};
    if (CSLFetchNameValue(options, "product") ||
        !(hm_is_recipe_string(source) || hm_is_recipe_file(source)))
        recipe->source = CPLStrdup(source);
    else if (!hm_recipe_read(source, recipe, error))
        return false;
    if (!CSLFetchNameValue(recipe->options, "product"))
        recipe->options = CSLSetNameValue(recipe->options, "product", default_product);
    recipe->options = CSLMerge(recipe->options, options);
    return true;
}

GDALDatasetH hm_open_recipe(const hm_recipe *recipe, hm_error *error)
{
    char *name = hm_recipe_to_string(recipe);
    GDALDatasetH dataset = hm_open_raster(name, error);
    CPLFree(name);
    if (!dataset && CPLGetLastErrorType() == CE_Failure)
        hm_set_error(error, "%s", CPLGetLastErrorMsg());
    return dataset;
}

OGRLayerH hm_open_layer(const char *name, const char *layer, GDALDatasetH *dataset, hm_error *error)
{
    CPLErrorReset();
    *dataset = hm_open_vectors(name, GDAL_OF_VERBOSE_ERROR);
    if (!*dataset) {
        hm_set_gdal_error(error, "cannot open %s", name);
        return NULL;
    }
    OGRLayerH found = NULL;
    int matches = 0;
    char names[1024] = "";
    for (int i = 0; i < GDALDatasetGetLayerCount(*dataset); i++) {
        OGRLayerH candidate = GDALDatasetGetLayer(*dataset, i);
        if (OGR_L_GetGeomType(candidate) == wkbNone)
            continue;
        CPLStrlcat(names, *names ? ", " : "", sizeof names);
        CPLStrlcat(names, OGR_L_GetName(candidate), sizeof names);
        if (!layer || EQUAL(layer, OGR_L_GetName(candidate))) {
            found = candidate;
            matches++;
        }
    }
    if (!*names)
        hm_set_error(error,
                     "%s has no layer with geometries (a CSV file needs the columns lon and lat, x "
                     "and y, or WKT)",
                     name);
    else if (matches == 0)
        hm_set_error(error, "%s has no layer '%s': its layers are %s", name, layer, names);
    else if (matches > 1)
        hm_set_error(error,
                     "%s has several layers (%s): choose one with --layer, and keep an --area "
                     "in a file of its own",
                     name, names);
    return matches == 1 ? found : NULL;
}

static bool parse_box(const char *text, double corners[4])
{
    char **words = CSLTokenizeString2(text, ", ", 0);
    bool ok = CSLCount(words) == 4;
    for (int i = 0; ok && i < 4; i++)
        ok = hm_parse_number(words[i], &corners[i]) && isfinite(corners[i]);
    CSLDestroy(words);
    return ok;
}

hm_shapes *hm_shapes_of_area(const char *area, const hm_canvas *canvas, hm_error *error)
{
    double c[4];
    if (parse_box(area, c))
        return hm_shapes_of_box("--area", (hm_box){c[0], c[1], c[2], c[3]}, canvas, error);
    GDALDatasetH dataset;
    OGRLayerH layer = hm_open_layer(area, NULL, &dataset, error);
    hm_shapes *shapes = layer ? hm_shapes_read(area, layer, canvas, 0, NULL, NULL, error) : NULL;
    if (dataset)
        GDALClose(dataset);
    else
        hm_set_error_as(error, error->code, "--area takes a vector file or XMIN,YMIN,XMAX,YMAX: %s",
                        error->message);
    return shapes;
}

static bool is_file(const char *name, const struct stat *file)
{
    struct stat other;
    return stat(name, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

bool hm_input_uses_file(const char *input, const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return strcmp(input, path) == 0;
    hm_dependencies found = {0};
    hm_guard guard;
    hm_guard_begin(&guard, NULL);
    hm_depend_on_name(&found, input, &guard.failure);
    hm_guard_end(&guard);
    bool uses = is_file(input, &file);
    for (size_t i = 0; i < found.count && !uses; i++)
        uses = is_file(found.files[i].path, &file);
    hm_free_dependencies(&found);
    return uses;
}

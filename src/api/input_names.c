#include "api/input_names.h"

#include <ctype.h>
#include <stdatomic.h>
#include <string.h>

#include <cpl_string.h>
#include <gdal_utils.h>

#include "api/register.h"
#include "geo/gdal_error.h"
#include "products/inputs.h"
#include "products/open.h"
#include "source/lent.h"
#include "source/paths.h"

/* All that GDAL knows of a raster but its pixels. For CPLFree(). */
static char *describe_raster(GDALDatasetH dataset)
{
    GDALDatasetH copy =
        GDALCreateCopy(GDALGetDriverByName("VRT"), "", dataset, FALSE, NULL, NULL, NULL);
    CSLConstList xml = copy ? GDALGetMetadata(copy, "xml:VRT") : NULL;
    char *text = xml ? CPLStrdup(xml[0]) : NULL;
    GDALClose(copy);
    return text;
}

static bool same_raster(GDALDatasetH a, GDALDatasetH b)
{
    char *first = describe_raster(a), *second = describe_raster(b);
    const bool same = first && second && strcmp(first, second) == 0;
    CPLFree(first);
    CPLFree(second);
    return same;
}

/* A filter shows in the count, and most open options in the rest. */
static bool same_layer(OGRLayerH a, OGRLayerH b)
{
    return OGR_FD_IsSame(OGR_L_GetLayerDefn(a), OGR_L_GetLayerDefn(b)) &&
           OGR_L_GetFeatureCount(a, TRUE) == OGR_L_GetFeatureCount(b, TRUE);
}

static bool is_as_saved(GDALDatasetH dataset)
{
    const char *name = GDALGetDescription(dataset);
    char *absolute = hm_resolve_name(name, NULL);
    const bool is_relative = strcmp(absolute, name) != 0; /* to a folder that may have been left */
    CPLFree(absolute);
    const bool is_xml = *name == '<'; /* which may name its sources likewise */
    if (!*name || is_relative || is_xml || GDALGetAccess(dataset) != GA_ReadOnly)
        return false;
    const bool is_raster = GDALGetRasterCount(dataset) > 0;
    const int layers = is_raster ? 0 : GDALDatasetGetLayerCount(dataset);
    hm_gdal_error_state state;
    hm_silence_gdal(&state);
    GDALDatasetH saved =
        GDALOpenEx(name, is_raster ? GDAL_OF_RASTER : GDAL_OF_VECTOR, NULL, NULL, NULL);
    bool same =
        saved && GDALGetDatasetDriver(saved) == GDALGetDatasetDriver(dataset) &&
        (is_raster ? same_raster(dataset, saved) : GDALDatasetGetLayerCount(saved) == layers);
    for (int i = 0; same && i < layers; i++)
        same = same_layer(GDALDatasetGetLayer(dataset, i), GDALDatasetGetLayer(saved, i));
    GDALClose(saved);
    hm_end_silence(&state);
    return same;
}

/* A product's name with its open options in it, by which a command finds a map's probabilities. For
 * CPLFree(). NULL for any other dataset, or if that name now means another source or model. */
static char *name_product(GDALDatasetH dataset)
{
    const hm_product *product = hm_product_of_dataset(dataset);
    if (!product)
        return NULL;
    hm_gdal_error_state state;
    hm_silence_gdal(&state);
    hm_error ignored;
    hm_product *again = hm_product_of_recipe(&product->recipe, &ignored);
    hm_end_silence(&state);
    const char *hash = product->resolved.model_hash;
    char **first = hm_product_inputs(product), **second = again ? hm_product_inputs(again) : NULL;
    const bool same = again && strcmp(*first, *second) == 0 &&
                      (!hash || strcmp(hash, again->resolved.model_hash) == 0);
    CSLDestroy(first);
    CSLDestroy(second);
    hm_product_close(again);
    return same ? hm_recipe_to_string(&product->recipe) : NULL;
}

/* GeoPackage holds every type of geometry, and has a spatial index. */
static const char *copy_vectors(GDALDatasetH dataset, hm_input_names *names, hm_error *error)
{
    static atomic_ullong count;
    names->copies =
        CSLAddString(names->copies, CPLSPrintf("/vsimem/open-dataset-%llu.gpkg", ++count));
    const char *name = names->copies[CSLCount(names->copies) - 1];
    char *words[] = {"-f",
                     "GPKG",
                     "-unsetFid",
                     "-lco",
                     "FID=hamlet_fid",
                     "-lco",
                     "GEOMETRY_NAME=hamlet_geometry",
                     NULL};
    GDALVectorTranslateOptions *options = GDALVectorTranslateOptionsNew(words, NULL);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    GDALDatasetH copy = GDALVectorTranslate(name, NULL, 1, &dataset, options, NULL);
    CPLPopErrorHandler();
    GDALVectorTranslateOptionsFree(options);
    if (!copy) {
        hm_set_gdal_error(error, "cannot read the layers of an open dataset");
        return NULL;
    }
    GDALClose(copy);
    return name;
}

static const char *lend(GDALDatasetH dataset, hm_input_names *names, hm_error *error)
{
    char *name = hm_lend_dataset(dataset, error);
    if (!name)
        return NULL;
    names->has_open_rasters = true;
    names->loans = CSLAddString(names->loans, name);
    CPLFree(name);
    return names->loans[CSLCount(names->loans) - 1];
}

/* For CPLFree(). */
static char *name_dataset(const HamletInput *input, int number, hm_input_names *names,
                          hm_error *error)
{
    GDALDatasetH dataset = input->dataset;
    const char *description = GDALGetDescription(dataset);
    char **files = GDALGetFileList(dataset);
    names->files = CSLInsertStrings(names->files, -1, files);
    CSLDestroy(files);
    char *own = is_as_saved(dataset) ? CPLStrdup(description) : name_product(dataset);
    if (own) {
        /* A product may have a lent source. */
        names->has_open_rasters |= strstr(own, "open-dataset") != NULL;
        return own;
    }
    const char *name = (GDALGetRasterCount(dataset) ? lend : copy_vectors)(dataset, names, error);
    if (!name)
        return NULL;
    names->titles = CSLAddString(names->titles, name);
    names->titles = CSLAddString(names->titles,
                                 *description  ? description
                                 : input->flag ? CPLSPrintf("the dataset of --%.100s", input->flag)
                                               : CPLSPrintf("input %d", number));
    return CPLStrdup(name);
}

bool hm_name_inputs(int count, const HamletInput *inputs, hm_input_names *names, hm_error *error)
{
    for (int i = 0; i < count; i++) {
        if (!inputs || !inputs[i].name == !inputs[i].dataset)
            return hm_fail_as(error, HM_ERROR_ARGUMENT,
                              "input %d needs a name or a dataset, and not both", i + 1);
        char *name = inputs[i].name ? CPLStrdup(inputs[i].name)
                                    : name_dataset(&inputs[i], i + 1, names, error);
        if (!name)
            return false;
        if (inputs[i].flag)
            names->words =
                CSLAddNameValue(names->words, CPLSPrintf("--%.100s", inputs[i].flag), name);
        else
            names->operands = CSLAddString(names->operands, name);
        CPLFree(name);
    }
    return true;
}

void hm_input_names_free(hm_input_names *names)
{
    for (char **name = names->loans; name && *name; name++)
        hm_return_dataset(*name);
    for (char **name = names->copies; name && *name; name++)
        VSIUnlink(*name);
    CSLDestroy(names->operands);
    CSLDestroy(names->words);
    CSLDestroy(names->files);
    CSLDestroy(names->loans);
    CSLDestroy(names->copies);
    CSLDestroy(names->titles);
}

char *hm_with_titles(CSLConstList titles, const char *text)
{
    char *result = CPLStrdup(text);
    for (; titles && *titles; titles += 2) {
        const size_t length = strlen(titles[0]), title_length = strlen(titles[1]);
        size_t at = 0;
        for (const char *found; (found = strstr(result + at, titles[0]));) {
            const char *rest = found + length;
            const size_t start = (size_t)(found - result), size = strlen(result) + title_length + 1;
            at = start + length;
            if (isdigit((unsigned char)*rest)) /* a name with a longer number */
                continue;
            char *changed = CPLMalloc(size);
            snprintf(changed, size, "%.*s%s%s", (int)start, result, titles[1], rest);
            CPLFree(result);
            result = changed;
            at = start + title_length;
        }
    }
    return result;
}

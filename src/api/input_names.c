#include "api/input_names.h"

#include <stdatomic.h>
#include <string.h>

#include <cpl_string.h>
#include <gdal_utils.h>

#include "geo/crs.h"
#include "geo/gdal_error.h"
#include "source/lent.h"

/* All that GDAL knows of a raster but its pixels. For CPLFree(). */
static char *describe_raster(GDALDatasetH dataset)
{
    GDALDatasetH copy =
        GDALCreateCopy(GDALGetDriverByName("VRT"), "", dataset, FALSE, NULL, NULL, NULL);
    CSLConstList xml = copy ? GDALGetMetadata(copy, "xml:VRT") : NULL;
    char *text = xml ? CPLStrdup(xml[0]) : NULL;
    if (copy)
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
    if (!*name || GDALGetAccess(dataset) != GA_ReadOnly)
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
    if (saved)
        GDALClose(saved);
    hm_end_silence(&state);
    return same;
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

static const char *name_dataset(GDALDatasetH dataset, hm_input_names *names, hm_error *error)
{
    char **files = GDALGetFileList(dataset);
    names->files = CSLInsertStrings(names->files, -1, files);
    CSLDestroy(files);
    if (is_as_saved(dataset)) {
        /* A product may have a lent source. */
        names->has_open_rasters |= strstr(GDALGetDescription(dataset), "open-dataset") != NULL;
        return GDALGetDescription(dataset);
    }
    if (GDALGetRasterCount(dataset) == 0)
        return copy_vectors(dataset, names, error);
    char *name = hm_lend_dataset(dataset, error);
    if (!name)
        return NULL;
    names->has_open_rasters = true;
    names->loans = CSLAddString(names->loans, name);
    CPLFree(name);
    return names->loans[CSLCount(names->loans) - 1];
}

bool hm_name_inputs(int count, const HamletInput *inputs, hm_input_names *names, hm_error *error)
{
    for (int i = 0; i < count; i++) {
        if (!inputs || !inputs[i].name == !inputs[i].dataset)
            return hm_fail_as(error, HM_ERROR_ARGUMENT,
                              "input %d needs a name or a dataset, and not both", i);
        const char *name =
            inputs[i].name ? inputs[i].name : name_dataset(inputs[i].dataset, names, error);
        if (!name)
            return false;
        if (inputs[i].flag)
            names->words =
                CSLAddNameValue(names->words, CPLSPrintf("--%.100s", inputs[i].flag), name);
        else
            names->operands = CSLAddString(names->operands, name);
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
}

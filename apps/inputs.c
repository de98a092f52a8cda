#include "apps/inputs.h"

#include <string.h>
#include <sys/stat.h>

#include <cpl_string.h>

#include "apps/console.h"
#include "engine/recipe.h"

enum { MOST_NESTING = 6 };

GDALDatasetH hm_open_raster(const char *name, hm_error *error)
{
    CPLErrorReset();
    GDALDatasetH dataset =
        GDALOpenEx(name, GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR, NULL, NULL, NULL);
    if (!dataset) {
        hm_fail_gdal(error, "cannot open %s as a raster", name);
    } else if (GDALGetRasterCount(dataset) == 0) {
        hm_set_error(error, "%s has no bands: name one of the subdatasets that gdalinfo lists",
                     name);
        GDALClose(dataset);
        dataset = NULL;
    }
    return dataset;
}

static bool is_file(const char *name, const struct stat *file)
{
    struct stat other;
    return stat(name, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static bool uses_file(const char *input, const struct stat *file, int depth);

static bool recipe_uses_file(const char *input, const struct stat *file, int depth)
{
    hm_recipe recipe = {0};
    hm_error ignored;
    const bool uses = hm_recipe_read(input, &recipe, &ignored) &&
                      (is_file(CSLFetchNameValueDef(recipe.options, "model", ""), file) ||
                       uses_file(recipe.source, file, depth + 1));
    hm_recipe_free(&recipe);
    return uses;
}

static bool uses_file(const char *input, const struct stat *file, int depth)
{
    if (is_file(input, file))
        return true;
    if (depth > MOST_NESTING)
        return false;
    if (hm_is_recipe_string(input) || hm_is_recipe_file(input))
        return recipe_uses_file(input, file, depth);
    /* A mosaic's members are many, and only those that are VRTs are worth opening. */
    if (depth > 1 && !strstr(input, ".vrt"))
        return false;

    GDALDatasetH dataset = GDALOpenEx(input, GDAL_OF_RASTER | GDAL_OF_VECTOR, NULL, NULL, NULL);
    if (!dataset)
        return false;
    char **parts = GDALGetFileList(dataset);
    GDALClose(dataset);
    bool uses = false;
    for (char **part = parts; part && *part && !uses; part++)
        uses = strcmp(*part, input) != 0 && uses_file(*part, file, depth + 2);
    CSLDestroy(parts);
    return uses;
}

bool hm_input_uses_file(const char *input, const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return strcmp(input, path) == 0;
    CPLPushErrorHandler(CPLQuietErrorHandler);
    const bool uses = uses_file(input, &file, 0);
    CPLPopErrorHandler();
    CPLErrorReset();
    return uses;
}

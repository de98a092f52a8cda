#include "learn/map.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "formats/builtin_models.h"
#include "formats/inputs.h"
#include "geo/ground.h"
#include "kernels/class_names.h"
#include "kernels/patch.h"
#include "learn/class_raster.h"
#include "products/table.h"

/* A product's metadata, which gdal_translate keeps, tells of the image that it was made from. */
static void read_image_facts(hm_cell_grid *grid)
{
    const char *factor = GDALGetMetadataItem(grid->dataset, "pixel_factor", NULL);
    const char *size = GDALGetMetadataItem(grid->dataset, "source_size", NULL);
    const char *list[] = {CPLSPrintf("pixel_factor=%.20s", factor ? factor : ""), "device=cpu",
                          NULL};
    hm_options options;
    hm_error ignored;
    if (!size || !strchr(size, 'x') || !hm_parse_options(list, &options, &ignored) ||
        !options.pixel_factor.reduce)
        return;
    const double span =
        (double)HM_CELL * options.pixel_factor.reduce / options.pixel_factor.enlarge;
    const int64_t width = CPLAtoGIntBig(size), height = CPLAtoGIntBig(strchr(size, 'x') + 1);
    /* After a crop or a warp it is no longer true. */
    if (ceil((double)width / span - 1e-9) == (double)grid->width &&
        ceil((double)height / span - 1e-9) == (double)grid->height) {
        grid->image_span = span;
        grid->image_width = width;
        grid->image_height = height;
    }
}

bool hm_map_open(hm_map *map, const char *name, double pixel_size, hm_error *error)
{
    *map = (hm_map){.dataset = hm_open_raster(name, error)};
    return map->dataset && hm_check_class_raster(map->dataset, error) &&
           hm_map_adopt(map, map->dataset, name, pixel_size, error);
}

bool hm_map_adopt(hm_map *map, GDALDatasetH dataset, const char *name, double pixel_size,
                  hm_error *error)
{
    *map = (hm_map){.dataset = dataset};
    hm_cell_grid *grid = &map->grid;
    *grid = (hm_cell_grid){.dataset = map->dataset,
                           .dataset_span = 1,
                           .width = GDALGetRasterXSize(map->dataset),
                           .height = GDALGetRasterYSize(map->dataset)};
    read_image_facts(grid);

    const double size = hm_ground_pixel_size(map->dataset);
    grid->pixel_size = size > 0 ? size : pixel_size * (grid->image_span ? grid->image_span : 1);
    map->has_areas = grid->pixel_size > 0;
    if (size > 0 && pixel_size > 0)
        hm_warn_caller("%s has a CRS, so --pixel-size is not used", name);
    map->areas = hm_areas_create(map->dataset, grid->pixel_size, error);
    return map->areas != NULL;
}

void hm_map_close(hm_map *map)
{
    hm_areas_free(map->areas);
    if (map->dataset)
        GDALClose(map->dataset);
    *map = (hm_map){0};
}

double hm_map_area(hm_map *map, int64_t x, int64_t end, int64_t y)
{
    const double area = map->has_areas ? hm_area_of_run(map->areas, x, end, y) : 0;
    if (!isnan(area))
        return area;
    double sum = 0; /* some of the cells lie past the edge of the world */
    for (; x < end; x++)
        sum += fmax(hm_area_of_run(map->areas, x, x + 1, y), 0);
    return sum;
}

bool hm_map_settlement(const hm_map *map, const char *class_name, double *value, hm_error *error)
{
    char **names = hm_code_names(map->dataset);
    const int count = CSLCount(names);
    *value = hm_settlement_class(names, count);
    if (!class_name)
        return hm_check_not_imagery(map->dataset, error);
    char list[1024] = "";
    for (int code = 0; code < count; code++) {
        *value = code;
        if (hm_label_is_among(class_name, names[code]))
            return true;
        CPLStrlcat(list, *names[code] ? CPLSPrintf(", %.100s", names[code]) : "", sizeof list);
    }
    return (hm_parse_number(class_name, value) && *value == floor(*value)) ||
           hm_fail(error, "the map has no class '%s': --class takes a whole number%s", class_name,
                   list);
}

bool hm_same_grid(GDALDatasetH a, GDALDatasetH b)
{
    double g[6] = {0, 1, 0, 0, 0, 1}, h[6] = {0, 1, 0, 0, 0, 1};
    GDALGetGeoTransform(a, g);
    GDALGetGeoTransform(b, h);
    const int width = GDALGetRasterXSize(a), height = GDALGetRasterYSize(a);
    double apart = 0; /* at most, at any corner */
    for (int i = 0; i < 6; i++)
        apart += fabs(g[i] - h[i]) * (i % 3 == 0 ? 1 : i % 3 == 1 ? width : height);
    return width == GDALGetRasterXSize(b) && height == GDALGetRasterYSize(b) &&
           apart < 0.01 * hypot(g[1], g[4]);
}

/* The recipe that the dataset is, or that is the only source of a VRT; else NULL. For CPLFree(). */
static char *find_recipe(GDALDatasetH dataset)
{
    const char *driver = GDALGetDriverShortName(GDALGetDatasetDriver(dataset));
    if (EQUAL(driver, "HAMLET"))
        return CPLStrdup(GDALGetDescription(dataset));
    char **files = EQUAL(driver, "VRT") ? GDALGetFileList(dataset) : NULL;
    char *found = NULL;
    int count = 0;
    for (char **file = files; file && *file; file++)
        if ((hm_is_recipe_file(*file) || hm_is_recipe_string(*file)) && count++ == 0)
            found = *file;
    found = count == 1 ? CPLStrdup(found) : NULL;
    CSLDestroy(files);
    return found;
}

bool hm_map_is_lazy(const hm_map *map)
{
    char *name = find_recipe(map->dataset);
    const bool found = name != NULL;
    CPLFree(name);
    return found;
}

static bool open_own_probability(const hm_map *map, GDALDatasetH *probability, hm_error *error)
{
    char *name = find_recipe(map->dataset);
    hm_recipe recipe = {0};
    bool ok = !name || hm_recipe_read(name, &recipe, error);
    /* A VRT with a pixel function classifies the features itself. */
    const char *product = CSLFetchNameValueDef(recipe.options, "product", "");
    *probability = NULL;
    if (ok && (EQUAL(product, "settlement") || EQUAL(product, "features"))) {
        if (EQUAL(product, "features") &&
            EQUAL(CSLFetchNameValueDef(recipe.options, "model", "builtin"), "builtin"))
            recipe.options = CSLSetNameValue(recipe.options, "model", HM_BUILTIN_TEXTURES);
        recipe.options = CSLSetNameValue(recipe.options, "product", "probability");
        recipe.options = CSLSetNameValue(recipe.options, "threshold", NULL);
        *probability = hm_open_recipe(&recipe, error);
        ok = *probability != NULL;
    }
    if (*probability && !hm_same_grid(*probability, map->dataset)) {
        GDALClose(*probability);
        *probability = NULL;
    }
    hm_recipe_free(&recipe);
    CPLFree(name);
    return ok;
}

bool hm_map_open_probability(const hm_map *map, const char *name, GDALDatasetH *probability,
                             hm_error *error)
{
    if (!name)
        return open_own_probability(map, probability, error);
    *probability = hm_open_raster(name, error);
    if (!*probability || hm_same_grid(*probability, map->dataset))
        return *probability != NULL;
    GDALClose(*probability);
    *probability = NULL;
    return hm_fail(error, "%s is not on the map's grid", name);
}

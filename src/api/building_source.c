#include "api/building_source.h"

#include <string.h>

#include <cpl_string.h>

#include "formats/inputs.h"
#include "geo/gdal_error.h"
#include "geo/vector_file.h"
#include "products/open.h"
#include "source/scenes.h"

const char *const hm_building_source_without[] = {"product", "pixel_size", NULL};

static bool can_open(hm_mapped_file mapped, hm_error *error)
{
    GDALDatasetH dataset;
    const bool ok = hm_open_footprints(mapped.name, mapped.layer, &dataset, error) != NULL;
    GDALClose(dataset);
    return ok || hm_fail_as(error, error->code, "--missing-from%s: %s",
                            dataset ? ", whose layer is chosen with --missing-layer" : "",
                            error->message);
}

bool hm_begin_building_output(hm_call *call, hm_destination *to, hm_mapped_file mapped,
                              hm_error *error)
{
    if (mapped.layer && !mapped.name)
        return hm_fail_as(error, HM_ERROR_ARGUMENT, "--missing-layer needs --missing-from");
    return hm_check_destination(to, error) && (!mapped.name || can_open(mapped, error)) &&
           hm_begin_destination(call, to, error);
}

void hm_open_if_saved(hm_map *map, const hm_call *call, hm_number pixel_size)
{
    const char *name = call->operands[0];
    hm_error ignored;
    if (hm_is_recipe_string(name) || hm_is_recipe_file(name) || hm_holds_scenes(name))
        return;
    hm_gdal_error_state state;
    hm_silence_gdal(&state);
    if (!hm_map_open(map, name, pixel_size.value, &ignored))
        hm_map_close(map);
    hm_end_silence(&state);
}

bool hm_holds_vectors(const char *name)
{
    hm_gdal_error_state state;
    hm_silence_gdal(&state);
    VSIStatBufL status;
    const bool is_folder = VSIStatL(name, &status) == 0 && VSI_ISDIR(status.st_mode);
    GDALDatasetH dataset = hm_open_vectors(name, 0);
    const bool found =
        dataset && (!is_folder || STARTS_WITH(name, "/vsizip/") ||
                    strstr(GDALGetDriverShortName(GDALGetDatasetDriver(dataset)), "GDB"));
    GDALClose(dataset);
    hm_end_silence(&state);
    return found;
}

bool hm_check_no_options(const hm_call *call, hm_error *error)
{
    const char *first = call->options ? call->options[0] : NULL;
    return !first || hm_fail_as(error, HM_ERROR_ARGUMENT,
                                "%s is not imagery, so it takes no --%.*s: leave that out",
                                call->operands[0], (int)strcspn(first, "="), first);
}

static bool check_product(const char *name, const hm_map *saved, const char *asked,
                          const char *also, hm_error *error)
{
    const char *made = saved->name && GDALGetMetadataItem(saved->dataset, "hamlet_version", NULL)
                           ? GDALGetMetadataItem(saved->dataset, "product", NULL)
                           : NULL;
    if (made && EQUAL(made, also))
        return hm_fail(error,
                       "%s has lost some bands of its %s product, or their names: make it again",
                       name, also);
    return (!made && (EQUAL(asked, "buildings") || EQUAL(asked, also))) ||
           hm_fail(error, "%s is a %s product: give the imagery itself, or its %s product", name,
                   made ? made : asked, also);
}

hm_product *hm_open_for_counting(hm_call *call, const hm_map *saved, const char *also,
                                 hm_number pixel_size, hm_error *error)
{
    const char *name = call->operands[0];
    if (pixel_size.given)
        call->options =
            CSLSetNameValue(call->options, "pixel_size", CPLSPrintf("%.17gm", pixel_size.value));
    hm_recipe recipe;
    const bool ok =
        hm_recipe_of_arguments(name, call->options, "buildings", &recipe, error) &&
        check_product(name, saved, CSLFetchNameValue(recipe.options, "product"), also, error);
    hm_product *product = ok ? hm_product_of_recipe(&recipe, error) : NULL;
    hm_recipe_free(&recipe);
    return product;
}

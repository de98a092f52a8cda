#include "api/building_source.h"

#include <string.h>

#include <cpl_string.h>

#include "formats/inputs.h"
#include "geo/gdal_error.h"
#include "vector/writer.h"

const char *const hm_building_source_without[] = {"product", "pixel_size", NULL};

static bool can_open(hm_mapped_file mapped, hm_error *error)
{
    GDALDatasetH dataset;
    const bool ok = hm_open_footprints(mapped.name, mapped.layer, &dataset, error) != NULL;
    if (dataset)
        GDALClose(dataset);
    return ok || hm_fail_as(error, error->code, "--missing-from%s: %s",
                            dataset ? ", whose layer is chosen with --missing-layer" : "",
                            error->message);
}

hm_output *hm_begin_building_output(hm_call *call, const char *output, const char *format,
                                    hm_mapped_file mapped, hm_error *error)
{
    if (!output || (mapped.layer && !mapped.name)) {
        hm_set_error_as(error, HM_ERROR_ARGUMENT, "%s",
                        output ? "--missing-layer needs --missing-from"
                               : "name the output with -o, such as -o settlements.gpkg");
        return NULL;
    }
    for (char **option = call->options; option && *option; option++)
        if (hm_path_in_option(*option))
            call->inputs = CSLAddString(call->inputs, hm_path_in_option(*option));
    return hm_check_destination(&(hm_destination){.name = output, .format = format}, error) &&
                   (!mapped.name || can_open(mapped, error))
               ? hm_call_output(call, output, error)
               : NULL;
}

GDALDatasetH hm_open_if_saved(const hm_call *call)
{
    const char *name = call->operands[0];
    if (hm_is_recipe_string(name) || hm_is_recipe_file(name))
        return NULL;
    hm_gdal_error_state state;
    hm_error ignored;
    hm_silence_gdal(&state);
    GDALDatasetH dataset = hm_open_raster(name, &ignored);
    hm_end_silence(&state);
    return dataset;
}

bool hm_check_no_options(const hm_call *call, hm_error *error)
{
    const char *first = call->options ? call->options[0] : NULL;
    return !first || hm_fail_as(error, HM_ERROR_ARGUMENT,
                                "%s is not imagery, so it takes no --%.*s: leave that out",
                                call->operands[0], (int)strcspn(first, "="), first);
}

bool hm_recipe_for_buildings(hm_call *call, GDALDatasetH saved, const char *product,
                             hm_number pixel_size, hm_recipe *recipe, hm_error *error)
{
    const char *name = call->operands[0];
    if (pixel_size.given)
        call->options =
            CSLSetNameValue(call->options, "pixel_size", CPLSPrintf("%.17gm", pixel_size.value));
    if (!hm_recipe_of_arguments(name, call->options, product, recipe, error))
        return false;
    const char *other = saved && GDALGetMetadataItem(saved, "hamlet_version", NULL)
                            ? GDALGetMetadataItem(saved, "product", NULL)
                            : NULL;
    if (other && EQUAL(other, product))
        return hm_fail(error,
                       "%s has lost some bands of its %s product, or their names: make it again",
                       name, product);
    other = other ? other : CSLFetchNameValue(recipe->options, "product");
    return EQUAL(other, product) ||
           hm_fail(error, "%s is a %s product: give the imagery itself, or its %s product", name,
                   other, product);
}

/* hamlet buildings: a polygon for each building, from imagery or a raster of roofs. */
#include <stdlib.h>

#include <cpl_string.h>

#include "api/building_source.h"
#include "learn/map_class.h"
#include "vector/building_layer.h"

typedef struct settings {
    hm_destination to;
    const char *area, *class_name, *probability, *since;
    hm_mapped_file mapped;
    hm_number min_area, pixel_size;
} settings;

static bool is_buildings_product(GDALDatasetH raster)
{
    const char *product = GDALGetMetadataItem(raster, "product", NULL);
    return product && EQUAL(product, "buildings");
}

/* Taken for imagery, a mask would give a map of nonsense. */
static bool check_not_mask(GDALDatasetH raster, const char *name, hm_error *error)
{
    enum { SIDE = 512, MOST_VALUES = 3 };
    if (GDALGetRasterCount(raster) > 1)
        return true;
    const hm_window whole = {0, 0, GDALGetRasterXSize(raster), GDALGetRasterYSize(raster)};
    const hm_window middle = {(whole.width - SIDE) / 2, (whole.height - SIDE) / 2, SIDE, SIDE};
    uint8_t *places = hm_allocate(SIDE, SIDE, error);
    if (!places)
        return false;
    hm_codes codes = {0};
    hm_error ignored;
    const bool is_mask =
        hm_read_codes(raster, hm_window_intersect(middle, whole), &codes, places, &ignored) &&
        codes.count > 0 && codes.count <= MOST_VALUES && hm_check_not_imagery(raster, &ignored);
    free(places);
    return !is_mask || hm_fail(error,
                               "%s looks like a mask, not imagery: give the value of its roofs, "
                               "such as --class 1",
                               name);
}

static bool open_maps(const settings *s, hm_call *call, hm_buildings *buildings, hm_error *error)
{
    const char *name = call->operands[0];
    hm_map *roofs = &buildings->roofs;
    hm_open_if_saved(roofs, call, s->pixel_size);
    if (roofs->name && (s->class_name || is_buildings_product(roofs->dataset))) {
        if (!hm_map_check_counts(roofs, error) ||
            !hm_check_class_raster(roofs->dataset, roofs->name, error) ||
            !hm_check_no_options(call, error))
            return false;
        if (s->since)
            return hm_fail_as(
                error, HM_ERROR_ARGUMENT,
                "--since compares imagery, and %s is a map of roofs: give the imagery", name);
    } else {
        hm_product *product =
            !roofs->name || check_not_mask(roofs->dataset, name, error)
                ? hm_open_for_counting(call, roofs, "buildings", s->pixel_size, error)
                : NULL;
        hm_map_close(roofs);
        if (!hm_buildings_of_product(buildings, product, name, error) ||
            !hm_compare_buildings(buildings, s->since, error))
            return false;
    }
    if (s->probability)
        hm_map_close(&buildings->probability);
    buildings->wanted.was_named = s->class_name;
    return hm_map_settlement(roofs, s->class_name ? s->class_name : "1", &buildings->wanted.value,
                             error) &&
           (!s->probability ||
            hm_map_open_probability(&buildings->probability, roofs, s->probability,
                                    buildings->wanted.value, error)) &&
           hm_map_limit(roofs, s->area, error);
}

static void report(const hm_building_layer *layer, bool has_counts, const settings *s,
                   hm_call *call)
{
    const int64_t outlines = hm_count_outlines(layer);
    call->progress->report(1, "", call->progress->argument);
    fprintf(call->report, "%lld building%s, %.0f m2, in %s\n", (long long)outlines,
            outlines == 1 ? "" : "s", layer->area, s->to.name);
    if (has_counts && round(layer->count) != (double)outlines)
        fprintf(call->report, "An outline may hold several: building_count adds up to %.0f\n",
                layer->count);
    hm_json_add_integer(call->result, "buildings", outlines);
    hm_json_add_number(call->result, "building_count", has_counts ? layer->count : NAN);
    hm_json_add_number(call->result, "area_m2", layer->area);
    if (s->since)
        hm_report_change_totals(&layer->change, call->report, call->result);
    if (s->mapped.name) {
        fprintf(call->report, "%lld more left out, as already in %s\n", (long long)layer->mapped,
                s->mapped.name);
        hm_json_add_integer(call->result, "mapped", layer->mapped);
    }
}

static bool run(void *context, hm_call *call, hm_error *error)
{
    settings *s = context;
    hm_building_layer layer = {.compares = s->since != NULL};
    hm_buildings buildings = {.min_area = s->min_area.given ? s->min_area.value : HM_LEAST_BUILDING,
                              .sink = hm_building_layer_add,
                              .context = &layer};
    bool ok = hm_begin_building_output(call, &s->to, s->mapped, error) &&
              open_maps(s, call, &buildings, error) &&
              hm_building_layer_open(&layer, &buildings.roofs, s->mapped, &s->to, error) &&
              hm_outline_buildings(&buildings, call->progress, error);
    ok = hm_building_layer_close(&layer, ok, error);
    if (ok)
        report(&layer, buildings.roofs.product, s, call);
    hm_buildings_free(&buildings);
    return ok;
}

static const hm_flag flags[] = {
    HM_OUTPUT_FLAGS(offsetof(settings, to), "the vector file to write"),
    {"min-area", HM_FLAG_AREA, offsetof(settings, min_area), "AREA",
     "leave out smaller roofs (default: 3m2)", 0, 0},
    HM_MISSING_FLAGS(offsetof(settings, mapped), "keep only the buildings that this file lacks"),
    HM_SINCE_FLAG(offsetof(settings, since)),
    HM_AREA_FLAG(offsetof(settings, area)),
    {"class", HM_FLAG_TEXT, offsetof(settings, class_name), "CLASS",
     "take IMAGE for a mask, whose roofs have this value or name", 0, 0},
    {"probability", HM_FLAG_INPUT, offsetof(settings, probability), "RASTER",
     "for mean_prob from a saved raster of roofs, its building_probability", 0, 0},
    {"pixel-size", HM_FLAG_LENGTH, offsetof(settings, pixel_size), "LENGTH",
     "with no CRS, the size of a pixel of the imagery", 0, 0},
    {0}};

const hm_command hm_buildings_command = {
    .name = "buildings",
    .summary = "outline each building",
    .usage = "IMAGE -o FILE",
    .description =
        "Writes a simplified polygon for each building of imagery or of a buildings product,\n"
        "with its id, area_m2, mean_prob and building_count. Those that are nearly\n"
        "rectangles become rectangles, and no two overlap.",
    .least_operands = 1,
    .most_operands = 1,
    .flags = flags,
    .settings_size = sizeof(settings),
    .products = "buildings",
    .without = hm_building_source_without,
    .writes = true,
    .run = run};

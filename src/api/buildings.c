/* hamlet buildings: a polygon for each building, from imagery or a raster of roofs. */
#include "vector/buildings.h"

#include <stdlib.h>

#include <cpl_string.h>

#include "api/building_source.h"
#include "formats/inputs.h"
#include "formats/json_output.h"
#include "learn/class_raster.h"
#include "vector/density.h"

typedef struct settings {
    const char *output, *format, *class_name, *probability;
    hm_mapped_file mapped;
    hm_number min_area, pixel_size;
} settings;

typedef struct sources {
    hm_map roofs;
    GDALDatasetH probability;
} sources;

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

static bool open_imagery(const settings *s, hm_call *call, GDALDatasetH saved, sources *from,
                         hm_error *error)
{
    const char *name = call->operands[0];
    hm_recipe recipe;
    GDALDatasetH roofs = NULL;
    if (hm_recipe_for_buildings(call, saved, "buildings", s->pixel_size, &recipe, error) &&
        (!saved || check_not_mask(saved, name, error)))
        roofs = hm_open_recipe(&recipe, error);
    bool ok = roofs && hm_adopt_counts(&from->roofs, roofs, name, 0, error);
    if (ok && !s->probability) {
        recipe.options = CSLSetNameValue(recipe.options, "product", "building_probability");
        recipe.options = CSLSetNameValue(recipe.options, "threshold", NULL);
        from->probability = hm_open_recipe(&recipe, error);
        ok = from->probability != NULL;
    }
    hm_recipe_free(&recipe);
    return ok;
}

static bool open_sources(const settings *s, hm_call *call, sources *from, hm_error *error)
{
    GDALDatasetH saved = hm_open_if_saved(call);
    bool ok;
    if (saved && (s->class_name || is_buildings_product(saved))) {
        ok = hm_adopt_counts(&from->roofs, saved, call->operands[0], s->pixel_size.value, error) &&
             hm_check_class_raster(saved, error) && hm_check_no_options(call, error);
    } else {
        ok = open_imagery(s, call, saved, from, error);
        if (saved)
            GDALClose(saved);
    }
    return ok && (!s->probability ||
                  hm_map_open_probability(&from->roofs, s->probability, &from->probability, error));
}

static void report(const hm_building_totals *totals, const settings *s, hm_call *call)
{
    call->progress->report(1, "", call->progress->argument);
    fprintf(call->report, "%lld building%s, %.0f m2, in %s\n", (long long)totals->buildings,
            totals->buildings == 1 ? "" : "s", totals->area, s->output);
    hm_json_add_text(call->result, "output", s->output);
    hm_json_add_integer(call->result, "buildings", totals->buildings);
    hm_json_add_number(call->result, "area_m2", totals->area);
    if (s->mapped.name) {
        fprintf(call->report, "%lld more left out, as already in %s\n", (long long)totals->mapped,
                s->mapped.name);
        hm_json_add_integer(call->result, "mapped", totals->mapped);
    }
}

static bool run(void *context, hm_call *call, hm_error *error)
{
    const settings *s = context;
    const hm_destination to = {
        hm_begin_building_output(call, s->output, s->format, s->mapped, error), s->output,
        s->format, NULL};
    sources from = {0};
    hm_building_plan plan = {.map = &from.roofs,
                             .min_area = s->min_area.given ? s->min_area.value : HM_LEAST_BUILDING,
                             .mapped = s->mapped};
    hm_building_totals totals = {0};
    bool ok =
        to.output && open_sources(s, call, &from, error) &&
        hm_map_settlement(&from.roofs, s->class_name ? s->class_name : "1", &plan.value, error);
    if (from.probability)
        plan.probability = GDALGetRasterBand(from.probability, 1);
    ok = hm_output_end(to.output,
                       ok && hm_write_buildings(&plan, &to, &totals, call->progress, error), error);
    if (ok)
        report(&totals, s, call);
    if (from.probability)
        GDALClose(from.probability);
    hm_map_close(&from.roofs);
    return ok;
}

static const hm_flag flags[] = {
    {"output", HM_FLAG_OUTPUT, offsetof(settings, output), "FILE", "the vector file to write", 0,
     0},
    {"format", HM_FLAG_TEXT, offsetof(settings, format), "DRIVER",
     "its format, such as GPKG; by default, from the extension", 0, 0},
    {"min-area", HM_FLAG_AREA, offsetof(settings, min_area), "AREA",
     "leave out smaller roofs (default: 3m2)", 0, 0},
    HM_MISSING_FLAGS(offsetof(settings, mapped), "keep only the buildings that this file lacks"),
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
        "with its id, area_m2 and mean_prob. Those that are nearly rectangles become\n"
        "rectangles, and no two overlap.",
    .least_operands = 1,
    .most_operands = 1,
    .flags = flags,
    .settings_size = sizeof(settings),
    .products = "buildings",
    .without = hm_building_source_without,
    .writes = true,
    .run = run};

/* hamlet extents: settlements by GRID3's rules, from imagery, a density raster or footprints. */
#include "vector/extents.h"

#include <string.h>

#include <cpl_string.h>

#include "api/building_source.h"
#include "formats/inputs.h"
#include "formats/json_output.h"
#include "geo/gdal_error.h"
#include "geo/vector_file.h"
#include "vector/density.h"

typedef struct settings {
    const char *output, *format, *layer;
    hm_mapped_file mapped;
    hm_number cell, built_up_area, margin, pixel_size;
    int cell_buildings, dense_buildings, small_settlement; /* 0 if not given */
} settings;

static bool read_rules(const settings *s, hm_extent_rules *rules, hm_error *error)
{
    const hm_extent_rules usual = HM_GRID3_RULES;
    const double cell = s->cell.given ? s->cell.value : usual.cell;
    *rules = (hm_extent_rules){
        .cell = cell,
        .cell_buildings = s->cell_buildings ? s->cell_buildings : usual.cell_buildings,
        .dense_buildings = s->dense_buildings ? s->dense_buildings : usual.dense_buildings,
        .built_up_area = s->built_up_area.given ? s->built_up_area.value : usual.built_up_area,
        .small_settlement = s->small_settlement ? s->small_settlement : usual.small_settlement,
        .margin = s->margin.given ? s->margin.value : usual.margin * cell / usual.cell};
    if (cell < 10 || cell > 10000)
        return hm_fail_as(error, HM_ERROR_ARGUMENT, "--cell must be from 10m to 10km");
    return (rules->margin >= 1 && rules->margin <= cell / 4) ||
           hm_fail_as(error, HM_ERROR_ARGUMENT,
                      "--margin must be from 1m to a quarter of --cell (%gm), so that settlements "
                      "stay apart",
                      cell / 4);
}

/* A folder is taken for scenes, even if there are vectors among them, unless it is a database. */
static bool holds_vectors(const char *name)
{
    hm_gdal_error_state state;
    hm_silence_gdal(&state);
    VSIStatBufL status;
    const bool is_folder = VSIStatL(name, &status) == 0 && VSI_ISDIR(status.st_mode);
    GDALDatasetH dataset = hm_open_vectors(name, 0);
    const bool found =
        dataset && (!is_folder || STARTS_WITH(name, "/vsizip/") ||
                    strstr(GDALGetDriverShortName(GDALGetDatasetDriver(dataset)), "GDB"));
    if (dataset)
        GDALClose(dataset);
    hm_end_silence(&state);
    return found;
}

static bool count_footprints(const settings *s, const hm_call *call, double side,
                             hm_count_grid *grid, const hm_progress *progress, hm_error *error)
{
    const char *name = call->operands[0];
    GDALDatasetH dataset;
    OGRLayerH layer = hm_open_footprints(name, s->layer, &dataset, error);
    const bool ok =
        layer && hm_check_no_options(call, error) &&
        hm_count_footprints(grid, name, layer, s->pixel_size.value, side, progress, error);
    if (dataset)
        GDALClose(dataset);
    return ok;
}

static bool count_buildings(const settings *s, hm_call *call, double side, hm_count_grid *grid,
                            const hm_progress *progress, hm_error *error)
{
    const char *name = call->operands[0];
    GDALDatasetH raster = s->layer ? NULL : hm_open_if_saved(call);
    if (s->layer || (!raster && holds_vectors(name)))
        return count_footprints(s, call, side, grid, progress, error);

    const bool is_saved = raster && hm_is_density(raster);
    if (!is_saved) {
        hm_recipe recipe;
        const bool ok =
            hm_recipe_for_buildings(call, raster, "density", s->pixel_size, &recipe, error);
        if (raster)
            GDALClose(raster);
        raster = ok ? hm_open_recipe(&recipe, error) : NULL;
        hm_recipe_free(&recipe);
    }
    hm_map map = {0};
    const bool ok =
        raster && hm_adopt_counts(&map, raster, name, is_saved ? s->pixel_size.value : 0, error) &&
        (!is_saved || hm_check_no_options(call, error)) &&
        hm_count_density(grid, &map, side, progress, error);
    hm_map_close(&map);
    return ok;
}

static void report(const hm_extent_totals *totals, bool has_roof_areas, const char *output,
                   hm_call *call)
{
    call->progress->report(1, "", call->progress->argument);
    int64_t count = 0;
    for (int type = 0; type < HM_SETTLEMENT_TYPES; type++)
        count += totals[type].settlements;
    fprintf(call->report, "%lld settlement%s in %s\n  %-16s %11s %11s %11s\n", (long long)count,
            count == 1 ? "" : "s", output, "type", "settlements", "buildings", "ha");
    json_object *types = json_object_new_object();
    for (int type = 0; type < HM_SETTLEMENT_TYPES; type++) {
        const hm_extent_totals *t = &totals[type];
        fprintf(call->report, "  %-16s %11lld %11.0f %11.1f\n", hm_settlement_types[type],
                (long long)t->settlements, t->buildings, t->area / 1e4);
        json_object *figures = json_object_new_object();
        hm_json_add_integer(figures, "settlements", t->settlements);
        hm_json_add_number(figures, "building_count", t->buildings);
        hm_json_add_number(figures, "building_area", has_roof_areas ? t->building_area : NAN);
        hm_json_add_number(figures, "area_m2", t->area);
        json_object_object_add(types, hm_settlement_types[type], figures);
    }
    hm_json_add_text(call->result, "output", output);
    hm_json_add_integer(call->result, "settlements", count);
    json_object_object_add(call->result, "types", types);
}

static bool run(void *context, hm_call *call, hm_error *error)
{
    const settings *s = context;
    hm_extent_rules rules;
    if (!read_rules(s, &rules, error))
        return false;
    const hm_destination to = {
        hm_begin_building_output(call, s->output, s->format, s->mapped, error), s->output,
        s->format, NULL};
    hm_count_grid grid = {0};
    hm_extent_totals totals[HM_SETTLEMENT_TYPES] = {0};
    hm_progress_part part;
    bool ok = to.output &&
              count_buildings(s, call, rules.cell, &grid, hm_part_of(&part, call->progress, 0, 0.9),
                              error) &&
              hm_write_extents(&grid, &rules, s->mapped, &to, totals,
                               hm_part_of(&part, call->progress, 0.9, 1), error);
    ok = hm_output_end(to.output, ok, error);
    if (ok)
        report(totals, grid.has_roof_areas, s->output, call);
    hm_count_grid_free(&grid);
    return ok;
}

static const hm_flag flags[] = {
    {"output", HM_FLAG_OUTPUT, offsetof(settings, output), "FILE", "the vector file to write", 0,
     0},
    {"format", HM_FLAG_TEXT, offsetof(settings, format), "DRIVER",
     "its format, such as GPKG; by default, from the extension", 0, 0},
    {"cell", HM_FLAG_LENGTH, offsetof(settings, cell), "LENGTH",
     "the side of the squares that buildings are counted in (default: 100m)", 0, 0},
    {"cell-buildings", HM_FLAG_INTEGER, offsetof(settings, cell_buildings), "N",
     "a square with this many is part of a settlement (default: 1)", 1, 1e9},
    {"dense-buildings", HM_FLAG_INTEGER, offsetof(settings, dense_buildings), "N",
     "a square with this many is dense (default: 13)", 1, 1e9},
    {"built-up-area", HM_FLAG_AREA, offsetof(settings, built_up_area), "AREA",
     "this much of touching dense squares makes a built_up_area (default: 0.4km2)", 0, 0},
    {"small-settlement", HM_FLAG_INTEGER, offsetof(settings, small_settlement), "N",
     "this many buildings make a small_settlement (default: 50)", 1, 1e9},
    {"margin", HM_FLAG_LENGTH, offsetof(settings, margin), "LENGTH",
     "from the buildings to the outline (default: a tenth of --cell)", 0, 0},
    HM_MISSING_FLAGS(offsetof(settings, mapped),
                     "keep only the settlements in which this file has no building"),
    {"layer", HM_FLAG_TEXT, offsetof(settings, layer), "NAME",
     "the layer of footprints, in a file that has several", 0, 0},
    {"pixel-size", HM_FLAG_LENGTH, offsetof(settings, pixel_size), "LENGTH",
     "with no CRS, the size of a pixel of the imagery, or of a unit of the footprints", 0, 0},
    {0}};

const hm_command hm_extents_command = {
    .name = "extents",
    .summary = "outline settlements, with their type and building count",
    .usage = "SOURCE -o FILE",
    .description =
        "Counts the buildings of imagery, a density raster or footprints in squares of\n"
        "100 m. Touching squares that have any are a settlement. Each gets an outline, id,\n"
        "type (hamlet, small_settlement or built_up_area, by GRID3's rules), building_count,\n"
        "building_area, area_m2, and a point inside it (lon, lat).",
    .least_operands = 1,
    .most_operands = 1,
    .flags = flags,
    .settings_size = sizeof(settings),
    .products = "density",
    .without = hm_building_source_without,
    .writes = true,
    .run = run};

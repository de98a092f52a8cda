/* hamlet extents: settlements by rules after GRID3's, from imagery, a density raster or footprints.
 */
#include "api/building_source.h"
#include "api/extent_flags.h"
#include "geo/vector_file.h"
#include "products/table.h"
#include "vector/count_density.h"
#include "vector/count_footprints.h"

typedef struct settings {
    hm_destination to;
    const char *layer, *area;
    hm_mapped_file mapped;
    hm_extent_flags rules;
    hm_number pixel_size;
} settings;

static bool count_footprints(const settings *s, const hm_call *call, double side,
                             hm_count_grid *grid, const hm_progress *progress, hm_error *error)
{
    const char *name = call->operands[0];
    GDALDatasetH dataset;
    const hm_footprint_source source = {name, hm_open_footprints(name, s->layer, &dataset, error),
                                        s->pixel_size.value, s->area};
    const bool ok = source.layer && hm_check_no_options(call, error) &&
                    hm_count_footprints(grid, &source, side, s->mapped, progress, error);
    GDALClose(dataset);
    return ok;
}

/* A density is opened as the buildings' `roofs`, so that one call closes whichever it is. */
static bool count_buildings(const settings *s, hm_call *call, double side, hm_buildings *buildings,
                            hm_count_grid *grid, const hm_progress *progress, hm_error *error)
{
    const char *name = call->operands[0];
    hm_map *map = &buildings->roofs;
    if (!s->layer)
        hm_open_if_saved(map, call, s->pixel_size);
    if (s->layer || (!map->name && hm_holds_vectors(name)))
        return count_footprints(s, call, side, grid, progress, error);

    bool ok;
    if (map->is_density) {
        ok = hm_check_no_options(call, error);
    } else {
        hm_product *product = hm_open_for_counting(call, map, "density", s->pixel_size, error);
        hm_map_close(map);
        ok = product && product->type == &hm_density_product
                 ? hm_map_of_product(map, product, name, 0, error)
                 : hm_buildings_of_product(buildings, product, name, error);
    }
    return ok && hm_map_check_counts(map, error) && hm_map_limit(map, s->area, error) &&
           hm_count_grid_open(grid, &map->frame, "the map", side, s->mapped, error) &&
           (map->is_density ? hm_count_density(grid, map, progress, error)
                            : hm_outline_buildings(buildings, progress, error));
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
    hm_json_add_integer(call->result, "settlements", count);
    json_object *types = hm_json_add_object(call->result, "types");
    for (int type = 0; type < HM_SETTLEMENT_TYPES; type++) {
        const hm_extent_totals *t = &totals[type];
        fprintf(call->report, "  %-16s %11lld %11.0f %11.1f\n", hm_settlement_types[type],
                (long long)t->settlements, t->buildings, t->area / 1e4);
        json_object *figures = hm_json_add_object(types, hm_settlement_types[type]);
        hm_json_add_integer(figures, "settlements", t->settlements);
        hm_json_add_number(figures, "building_count", t->buildings);
        hm_json_add_number(figures, "building_area", has_roof_areas ? t->building_area : NAN);
        hm_json_add_number(figures, "area_m2", t->area);
    }
}

static bool run(void *context, hm_call *call, hm_error *error)
{
    settings *s = context;
    hm_extent_rules rules;
    if (!hm_read_extent_flags(&s->rules, &rules, error) ||
        !hm_begin_building_output(call, &s->to, s->mapped, error))
        return false;
    hm_count_grid grid = {0};
    hm_extent_totals totals[HM_SETTLEMENT_TYPES] = {0};
    hm_progress_part part;
    hm_buildings buildings = {
        .min_area = HM_LEAST_BUILDING, .sink = hm_count_buildings, .context = &grid};
    hm_writer writer = {0};
    bool ok = count_buildings(s, call, rules.cell, &buildings, &grid,
                              hm_part_of(&part, call->progress, 0, 0.9), error) &&
              hm_open_extents(&writer, &grid, &s->to, error) &&
              hm_write_extents(&writer, &grid, &rules, totals, NULL,
                               hm_part_of(&part, call->progress, 0.9, 1), error);
    ok = hm_writer_close(&writer, ok, error);
    if (ok)
        report(totals, grid.has_roof_areas, s->to.name, call);
    hm_count_grid_free(&grid);
    hm_buildings_free(&buildings);
    return ok;
}

static const hm_flag flags[] = {
    HM_OUTPUT_FLAGS(offsetof(settings, to), "the vector file to write"),
    HM_EXTENT_FLAGS(offsetof(settings, rules)),
    HM_AREA_FLAG(offsetof(settings, area)),
    HM_MISSING_FLAGS(offsetof(settings, mapped),
                     "keep only the settlements with buildings that this file lacks"),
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
        "type (hamlet, small_settlement or built_up_area, after GRID3), building_count,\n"
        "building_area, area_m2, and a point inside it (lon, lat).",
    .least_operands = 1,
    .most_operands = 1,
    .flags = flags,
    .settings_size = sizeof(settings),
    .products = "buildings",
    .without = hm_building_source_without,
    .writes = true,
    .run = run};

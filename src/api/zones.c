/* hamlet zones: areas and counts for each zone of a layer, or each square of a grid. */
#include "vector/zones.h"

#include <math.h>

#include "api/building_source.h"
#include "geo/vector_file.h"
#include "vector/count_footprints.h"

typedef struct settings {
    hm_destination to;
    const char *layer, *area;
    hm_number grid, pixel_size;
} settings;

static void report(const hm_zone_table *table, int64_t count, const char *output, hm_call *call)
{
    call->progress->report(1, "", call->progress->argument);
    fprintf(call->report, "%lld zone%s in %s%s\n", (long long)count, count == 1 ? "" : "s", output,
            count == 1 ? ", with" : ", which add up to");
    hm_json_add_integer(call->result, "zones", count);
    json_object *totals = hm_json_add_object(call->result, "totals");
    for (int i = 0; i < table->column_count; i++) {
        double sum = 0;
        for (int64_t zone = 0; zone < table->zones; zone++)
            sum += fmax(table->columns[i].values[zone], 0);
        fprintf(call->report, "  %-20s %16.1f\n", table->columns[i].name, sum);
        hm_json_add_number(totals, table->columns[i].name, sum);
    }
}

static bool check_settings(const settings *s, const hm_call *call, hm_error *error)
{
    const char *fault = s->grid.given == (call->operand_count == 2)
                            ? "give either a file of zones or --grid, such as --grid 100m"
                        : s->grid.given && !(s->grid.value > 0) ? "--grid must be more than 0"
                        : s->grid.given && s->layer
                            ? "--layer is for a file of zones, not for --grid"
                            : NULL;
    return !fault || hm_fail_as(error, HM_ERROR_ARGUMENT, "%s", fault);
}

static bool check_squares(const hm_map *map, double side, const hm_destination *to, hm_error *error)
{
    double area;
    return side == 0 || (hm_map_whole_area(map, &area, error) &&
                         hm_check_row_count(to, area / (side * side), error));
}

static hm_zones *measure_map(const settings *s, const char *name, const hm_zone_source *source,
                             hm_map *map, const hm_progress *progress, hm_error *error)
{
    hm_zones *zones = NULL;
    if ((map->name || hm_map_open(map, name, s->pixel_size.value, error)) &&
        hm_map_check_counts(map, error) &&
        (map->is_density || hm_check_not_imagery(map->dataset, error)) &&
        hm_map_limit(map, s->area, error) && check_squares(map, source->grid, &s->to, error))
        zones = hm_zones_open(source, map, error);
    if (!zones)
        return NULL;
    const hm_pass pass = hm_zones_pass(zones);
    if ((!source->name ||
         hm_check_row_count(&s->to, (double)hm_zones_table(zones)->zones, error)) &&
        hm_run_pass(&pass, progress, error) && hm_zones_finish(zones, error))
        return zones;
    hm_zones_close(zones);
    return NULL;
}

/* --layer is the zones'. Of several layers, as `hamlet map` writes, the footprints are `buildings`.
 */
static hm_zones *count_footprints(const settings *s, const char *name, const hm_zone_source *source,
                                  hm_frame *frame, const hm_progress *progress, hm_error *error)
{
    GDALDatasetH dataset;
    OGRLayerH layer = hm_open_footprints(name, NULL, &dataset, error);
    if (!layer && dataset && GDALDatasetGetLayerCount(dataset) > 1) {
        GDALClose(dataset);
        layer = hm_open_footprints(name, "buildings", &dataset, error);
    }
    const hm_footprint_source footprints = {name, layer, s->pixel_size.value, s->area};
    hm_zones *zones =
        layer ? hm_count_footprints_in_zones(source, &footprints, frame, progress, error) : NULL;
    GDALClose(dataset);
    return zones;
}

static bool run(void *context, hm_call *call, hm_error *error)
{
    settings *s = context;
    if (!check_settings(s, call, error) || !hm_begin_destination(call, &s->to, error) ||
        !hm_check_destination(&s->to, error))
        return false;
    const char *name = call->operands[0];
    const hm_zone_source source = {call->operands[1], s->layer, s->grid.value};
    hm_map map = {0};
    hm_frame frame = {0};
    hm_progress_part part;
    const hm_progress *first = hm_part_of(&part, call->progress, 0, 0.9);
    hm_open_if_saved(&map, call, s->pixel_size);
    hm_zones *zones = !map.name && hm_holds_vectors(name)
                          ? count_footprints(s, name, &source, &frame, first, error)
                          : measure_map(s, name, &source, &map, first, error);
    int64_t count = 0;
    const bool ok = zones && hm_zones_write(zones, &s->to, &count,
                                            hm_part_of(&part, call->progress, 0.9, 1), error);
    if (ok)
        report(hm_zones_table(zones), count, s->to.name, call);
    hm_zones_close(zones);
    hm_frame_close(&frame);
    hm_map_close(&map);
    return ok;
}

static const hm_flag flags[] = {
    HM_OUTPUT_FLAGS(offsetof(settings, to), "the table (.csv, .xlsx) or vector file to write"),
    {"grid", HM_FLAG_LENGTH, offsetof(settings, grid), "LENGTH",
     "in place of ZONES, squares of this side, such as 100m", 0, 0},
    {"layer", HM_FLAG_TEXT, offsetof(settings, layer), "NAME",
     "the layer of zones, in a file that has several", 0, 0},
    HM_AREA_FLAG(offsetof(settings, area)),
    HM_PIXEL_SIZE_FLAG(offsetof(settings, pixel_size)),
    {0}};

const hm_command hm_zones_command = {
    .name = "zones",
    .summary = "add up a map's areas or counts by zone",
    .usage = "MAP [ZONES] -o FILE",
    .description =
        "Writes each zone with its own fields, its true area (area_m2), how much of that is\n"
        "nodata or off the map (unseen_m2), and the area of each class of the map, or the\n"
        "count and roof_area of a density raster. Cells on a zone's edge count by the share\n"
        "that it covers. Zones may overlap. MAP may also be footprints or points, such as\n"
        "the buildings of hamlet map after editing.",
    .least_operands = 1,
    .most_operands = 2,
    .flags = flags,
    .settings_size = sizeof(settings),
    .writes = true,
    .run = run};

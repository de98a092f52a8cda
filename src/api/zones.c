/* hamlet zones: areas and counts for each zone of a layer, or each square of a grid. */
#include "vector/zones.h"

#include <math.h>

#include "api/label_flags.h"
#include "formats/json_output.h"
#include "vector/density.h"

typedef struct settings {
    const char *output, *format, *layer;
    hm_number grid, pixel_size;
} settings;

static void report(const hm_zone_table *table, int64_t count, const char *output, hm_call *call)
{
    call->progress->report(1, "", call->progress->argument);
    fprintf(call->report, "%lld zone%s in %s%s\n", (long long)count, count == 1 ? "" : "s", output,
            count == 1 ? ", with" : ", which add up to");
    json_object *totals = json_object_new_object();
    for (int i = 0; i < table->column_count; i++) {
        double sum = 0;
        for (int64_t zone = 0; zone < table->zones; zone++)
            sum += fmax(table->columns[i].values[zone], 0);
        fprintf(call->report, "  %-20s %16.1f\n", table->columns[i].name, sum);
        hm_json_add_number(totals, table->columns[i].name, sum);
    }
    hm_json_add_text(call->result, "output", output);
    hm_json_add_integer(call->result, "zones", count);
    json_object_object_add(call->result, "totals", totals);
}

static bool check_settings(const settings *s, const hm_call *call, hm_error *error)
{
    const char *fault = !s->output ? "name the output with -o, such as -o wards.csv"
                        : s->grid.given == (call->operand_count == 2)
                            ? "give either a file of zones or --grid, such as --grid 100m"
                        : s->grid.given && !(s->grid.value > 0) ? "--grid must be more than 0"
                        : s->grid.given && s->layer
                            ? "--layer is for a file of zones, not for --grid"
                            : NULL;
    return !fault || hm_fail_as(error, HM_ERROR_ARGUMENT, "%s", fault);
}

static bool run(void *context, hm_call *call, hm_error *error)
{
    const settings *s = context;
    if (!check_settings(s, call, error))
        return false;
    const hm_zone_source source = {call->operands[1], s->layer, s->grid.value};
    const hm_destination to = {hm_call_output(call, s->output, error), s->output, s->format, NULL};
    hm_map map = {0};
    hm_zones *zones = NULL;
    if (to.output && hm_check_destination(&to, error) &&
        hm_open_counts(&map, call->operands[0], s->pixel_size.value, error))
        zones = hm_zones_open(&source, &map, error);
    hm_progress_part part;
    int64_t count = 0;
    bool ok = zones &&
              hm_zones_measure(zones, &map, hm_part_of(&part, call->progress, 0, 0.9), error) &&
              hm_zones_write(zones, &to, &count, hm_part_of(&part, call->progress, 0.9, 1), error);
    ok = hm_output_end(to.output, ok, error);
    if (ok)
        report(hm_zones_table(zones), count, s->output, call);
    hm_zones_close(zones);
    hm_map_close(&map);
    return ok;
}

static const hm_flag flags[] = {{"output", HM_FLAG_OUTPUT, offsetof(settings, output), "FILE",
                                 "the table (.csv, .xlsx) or vector file to write", 0, 0},
                                {"format", HM_FLAG_TEXT, offsetof(settings, format), "DRIVER",
                                 "its format, such as GPKG; by default, from the extension", 0, 0},
                                {"grid", HM_FLAG_LENGTH, offsetof(settings, grid), "LENGTH",
                                 "in place of ZONES, squares of this side, such as 100m", 0, 0},
                                {"layer", HM_FLAG_TEXT, offsetof(settings, layer), "NAME",
                                 "the layer of zones, in a file that has several", 0, 0},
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
        "that it covers. Zones may overlap.",
    .least_operands = 1,
    .most_operands = 2,
    .flags = flags,
    .settings_size = sizeof(settings),
    .writes = true,
    .run = run};

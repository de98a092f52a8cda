#include "api/assess/count.h"

#include <cpl_string.h>

#include "api/count/counted.h"
#include "api/count/squares.h"
#include "geo/gdal_error.h"
#include "geo/vector_file.h"
#include "vector/count_footprints.h"
#include "vector/rounding.h"

static bool is_district(const char *name)
{
    VSIStatBufL status;
    return VSIStatL(CPLFormFilename(name, "density.tif", NULL), &status) == 0;
}

static bool is_density(const char *name)
{
    hm_gdal_error_state state;
    hm_silence_gdal(&state);
    hm_map map = {0};
    hm_error ignored;
    const bool found = hm_map_open(&map, name, 0, &ignored) && map.is_density;
    hm_map_close(&map);
    hm_end_silence(&state);
    return found;
}

bool hm_assesses_count(const hm_call *call)
{
    return is_district(call->operands[0]) || hm_holds_squares(call->operands[1]) ||
           is_density(call->operands[0]);
}

/* The count that `hamlet map` gave, which leaves out density with no roof near; else NaN. */
static double headline_of(const char *path)
{
    hm_gdal_error_state state;
    hm_silence_gdal(&state);
    GDALDatasetH layers = GDALOpenEx(path, GDAL_OF_VECTOR, NULL, NULL, NULL);
    OGRLayerH sum = layers ? GDALDatasetExecuteSQL(
                                 layers, "SELECT TOTAL(building_count) FROM buildings", NULL, NULL)
                           : NULL;
    OGRFeatureH row = sum ? OGR_L_GetNextFeature(sum) : NULL;
    const double count = row ? OGR_F_GetFieldAsDouble(row, 0) : NAN;
    OGR_F_Destroy(row);
    if (sum)
        GDALDatasetReleaseResultSet(layers, sum);
    GDALClose(layers);
    hm_end_silence(&state);
    return count;
}

/* So that a zone has the figures that `hamlet map --counted` gives it. */
static bool add_buildings(hm_zones *zones, const char *path, const hm_map *density, hm_error *error)
{
    GDALDatasetH layers;
    const hm_footprint_source source = {.name = path,
                                        .layer = hm_open_layer(path, "buildings", &layers, error)};
    bool has_roof_areas;
    const bool ok =
        source.layer && hm_add_footprints_to_zones(zones, &source, &density->frame, &has_roof_areas,
                                                   &hm_only_cancel, error);
    GDALClose(layers);
    return ok;
}

/* With all that another program needs to repeat the estimate. */
static void report(const hm_count_check *check, double mapped, hm_call *call)
{
    const hm_total *total = &check->total;
    hm_report_count_check(check, "building_count", call);
    fprintf(call->report, "The map has %.0f", mapped);
    if (total->count.value > 0)
        fprintf(call->report, ", which is %.0f%% of that count", 100 * mapped / total->count.value);
    fputs(".\n", call->report);
    hm_json_add_number(call->result, "mapped_count", mapped);
    hm_json_add_number(call->result, "density_total", total->land.mapped);
    hm_json_add_number(call->result, "seen_m2", total->land.area);
    json_object *squares = hm_json_add_list(call->result, "squares");
    for (const hm_observation *s = check->observations; s < check->observations + check->count;
         s++) {
        json_object *square = hm_json_append_object(squares);
        hm_json_add_number(square, "count", s->count);
        hm_json_add_number(square, "density", s->land.mapped);
        hm_json_add_number(square, "seen_m2", s->land.area);
        hm_json_add_number(square, "weight", s->weight);
        hm_json_add_number(square, "chance", s->chance);
    }
}

static bool report_zones(const hm_count_check *check, hm_zones *zones, char **names, double mapped,
                         hm_call *call, hm_error *error)
{
    static const char *const columns[] = {"count", "estimated_count", "estimated_count_low",
                                          "estimated_count_high"};
    if (!hm_zones_finish(zones, error) || !hm_count_check_zones(check, zones, mapped, error))
        return false;
    const hm_zone_table *table = hm_zones_table(zones);
    json_object *list = hm_json_add_list(call->result, "zones");
    fputs("\n    mapped  estimated        low       high  zone\n", call->report);
    for (int64_t i = 0; i < table->zones; i++) {
        if (hm_zone_seen_area(table, i) == 0)
            continue;
        json_object *zone = hm_json_append_object(list);
        hm_json_add_text(zone, "zone", names[i]);
        double values[HM_COUNT(columns)];
        for (size_t c = 0; c < HM_COUNT(columns); c++) {
            values[c] = hm_zone_values(table, columns[c])[i];
            hm_json_add_number(zone, c ? columns[c] : "mapped_count", values[c]);
        }
        fprintf(call->report, "%10.0f %10.0f %10.0f %10.0f ", values[0], values[1],
                hm_round_low(values[2]), hm_round_high(values[3]));
        fprintf(call->report, " %s\n", names[i]);
    }
    return true;
}

bool hm_assess_count(const hm_assess_options *options, hm_call *call, hm_error *error)
{
    const hm_label_options *labels = &options->labels;
    const bool has_layer = labels->layer && !EQUAL(labels->layer, "squares");
    if (labels->classes || labels->buffer.given || options->stratified ||
        (!options->zones && (labels->field || has_layer)))
        return hm_fail_as(
            error, HM_ERROR_ARGUMENT,
            "counted squares take only --zones, --area and --pixel-size: to assess classes, "
            "give settlement.tif and their labels");
    const char *name = call->operands[0];
    hm_map map = {0};
    hm_count_check check = {0};
    hm_pass pass = {.grid = &map, .reducers = {&check.sums.reducer}};
    const hm_zone_source source = {options->zones, labels->layer, 0};
    hm_zones *zones = NULL;
    char **names = NULL;
    bool ok = hm_open_density(&map, name, options->pixel_size.value, error) &&
              hm_map_limit(&map, labels->area, error) &&
              hm_count_check_open(&check, (const char *const *)call->operands + 1, &map, error) &&
              (!source.name || ((zones = hm_zones_open(&source, &map, error)) &&
                                (names = hm_zones_names(zones, labels->field, error))));
    if (zones)
        pass.reducers[1] = hm_zones_pass(zones).reducers[0];
    ok = ok && hm_run_pass(&pass, call->progress, error) && hm_count_check_finish(&check, error);
    char *layers = CPLStrdup(CPLFormFilename(name, "settlements.gpkg", NULL));
    const double headline = ok && is_district(name) && !labels->area ? headline_of(layers) : NAN;
    const double of_density = check.total.land.mapped;
    const bool has_buildings = headline > 0;
    if (ok)
        report(&check, isnan(headline) ? of_density : headline, call);
    if (ok && zones)
        ok = (!has_buildings || add_buildings(zones, layers, &map, error)) &&
             report_zones(&check, zones, names, has_buildings ? headline : of_density, call, error);
    CPLFree(layers);
    CSLDestroy(names);
    hm_zones_close(zones);
    hm_count_check_free(&check);
    hm_map_close(&map);
    return ok;
}

#include "api/map/district.h"

#include <math.h>
#include <stdlib.h>

#include <cpl_string.h>

#include "geo/gdal_error.h"
#include "kernels/patch.h"
#include "learn/map_class.h"
#include "maps/pass.h"
#include "products/open.h"

enum { OVERVIEW_SIDE = 1200 };

/* A former building is in no square, and so in no row of the list. */
static bool take_building(hm_district *self, hm_building *building, int64_t zone, hm_error *error)
{
    hm_field_value more[HM_MOST_FIELDS];
    hm_square *square = NULL;
    return (hm_is_former(building->status) ||
            (square = hm_count_building(&self->squares, building, error))) &&
           hm_list_building(&self->list, building, square, zone, more, error) &&
           hm_add_growth(&self->growth, building, self->outlines.writer.count + 1, error) &&
           hm_write_building(&self->outlines, building, more, error);
}

static bool take_buildings(void *context, hm_building *buildings, size_t count, hm_error *error)
{
    hm_district *self = context;
    int64_t *zones = hm_allocate(count, sizeof *zones, error);
    bool ok = zones &&
              (!self->zones ||
               hm_zones_count(self->zones, buildings, count, 1.0 / HM_CELL, zones, error)) &&
              (!self->plan.since ||
               hm_add_growth_to_zones(&self->growth, self->zones, buildings, count, error));
    for (size_t i = 0; ok && i < count; i++)
        ok = take_building(self, &buildings[i], self->zones ? zones[i] : -1, error);
    free(zones);
    return ok;
}

static bool open_zones(hm_district *self, hm_error *error)
{
    if (!(self->zones = hm_zones_open(&self->plan.zones, &self->settlement, error)))
        return false;
    self->list.zones = hm_zones_table(self->zones)->zones;
    return hm_zones_count(self->zones, NULL, 0, 1, NULL, error) &&
           (self->list.zone_names = hm_zones_names(self->zones, self->plan.field, error));
}

static bool open_vectors(hm_district *self, hm_error *error)
{
    const hm_district_plan *plan = &self->plan;
    if (plan->counted && !self->density.name)
        return hm_fail_as(
            error, HM_ERROR_ARGUMENT,
            "--counted needs a model that counts buildings, such as the built-in one");
    return (!plan->zones.name || open_zones(self, error)) &&
           hm_read_people(&self->figures, plan->people, self->zones, plan->zones.name, error) &&
           (!plan->names || (self->places = hm_read_place_names(plan->names, plan->names_layer,
                                                                &self->squares.metric, error))) &&
           (!plan->counted ||
            hm_count_check_open(&self->check, (const char *[]){plan->counted, NULL}, &self->density,
                                error));
}

bool hm_district_open(hm_district *self, hm_recipe *recipe, hm_error *error)
{
    const hm_district_plan *plan = &self->plan;
    hm_buildings *buildings = &self->buildings;
    *buildings =
        (hm_buildings){.min_area = HM_LEAST_BUILDING, .sink = take_buildings, .context = self};
    /* The threshold is that of built-up land. */
    char *threshold = CPLStrdup(CSLFetchNameValue(recipe->options, "threshold"));
    recipe->options = CSLSetNameValue(recipe->options, "threshold", NULL);
    recipe->options = CSLSetNameValue(recipe->options, "preview", NULL);
    recipe->options = CSLSetNameValue(recipe->options, "product", "buildings");
    const bool ok =
        hm_buildings_of_product(buildings, hm_product_of_recipe(recipe, error), plan->name,
                                error) &&
        hm_map_open_beside(&self->settlement, &buildings->roofs, "settlement",
                           *threshold ? threshold : NULL, error) &&
        hm_map_limit(&buildings->roofs, plan->area, error) &&
        hm_map_limit(&self->settlement, plan->area, error) &&
        (!buildings->density.name ||
         (hm_map_open_beside(&self->density, &buildings->roofs, "density", NULL, error) &&
          hm_map_limit(&self->density, plan->area, error))) &&
        hm_count_grid_open(&self->squares, &buildings->roofs.frame, "the map", plan->rules.cell,
                           (hm_mapped_file){0}, error) &&
        open_vectors(self, error) &&
        (!plan->since || (hm_compare_buildings(buildings, plan->since, error) &&
                          hm_map_limit(&buildings->change, plan->area, error) &&
                          hm_growth_open(&self->growth, &self->squares, self->zones, error)));
    CPLFree(threshold);
    return ok;
}

void hm_district_close(hm_district *self)
{
    hm_error ignored;
    hm_building_layer_close(&self->outlines, false, &ignored);
    hm_writer_close(&self->extents, false, &ignored);
    if (self->layers)
        GDALClose(self->layers);
    for (size_t i = 0; i < HM_COUNT(self->rasters); i++)
        hm_raster_copy_free(&self->rasters[i]);
    hm_zones_close(self->zones);
    hm_count_check_free(&self->check);
    free(self->overview);
    CSLDestroy(self->list.zone_names);
    hm_master_list_free(&self->list);
    hm_place_names_free(self->places);
    hm_district_figures_free(&self->figures);
    hm_growth_free(&self->growth);
    hm_count_grid_free(&self->squares);
    hm_map_close(&self->density);
    hm_map_close(&self->settlement);
    hm_buildings_free(&self->buildings);
}

static hm_destination to_layers(const hm_district *self)
{
    return (hm_destination){.name = "settlements.gpkg", .dataset = self->layers};
}

/* An output is synced once it is whole, or else deleted, so SQLite need not keep it safe. */
static GDALDatasetH create_layers(const char *path)
{
    CPLErrorReset();
    GDALDatasetH layers = GDALCreate(GDALGetDriverByName("GPKG"), path, 0, 0, 0, GDT_Unknown, NULL);
    if (layers && hm_run_sql(layers, "PRAGMA journal_mode = OFF"))
        hm_run_sql(layers, "PRAGMA synchronous = OFF");
    return layers;
}

static bool begin_layers(hm_district *self, hm_error *error)
{
    self->layers = create_layers(hm_output_path(self->plan.layers));
    const hm_destination to = to_layers(self);
    self->outlines.more = &hm_listed_building_fields;
    self->outlines.compares = self->plan.since != NULL;
    /* The extents come first in the file, though they are written later. */
    return (self->layers || hm_fail_gdal(error, "cannot make %s", to.name)) &&
           hm_open_extents(&self->extents, &self->squares, &to, error) &&
           hm_building_layer_open(&self->outlines, &self->buildings.roofs, (hm_mapped_file){0}, &to,
                                  error);
}

static hm_reducer *copy_raster(hm_district *self, hm_map *map, hm_output *output)
{
    const char *draft = CPLFormFilename(self->plan.work_folder, map->product->type->name, "tif");
    return hm_raster_copy_reducer(&self->rasters[self->raster_count++], map, draft, output);
}

bool hm_district_scan(hm_district *self, const hm_progress *progress, hm_error *error)
{
    const hm_district_plan *plan = &self->plan;
    hm_map *roofs = &self->buildings.roofs, *density = &self->density;
    hm_pass pass = hm_building_pass(&self->buildings);
    pass.folder = STARTS_WITH(plan->work_folder, "/vsi") ? NULL : plan->work_folder;
    pass.job = plan->job;
    pass.shard = hm_window_scale(plan->shard, HM_CELL);
    if (!hm_start_grid(&pass, &hm_only_cancel, error) ||
        !(self->overview =
              hm_thumbnail_create(roofs, hm_source_extent(roofs->source), OVERVIEW_SIDE, error)))
        return false;

    hm_reducer **next = pass.reducers + 1;
    *next++ = &self->overview->reducer;
    *next++ = hm_class_area_reducer(&self->land, &self->settlement);
    *next++ = copy_raster(self, &self->settlement, plan->settlement);
    if (density->name)
        *next++ = copy_raster(self, density, plan->density);
    if (plan->since)
        *next++ = copy_raster(self, &self->buildings.change, plan->change);
    if (plan->counted)
        *next++ = &self->check.sums.reducer;
    if (self->zones)
        *next = hm_zones_pass(self->zones).reducers[0];
    if (hm_window_area(plan->shard) > 0)
        return hm_run_pass(&pass, progress, error);
    bool ok = begin_layers(self, error);
    for (int i = 0; ok && i < self->raster_count; i++)
        ok = hm_raster_copy_begin_draft(&self->rasters[i], error);
    ok = ok && hm_run_pass(&pass, progress, error);
    for (int i = 0; ok && i < self->raster_count; i++)
        ok = hm_raster_copy_end_draft(&self->rasters[i], error);
    return ok;
}

static bool add_up_land(hm_district *self, hm_error *error)
{
    const hm_class_areas *land = &self->land;
    double built_up, whole;
    if (!hm_map_settlement(&self->settlement, NULL, &built_up, error) ||
        !hm_map_whole_area(&self->settlement, &whole, error))
        return false;
    for (int i = 0; i < land->codes.count; i++) {
        self->seen_area += land->areas[i];
        self->built_up_area += land->codes.list[i] == built_up ? land->areas[i] : 0;
    }
    /* The two are added up in different ways. */
    self->unseen_area = whole - self->seen_area > 1e-9 * whole ? whole - self->seen_area : 0;
    return true;
}

static bool make_figures(hm_district *self, hm_error *error)
{
    const bool is_checked = self->plan.counted != NULL;
    return (!is_checked || hm_count_check_finish(&self->check, error)) &&
           (!self->zones || (hm_zones_finish(self->zones, error) &&
                             (!is_checked || hm_count_check_zones(&self->check, self->zones,
                                                                  self->outlines.count, error)))) &&
           hm_finish_list(&self->list, &self->squares, self->layers, self->places, error) &&
           hm_make_figures(&self->figures, &self->list, self->zones,
                           is_checked ? self->check.total.count.value : NAN, error) &&
           hm_label_extents(&self->list, self->layers, self->places, hm_has_people(&self->figures),
                            error);
}

static bool finish_outlines(void *context, hm_error *error)
{
    hm_district *self = context;
    CPLPushErrorHandler(CPLQuietErrorHandler);
    const bool ok = hm_building_layer_close(
        &self->outlines, hm_link_buildings(&self->list, self->layers, error), error);
    CPLPopErrorHandler();
    return ok;
}

bool hm_district_finish_layers(hm_district *self, hm_error *error)
{
    const hm_destination to = to_layers(self);
    int64_t count;
    return hm_buildings_finish(&self->buildings, error) &&
           hm_writer_commit(&self->outlines.writer, error) &&
           hm_writer_close(&self->extents,
                           hm_write_extents(&self->extents, &self->squares, &self->plan.rules,
                                            self->types, &(hm_side_task){finish_outlines, self},
                                            &hm_only_cancel, error),
                           error) &&
           make_figures(self, error) &&
           (!self->plan.since ||
            hm_finish_growth(&self->growth, &self->squares, self->layers, self->zones, error)) &&
           (!self->zones || hm_zones_write(self->zones, &to, &count, &hm_only_cancel, error)) &&
           add_up_land(self, error);
}

hm_extent_totals hm_district_totals(const hm_district *self)
{
    hm_extent_totals all = {0};
    for (int type = 0; type < HM_SETTLEMENT_TYPES; type++) {
        all.settlements += self->types[type].settlements;
        all.buildings += self->types[type].buildings;
        all.building_area += self->types[type].building_area;
        all.area += self->types[type].area;
    }
    return all;
}

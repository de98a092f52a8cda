#include "api/map/steps.h"

#include <math.h>
#include <string.h>

#include <cpl_string.h>

#include "base/context.h"
#include "formats/inputs.h"
#include "geo/gdal_error.h"
#include "learn/census.h"
#include "tiles/pool.h"
#include "vector/density.h"

enum { OVERVIEW_SIDE = 1200 };
static const double least_black_share = 0.005; /* less may be shadows */

static GDALDatasetH open_product(hm_recipe *recipe, const char *product, hm_error *error)
{
    recipe->options = CSLSetNameValue(recipe->options, "product", product);
    return hm_open_recipe(recipe, error);
}

static bool open_map(hm_map *map, hm_recipe *recipe, const char *product, const char *name,
                     hm_error *error)
{
    GDALDatasetH dataset = open_product(recipe, product, error);
    return dataset && hm_adopt_counts(map, dataset, name, 0, error);
}

static bool begin_overview(hm_district *district, hm_error *error)
{
    hm_source *source = hm_district_product(district)->source;
    district->overview = hm_thumbnail_create(hm_source_extent(source), OVERVIEW_SIDE, error);
    hm_source_set_thumbnail(source, district->overview);
    return district->overview != NULL;
}

bool hm_district_complete(const hm_district *district, hm_thumbnail *thumbnail, hm_error *error)
{
    const hm_product *product = hm_district_product(district);
    hm_selection selection;
    return hm_choose_bands(product->source, &product->options.imagery, HM_SELECT_GREY, &selection,
                           error) &&
           hm_thumbnail_complete(thumbnail, product->source, &selection, error);
}

bool hm_district_finish_overview(hm_district *district, hm_error *error)
{
    hm_thumbnail *overview = district->overview;
    if (!hm_district_complete(district, overview, error))
        return false;
    double seen = 0, black = 0;
    for (int i = 0; i < overview->width * overview->height; i++) {
        const hm_thumbnail_pixel *p = &overview->pixels[i];
        seen += p->state == HM_PIXEL_SEEN;
        black += p->state == HM_PIXEL_SEEN && !p->colours[0] && !p->colours[1] && !p->colours[2];
    }
    district->black_area =
        black > least_black_share * seen ? district->seen_area * black / seen : 0;
    if (district->black_area > 0)
        hm_warn_caller(
            "%.1f%% of the imagery is pure black, and counts as empty land: if that is a "
            "collar, map it again with --nodata 0",
            100 * black / seen);
    return true;
}

bool hm_district_open(hm_district *district, hm_recipe *recipe, const char *name, hm_error *error)
{
    recipe->options = CSLSetNameValue(recipe->options, "preview", NULL);
    if (!(district->lazy_settlement = open_product(recipe, "settlement", error)))
        return false;
    recipe->options = CSLSetNameValue(recipe->options, "threshold", NULL);
    return open_map(&district->lazy_density, recipe, "density", name, error) &&
           begin_overview(district, error) &&
           open_map(&district->roofs, recipe, "buildings", name, error) &&
           (district->roof_probability = open_product(recipe, "building_probability", error));
}

void hm_district_close(hm_district *district)
{
    hm_zones_close(district->zones);
    GDALDatasetH datasets[] = {district->layers, district->lazy_settlement,
                               district->roof_probability};
    for (size_t i = 0; i < HM_COUNT(datasets); i++)
        if (datasets[i])
            GDALClose(datasets[i]);
    hm_map *maps[] = {&district->density, &district->settlement, &district->lazy_density,
                      &district->roofs};
    for (size_t i = 0; i < HM_COUNT(maps); i++)
        hm_map_close(maps[i]);
}

/* The last text field with "name" in its own, since files list the larger units first. */
static int likeliest_name(OGRFeatureDefnH fields)
{
    int found = -1;
    for (int i = 0; i < OGR_FD_GetFieldCount(fields); i++) {
        OGRFieldDefnH field = OGR_FD_GetFieldDefn(fields, i);
        if (EQUAL(OGR_Fld_GetNameRef(field), "name"))
            return i;
        if (OGR_Fld_GetType(field) == OFTString &&
            (found < 0 || strcasestr(OGR_Fld_GetNameRef(field), "name")))
            found = i;
    }
    return found;
}

bool hm_district_open_zones(hm_district *district, const hm_zone_source *source, const char *field,
                            hm_error *error)
{
    if (!(district->zones = hm_zones_open(source, &district->lazy_density, error)))
        return false;
    OGRFeatureDefnH fields = OGR_L_GetLayerDefn(hm_zones_layer(district->zones));
    district->zone_field = field ? OGR_FD_GetFieldIndex(fields, field) : likeliest_name(fields);
    char names[1024] = "";
    for (int i = 0; i < OGR_FD_GetFieldCount(fields); i++) {
        CPLStrlcat(names, i ? ", " : ": its fields are ", sizeof names);
        CPLStrlcat(names, OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(fields, i)), sizeof names);
    }
    return !field || district->zone_field >= 0 ||
           hm_fail_as(error, HM_ERROR_ARGUMENT, "%s has no field '%s'%s", source->name, field,
                      names);
}

static GDALDatasetH copy(GDALDatasetH from, const char *format, const char *path,
                         const char *options, const hm_progress *progress, hm_error *error)
{
    char **list = CSLAppendPrintf(CSLTokenizeString(options), "NUM_THREADS=%d", hm_thread_count());
    CPLErrorReset();
    GDALDatasetH to = GDALCreateCopy(GDALGetDriverByName(format), path, from, FALSE, list,
                                     progress->report, progress->argument);
    CSLDestroy(list);
    if (!to && hm_keep_going(error))
        hm_set_gdal_error(error, "cannot make %s", CPLGetFilename(path));
    return to;
}

bool hm_save_product(GDALDatasetH product, const char *draft, hm_output *cog, hm_map *saved,
                     const hm_progress *progress, hm_error *error)
{
    hm_progress_part part;
    VSIUnlink(draft); /* GDAL would try to open what a killed run left */
    GDALDatasetH plain =
        copy(product, "GTiff", draft, "TILED=YES COMPRESS=DEFLATE ZLEVEL=1 BIGTIFF=IF_SAFER",
             hm_part_of(&part, progress, 0, 0.99), error);
    if (!plain)
        return false;
    GDALSetMetadata(plain, GDALGetMetadata(product, NULL), NULL); /* reading has completed it */
    if (!hm_output_close(cog, plain, error) || !hm_open_counts(saved, draft, 0, error))
        return false;
    GDALDatasetH whole =
        copy(saved->dataset, "COG", hm_output_path(cog),
             hm_is_density(product) ? "COMPRESS=DEFLATE BIGTIFF=IF_SAFER RESAMPLING=AVERAGE"
                                    : "COMPRESS=DEFLATE BIGTIFF=IF_SAFER RESAMPLING=MODE",
             hm_part_of(&part, progress, 0.99, 1), error);
    return whole && hm_output_close(cog, whole, error);
}

static bool measure_land(hm_district *district, const hm_progress *progress, hm_error *error)
{
    hm_map *map = &district->settlement;
    hm_census census = {0};
    double settlement, whole = 0;
    if (!hm_map_settlement(map, NULL, &settlement, error) ||
        !hm_take_census(map, NULL, &census, NULL, NULL, progress, error))
        return false;
    int64_t unseen_cells = map->grid.width * map->grid.height;
    for (int place = 0; place < census.codes.count; place++) {
        unseen_cells -= census.cells[place];
        district->seen_area += census.areas[place];
        district->settled_area += census.codes.list[place] == settlement ? census.areas[place] : 0;
    }
    for (int64_t y = 0; y < map->grid.height; y++)
        whole += hm_map_area(map, 0, map->grid.width, y);
    district->unseen_area = unseen_cells ? fmax(whole - district->seen_area, 0) : 0;
    return true;
}

static bool write_extents(hm_district *district, const hm_destination *to,
                          const hm_progress *progress, hm_error *error)
{
    const hm_extent_rules rules = HM_GRID3_RULES;
    hm_count_grid grid = {0};
    hm_progress_part part;
    const bool ok = hm_count_density(&grid, &district->density, rules.cell,
                                     hm_part_of(&part, progress, 0, 0.5), error) &&
                    hm_write_extents(&grid, &rules, (hm_mapped_file){0}, to, district->types,
                                     hm_part_of(&part, progress, 0.5, 1), error);
    hm_count_grid_free(&grid);
    return ok;
}

static bool write_zones(hm_district *district, const hm_destination *to,
                        const hm_progress *progress, hm_error *error)
{
    hm_progress_part part;
    int64_t count;
    return hm_zones_measure(district->zones, &district->density,
                            hm_part_of(&part, progress, 0, 0.4), error) &&
           hm_zones_measure(district->zones, &district->settlement,
                            hm_part_of(&part, progress, 0.4, 0.8), error) &&
           hm_zones_write(district->zones, to, &count, hm_part_of(&part, progress, 0.8, 1), error);
}

bool hm_district_write_layers(hm_district *district, hm_output *output, const hm_progress *progress,
                              hm_error *error)
{
    const char *path = hm_output_path(output);
    CPLErrorReset();
    district->layers = GDALCreate(GDALGetDriverByName("GPKG"), path, 0, 0, 0, GDT_Unknown, NULL);
    if (!district->layers)
        return hm_fail_gdal(error, "cannot make %s", CPLGetFilename(path));
    const hm_destination to = {.name = CPLGetFilename(path), .dataset = district->layers};
    const hm_building_plan plan = {.map = &district->roofs,
                                   .value = 1,
                                   .probability = GDALGetRasterBand(district->roof_probability, 1),
                                   .min_area = HM_LEAST_BUILDING};
    hm_progress_part part;
    return measure_land(district, hm_part_of(&part, progress, 0, 0.02), error) &&
           write_extents(district, &to, hm_part_of(&part, progress, 0.02, 0.06), error) &&
           hm_write_buildings(&plan, &to, &district->outlines,
                              hm_part_of(&part, progress, 0.06, 0.96), error) &&
           (!district->zones ||
            write_zones(district, &to, hm_part_of(&part, progress, 0.96, 1), error));
}

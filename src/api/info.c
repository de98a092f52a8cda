/* hamlet info: what a product would make of a source. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <cpl_string.h>
#include <ogr_srs_api.h>

#include "api/command.h"
#include "api/info_components.h"
#include "formats/inputs.h"
#include "formats/output.h"
#include "geo/ground.h"
#include "products/metadata.h"
#include "products/open.h"
#include "products/table.h"

enum { LABEL_WIDTH = 19, MOST_BANDS_SHOWN = 16 };

typedef struct settings {
    const char *table;
} settings;

static const char *describe_band(GDALRasterBandH band)
{
    int has_nodata;
    const double nodata = GDALGetRasterNoDataValue(band, &has_nodata);
    const char *name = GDALGetDescription(band);
    return CPLSPrintf("%s, %s%s%.200s%s", GDALGetDataTypeName(GDALGetRasterDataType(band)),
                      GDALGetColorInterpretationName(GDALGetRasterColorInterpretation(band)),
                      *name ? ", " : "", name, has_nodata ? CPLSPrintf(", nodata %g", nodata) : "");
}

static void report_size(FILE *to, json_object *object, int64_t width, int64_t height,
                        double pixel_size)
{
    fprintf(to, "  %-*s%lld x %lld pixels", LABEL_WIDTH, "size", (long long)width,
            (long long)height);
    if (pixel_size)
        fprintf(to, " of %.4g m", pixel_size);
    fputs(pixel_size ? "\n" : ", of no known size on the ground\n", to);
    hm_json_add_integer(object, "width", width);
    hm_json_add_integer(object, "height", height);
    hm_json_add_number(object, "pixel_size_m", pixel_size ? pixel_size : NAN);
}

static void report_source(FILE *to, json_object *object, const hm_product *product)
{
    GDALDatasetH source = hm_source_dataset(product->source);
    OGRSpatialReferenceH crs = hm_known_crs(GDALGetSpatialRef(source));
    const int bands = GDALGetRasterCount(source);
    fprintf(to, "Source %s\n", product->recipe.source);
    hm_json_add_text(object, "name", product->recipe.source);
    report_size(to, object, GDALGetRasterXSize(source), GDALGetRasterYSize(source),
                hm_ground_pixel_size(source));
    hm_json_add_integer(object, "bands", bands);
    fprintf(to, "  %-*s%s\n", LABEL_WIDTH, "CRS", crs ? OSRGetName(crs) : "none");
    for (int band = 1; band <= hm_min(bands, MOST_BANDS_SHOWN); band++)
        fprintf(to, "  band %-*d%s\n", LABEL_WIDTH - 5, band,
                describe_band(GDALGetRasterBand(source, band)));
    if (bands > MOST_BANDS_SHOWN)
        fprintf(to, "  and %d more bands\n", bands - MOST_BANDS_SHOWN);
}

static void report_product(FILE *to, json_object *object, const hm_product *product)
{
    const double pixel_size = hm_ground_pixel_size(hm_source_dataset(product->source));
    fprintf(to, "\nProduct %s\n", product->type->name);
    hm_json_add_text(object, "name", product->type->name);
    report_size(to, object, product->width, product->height, pixel_size * product->pixel_span);
    hm_json_add_integer(object, "bands", product->band_count);
    fprintf(to, "  %-*s%d %s band%s\n", LABEL_WIDTH, "gives", product->band_count,
            GDALGetDataTypeName(product->data_type), product->band_count == 1 ? "" : "s");
    for (int i = 0; i < CSLCount(product->class_names); i++)
        fprintf(to, "  class %-*d%s\n", LABEL_WIDTH - 6, i, product->class_names[i]);
    if (product->type == &hm_components_product) {
        const long long count = (long long)product->resolved.component_count.value;
        fprintf(to, "  %-*s%lld\n", LABEL_WIDTH, "components", count);
        hm_json_add_integer(object, "components", count);
    }
}

static void report_resolved(FILE *to, json_object *object, const hm_product *product)
{
    fputs("\nAs resolved\n", to);
    char **metadata = hm_product_metadata(product);
    for (char **item = metadata; item && *item; item++) {
        const int length = (int)strcspn(*item, "=");
        fprintf(to, "  %-*.*s %s\n", LABEL_WIDTH - 1, length, *item, *item + length + 1);
        hm_json_add_text(object, CPLSPrintf("%.*s", length, *item), *item + length + 1);
    }
    CSLDestroy(metadata);
}

/* Starting a product resolves what depends on its pixels, such as the count of components. */
static bool resolve(hm_product *product, const settings *s, hm_call *call, hm_error *error)
{
    const bool counts = product->type == &hm_components_product;
    if (!s->table)
        return hm_product_start(product, counts ? call->progress : &hm_only_cancel, error);
    if (!counts)
        return hm_fail(error, "--table lists components: add --product components");
    hm_output *output = hm_add_output(call, s->table, error);
    return output &&
           hm_write_component_table(product, hm_output_path(output), call->progress, error);
}

static bool run(void *context, hm_call *call, hm_error *error)
{
    hm_recipe recipe;
    hm_product *product =
        hm_recipe_of_arguments(call->operands[0], call->options, "settlement", &recipe, error)
            ? hm_product_of_recipe(&recipe, error)
            : NULL;
    hm_recipe_free(&recipe);
    const bool ok = product && resolve(product, context, call, error);
    if (ok) {
        report_source(call->report, hm_json_add_object(call->result, "source"), product);
        report_product(call->report, hm_json_add_object(call->result, "product"), product);
        report_resolved(call->report, hm_json_add_object(call->result, "resolved"), product);
    }
    hm_product_close(product);
    return ok;
}

static const hm_flag flags[] = {{"table", HM_FLAG_OUTPUT, offsetof(settings, table), "FILE.csv",
                                 "write each component's size, box, centroid and area", 0, 0},
                                {0}};

const hm_command hm_info_command = {
    .name = "info",
    .summary = "show the bands, stretch, grid and model that a source would get",
    .usage = "SOURCE",
    .description =
        "Shows the bands, stretch, pixel factor, model and device that a source would get\n"
        "for a product, by default settlement. For components, it counts them. SOURCE\n"
        "may also be a recipe or a hamlet:// string.",
    .least_operands = 1,
    .most_operands = 1,
    .flags = flags,
    .settings_size = sizeof(settings),
    .products = "all",
    .writes = true,
    .run = run};

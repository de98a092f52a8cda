/* hamlet vrt: a product as a VRT, with the recipe that it reads beside it. */
#include <string.h>

#include <cpl_minixml.h>
#include <cpl_string.h>

#include "api/command.h"
#include "api/vrt_derived.h"
#include "base/secrets.h"
#include "formats/builtin_models.h"
#include "formats/inputs.h"
#include "formats/output.h"
#include "geo/gdal_error.h"
#include "products/description.h"
#include "products/metadata.h"
#include "products/open.h"
#include "products/reader.h"
#include "products/statistics.h"
#include "products/style.h"
#include "products/table.h"
#include "source/paths.h"

enum { LEAST_SAMPLE = 2500 }; /* pixels of an overview that GDAL takes for approximate statistics */

typedef struct settings {
    const char *output;
    bool pixel_function;
} settings;

/* The VRT driver takes only powers of two from 32. GDAL's tools read a block's height at a time. */
static void set_block_size(CPLXMLNode *band, const char *attribute, int size)
{
    int side = 32;
    while (side < size && side < 16384)
        side *= 2;
    CPLSetXMLValue(band, attribute, CPLSPrintf("%d", side));
}

/* The overviews that a VRT takes from its source stop at 128 pixels on its shorter side, so a tool
 * would blend the labels of a narrow raster.
 *
 * For approximate statistics a VRT reads an overview, which costs as much as the whole product,
 * unless all are too small for a sample: then it asks its source. So a large one lists only those.
 */
static void list_overviews(const hm_product *product, CPLXMLNode *root)
{
    const int count = hm_product_overview_count(product, false);
    char factors[256] = "";
    for (int level = 1; level <= count && hm_min(product->width, product->height) >> level; level++)
        if (hm_product_is_small(product) ||
            (product->width >> level) * (product->height >> level) < LEAST_SAMPLE)
            CPLStrlcat(factors, CPLSPrintf("%s%d", *factors ? " " : "", 1 << level),
                       sizeof factors);
    if (*factors && !product->class_names)
        CPLAddXMLAttributeAndValue(CPLCreateXMLElementAndValue(root, "OverviewList", factors),
                                   "resampling", "nearest");
}

/* One SimpleSource a band, in order, lets a read of all bands through as one call. */
static void add_sources(const hm_product *product, GDALDatasetH like, const char *recipe_path,
                        CPLXMLNode *root)
{
    hm_vrt_source source = hm_recipe_as_vrt_source(like, recipe_path);
    source.blends = true;
    /* The driver's overviews of classes would be read for statistics too, and a palette needs none.
     */
    source.hide_overviews = source.relative && product->class_names && product->options.preview;
    int number = 0;
    for (CPLXMLNode *band = root->psChild; band; band = band->psNext) {
        if (band->eType != CXT_Element || !EQUAL(band->pszValue, "VRTRasterBand"))
            continue;
        set_block_size(band, "#blockXSize", product->block_width);
        set_block_size(band, "#blockYSize", product->block_height);
        hm_vrt_add_source(root, band, &source, ++number, false);
    }
    CPLFree((char *)source.name);
}

static char *describe_product(const hm_product *product, const char *recipe_path, hm_error *error)
{
    GDALDatasetH like = hm_describe_product(product, "VRT", "", NULL, error);
    if (!like)
        return NULL;
    GDALSetMetadataItem(like, "INTERLEAVE", "PIXEL", "IMAGE_STRUCTURE");
    if (product->band_count == 1 && !product->class_names)
        GDALSetRasterColorInterpretation(GDALGetRasterBand(like, 1), GCI_GrayIndex);
    const char *model = GDALGetMetadataItem(like, "model", NULL);
    if (model && !hm_is_builtin_model(model)) {
        char *relative = hm_relative_name(model, recipe_path);
        GDALSetMetadataItem(like, "model", relative, NULL);
        CPLFree(relative);
    }
    CSLConstList text = GDALGetMetadata(like, "xml:VRT");
    CPLXMLNode *root = text ? CPLParseXMLString(text[0]) : NULL;
    if (root) {
        add_sources(product, like, recipe_path, root);
        list_overviews(product, root);
    } else {
        hm_set_gdal_error(error, "cannot describe the product as a VRT");
    }
    char *xml = root ? CPLSerializeXMLTree(root) : NULL;
    CPLDestroyXMLNode(root);
    GDALClose(like);
    return xml;
}

static bool make_texts(hm_recipe *recipe, const char *recipe_path, bool for_vrt,
                       hm_derived_vrt *texts, hm_error *error)
{
    hm_product *product = hm_product_of_recipe(recipe, error);
    if (!product)
        return false;
    /* A VRT's grid is fixed, so a model that is replaced later must not change the product's. */
    char **items = hm_product_metadata(product);
    const char *factor = CSLFetchNameValue(items, "pixel_factor");
    if (factor && for_vrt)
        recipe->options = CSLSetNameValue(recipe->options, "pixel_factor", factor);
    CSLDestroy(items);
    texts->xml = describe_product(product, recipe_path, error);
    texts->recipe_json = texts->xml ? hm_recipe_to_json(recipe, recipe_path, error) : NULL;
    hm_product_close(product);
    return texts->recipe_json != NULL;
}

/* A NULL text has no file. */
static bool write_file(const char *path, const char *text, hm_call *call, hm_error *error)
{
    hm_output *output = text ? hm_add_output(call, path, error) : NULL;
    return !text || (output && hm_output_write(output, text, strlen(text), error));
}

/* A style that is there already is the user's. */
static bool write_style(const char *vrt, const hm_recipe *recipe, hm_call *call, hm_error *error)
{
    const hm_product_type *type =
        hm_find_product_type(CSLFetchNameValue(recipe->options, "product"));
    char *style = type ? hm_qgis_style(type) : NULL,
         *path = CPLStrdup(CPLResetExtension(vrt, "qml"));
    VSIStatBufL status;
    const bool ok = VSIStatL(path, &status) == 0 || write_file(path, style, call, error);
    CPLFree(style);
    CPLFree(path);
    return ok;
}

static bool check_settings(const settings *s, const hm_call *call, hm_error *error)
{
    if (call->has_open_rasters)
        return hm_fail_as(error, HM_ERROR_ARGUMENT,
                          "a VRT refers to files, and this dataset is in none or differs from its "
                          "file: save it first");
    for (char **input = call->inputs; *input; input++)
        if (hm_holds_secret(*input))
            return hm_fail(error,
                           "%s has a password or a signature, which %s would pass on: give it as a "
                           "config option of GDAL's, such as GDAL_HTTP_USERPWD, or save the "
                           "product with gdal_translate",
                           *input, s->output);
    const char *dot = strrchr(CPLGetFilename(s->output), '.');
    if (!dot || !(EQUAL(dot, ".vrt") || (EQUAL(dot, ".hamlet") && !s->pixel_function)))
        return hm_fail(error, "%s must end in .vrt%s; gdal_translate saves a VRT in other formats",
                       s->output, s->pixel_function ? "" : ", or in .hamlet for a recipe alone");
    return call->operand_count == 1 || s->pixel_function ||
           hm_fail(error, "only --pixel-function takes a second file: for a mosaic or a stack of "
                          "bands, make one source with gdalbuildvrt");
}

static bool run(void *context, hm_call *call, hm_error *error)
{
    const settings *s = context;
    if (!check_settings(s, call, error))
        return false;
    const char *source = call->operands[0], *nir = call->operands[1];
    const bool only_recipe = hm_is_recipe_file(s->output);
    char *recipe_path = CPLStrdup(only_recipe ? s->output : CPLResetExtension(s->output, "hamlet"));
    hm_recipe recipe;
    hm_derived_vrt made = {NULL, NULL};
    bool ok = hm_recipe_of_arguments(source, call->options,
                                     s->pixel_function ? "ndvi" : "settlement", &recipe, error) &&
              (s->pixel_function ? hm_derive_vrt(&recipe, nir, s->output, recipe_path, &made, error)
                                 : make_texts(&recipe, recipe_path, !only_recipe, &made, error));

    const bool has_recipe =
        !only_recipe && !s->pixel_function && !call->options && strcmp(source, recipe_path) == 0;
    ok = ok && (only_recipe || write_file(s->output, made.xml, call, error)) &&
         (has_recipe || write_file(recipe_path, made.recipe_json, call, error)) &&
         (only_recipe || write_style(s->output, &recipe, call, error));
    hm_json_add_text(call->result, "output", s->output);
    hm_json_add_text(call->result, "recipe", made.recipe_json ? recipe_path : NULL);
    CPLFree(made.xml);
    CPLFree(made.recipe_json);
    CPLFree(recipe_path);
    hm_recipe_free(&recipe);
    return ok;
}

static const hm_flag flags[] = {
    {"output", HM_FLAG_OUTPUT, offsetof(settings, output), "FILE",
     "the .vrt to write, or a .hamlet for the recipe alone", 0, 0},
    {"pixel-function", HM_FLAG_SWITCH, offsetof(settings, pixel_function), NULL,
     "derive the bands with a pixel function; NDVI may then come from two files", 0, 0},
    {0}};

const hm_command hm_vrt_command = {
    .name = "vrt",
    .summary = "write a product as a VRT, for QGIS and GDAL's tools",
    .usage = "SOURCE [NIR] -o FILE.vrt",
    .description =
        "Writes a product as a VRT, with its recipe (FILE.hamlet) beside it, and computes\n"
        "nothing. Paths are relative, so the folder can be moved. The product is\n"
        "settlement by default, or ndvi with --pixel-function.",
    .least_operands = 1,
    .most_operands = 2,
    .flags = flags,
    .settings_size = sizeof(settings),
    .products = "all",
    .writes = true,
    .run = run};

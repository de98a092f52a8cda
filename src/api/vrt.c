/* hamlet vrt: a product as a VRT, with the recipe that it reads beside it. */
#include <stdio.h>
#include <string.h>

#include <cpl_minixml.h>
#include <cpl_string.h>

#include "api/command.h"
#include "api/vrt_derived.h"
#include "formats/builtin_models.h"
#include "formats/inputs.h"
#include "formats/json_output.h"
#include "formats/output.h"
#include "geo/gdal_error.h"
#include "products/product.h"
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
static void list_overviews(GDALDatasetH dataset, CPLXMLNode *root)
{
    const hm_product *product = GDALGetInternalHandle(dataset, HM_PRODUCT_HANDLE);
    const int count = GDALGetOverviewCount(GDALGetRasterBand(dataset, 1));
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

/* The overviews of a preview's classes would be read for statistics too, and a palette needs none.
 */
static void hide_overviews(CPLXMLNode *band)
{
    CPLSetXMLValue(band, "SimpleSource.OpenOptions.OOI.#key", "OVERVIEW_LEVEL");
    CPLSetXMLValue(band, "SimpleSource.OpenOptions.OOI", "NONE");
}

/* GDAL's copy has the product's georeferencing, names, colours and one SimpleSource a band, in
 * order, which lets a read of all bands through as one call. It refers to a string, though, in
 * which GDAL would not resolve a relative path. */
static char *describe_product(GDALDatasetH product, const char *recipe_name, hm_error *error)
{
    GDALDatasetH copy =
        GDALCreateCopy(GDALGetDriverByName("VRT"), "", product, FALSE, NULL, NULL, NULL);
    CSLConstList text = copy ? GDALGetMetadata(copy, "xml:VRT") : NULL;
    CPLXMLNode *root = text ? CPLParseXMLString(text[0]) : NULL;
    if (!root)
        hm_set_gdal_error(error, "cannot describe the product as a VRT");
    if (copy)
        GDALClose(copy);
    if (!root)
        return NULL;

    int block_width, block_height;
    GDALRasterBandH first = GDALGetRasterBand(product, 1);
    GDALGetBlockSize(first, &block_width, &block_height);
    for (CPLXMLNode *band = root->psChild; band; band = band->psNext) {
        if (band->eType != CXT_Element || !EQUAL(band->pszValue, "VRTRasterBand"))
            continue;
        set_block_size(band, "#blockXSize", block_width);
        set_block_size(band, "#blockYSize", block_height);
        CPLSetXMLValue(band, "SimpleSource.SourceFilename", recipe_name);
        CPLSetXMLValue(band, "SimpleSource.SourceFilename.#relativeToVRT", "1");
        if (GDALGetRasterColorTable(first) && GDALGetOverviewCount(first) > 0)
            hide_overviews(band);
    }
    list_overviews(product, root);
    char *xml = CPLSerializeXMLTree(root);
    CPLDestroyXMLNode(root);
    return xml;
}

static bool make_texts(hm_recipe *recipe, const char *recipe_path, bool for_vrt,
                       hm_derived_vrt *texts, hm_error *error)
{
    GDALDatasetH product = hm_open_recipe(recipe, error);
    if (!product)
        return false;
    /* A VRT's grid is fixed, so a model that is replaced later must not change the product's. */
    const char *factor = GDALGetMetadataItem(product, "pixel_factor", NULL);
    if (factor && for_vrt)
        recipe->options = CSLSetNameValue(recipe->options, "pixel_factor", factor);
    const char *model = GDALGetMetadataItem(product, "model", NULL);
    if (model && !hm_is_builtin_model(model)) {
        char *relative = hm_relative_name(model, recipe_path);
        GDALSetMetadataItem(product, "model", relative, NULL);
        CPLFree(relative);
    }
    texts->xml = describe_product(product, CPLGetFilename(recipe_path), error);
    texts->recipe_json = texts->xml ? hm_recipe_to_json(recipe, recipe_path, error) : NULL;
    GDALClose(product);
    return texts->recipe_json != NULL;
}

/* map.vrt gives map.hamlet. For CPLFree(). */
static char *recipe_path_of(const char *output)
{
    size_t stem = strlen(output);
    if (hm_is_recipe_file(output))
        return CPLStrdup(output);
    if (stem > 4 && EQUAL(output + stem - 4, ".vrt"))
        stem -= 4;
    char *path = CPLMalloc(stem + sizeof ".hamlet");
    sprintf(path, "%.*s.hamlet", (int)stem, output);
    return path;
}

/* Neither file is put in place until both are written. A NULL text has no file. */
static bool write_files(const char *const paths[2], const char *const texts[2], bool overwrite,
                        const char *const *inputs, hm_error *error)
{
    hm_output *outputs[2] = {NULL, NULL};
    bool ok = true;
    for (int i = 0; ok && i < 2; i++) {
        if (texts[i]) {
            outputs[i] = hm_output_begin(paths[i], overwrite, inputs, error);
            ok = outputs[i] && hm_output_write(outputs[i], texts[i], strlen(texts[i]), error);
        }
    }
    for (int i = 1; i >= 0; i--)
        ok = outputs[i] ? hm_output_end(outputs[i], ok, error) : ok;
    return ok;
}

/* A style that is there already is the user's. */
static bool write_style(const char *vrt, const hm_recipe *recipe, hm_error *error)
{
    const hm_product_type *type =
        hm_find_product_type(CSLFetchNameValue(recipe->options, "product"));
    char *style = type ? hm_qgis_style(type) : NULL,
         *path = CPLStrdup(CPLResetExtension(vrt, "qml"));
    VSIStatBufL status;
    const bool ok = !style || VSIStatL(path, &status) == 0 ||
                    write_files((const char *[]){path, NULL}, (const char *[]){style, NULL}, false,
                                NULL, error);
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
    if (!s->output)
        return hm_fail(error, "name the output with -o, such as -o map.vrt");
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
    char *recipe_path = recipe_path_of(s->output);
    const bool only_recipe = hm_is_recipe_file(s->output);
    hm_recipe recipe;
    hm_derived_vrt made = {NULL, NULL};
    bool ok = hm_recipe_of_arguments(source, call->options,
                                     s->pixel_function ? "ndvi" : "settlement", &recipe, error) &&
              (s->pixel_function ? hm_derive_vrt(&recipe, nir, s->output, recipe_path, &made, error)
                                 : make_texts(&recipe, recipe_path, !only_recipe, &made, error));

    const bool has_recipe =
        !only_recipe && !s->pixel_function && !call->options && strcmp(source, recipe_path) == 0;
    const char *const paths[] = {s->output, recipe_path};
    const char *const texts[] = {only_recipe ? NULL : made.xml,
                                 has_recipe ? NULL : made.recipe_json};
    const char *const inputs[] = {source, CSLFetchNameValueDef(recipe.options, "model", source),
                                  nir, NULL};
    ok = ok && write_files(paths, texts, call->overwrite, inputs, error) &&
         (only_recipe || write_style(s->output, &recipe, error));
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

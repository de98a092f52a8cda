#include "api/vrt_derived.h"

#include <cpl_string.h>

#include "api/derived/ndvi.h"
#include "api/derived/xml.h"
#include "api/flags.h"
#include "api/register.h"
#include "base/files.h"
#include "formats/builtin_models.h"
#include "products/description.h"
#include "products/open.h"
#include "products/table.h"

/* A function that applies a model, the product that it equals, and the one whose bands it reads. */
typedef struct derivation {
    const char *function;
    const hm_product_type *product, *sources;
} derivation;

static const derivation derivations[] = {
    {"hamlet_texton_word", &hm_texton_words_product, &hm_lm_responses_product},
    {"hamlet_dsift_word", &hm_dsift_words_product, &hm_dsift_descriptors_product},
    {"hamlet_probability", &hm_probability_product, &hm_features_product},
    {"hamlet_settlement", &hm_settlement_product, &hm_features_product},
};

/* A function is not told where its VRT is, so it needs the model's absolute path. */
static char **arguments_for(const hm_recipe *recipe, const hm_options *options)
{
    char path[HM_PATH_SIZE];
    const bool is_file = !hm_is_builtin_model(options->model) && hm_real_path(options->model, path);
    char **list = CSLSetNameValue(NULL, "model", is_file ? path : options->model);
    list = CSLSetNameValue(list, "threshold", CSLFetchNameValue(recipe->options, "threshold"));
    return CSLSetNameValue(list, "device", CSLFetchNameValue(recipe->options, "device"));
}

/* The recipe names the model as the function does. By a relative path, a copy of the folder could
 * feed one model's features to another's classifier. */
static char *spell_recipe(const hm_recipe *recipe, const char *model, const char *path,
                          hm_error *error)
{
    char *text = hm_recipe_to_json(recipe, path, error);
    if (!text || !CSLFetchNameValue(recipe->options, "model"))
        return text;
    json_object *root = json_tokener_parse(text);
    CPLFree(text);
    text = NULL;
    if (root && json_object_object_add(root, "model", json_object_new_string(model)) == 0)
        text = CPLStrdup(hm_json_to_text(root));
    else
        hm_set_error(error, "out of memory");
    json_object_put(root);
    return text;
}

hm_vrt_source hm_recipe_as_vrt_source(GDALDatasetH like, const char *recipe_path)
{
    const bool relative = hm_has_driver();
    char *absolute = hm_resolve_name(recipe_path, NULL);
    const char *name = CPLStrdup(relative ? CPLGetFilename(recipe_path)
                                          : CPLSPrintf(HM_VSI_PREFIX "%s", absolute));
    CPLFree(absolute);
    return (hm_vrt_source){like, name, relative, .width = GDALGetRasterXSize(like),
                           .height = GDALGetRasterYSize(like)};
}

static GDALDatasetH describe_recipe(const hm_recipe *recipe, hm_error *error)
{
    hm_product *product = hm_product_of_recipe(recipe, error);
    GDALDatasetH description =
        product ? hm_describe_product(product, "VRT", "", NULL, error) : NULL;
    hm_product_close(product);
    return description;
}

static CPLXMLNode *describe(const derivation *how, GDALDatasetH product, GDALDatasetH sources,
                            const char *recipe_path, char ***arguments, hm_error *error)
{
    const int width = GDALGetRasterXSize(product), height = GDALGetRasterYSize(product);
    if (GDALGetRasterXSize(sources) != width || GDALGetRasterYSize(sources) != height) {
        hm_set_error(error,
                     "%s works on the source's own pixels, and the model wants others: add "
                     "--pixel-factor 1, or leave out --pixel-function",
                     how->function);
        return NULL;
    }
    CPLXMLNode *root = hm_vrt_skeleton(product, (hm_window){0, 0, width, height}, true, error);
    const hm_vrt_source source = hm_recipe_as_vrt_source(sources, recipe_path);
    int class = 0;
    for (CPLXMLNode *band = root ? root->psChild : NULL; band; band = band->psNext) {
        if (band->eType != CXT_Element || !EQUAL(band->pszValue, "VRTRasterBand"))
            continue;
        if (how->product == &hm_probability_product)
            *arguments = CSLSetNameValue(*arguments, "class", CPLSPrintf("%d", class ++));
        hm_vrt_derive_band(band, how->function, *arguments, GDT_Float32);
        for (int number = 1; number <= GDALGetRasterCount(sources); number++)
            hm_vrt_add_source(root, band, &source, number, false);
    }
    CPLFree((char *)source.name);
    return root;
}

static CPLXMLNode *derive_by_model(const derivation *how, const hm_recipe *recipe,
                                   const hm_options *options, const char *recipe_path,
                                   char **recipe_json, hm_error *error)
{
    const hm_recipe inner = {recipe->source, hm_options_for(how->sources, recipe->options), NULL};
    char **arguments = arguments_for(recipe, options);
    GDALDatasetH product = describe_recipe(recipe, error);
    GDALDatasetH sources = product ? describe_recipe(&inner, error) : NULL;
    if (sources)
        *recipe_json =
            spell_recipe(&inner, CSLFetchNameValue(arguments, "model"), recipe_path, error);
    CPLXMLNode *root =
        *recipe_json ? describe(how, product, sources, recipe_path, &arguments, error) : NULL;
    GDALClose(sources);
    GDALClose(product);
    CSLDestroy(arguments);
    CSLDestroy(inner.options);
    return root;
}

bool hm_derive_vrt(const hm_recipe *recipe, const char *nir_source, const char *vrt_path,
                   const char *recipe_path, hm_derived_vrt *vrt, hm_error *error)
{
    *vrt = (hm_derived_vrt){NULL, NULL};
    hm_options options;
    if (!hm_parse_options((const char *const *)recipe->options, &options, error))
        return false;
    const hm_product_type *type = hm_find_product_type(options.product);
    const derivation *how = NULL;
    for (size_t i = 0; i < HM_COUNT(derivations); i++)
        how = derivations[i].product == type ? &derivations[i] : how;
    if (type != &hm_ndvi_product && !how)
        return hm_fail(error, "this product has no pixel function: leave out --pixel-function, or "
                              "choose ndvi, texton_words, dsift_words, probability or settlement");
    if (nir_source && how)
        return hm_fail(error, "only ndvi takes a second file: stack the bands with gdalbuildvrt");

    CPLXMLNode *root =
        how ? derive_by_model(how, recipe, &options, recipe_path, &vrt->recipe_json, error)
            : hm_derive_ndvi(recipe, &options, nir_source, vrt_path, error);
    vrt->xml = root ? CPLSerializeXMLTree(root) : NULL;
    CPLDestroyXMLNode(root);
    return vrt->xml != NULL;
}

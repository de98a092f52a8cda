#include "pixelfunctions/register.h"

#include <cpl_minixml.h>
#include <cpl_string.h>

#include "formats/options.h"
#include "pixelfunctions/call.h"

/* Arguments that only a pixel function has, or that take a value for each band here. All others
 * are the driver's options. */
static const hm_option own_arguments[] = {
    {.key = "src_nodata",
     .type = "string",
     .meaning = "The sources' nodata: one value, or red's and NIR's"},
    {.key = "band_scale",
     .type = "string",
     .meaning = "What values are multiplied by: one, or red's and NIR's"},
    {.key = "band_offset",
     .type = "string",
     .meaning = "What is then added: one value, or red's and NIR's"},
    {.key = "masks", .type = "integer", .meaning = "How many sources after NIR are masks"},
    {.key = "class", .type = "integer", .meaning = "The class, from 0"},
};

static const hm_option *find_argument(const char *key)
{
    for (size_t i = 0; i < HM_COUNT(own_arguments); i++)
        if (EQUAL(own_arguments[i].key, key))
            return &own_arguments[i];
    return hm_find_option(key);
}

typedef struct function {
    const char *name;
    GDALDerivedPixelFuncWithArgs entry;
    bool (*run)(const hm_call *call, hm_error *error);
    const char *arguments[6]; /* ends with NULL */
} function;

static bool refuse_argument(const function *called, const char *pair, hm_error *error)
{
    hm_set_error(error, "the argument %.100s is not one of its own:", pair);
    for (const char *const *known = called->arguments; *known; known++)
        hm_set_error(error, "%s %s%s", error->message, *known, known[1] ? "," : "");
    return false;
}

/* GDAL passes on whatever the VRT holds, whether or not it is declared. */
static bool read_arguments(const function *called, hm_call *call, hm_error *error)
{
    const char *options[HM_COUNT(called->arguments)] = {NULL};
    size_t count = 0;
    for (CSLConstList given = call->arguments; given && *given; given++) {
        const char *const alone[] = {*given, NULL}, *const *known = called->arguments;
        while (*known && CSLFindName((CSLConstList)alone, *known) < 0)
            known++;
        if (!*known)
            return refuse_argument(called, *given, error);
        if (find_argument(*known)->parse && count + 1 < HM_COUNT(options))
            options[count++] = *given;
    }
    return hm_parse_option_list(options, NULL, NULL, &call->options, error);
}

static bool check_and_run(const function *called, hm_call *call, hm_error *error)
{
    if (GDALDataTypeIsComplex(call->source_type))
        return hm_fail(error, "its sources arrive as %s: set <SourceTransferType> to a real type",
                       GDALGetDataTypeName(call->source_type));
    return read_arguments(called, call, error) && called->run(call, error);
}

static CPLErr answer(const function *called, hm_call call)
{
    hm_error error;
    if (check_and_run(called, &call, &error))
        return CE_None;
    CPLError(CE_Failure, CPLE_AppDefined, "%s: %s", called->name, error.message);
    return CE_Failure;
}

/* GDAL does not say which function it is calling, so each needs an entry of its own. */
#define DEFINE_FUNCTION(name, ...)                                                                 \
    static const function name;                                                                    \
    static CPLErr enter_##name(void **sources, int count, void *data, int width, int height,       \
                               GDALDataType source_type, GDALDataType type, int pixel_space,       \
                               int line_space, CSLConstList arguments)                             \
    {                                                                                              \
        return answer(&(name), (hm_call){.sources = sources,                                       \
                                         .source_count = count,                                    \
                                         .source_type = source_type,                               \
                                         .width = width,                                           \
                                         .height = height,                                         \
                                         .buffer = {data, type, pixel_space, line_space},          \
                                         .arguments = arguments});                                 \
    }                                                                                              \
    static const function name = {"hamlet_" #name, enter_##name, hm_call_##name, {__VA_ARGS__}}

DEFINE_FUNCTION(ndvi, "src_nodata", "band_scale", "band_offset", "masks", "device");
DEFINE_FUNCTION(texton_word, "model", "device");
DEFINE_FUNCTION(dsift_word, "model", "device");
DEFINE_FUNCTION(probability, "model", "class", "device");
DEFINE_FUNCTION(settlement, "model", "threshold", "device");

static void declare(const function *declared)
{
    CPLXMLNode *list = CPLCreateXMLNode(NULL, CXT_Element, "PixelFunctionArgumentsList");
    for (const char *const *key = declared->arguments; *key; key++) {
        const hm_option *option = find_argument(*key);
        CPLXMLNode *node = CPLCreateXMLNode(list, CXT_Element, "Argument");
        CPLAddXMLAttributeAndValue(node, "name", option->key);
        CPLAddXMLAttributeAndValue(node, "type",
                                   EQUAL(option->type, "float") ? "double" : option->type);
        CPLAddXMLAttributeAndValue(node, "description", option->meaning);
    }
    char *xml = CPLSerializeXMLTree(list);
    GDALAddDerivedBandPixelFuncWithArgs(declared->name, declared->entry, xml);
    CPLFree(xml);
    CPLDestroyXMLNode(list);
}

void hm_register_pixel_functions(void)
{
    const function *const functions[] = {&ndvi, &texton_word, &dsift_word, &probability,
                                         &settlement};
    for (size_t i = 0; i < HM_COUNT(functions); i++)
        declare(functions[i]);
}

#include "pixelfunctions/register.h"

#include <cpl_minixml.h>
#include <cpl_string.h>

#include "formats/options.h"
#include "pixelfunctions/call.h"

typedef struct argument {
    const char *name, *type, *description;
} argument;

static const argument device = {"device", "string", "auto, cpu, cuda or cuda:N"};
static const argument src_nodata = {"src_nodata", "string",
                                    "The sources' nodata: one value, or red's and NIR's"};
static const argument band_scale = {"band_scale", "string",
                                    "What values are multiplied by: one, or red's and NIR's"};
static const argument band_offset = {"band_offset", "string",
                                     "What is then added: one value, or red's and NIR's"};
static const argument masks = {"masks", "integer", "How many sources after NIR are masks"};
static const argument model = {"model", "string", "A model file, or builtin"};
static const argument class_number = {"class", "integer", "The class, from 0"};
static const argument threshold = {"threshold", "double",
                                   "The probability from which a cell is settlement"};

typedef struct function {
    const char *name;
    GDALDerivedPixelFuncWithArgs entry;
    bool (*run)(const hm_call *call, hm_error *error);
    const argument *arguments[6]; /* ends with NULL */
} function;

static bool refuse_argument(const function *called, const char *pair, hm_error *error)
{
    hm_set_error(error, "the argument %.100s is not one of its own:", pair);
    for (const argument *const *known = called->arguments; *known; known++)
        hm_set_error(error, "%s %s%s", error->message, (*known)->name, known[1] ? "," : "");
    return false;
}

/* GDAL passes on whatever the VRT holds, whether or not it is declared. */
static bool check_arguments(const function *called, CSLConstList given, hm_error *error)
{
    for (int i = 0; given && given[i]; i++) {
        const char *const alone[] = {given[i], NULL};
        const argument *const *known = called->arguments;
        while (*known && CSLFindName((CSLConstList)alone, (*known)->name) < 0)
            known++;
        if (!*known)
            return refuse_argument(called, given[i], error);
    }
    return true;
}

static bool check_and_run(const function *called, hm_call *call, hm_error *error)
{
    if (GDALDataTypeIsComplex(call->source_type))
        return hm_fail(error, "its sources arrive as %s: set <SourceTransferType> to a real type",
                       GDALGetDataTypeName(call->source_type));
    return check_arguments(called, call->arguments, error) &&
           hm_parse_device(CSLFetchNameValue(call->arguments, device.name), &call->device, error) &&
           called->run(call, error);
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

DEFINE_FUNCTION(ndvi, &src_nodata, &band_scale, &band_offset, &masks, &device);
DEFINE_FUNCTION(texton_word, &model, &device);
DEFINE_FUNCTION(dsift_word, &model, &device);
DEFINE_FUNCTION(probability, &model, &class_number, &device);
DEFINE_FUNCTION(settlement, &model, &threshold, &device);

static void declare(const function *declared)
{
    CPLXMLNode *list = CPLCreateXMLNode(NULL, CXT_Element, "PixelFunctionArgumentsList");
    for (const argument *const *known = declared->arguments; *known; known++) {
        CPLXMLNode *node = CPLCreateXMLNode(list, CXT_Element, "Argument");
        CPLAddXMLAttributeAndValue(node, "name", (*known)->name);
        CPLAddXMLAttributeAndValue(node, "type", (*known)->type);
        CPLAddXMLAttributeAndValue(node, "description", (*known)->description);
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

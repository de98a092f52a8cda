#include "products/style.h"

#include <cpl_minixml.h>
#include <cpl_string.h>

static const struct {
    double share; /* of the ramp's top */
    const char *colour, *alpha;
} stops[] = {{0.01, "#fed976", "0"},
             {0.1, "#fed976", "190"},
             {0.5, "#f0541e", "230"},
             {1, "#7a0026", "255"}};

char *hm_qgis_style(const hm_product_type *type)
{
    if (type->ramp_top == 0)
        return NULL;
    CPLXMLNode *root = CPLParseXMLString(CPLSPrintf(
        "<qgis version='3.22' styleCategories='Symbology'><pipe>"
        "<rasterrenderer type='singlebandpseudocolor' band='1' opacity='1' alphaBand='-1' "
        "classificationMin='0' classificationMax='%g'><rastershader>"
        "<colorrampshader colorRampType='INTERPOLATED' clip='0' minimumValue='0' "
        "maximumValue='%g'/>"
        "</rastershader></rasterrenderer></pipe></qgis>",
        type->ramp_top, type->ramp_top));
    CPLXMLNode *shader = CPLGetXMLNode(root, "pipe.rasterrenderer.rastershader.colorrampshader");
    for (size_t i = 0; i < HM_COUNT(stops); i++) {
        CPLXMLNode *item = CPLCreateXMLNode(shader, CXT_Element, "item");
        const char *value = CPLSPrintf("%g", stops[i].share * type->ramp_top);
        CPLAddXMLAttributeAndValue(item, "value", value);
        CPLAddXMLAttributeAndValue(item, "label", value);
        CPLAddXMLAttributeAndValue(item, "color", stops[i].colour);
        CPLAddXMLAttributeAndValue(item, "alpha", stops[i].alpha);
    }
    char *text = CPLSerializeXMLTree(root);
    CPLDestroyXMLNode(root);
    return text;
}

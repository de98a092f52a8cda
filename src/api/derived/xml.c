#include "api/derived/xml.h"

#include <string.h>

#include <cpl_string.h>
#include <gdal_utils.h>

#include "geo/gdal_error.h"

static bool describes_band(CPLXMLNode *node)
{
    static const char *const kept[] = {"Description", "NoDataValue",   "ColorInterp",
                                       "ColorTable",  "CategoryNames", NULL};
    return CSLFindString((CSLConstList)kept, node->pszValue) >= 0;
}

static bool is_georeferencing(CPLXMLNode *node)
{
    static const char *const kept[] = {"SRS", "GeoTransform", "GCPList", "RPC", NULL};
    return CSLFindString((CSLConstList)kept, CPLGetXMLValue(node, "domain", node->pszValue)) >= 0;
}

static bool describes_dataset(CPLXMLNode *node)
{
    return is_georeferencing(node) || EQUAL(node->pszValue, "VRTRasterBand") ||
           EQUAL(CPLGetXMLValue(node, "domain", node->pszValue), "Metadata");
}

static void keep_elements(CPLXMLNode *parent, bool (*is_kept)(CPLXMLNode *))
{
    for (CPLXMLNode *node = parent->psChild, *next; node; node = next) {
        next = node->psNext;
        if (node->eType != CXT_Element)
            continue;
        if (!is_kept(node)) {
            CPLRemoveXMLChild(parent, node);
            CPLDestroyXMLNode(node);
        } else if (EQUAL(node->pszValue, "VRTRasterBand")) {
            keep_elements(node, describes_band);
        }
    }
}

CPLXMLNode *hm_vrt_skeleton(GDALDatasetH like, hm_window window, bool with_bands, hm_error *error)
{
    char **words =
        CSLTokenizeString(CPLSPrintf("-of VRT -srcwin %d %d %d %d", (int)window.x, (int)window.y,
                                     (int)window.width, (int)window.height));
    GDALTranslateOptions *options = GDALTranslateOptionsNew(words, NULL);
    GDALDatasetH copy = options ? GDALTranslate("", like, options, NULL) : NULL;
    CSLConstList text = copy ? GDALGetMetadata(copy, "xml:VRT") : NULL;
    CPLXMLNode *root = text ? CPLParseXMLString(text[0]) : NULL;
    if (root)
        keep_elements(root, with_bands ? describes_dataset : is_georeferencing);
    else
        hm_set_gdal_error(error, "cannot describe the result as a VRT");
    GDALClose(copy);
    GDALTranslateOptionsFree(options);
    CSLDestroy(words);
    return root;
}

void hm_vrt_derive_band(CPLXMLNode *band, const char *function, CSLConstList arguments,
                        GDALDataType transfer)
{
    CPLSetXMLValue(band, "#subClass", "VRTDerivedRasterBand");
    CPLSetXMLValue(band, "PixelFunctionType", function);
    for (CSLConstList pair = arguments; pair && *pair; pair++) {
        const int length = (int)strcspn(*pair, "=");
        CPLSetXMLValue(band, CPLSPrintf("PixelFunctionArguments.#%.*s", length, *pair),
                       *pair + length + 1);
    }
    CPLSetXMLValue(band, "SourceTransferType", GDALGetDataTypeName(transfer));
}

static void set_number(CPLXMLNode *node, const char *path, double value)
{
    CPLSetXMLValue(node, path, CPLSPrintf("%.15g", value));
}

/* With these GDAL opens a source only to read it, so that a lost one fails the read. Without them,
 * GDAL 3.6 would leave it out. */
static void add_properties(CPLXMLNode *node, GDALRasterBandH band)
{
    int block_width, block_height;
    GDALGetBlockSize(band, &block_width, &block_height);
    set_number(node, "SourceProperties.#RasterXSize", GDALGetRasterBandXSize(band));
    set_number(node, "SourceProperties.#RasterYSize", GDALGetRasterBandYSize(band));
    CPLSetXMLValue(node, "SourceProperties.#DataType",
                   GDALGetDataTypeName(GDALGetRasterDataType(band)));
    set_number(node, "SourceProperties.#BlockXSize", block_width);
    set_number(node, "SourceProperties.#BlockYSize", block_height);
}

void hm_vrt_add_source(CPLXMLNode *root, CPLXMLNode *band, const hm_vrt_source *source, int number,
                       bool mask)
{
    /* GDAL resamples before it calls the function, and an average would blend nodata in. */
    CPLXMLNode *node = CPLCreateXMLNode(band, CXT_Element, "SimpleSource");
    if (!source->blends)
        CPLSetXMLValue(node, "#resampling", "nearest");
    CPLSetXMLValue(node, "SourceFilename", source->name);
    CPLSetXMLValue(node, "SourceFilename.#relativeToVRT", source->relative ? "1" : "0");
    if (source->hide_overviews) {
        CPLSetXMLValue(node, "OpenOptions.OOI", "NONE");
        CPLSetXMLValue(node, "OpenOptions.OOI.#key", "OVERVIEW_LEVEL");
    }
    CPLSetXMLValue(node, "SourceBand", CPLSPrintf("%s%d", mask ? "mask," : "", number));
    GDALRasterBandH from = GDALGetRasterBand(source->dataset, number);
    add_properties(node, mask ? GDALGetMaskBand(from) : from);

    set_number(node, "SrcRect.#xOff", source->x);
    set_number(node, "SrcRect.#yOff", source->y);
    set_number(node, "SrcRect.#xSize", source->width);
    set_number(node, "SrcRect.#ySize", source->height);
    set_number(node, "DstRect.#xOff", 0);
    set_number(node, "DstRect.#yOff", 0);
    CPLSetXMLValue(node, "DstRect.#xSize", CPLGetXMLValue(root, "rasterXSize", ""));
    CPLSetXMLValue(node, "DstRect.#ySize", CPLGetXMLValue(root, "rasterYSize", ""));
}

#include "geo/vector_file.h"

#include <cpl_minixml.h>
#include <cpl_string.h>
#include <ogr_api.h>

/* The first of the layer's columns that is among the names, or NULL. */
static const char *find_column(OGRLayerH layer, const char *names)
{
    OGRFeatureDefnH columns = OGR_L_GetLayerDefn(layer);
    char **list = CSLTokenizeString(names);
    int index = -1;
    for (char **name = list; *name && index < 0; name++)
        index = OGR_FD_GetFieldIndex(columns, *name);
    CSLDestroy(list);
    return index < 0 ? NULL : OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(columns, index));
}

static void add_open_option(CPLXMLNode *options, const char *key, const char *value)
{
    CPLAddXMLAttributeAndValue(CPLCreateXMLElementAndValue(options, "OOI", value), "key", key);
}

/* A VRT that opens the table with its geometry, since only a VRT can also give it a CRS. For
 * CPLFree(); NULL if no column holds a position. */
static char *describe_table(const char *name, OGRLayerH table)
{
    const char *geometry = find_column(table, "geometry geom the_geom wkt_geom");
    const char *x = find_column(table, "longitude lon long lng");
    const char *y = find_column(table, "latitude lat");
    const bool in_degrees = x && y;
    if (!in_degrees) {
        x = find_column(table, "x easting xcoord");
        y = find_column(table, "y northing ycoord");
    }
    if (!geometry && !(x && y))
        return NULL;

    CPLXMLNode *root = CPLCreateXMLNode(NULL, CXT_Element, "OGRVRTDataSource");
    CPLXMLNode *layer = CPLCreateXMLNode(root, CXT_Element, "OGRVRTLayer");
    CPLAddXMLAttributeAndValue(layer, "name", OGR_L_GetName(table));
    CPLCreateXMLElementAndValue(layer, "SrcDataSource", name);
    CPLXMLNode *options = CPLCreateXMLNode(layer, CXT_Element, "OpenOptions");
    add_open_option(options, geometry ? "GEOM_POSSIBLE_NAMES" : "X_POSSIBLE_NAMES",
                    geometry ? geometry : x);
    if (!geometry)
        add_open_option(options, "Y_POSSIBLE_NAMES", y);
    if (in_degrees)
        CPLCreateXMLElementAndValue(layer, "LayerSRS", "WGS84");
    char *text = CPLSerializeXMLTree(root);
    CPLDestroyXMLNode(root);
    return text;
}

GDALDatasetH hm_open_vectors(const char *name, unsigned flags)
{
    GDALDatasetH dataset = GDALOpenEx(name, GDAL_OF_VECTOR | flags, NULL, NULL, NULL);
    if (!dataset || !EQUAL(GDALGetDriverShortName(GDALGetDatasetDriver(dataset)), "CSV") ||
        GDALDatasetGetLayerCount(dataset) != 1)
        return dataset;
    OGRLayerH table = GDALDatasetGetLayer(dataset, 0);
    char *vrt = OGR_L_GetGeomType(table) == wkbNone ? describe_table(name, table) : NULL;
    if (vrt) {
        GDALClose(dataset);
        dataset = GDALOpenEx(vrt, GDAL_OF_VECTOR | flags, NULL, NULL, NULL);
    }
    CPLFree(vrt);
    return dataset;
}

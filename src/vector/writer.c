#include "vector/writer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "base/context.h"
#include "geo/gdal_error.h"
#include "geo/reproject.h"

enum { TRANSACTION_SIZE = 100000 };

static const double straightness = 1e-7; /* in degrees: a centimetre */

static bool is_format(GDALDriverH driver, const char *format)
{
    return EQUAL(GDALGetDriverShortName(driver), format);
}

static bool creates_vectors(GDALDriverH driver)
{
    return driver && GDALGetMetadataItem(driver, GDAL_DCAP_VECTOR, NULL) &&
           GDALGetMetadataItem(driver, GDAL_DCAP_CREATE, NULL);
}

static bool ends_in(const char *name, const char *extension)
{
    const size_t length = strlen(extension), at = strlen(name) - length;
    return strlen(name) > length && name[at - 1] == '.' && EQUAL(name + at, extension);
}

static bool has_extension(GDALDriverH driver, const char *name)
{
    const char *list = GDALGetMetadataItem(driver, GDAL_DMD_EXTENSIONS, NULL);
    char **extensions = CSLTokenizeString(list ? list : "");
    bool found = false;
    for (char **extension = extensions; extension && *extension && !found; extension++)
        found = ends_in(name, *extension);
    CSLDestroy(extensions);
    return found;
}

static GDALDriverH choose_driver(const char *name, const char *format, hm_error *error)
{
    /* LIBKML holds the whole document, and searches it for each feature that is added. It keeps
     * .kmz, since GDAL does not read the fields of a zipped file from the KML driver. */
    if (!format && ends_in(name, "kml") && creates_vectors(GDALGetDriverByName("KML")))
        format = "KML";
    if (format && creates_vectors(GDALGetDriverByName(format)))
        return GDALGetDriverByName(format);
    for (int i = 0; !format && i < GDALGetDriverCount(); i++)
        if (creates_vectors(GDALGetDriver(i)) && has_extension(GDALGetDriver(i), name))
            return GDALGetDriver(i);
    if (format)
        hm_set_error(error, "GDAL cannot write the vector format '%s': see ogrinfo --formats",
                     format);
    else
        hm_set_error(error,
                     "no vector format has the extension of %s: use .gpkg, .geojson or .shp, say, "
                     "or give --format",
                     name);
    return NULL;
}

bool hm_check_destination(const hm_destination *to, hm_error *error)
{
    return to->dataset || choose_driver(to->name, to->format, error);
}

/* GeoJSON can name a CRS only by its EPSG code. Any other would be read as longitude and latitude.
 */
static bool holds_only_degrees(GDALDriverH driver, OGRSpatialReferenceH crs)
{
    if (!is_format(driver, "GeoJSON"))
        return is_format(driver, "KML") || is_format(driver, "LIBKML") ||
               (is_format(driver, "GeoJSONSeq") && hm_is_on_earth(crs));
    if (!hm_is_on_earth(crs))
        return false;
    const char *authority = OSRGetAuthorityName(crs, NULL);
    return !authority || !EQUAL(authority, "EPSG") || EQUAL(OSRGetAuthorityCode(crs, NULL), "4326");
}

static char **layer_options(const hm_writer *writer, GDALDriverH driver, OGRFeatureDefnH fields)
{
    /* Excel needs the mark to read UTF-8, and GDAL the types to read 007 as text. */
    if (is_format(driver, "CSV") && writer->is_table && !hm_is_standard_output(writer->name))
        return CSLTokenizeString("WRITE_BOM=YES CREATE_CSVT=YES");
    if (is_format(driver, "CSV") && !writer->is_table)
        return CSLAddString(NULL, "GEOMETRY=AS_WKT");
    if (is_format(driver, "GeoJSON") && writer->to_degrees)
        return CSLAddString(NULL, "COORDINATE_PRECISION=10");
    if (is_format(driver, "ESRI Shapefile"))
        return CSLAddString(NULL, "ENCODING=UTF-8");
    char **options = NULL;
    if (is_format(driver, "GPKG") && OGR_FD_GetFieldIndex(fields, "fid") >= 0)
        options = CSLAddString(options, "FID=hamlet_fid");
    if (is_format(driver, "GPKG") && OGR_FD_GetFieldIndex(fields, "geom") >= 0)
        options = CSLAddString(options, "GEOMETRY_NAME=hamlet_geom");
    return options;
}

static void add_fields(hm_writer *writer, OGRFeatureDefnH wanted)
{
    for (int i = 0; i < writer->field_count; i++) {
        const int before = OGR_FD_GetFieldCount(OGR_L_GetLayerDefn(writer->layer));
        OGRFieldDefnH field = OGR_FD_GetFieldDefn(wanted, i);
        const char *name = OGR_Fld_GetNameRef(field);
        OGR_L_CreateField(writer->layer, field, TRUE);
        /* A format may shorten the name. */
        OGRFeatureDefnH fields = OGR_L_GetLayerDefn(writer->layer);
        writer->fields[i] =
            OGR_FD_GetFieldCount(fields) > before ? before : OGR_FD_GetFieldIndex(fields, name);
        if (writer->fields[i] < 0)
            hm_warn_caller("the format of %s has no room for the field %s", writer->name, name);
    }
}

/* A Shapefile's shells run clockwise and its holes the other way. To be sure of that, GDAL 3.6
 * tests every ring against every other, unless it is told as the layer is made that they do. */
static OGRLayerH create_layer(const hm_writer *writer, const char *name, OGRSpatialReferenceH crs,
                              OGRwkbGeometryType type, char **options)
{
    static const char key[] = "SHAPE_REWIND_ON_WRITE";
    const char *value = CPLGetThreadLocalConfigOption(key, NULL);
    char *before = value ? CPLStrdup(value) : NULL;
    CPLSetThreadLocalConfigOption(key, "NO");
    OGRLayerH layer = GDALDatasetCreateLayer(writer->dataset, name, crs, type, options);
    CPLSetThreadLocalConfigOption(key, before);
    CPLFree(before);
    return layer;
}

static bool create(hm_writer *writer, GDALDriverH driver, OGRFeatureDefnH fields,
                   OGRSpatialReferenceH crs, hm_error *error)
{
    const char *path = writer->output ? hm_output_path(writer->output) : "";
    CPLErrorReset();
    if (writer->output)
        writer->dataset = GDALCreate(driver, path, 0, 0, 0, GDT_Unknown, NULL);
    if (writer->dataset) {
        const char *file = CPLGetFilename(path), *dot = strrchr(file, '.');
        const char *stem = dot && dot > file ? CPLSPrintf("%.*s", (int)(dot - file), file) : NULL;
        char *layer_name = CPLStrdup(stem ? stem : OGR_FD_GetName(fields));
        char **options = layer_options(writer, driver, fields);
        writer->layer =
            create_layer(writer, layer_name, writer->is_table ? NULL : crs,
                         writer->is_table ? wkbNone : OGR_FD_GetGeomType(fields), options);
        CSLDestroy(options);
        CPLFree(layer_name);
    }
    if (!writer->layer)
        return hm_fail_gdal(error, "cannot create %s", writer->name);
    add_fields(writer, fields);
    return true;
}

static bool open_layer(hm_writer *writer, const hm_destination *to, OGRFeatureDefnH fields,
                       bool may_be_table, OGRSpatialReferenceH crs, hm_error *error)
{
    const char *name = to->name;
    *writer = (hm_writer){.output = to->dataset ? NULL : to->output,
                          .name = name,
                          .dataset = to->dataset,
                          .field_count = OGR_FD_GetFieldCount(fields)};
    GDALDriverH driver =
        to->dataset ? GDALGetDatasetDriver(to->dataset) : choose_driver(name, to->format, error);
    writer->fields = driver ? hm_allocate((size_t)writer->field_count, sizeof(int), error) : NULL;
    if (!writer->fields)
        return false;
    writer->guards_formulas = may_be_table && is_format(driver, "CSV");
    writer->is_table = may_be_table && (is_format(driver, "CSV") || is_format(driver, "XLSX") ||
                                        is_format(driver, "ODS"));
    writer->clockwise = is_format(driver, "ESRI Shapefile");
    writer->in_degrees = holds_only_degrees(driver, crs);
    if (!writer->in_degrees)
        return create(writer, driver, fields, crs, error);
    if (!hm_is_on_earth(crs))
        return hm_fail(error,
                       "%s can hold only longitudes and latitudes, and the map has no CRS that "
                       "gives them: write a .gpkg, or assign the map's CRS with gdal_edit.py",
                       name);
    OGRSpatialReferenceH degrees = hm_longitude_latitude();
    writer->period = hm_crs_period(crs);
    const bool ok = hm_crs_transform(crs, degrees, &writer->to_degrees, error) &&
                    create(writer, driver, fields, degrees, error);
    OSRRelease(degrees);
    return ok;
}

bool hm_writer_open_at(hm_writer *writer, const hm_destination *to, const hm_schema *schema,
                       OGRSpatialReferenceH crs, hm_error *error)
{
    OGRFeatureDefnH fields = OGR_FD_Create(schema->layer_name);
    OGR_FD_SetGeomType(fields, schema->type);
    for (int i = 0; i < HM_MOST_FIELDS && schema->fields[i].name; i++) {
        OGRFieldDefnH field = OGR_Fld_Create(schema->fields[i].name, schema->fields[i].type);
        OGR_FD_AddFieldDefn(fields, field);
        OGR_Fld_Destroy(field);
    }
    const bool ok = open_layer(writer, to, fields, false, crs, error);
    OGR_FD_Destroy(fields);
    return ok;
}

bool hm_writer_open(hm_writer *writer, hm_output *output, const char *name, const char *format,
                    const hm_schema *schema, OGRSpatialReferenceH crs, hm_error *error)
{
    return hm_writer_open_at(writer, &(hm_destination){output, name, format, NULL}, schema, crs,
                             error);
}

bool hm_writer_open_table(hm_writer *writer, const hm_destination *to, OGRFeatureDefnH fields,
                          OGRSpatialReferenceH crs, hm_error *error)
{
    return open_layer(writer, to, fields, true, crs, error);
}

static bool commit(hm_writer *writer, hm_error *error)
{
    const bool was_open = writer->in_transaction;
    writer->in_transaction = false;
    return !was_open || GDALDatasetCommitTransaction(writer->dataset) == OGRERR_NONE ||
           hm_fail_gdal(error, "cannot write %s", writer->name);
}

static void to_degrees(const void *transform, int count, double *x, double *y)
{
    hm_transform_points((OGRCoordinateTransformationH)transform, count, x, y);
}

/* Takes the geometry, and gives it as the format wants it, or NULL. */
static OGRGeometryH adapt(const hm_writer *writer, OGRGeometryH geometry)
{
    if (writer->in_degrees) {
        const hm_projection projection = {
            to_degrees, writer->to_degrees, straightness, writer->period, 360, 90};
        OGRGeometryH moved = hm_reproject_to_degrees(geometry, &projection);
        OGR_G_DestroyGeometry(geometry);
        geometry = moved;
    }
    if (geometry && (writer->clockwise || writer->in_degrees))
        hm_wind_rings(geometry, writer->clockwise);
    return geometry;
}

/* Takes the geometry. NULL if it fails. */
static OGRFeatureH begin_feature(hm_writer *writer, OGRGeometryH geometry, hm_error *error)
{
    if (writer->is_table) {
        OGR_G_DestroyGeometry(geometry);
        geometry = NULL;
    } else if (geometry && !(geometry = adapt(writer, geometry))) {
        hm_set_error(error, "a part of the map has no longitude and latitude, which %s needs",
                     writer->name);
        return NULL;
    }
    /* Without a transaction, a database would sync its file after every feature. */
    if (!writer->in_transaction && GDALDatasetTestCapability(writer->dataset, ODsCTransactions))
        writer->in_transaction = GDALDatasetStartTransaction(writer->dataset, FALSE) == OGRERR_NONE;
    OGRFeatureH feature = OGR_F_Create(OGR_L_GetLayerDefn(writer->layer));
    if (geometry)
        OGR_F_SetGeometryDirectly(feature, geometry);
    return feature;
}

static bool end_feature(hm_writer *writer, OGRFeatureH feature, hm_error *error)
{
    writer->count++;
    CPLErrorReset();
    const bool ok = OGR_L_CreateFeature(writer->layer, feature) == OGRERR_NONE &&
                    CPLGetLastErrorType() != CE_Failure;
    OGR_F_Destroy(feature);
    if (!ok)
        return hm_fail_gdal(error, "cannot write %s", writer->name);
    return hm_keep_going(error) && (writer->count % TRANSACTION_SIZE != 0 || commit(writer, error));
}

bool hm_writer_add(hm_writer *writer, OGRGeometryH geometry, const hm_field_value *values,
                   hm_error *error)
{
    OGRFeatureH feature = begin_feature(writer, geometry, error);
    for (int i = 0; feature && i < writer->field_count; i++) {
        if (writer->fields[i] >= 0 && values[i].text)
            OGR_F_SetFieldString(feature, writer->fields[i], values[i].text);
        else if (writer->fields[i] >= 0 && !isnan(values[i].number))
            OGR_F_SetFieldDouble(feature, writer->fields[i], values[i].number);
    }
    return feature && end_feature(writer, feature, error);
}

/* A spreadsheet would run such a text in a CSV file, whether or not it is in quotes. */
static void guard_formula(hm_writer *writer, OGRFeatureH feature, int field)
{
    if (OGR_Fld_GetType(OGR_F_GetFieldDefnRef(feature, field)) != OFTString)
        return;
    const char *text = OGR_F_GetFieldAsString(feature, field);
    if (strlen(text) < 2 || !strchr("=+-@\t\r", *text) || CPLGetValueType(text) != CPL_VALUE_STRING)
        return;
    if (!writer->warned_of_formulas)
        hm_warn_caller("a spreadsheet would take '%.100s' for a formula, so such texts get an "
                       "apostrophe in %s: a .xlsx or .gpkg file keeps them as they are",
                       text, writer->name);
    writer->warned_of_formulas = true;
    char *guarded = CPLCalloc(strlen(text) + 2, 1);
    guarded[0] = '\'';
    memcpy(guarded + 1, text, strlen(text) + 1);
    OGR_F_SetFieldString(feature, field, guarded);
    CPLFree(guarded);
}

bool hm_writer_add_row(hm_writer *writer, OGRGeometryH geometry, OGRFeatureH row, hm_error *error)
{
    OGRFeatureH feature = begin_feature(writer, geometry, error);
    if (!feature)
        return false;
    /* Copying the fields also copies the row's lack of a geometry. */
    geometry = OGR_F_StealGeometry(feature);
    OGR_F_SetFromWithMap(feature, row, TRUE, writer->fields);
    if (geometry)
        OGR_F_SetGeometryDirectly(feature, geometry);
    for (int i = 0; writer->guards_formulas && i < OGR_F_GetFieldCount(feature); i++)
        guard_formula(writer, feature, i);
    return end_feature(writer, feature, error);
}

bool hm_writer_close(hm_writer *writer, bool ok, hm_error *error)
{
    if (writer->to_degrees)
        OCTDestroyCoordinateTransformation(writer->to_degrees);
    free(writer->fields);
    if (!writer->dataset)
        return false;
    hm_error later;
    ok = ok && commit(writer, error);
    if (!writer->output)
        return ok;
    return hm_output_close(writer->output, writer->dataset, ok ? error : &later) && ok;
}

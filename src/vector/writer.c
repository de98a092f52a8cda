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

static char **layer_options(const hm_writer *writer, GDALDriverH driver, OGRFeatureDefnH fields)
{
    /* Excel needs the mark to read UTF-8, and GDAL the types to read 007 as text. */
    if (hm_is_format(driver, "CSV") && writer->is_table && !hm_is_standard_output(writer->name))
        return CSLTokenizeString("WRITE_BOM=YES CREATE_CSVT=YES");
    if (hm_is_format(driver, "CSV") && !writer->is_table)
        return CSLAddString(NULL, "GEOMETRY=AS_WKT");
    if (hm_is_format(driver, "GeoJSON") && writer->to_degrees)
        return CSLAddString(NULL, "COORDINATE_PRECISION=10");
    if (hm_is_format(driver, "ESRI Shapefile"))
        return CSLAddString(NULL, "ENCODING=UTF-8");
    /* Its index would reorder the features, and cannot hold one with no geometry. */
    if (hm_is_format(driver, "FlatGeobuf") && writer->keeps_order)
        return CSLAddString(NULL, "SPATIAL_INDEX=NO");
    char **options = writer->packs_index ? CSLAddString(NULL, "SPATIAL_INDEX=NO") : NULL;
    if (hm_is_format(driver, "GPKG") && OGR_FD_GetFieldIndex(fields, "fid") >= 0)
        options = CSLAddString(options, "FID=hamlet_fid");
    if (hm_is_format(driver, "GPKG") && OGR_FD_GetFieldIndex(fields, "geom") >= 0)
        options = CSLAddString(options, "GEOMETRY_NAME=hamlet_geom");
    return options;
}

/* A spreadsheet would run such a text in a CSV file, whether or not it is in quotes. GDAL itself
 * makes a formula of one that starts as ODS's do. */
static bool is_formula(const hm_writer *writer, const char *text)
{
    if (hm_is_format(writer->driver, "ODS"))
        return STARTS_WITH(text, "of:=");
    text += strspn(text, " ");
    return hm_is_format(writer->driver, "CSV") && strlen(text) > 1 && strchr("=+-@\t\r\n", *text) &&
           CPLGetValueType(text) == CPL_VALUE_STRING;
}

/* For CPLFree(). */
static char *guard_formula(hm_writer *writer, const char *text)
{
    if (!is_formula(writer, text))
        return CPLStrdup(text);
    if (!writer->warned_of_formulas)
        hm_warn_caller("a spreadsheet would take '%.100s' for a formula, so such texts get an "
                       "apostrophe in %s: a .xlsx or .gpkg file keeps them as they are",
                       text, writer->name);
    writer->warned_of_formulas = true;
    char *guarded = CPLCalloc(strlen(text) + 2, 1);
    guarded[0] = '\'';
    memcpy(guarded + 1, text, strlen(text) + 1);
    return guarded;
}

/* Gives its place in the layer, or -1. */
static int add_field(hm_writer *writer, const char *name, OGRFieldType type,
                     OGRFieldSubType subtype)
{
    char *heading = guard_formula(writer, name);
    OGRFieldDefnH field = OGR_Fld_Create(heading, type);
    CPLFree(heading);
    OGR_Fld_SetSubType(field, subtype);
    if (type == OFTReal && hm_is_format(writer->driver, "ESRI Shapefile")) {
        OGR_Fld_SetWidth(field, 32); /* by default, there is room for only 100 km2 */
        OGR_Fld_SetPrecision(field, 15);
    }
    OGRFeatureDefnH fields = OGR_L_GetLayerDefn(writer->layer);
    const int before = OGR_FD_GetFieldCount(fields);
    OGR_L_CreateField(writer->layer, field, TRUE);
    OGR_Fld_Destroy(field);
    /* A format may shorten the name, or have such a field already. */
    fields = OGR_L_GetLayerDefn(writer->layer);
    return OGR_FD_GetFieldCount(fields) > before ? before : OGR_FD_GetFieldIndex(fields, name);
}

static void add_fields(hm_writer *writer, OGRFeatureDefnH wanted)
{
    for (int i = 0; i < writer->field_count; i++) {
        OGRFieldDefnH field = OGR_FD_GetFieldDefn(wanted, i);
        const char *name = OGR_Fld_GetNameRef(field);
        writer->fields[i] =
            add_field(writer, name, OGR_Fld_GetType(field), OGR_Fld_GetSubType(field));
        if (writer->fields[i] < 0)
            hm_warn_caller("the format of %s has no room for the field %s", writer->name, name);
    }
    if (hm_is_for_phones(writer->driver) && OGR_FD_GetFieldIndex(wanted, "name") < 0) {
        writer->title = OGR_FD_GetFieldIndex(OGR_L_GetLayerDefn(writer->layer), "name");
        writer->title =
            writer->title < 0 ? add_field(writer, "name", OFTString, OFSTNone) : writer->title;
    }
    if (writer->adds_position) {
        writer->position[0] =
            add_field(writer, writer->to_degrees ? "lon" : "x", OFTReal, OFSTNone);
        writer->position[1] =
            add_field(writer, writer->to_degrees ? "lat" : "y", OFTReal, OFSTNone);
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
    const bool is_gpx = hm_is_format(driver, "GPX");
    char *all_fields[] = {"GPX_USE_EXTENSIONS=YES", NULL};
    if (writer->output)
        writer->dataset =
            GDALCreate(driver, path, 0, 0, 0, GDT_Unknown, is_gpx ? all_fields : NULL);
    if (writer->dataset) {
        const char *file = CPLGetFilename(path), *dot = strrchr(file, '.');
        const char *stem = dot && dot > file ? CPLSPrintf("%.*s", (int)(dot - file), file) : NULL;
        char *layer_name = CPLStrdup(stem ? stem : OGR_FD_GetName(fields));
        char **options = layer_options(writer, driver, fields);
        writer->layer = create_layer(writer, layer_name, writer->is_table ? NULL : crs,
                                     writer->is_table ? wkbNone
                                     : is_gpx         ? wkbPoint
                                                      : OGR_FD_GetGeomType(fields),
                                     options);
        CSLDestroy(options);
        CPLFree(layer_name);
    }
    if (!writer->layer)
        return hm_fail_gdal(error, "cannot create %s", writer->name);
    add_fields(writer, fields);
    return !writer->packs_index ||
           hm_packed_index_begin(&writer->index, writer->dataset, writer->layer, error);
}

static bool open_layer(hm_writer *writer, const hm_destination *to, OGRFeatureDefnH fields,
                       bool may_be_table, OGRSpatialReferenceH crs, hm_error *error)
{
    const char *name = to->name;
    *writer = (hm_writer){.output = to->dataset ? NULL : to->output,
                          .name = name,
                          .dataset = to->dataset,
                          .title = -1,
                          .title_from = -1,
                          .field_count = OGR_FD_GetFieldCount(fields)};
    GDALDriverH driver = hm_driver_of(to, error);
    writer->fields = driver ? hm_allocate((size_t)writer->field_count, sizeof(int), error) : NULL;
    if (!writer->fields)
        return false;
    const bool is_spreadsheet = hm_is_format(driver, "CSV") || hm_is_workbook(driver);
    writer->driver = driver;
    writer->is_table = may_be_table ? is_spreadsheet : hm_is_workbook(driver);
    writer->keeps_order = may_be_table || OGR_FD_GetGeomType(fields) == wkbPoint;
    writer->packs_index = to->dataset && !may_be_table && hm_is_format(driver, "GPKG");
    writer->adds_position =
        is_spreadsheet && !may_be_table && OGR_FD_GetFieldIndex(fields, "lon") < 0;
    if (writer->adds_position)
        writer->to_degrees = hm_transform_to_degrees(crs);
    writer->clockwise = hm_is_format(driver, "ESRI Shapefile");
    writer->in_degrees = hm_holds_only_degrees(driver, crs);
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

bool hm_writer_open(hm_writer *writer, const hm_destination *to, const hm_schema *schema,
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

bool hm_writer_open_table(hm_writer *writer, const hm_destination *to, OGRFeatureDefnH fields,
                          OGRSpatialReferenceH crs, hm_error *error)
{
    return open_layer(writer, to, fields, true, crs, error);
}

bool hm_writer_commit(hm_writer *writer, hm_error *error)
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

static OGRGeometryH point_in(OGRGeometryH geometry)
{
    OGRGeometryH point =
        OGR_G_GetDimension(geometry) > 0 ? OGR_G_PointOnSurface(geometry) : OGR_G_Clone(geometry);
    if (point)
        OGR_G_FlattenTo2D(point);
    return point;
}

static void set_position(const hm_writer *writer, OGRFeatureH feature, OGRGeometryH geometry)
{
    OGRGeometryH point = point_in(geometry);
    double at[] = {point ? OGR_G_GetX(point, 0) : NAN, point ? OGR_G_GetY(point, 0) : NAN};
    OGR_G_DestroyGeometry(point);
    hm_transform_points(writer->to_degrees, 1, &at[0], &at[1]);
    for (int i = 0; i < 2 && !isnan(at[i]); i++)
        OGR_F_SetFieldDouble(feature, writer->position[i], at[i]);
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
    if (geometry && hm_is_format(writer->driver, "GPX")) {
        OGRGeometryH point = point_in(geometry);
        OGR_G_DestroyGeometry(geometry);
        return point;
    }
    if (geometry && (writer->clockwise || writer->in_degrees))
        hm_wind_rings(geometry, writer->clockwise);
    return geometry;
}

/* Before 3.7, GDAL leaves out of FlatGeobuf a feature with no geometry. It gets one of no size. */
static OGRGeometryH stand_in(hm_writer *writer)
{
    if (!hm_is_format(writer->driver, "FlatGeobuf") ||
        strtol(GDALVersionInfo("VERSION_NUM"), NULL, 10) >= 3070000)
        return NULL;
    OGREnvelope e = {0};
    if (writer->count > 0)
        OGR_L_GetExtent(writer->layer, &e, FALSE);
    return OGR_G_ForceToMultiPolygon(hm_box_polygon((hm_box){e.MinX, e.MinY, e.MinX, e.MinY}));
}

/* Takes the geometry. NULL if it fails. */
static OGRFeatureH begin_feature(hm_writer *writer, OGRGeometryH geometry, hm_error *error)
{
    OGRFeatureH feature = OGR_F_Create(OGR_L_GetLayerDefn(writer->layer));
    if (geometry && writer->adds_position)
        set_position(writer, feature, geometry);
    if (writer->is_table) {
        OGR_G_DestroyGeometry(geometry);
        geometry = NULL;
    } else if (geometry && !(geometry = adapt(writer, geometry))) {
        hm_set_error(error, "a part of the map has no longitude and latitude, which %s needs",
                     writer->name);
        OGR_F_Destroy(feature);
        return NULL;
    }
    /* Without a transaction, a database would sync its file after every feature. */
    if (!writer->in_transaction && GDALDatasetTestCapability(writer->dataset, ODsCTransactions))
        writer->in_transaction = GDALDatasetStartTransaction(writer->dataset, FALSE) == OGRERR_NONE;
    if (geometry)
        OGR_F_SetGeometryDirectly(feature, geometry);
    return feature;
}

static void finish_texts(hm_writer *writer, OGRFeatureH feature)
{
    if (writer->title >= 0) {
        const int from = writer->title_from < 0 ? -1 : writer->fields[writer->title_from];
        const char *text = from < 0 ? "" : OGR_F_GetFieldAsString(feature, from);
        OGR_F_SetFieldString(feature, writer->title,
                             *text ? text : CPLSPrintf("%lld", (long long)writer->count));
    }
    for (int i = 0; i < OGR_F_GetFieldCount(feature); i++) {
        if (OGR_Fld_GetType(OGR_F_GetFieldDefnRef(feature, i)) != OFTString ||
            !is_formula(writer, OGR_F_GetFieldAsString(feature, i)))
            continue;
        char *guarded = guard_formula(writer, OGR_F_GetFieldAsString(feature, i));
        OGR_F_SetFieldString(feature, i, guarded);
        CPLFree(guarded);
    }
}

static bool end_feature(hm_writer *writer, OGRFeatureH feature, hm_error *error)
{
    writer->count++;
    finish_texts(writer, feature);
    CPLErrorReset();
    bool ok = (OGR_L_CreateFeature(writer->layer, feature) == OGRERR_NONE &&
               CPLGetLastErrorType() != CE_Failure) ||
              hm_fail_gdal(error, "cannot write %s", writer->name);
    if (ok && writer->packs_index)
        ok = hm_packed_index_add(&writer->index, OGR_F_GetGeometryRef(feature), error);
    OGR_F_Destroy(feature);
    return ok && hm_check_rows(writer->driver, writer->name, (double)writer->count, error) &&
           hm_keep_going(error) &&
           (writer->count % TRANSACTION_SIZE != 0 || hm_writer_commit(writer, error));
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

bool hm_writer_add_row(hm_writer *writer, OGRGeometryH geometry, OGRFeatureH row, hm_error *error)
{
    OGRFeatureH feature = begin_feature(writer, geometry ? geometry : stand_in(writer), error);
    if (!feature)
        return false;
    /* Copying the fields also copies the row's lack of a geometry. */
    geometry = OGR_F_StealGeometry(feature);
    OGR_F_SetFromWithMap(feature, row, TRUE, writer->fields);
    if (geometry)
        OGR_F_SetGeometryDirectly(feature, geometry);
    return end_feature(writer, feature, error);
}

bool hm_writer_close(hm_writer *writer, bool ok, hm_error *error)
{
    if (writer->to_degrees)
        OCTDestroyCoordinateTransformation(writer->to_degrees);
    free(writer->fields);
    hm_error later;
    ok = ok && writer->dataset && hm_writer_commit(writer, error) &&
         (!writer->packs_index || hm_packed_index_write(&writer->index, error));
    hm_packed_index_free(&writer->index);
    if (writer->output && writer->dataset)
        ok = hm_output_close(writer->output, writer->dataset, ok ? error : &later) && ok;
    *writer = (hm_writer){.count = writer->count};
    return ok;
}

bool hm_add_field(OGRLayerH layer, const char *name, OGRFieldType type)
{
    OGRFieldDefnH field = OGR_Fld_Create(name, type);
    const bool ok = OGR_L_CreateField(layer, field, TRUE) == OGRERR_NONE;
    OGR_Fld_Destroy(field);
    return ok;
}

#include "vector/writer.h"

#include <math.h>
#include <string.h>

#include <cpl_string.h>
#include <ogr_srs_api.h>

#include "base/context.h"
#include "geo/gdal_error.h"

enum { ID, AREA, PROBABILITY };
enum { TRANSACTION_SIZE = 100000 };

static bool creates_vectors(GDALDriverH driver)
{
    return driver && GDALGetMetadataItem(driver, GDAL_DCAP_VECTOR, NULL) &&
           GDALGetMetadataItem(driver, GDAL_DCAP_CREATE, NULL);
}

static bool has_extension(GDALDriverH driver, const char *name)
{
    const char *list = GDALGetMetadataItem(driver, GDAL_DMD_EXTENSIONS, NULL);
    char **extensions = CSLTokenizeString(list ? list : "");
    bool found = false;
    for (char **extension = extensions; extension && *extension && !found; extension++) {
        const size_t length = strlen(*extension), at = strlen(name) - length;
        found = strlen(name) > length && name[at - 1] == '.' && EQUAL(name + at, *extension);
    }
    CSLDestroy(extensions);
    return found;
}

static GDALDriverH choose_driver(const char *name, const char *format, hm_error *error)
{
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

static char **layer_options(GDALDriverH driver, OGRSpatialReferenceH crs)
{
    const char *format = GDALGetDriverShortName(driver);
    if (EQUAL(format, "CSV"))
        return CSLAddString(NULL, "GEOMETRY=AS_WKT");
    /* GeoJSON can name a CRS only by its code. Any other would be read as longitude and latitude,
     * so the driver is asked to make it so. */
    if (EQUAL(format, "GeoJSON") && crs && !OSRGetAuthorityCode(crs, NULL))
        return CSLAddString(CSLAddString(NULL, "RFC7946=YES"), "COORDINATE_PRECISION=10");
    return NULL;
}

static void add_fields(hm_writer *writer)
{
    static const char *const names[] = {"id", "area_m2", "mean_prob"};
    for (size_t i = 0; i < HM_COUNT(names); i++) {
        OGRFieldDefnH field = OGR_Fld_Create(names[i], i == ID ? OFTInteger : OFTReal);
        OGR_L_CreateField(writer->layer, field, TRUE);
        OGR_Fld_Destroy(field);
        writer->fields[i] = OGR_FD_GetFieldIndex(OGR_L_GetLayerDefn(writer->layer), names[i]);
        if (writer->fields[i] < 0)
            hm_warn_caller("the format of %s has no room for the field %s", writer->name, names[i]);
    }
}

bool hm_writer_open(hm_writer *writer, hm_output *output, const char *name, const char *format,
                    OGRSpatialReferenceH crs, hm_error *error)
{
    *writer = (hm_writer){.output = output, .name = name};
    GDALDriverH driver = choose_driver(name, format, error);
    if (!driver)
        return false;
    CPLErrorReset();
    writer->dataset = GDALCreate(driver, hm_output_path(output), 0, 0, 0, GDT_Unknown, NULL);
    if (writer->dataset) {
        const char *file = CPLGetFilename(hm_output_path(output)), *dot = strrchr(file, '.');
        const char *stem = dot && dot > file ? CPLSPrintf("%.*s", (int)(dot - file), file) : NULL;
        char *layer_name = CPLStrdup(stem ? stem : "settlements");
        char **options = layer_options(driver, crs);
        writer->layer =
            GDALDatasetCreateLayer(writer->dataset, layer_name, crs, wkbMultiPolygon, options);
        CSLDestroy(options);
        CPLFree(layer_name);
    }
    if (!writer->layer)
        return hm_fail_gdal(error, "cannot create %s", name);
    add_fields(writer);
    return true;
}

static bool commit(hm_writer *writer, hm_error *error)
{
    const bool was_open = writer->in_transaction;
    writer->in_transaction = false;
    return !was_open || GDALDatasetCommitTransaction(writer->dataset) == OGRERR_NONE ||
           hm_fail_gdal(error, "cannot write %s", writer->name);
}

bool hm_writer_add(hm_writer *writer, OGRGeometryH outline, double area, double probability,
                   hm_error *error)
{
    /* Without a transaction, a database would sync its file after every feature. */
    if (!writer->in_transaction && GDALDatasetTestCapability(writer->dataset, ODsCTransactions))
        writer->in_transaction = GDALDatasetStartTransaction(writer->dataset, FALSE) == OGRERR_NONE;

    const double values[] = {
        [ID] = (double)++writer->count, [AREA] = area, [PROBABILITY] = probability};
    OGRFeatureH feature = OGR_F_Create(OGR_L_GetLayerDefn(writer->layer));
    OGR_F_SetGeometryDirectly(feature, outline);
    for (size_t i = 0; i < HM_COUNT(values); i++)
        if (writer->fields[i] >= 0 && !isnan(values[i]))
            OGR_F_SetFieldDouble(feature, writer->fields[i], values[i]);
    CPLErrorReset();
    const bool ok = OGR_L_CreateFeature(writer->layer, feature) == OGRERR_NONE &&
                    CPLGetLastErrorType() != CE_Failure;
    OGR_F_Destroy(feature);
    if (!ok)
        return hm_fail_gdal(error, "cannot write %s", writer->name);
    return writer->count % TRANSACTION_SIZE != 0 || commit(writer, error);
}

bool hm_writer_close(hm_writer *writer, bool ok, hm_error *error)
{
    if (!writer->dataset)
        return false;
    hm_error later;
    ok = ok && commit(writer, error);
    return hm_output_close(writer->output, writer->dataset, ok ? error : &later) && ok;
}

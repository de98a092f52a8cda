#include "vector/destination.h"

#include <stdarg.h>
#include <string.h>

#include <cpl_string.h>

bool hm_is_format(GDALDriverH driver, const char *format)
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

GDALDriverH hm_driver_of(const hm_destination *to, hm_error *error)
{
    return to->dataset ? GDALGetDatasetDriver(to->dataset)
                       : choose_driver(to->name, to->format, error);
}

bool hm_check_destination(const hm_destination *to, hm_error *error)
{
    return hm_driver_of(to, error) != NULL;
}

bool hm_is_workbook(GDALDriverH driver)
{
    return hm_is_format(driver, "XLSX") || hm_is_format(driver, "ODS");
}

bool hm_is_for_phones(GDALDriverH driver)
{
    return hm_is_format(driver, "KML") || hm_is_format(driver, "LIBKML") ||
           hm_is_format(driver, "GPX");
}

bool hm_check_rows(GDALDriverH driver, const char *name, double rows, hm_error *error)
{
    return rows <= HM_ROWS_OF_A_SHEET || !hm_is_workbook(driver) ||
           hm_fail(error,
                   "%s would have more than the %d rows that a sheet holds: write a .csv or "
                   "a .gpkg",
                   name, HM_ROWS_OF_A_SHEET);
}

bool hm_check_row_count(const hm_destination *to, double rows, hm_error *error)
{
    GDALDriverH driver = hm_driver_of(to, error);
    return driver && hm_check_rows(driver, to->name, rows, error);
}

/* GeoJSON can name a CRS only by its EPSG code. Any other would be read as longitude and latitude.
 */
bool hm_holds_only_degrees(GDALDriverH driver, OGRSpatialReferenceH crs)
{
    if (!hm_is_format(driver, "GeoJSON"))
        return hm_is_for_phones(driver) ||
               (hm_is_format(driver, "GeoJSONSeq") && hm_is_on_earth(crs));
    if (!hm_is_on_earth(crs))
        return false;
    const char *authority = OSRGetAuthorityName(crs, NULL);
    return !authority || !EQUAL(authority, "EPSG") || EQUAL(OSRGetAuthorityCode(crs, NULL), "4326");
}

bool hm_run_sql(GDALDatasetH dataset, const char *format, ...)
{
    char *statement = NULL;
    va_list arguments;
    va_start(arguments, format);
    CPLVASPrintf(&statement, format, arguments);
    va_end(arguments);
    CPLErrorReset();
    GDALDatasetReleaseResultSet(dataset, GDALDatasetExecuteSQL(dataset, statement, NULL, NULL));
    CPLFree(statement);
    return CPLGetLastErrorType() != CE_Failure;
}

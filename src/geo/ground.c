#include "geo/ground.h"

#include <math.h>
#include <stdlib.h>

#include <cpl_string.h>
#include <gdal_alg.h>
#include <ogr_srs_api.h>

struct hm_ground {
    void *to_geographic; /* NULL on a flat, local grid */
    double flat_area;
    double radians, semi_major, eccentricity_squared;
};

static bool locate_on_ellipsoid(hm_ground *ground, GDALDatasetH dataset, OGRSpatialReferenceH crs,
                                const char *method)
{
    OGRSpatialReferenceH geographic = OSRCloneGeogCS(crs);
    char *wkt = NULL;
    const char *const format[] = {"FORMAT=WKT2_2018", NULL};
    if (geographic && OSRExportToWktEx(geographic, &wkt, format) == OGRERR_NONE) {
        const double flattening =
            1 - OSRGetSemiMinor(geographic, NULL) / OSRGetSemiMajor(geographic, NULL);
        ground->radians = OSRGetAngularUnits(geographic, NULL);
        ground->semi_major = OSRGetSemiMajor(geographic, NULL);
        ground->eccentricity_squared = flattening * (2 - flattening);

        char **options = CSLSetNameValue(NULL, "DST_SRS", wkt);
        options = CSLSetNameValue(options, "SRC_METHOD", method);
        options = CSLSetNameValue(options, "RPC_PIXEL_ERROR_THRESHOLD", "1e-5");
        ground->to_geographic = GDALCreateGenImgProjTransformer2(dataset, NULL, options);
        CSLDestroy(options);
    }
    CPLFree(wkt);
    OSRRelease(geographic);
    return ground->to_geographic != NULL;
}

static bool locate(hm_ground *ground, GDALDatasetH dataset)
{
    double t[6];
    OGRSpatialReferenceH crs = GDALGetSpatialRef(dataset);
    if (crs && GDALGetGeoTransform(dataset, t) == CE_None) {
        if (!OSRIsLocal(crs))
            return locate_on_ellipsoid(ground, dataset, crs, "GEOTRANSFORM");
        ground->flat_area = fabs(t[1] * t[5] - t[2] * t[4]) * pow(OSRGetLinearUnits(crs, NULL), 2);
        return true;
    }
    if (GDALGetGCPCount(dataset) > 0 && (crs = GDALGetGCPSpatialRef(dataset)))
        return locate_on_ellipsoid(ground, dataset, crs, "GCP_POLYNOMIAL");
    if (!GDALGetMetadata(dataset, "RPC"))
        return false;
    crs = OSRNewSpatialReference(SRS_WKT_WGS84_LAT_LONG);
    const bool found = locate_on_ellipsoid(ground, dataset, crs, "RPC");
    OSRRelease(crs);
    return found;
}

hm_ground *hm_ground_create(GDALDatasetH dataset)
{
    hm_ground *ground = CPLCalloc(1, sizeof *ground);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    const bool found = locate(ground, dataset);
    CPLPopErrorHandler();
    CPLErrorReset();
    if (found)
        return ground;
    hm_ground_free(ground);
    return NULL;
}

void hm_ground_free(hm_ground *ground)
{
    if (ground && ground->to_geographic)
        GDALDestroyGenImgProjTransformer(ground->to_geographic);
    CPLFree(ground);
}

static void to_geocentric(const hm_ground *ground, double longitude, double latitude,
                          double point[3])
{
    const double sine = sin(latitude * ground->radians), cosine = cos(latitude * ground->radians);
    const double radius = ground->semi_major / sqrt(1 - ground->eccentricity_squared * sine * sine);
    point[0] = radius * cosine * cos(longitude * ground->radians);
    point[1] = radius * cosine * sin(longitude * ground->radians);
    point[2] = radius * (1 - ground->eccentricity_squared) * sine;
}

/* The cross product of the chords across the pixel. A geodesic polygon's area is only good to
 * about 0.1 square metres, which is most of a pixel; this also holds at the poles. */
double hm_ground_pixel_area(hm_ground *ground, double x, double y)
{
    if (!ground->to_geographic)
        return ground->flat_area;
    double xs[] = {x - 0.5, x + 0.5, x, x}, ys[] = {y, y, y - 0.5, y + 0.5}, zs[4] = {0}, p[4][3];
    int found[4] = {0};
    CPLPushErrorHandler(CPLQuietErrorHandler);
    GDALGenImgProjTransform(ground->to_geographic, FALSE, 4, xs, ys, zs, found);
    CPLPopErrorHandler();
    for (int i = 0; i < 4; i++) {
        if (!found[i] || !(fabs(ys[i] * ground->radians) < M_PI_2 + 1e-9))
            return NAN;
        to_geocentric(ground, xs[i], ys[i], p[i]);
    }
    double squared = 0;
    for (int i = 0, j = 1; i < 3; i++, j = (j + 1) % 3)
        squared += pow((p[1][i] - p[0][i]) * (p[3][j] - p[2][j]) -
                           (p[1][j] - p[0][j]) * (p[3][i] - p[2][i]),
                       2);
    return sqrt(squared);
}

double hm_ground_pixel_size(GDALDatasetH dataset)
{
    hm_ground *ground = hm_ground_create(dataset);
    const double area = ground ? hm_ground_pixel_area(ground, GDALGetRasterXSize(dataset) / 2.0,
                                                      GDALGetRasterYSize(dataset) / 2.0)
                               : 0;
    hm_ground_free(ground);
    return isfinite(area) ? sqrt(area) : 0;
}

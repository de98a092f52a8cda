#include "geo/frame.h"

#include <math.h>
#include <string.h>

#include <cpl_string.h>
#include <gdal_alg.h>

#include "geo/gdal_error.h"
#include "geo/geometry.h"

static const double identity[6] = {0, 1, 0, 0, 0, 1};

static bool get_geotransform(GDALDatasetH dataset, double geotransform[6])
{
    if (GDALGetGeoTransform(dataset, geotransform) != CE_None)
        return false;
    for (int i = 0; i < 6; i++)
        if (geotransform[i] != identity[i])
            return true;
    return false;
}

static void set_crs(hm_frame *frame, OGRSpatialReferenceH crs)
{
    if (!crs)
        return;
    frame->crs = OSRClone(crs);
    OSRSetAxisMappingStrategy(frame->crs, OAMS_TRADITIONAL_GIS_ORDER);
    if (!hm_is_on_earth(crs))
        return;
    frame->to_angles = hm_transform_to_angles(frame->crs);
    frame->period = hm_crs_period(frame->crs);
    frame->radians = OSRGetAngularUnits(crs, NULL);
    frame->semi_major = OSRGetSemiMajor(crs, NULL);
    const double flattening = 1 - OSRGetSemiMinor(crs, NULL) / frame->semi_major;
    frame->eccentricity_squared = flattening * (2 - flattening);
}

static bool use_geotransform(hm_frame *frame, GDALDatasetH dataset, const double geotransform[6],
                             hm_error *error)
{
    memcpy(frame->forward, geotransform, sizeof frame->forward);
    set_crs(frame, hm_known_crs(GDALGetSpatialRef(dataset)));
    return GDALInvGeoTransform(frame->forward, frame->inverse) ||
           hm_fail(error, "the geotransform of %s has pixels of no area",
                   GDALGetDescription(dataset));
}

static bool use_transformer(hm_frame *frame, GDALDatasetH dataset, const char *method,
                            OGRSpatialReferenceH crs, hm_error *error)
{
    set_crs(frame, crs);
    char **options = CSLSetNameValue(NULL, "SRC_METHOD", method);
    /* Sizes are differences across one pixel, and the default is good to a tenth of one. */
    options = CSLSetNameValue(options, "RPC_PIXEL_ERROR_THRESHOLD", "1e-5");
    frame->transformer = GDALCreateGenImgProjTransformer2(dataset, NULL, options);
    CSLDestroy(options);
    return frame->transformer ||
           hm_fail_gdal(error, "cannot use the GCPs or RPCs of %s", GDALGetDescription(dataset));
}

static bool locate(hm_frame *frame, GDALDatasetH dataset, hm_error *error)
{
    double geotransform[6];
    const bool has_geotransform = get_geotransform(dataset, geotransform);
    const bool has_gcps = GDALGetGCPCount(dataset) > 0;
    if (has_geotransform && hm_known_crs(GDALGetSpatialRef(dataset)))
        return use_geotransform(frame, dataset, geotransform, error);
    if (has_gcps && hm_known_crs(GDALGetGCPSpatialRef(dataset)))
        return use_transformer(frame, dataset, "GCP_POLYNOMIAL", GDALGetGCPSpatialRef(dataset),
                               error);
    if (GDALGetMetadata(dataset, "RPC")) {
        OGRSpatialReferenceH wgs84 = hm_longitude_latitude();
        const bool ok = use_transformer(frame, dataset, "RPC", wgs84, error);
        OSRRelease(wgs84);
        return ok;
    }
    if (has_geotransform)
        return use_geotransform(frame, dataset, geotransform, error);
    frame->georeferenced = has_gcps;
    return !has_gcps || use_transformer(frame, dataset, "GCP_POLYNOMIAL", NULL, error);
}

bool hm_frame_open(hm_frame *frame, GDALDatasetH dataset, double pixel_size, hm_error *error)
{
    *frame = (hm_frame){.georeferenced = true,
                        .pixel_size = pixel_size,
                        .width = GDALGetRasterXSize(dataset),
                        .height = GDALGetRasterYSize(dataset)};
    memcpy(frame->forward, identity, sizeof identity);
    memcpy(frame->inverse, identity, sizeof identity);
    if (!locate(frame, dataset, error))
        return false;
    double x = frame->width / 2.0, y = frame->height / 2.0;
    hm_frame_to_crs(frame, 1, &x, &y);
    frame->centre_x = isnan(x) ? 0 : x;
    return true;
}

void hm_frame_of_grid(hm_frame *frame, OGRSpatialReferenceH crs, const double geotransform[6],
                      int width, int height, double pixel_size)
{
    *frame = (hm_frame){
        .georeferenced = true, .pixel_size = pixel_size, .width = width, .height = height};
    memcpy(frame->forward, geotransform, sizeof frame->forward);
    frame->georeferenced = GDALInvGeoTransform(frame->forward, frame->inverse);
    set_crs(frame, crs);
    frame->centre_x = geotransform[0] + (geotransform[1] * width + geotransform[2] * height) / 2;
}

void hm_frame_close(hm_frame *frame)
{
    if (frame->transformer)
        GDALDestroyGenImgProjTransformer(frame->transformer);
    if (frame->to_angles)
        OCTDestroyCoordinateTransformation(frame->to_angles);
    if (frame->crs)
        OSRRelease(frame->crs);
    *frame = (hm_frame){0};
}

static void convert(const hm_frame *frame, bool to_pixels, int count, double *x, double *y)
{
    if (!frame->transformer) {
        hm_move_points_by((hm_points){count, x, y}, to_pixels ? frame->inverse : frame->forward);
        return;
    }
    for (int i = 0; i < count; i++) {
        double z = 0;
        int ok = 0;
        GDALGenImgProjTransform(frame->transformer, to_pixels, 1, x + i, y + i, &z, &ok);
        if (!ok)
            x[i] = y[i] = NAN;
    }
}

void hm_frame_to_crs(const hm_frame *frame, int count, double *x, double *y)
{
    convert(frame, false, count, x, y);
}

void hm_frame_mover(const void *frame, int count, double *x, double *y)
{
    hm_frame_to_crs(frame, count, x, y);
}

void hm_frame_to_pixels(const hm_frame *frame, int count, double *x, double *y)
{
    for (int i = 0; frame->period && i < count; i++)
        x[i] -= frame->period * nearbyint((x[i] - frame->centre_x) / frame->period);
    convert(frame, true, count, x, y);
}

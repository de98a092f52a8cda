#include "geo/frame.h"

#include <math.h>
#include <string.h>

#include <gdal_alg.h>

#include "base/window.h"
#include "geo/gdal_error.h"

enum { BATCH = 256 };
static const double identity[6] = {0, 1, 0, 0, 0, 1};

static bool is_identity(const double geotransform[6])
{
    for (int i = 0; i < 6; i++)
        if (geotransform[i] != identity[i])
            return false;
    return true;
}

static void set_crs(hm_frame *frame, OGRSpatialReferenceH crs)
{
    if (!crs)
        return;
    frame->crs = OSRClone(crs);
    OSRSetAxisMappingStrategy(frame->crs, OAMS_TRADITIONAL_GIS_ORDER);
    if (!OSRIsProjected(crs) && !OSRIsGeographic(crs))
        return;
    OGRSpatialReferenceH degrees = OSRCloneGeogCS(crs);
    OSRSetAxisMappingStrategy(degrees, OAMS_TRADITIONAL_GIS_ORDER);
    frame->to_degrees = OCTNewCoordinateTransformation(frame->crs, degrees);
    OSRRelease(degrees);
}

bool hm_frame_open(hm_frame *frame, GDALDatasetH dataset, double pixel_size, hm_error *error)
{
    *frame = (hm_frame){.pixel_size = pixel_size, .georeferenced = true};
    const bool has_gcps = GDALGetGCPCount(dataset) > 0;
    if (GDALGetGeoTransform(dataset, frame->forward) == CE_None && !is_identity(frame->forward)) {
        set_crs(frame, GDALGetSpatialRef(dataset));
        return GDALInvGeoTransform(frame->forward, frame->inverse) ||
               hm_fail(error, "the geotransform of %s has pixels of no area",
                       GDALGetDescription(dataset));
    }
    memcpy(frame->forward, identity, sizeof identity);
    memcpy(frame->inverse, identity, sizeof identity);
    frame->georeferenced = has_gcps || GDALGetMetadata(dataset, "RPC");
    if (!frame->georeferenced)
        return true;

    OGRSpatialReferenceH wgs84 = OSRNewSpatialReference(SRS_WKT_WGS84_LAT_LONG);
    set_crs(frame, has_gcps ? GDALGetGCPSpatialRef(dataset) : wgs84);
    OSRRelease(wgs84);
    frame->transformer = GDALCreateGenImgProjTransformer2(dataset, NULL, NULL);
    return frame->transformer ||
           hm_fail_gdal(error, "cannot use the GCPs or RPCs of %s", GDALGetDescription(dataset));
}

void hm_frame_close(hm_frame *frame)
{
    if (frame->transformer)
        GDALDestroyGenImgProjTransformer(frame->transformer);
    if (frame->to_degrees)
        OCTDestroyCoordinateTransformation(frame->to_degrees);
    if (frame->crs)
        OSRRelease(frame->crs);
    *frame = (hm_frame){0};
}

static void apply_geotransform(const void *geotransform, int count, double *x, double *y)
{
    const double *g = geotransform;
    for (int i = 0; i < count; i++) {
        const double column = x[i], row = y[i];
        x[i] = g[0] + g[1] * column + g[2] * row;
        y[i] = g[3] + g[4] * column + g[5] * row;
    }
}

static void convert(const hm_frame *frame, bool to_pixels, int count, double *x, double *y)
{
    if (!frame->transformer) {
        apply_geotransform(to_pixels ? frame->inverse : frame->forward, count, x, y);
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

void hm_frame_to_pixels(const hm_frame *frame, int count, double *x, double *y)
{
    convert(frame, true, count, x, y);
}

/* Turns three points' longitudes and latitudes into metres from the first, by the ellipsoid's two
 * radii of curvature there. */
static void angles_to_metres(OGRSpatialReferenceH crs, double x[3], double y[3])
{
    const double radians = OSRGetAngularUnits(crs, NULL), latitude = y[0] * radians;
    const double a = OSRGetSemiMajor(crs, NULL), b = OSRGetSemiMinor(crs, NULL);
    const double e2 = 1 - b * b / (a * a), w = sqrt(1 - e2 * pow(sin(latitude), 2));
    for (int i = 2; i >= 0; i--) {
        x[i] = remainder((x[i] - x[0]) * radians, 2 * M_PI) * a / w * cos(latitude);
        y[i] = (y[i] - y[0]) * radians * a * (1 - e2) / (w * w * w);
    }
}

bool hm_frame_metres(const hm_frame *frame, double x, double y, double to_metres[6])
{
    double east[3] = {x, x + 1, x}, north[3] = {y, y, y + 1};
    double unit = frame->pixel_size;
    if (frame->crs) {
        hm_frame_to_crs(frame, 3, east, north);
        unit = frame->to_degrees ? 1 : OSRGetLinearUnits(frame->crs, NULL);
    }
    if (frame->to_degrees) {
        hm_transform_points(frame->to_degrees, 3, east, north);
        angles_to_metres(frame->crs, east, north);
    }
    double *m = to_metres;
    m[1] = (east[1] - east[0]) * unit, m[2] = (east[2] - east[0]) * unit;
    m[4] = (north[1] - north[0]) * unit, m[5] = (north[2] - north[0]) * unit;
    m[0] = -m[1] * x - m[2] * y, m[3] = -m[4] * x - m[5] * y;
    return isnormal(m[1] * m[5] - m[2] * m[4]);
}

static bool is_earthly(OGRSpatialReferenceH crs)
{
    return crs && (OSRIsProjected(crs) || OSRIsGeographic(crs));
}

bool hm_crs_transform(OGRSpatialReferenceH from, OGRSpatialReferenceH to,
                      OGRCoordinateTransformationH *transform, hm_error *error)
{
    *transform = NULL;
    if (!is_earthly(from) || !is_earthly(to) || OSRIsSame(from, to))
        return true;
    *transform = OCTNewCoordinateTransformation(from, to);
    return *transform ||
           hm_fail_gdal(error, "cannot convert from %s to %s", OSRGetName(from), OSRGetName(to));
}

void hm_transform_points(OGRCoordinateTransformationH transform, int count, double *x, double *y)
{
    for (int first = 0; transform && first < count; first += BATCH) {
        const int length = (int)hm_min(BATCH, count - first);
        int ok[BATCH] = {0};
        OCTTransformEx(transform, length, x + first, y + first, NULL, ok);
        for (int i = 0; i < length; i++)
            if (!ok[i])
                x[first + i] = y[first + i] = NAN;
    }
}

bool hm_move_geometry(OGRGeometryH geometry, hm_point_mover *move, const void *context)
{
    OGR_G_FlattenTo2D(geometry);
    const int parts = OGR_G_GetGeometryCount(geometry);
    bool finite = true;
    for (int i = 0; i < parts; i++)
        finite = hm_move_geometry(OGR_G_GetGeometryRef(geometry, i), move, context) && finite;

    const int count = parts || OGR_G_IsEmpty(geometry) ? 0 : OGR_G_GetPointCount(geometry);
    for (int first = 0; first < count; first += BATCH) {
        const int length = (int)hm_min(BATCH, count - first);
        double x[BATCH], y[BATCH];
        for (int i = 0; i < length; i++)
            OGR_G_GetPoint(geometry, first + i, x + i, y + i, NULL);
        move(context, length, x, y);
        for (int i = 0; i < length; i++) {
            finite = finite && isfinite(x[i]) && isfinite(y[i]);
            OGR_G_SetPoint_2D(geometry, first + i, x[i], y[i]);
        }
    }
    return finite;
}

bool hm_move_geometry_by(OGRGeometryH geometry, const double geotransform[6])
{
    return hm_move_geometry(geometry, apply_geotransform, geotransform);
}

OGRGeometryH hm_box(double left, double top, double right, double bottom)
{
    const double x[] = {left, right, right, left, left}, y[] = {top, top, bottom, bottom, top};
    OGRGeometryH ring = OGR_G_CreateGeometry(wkbLinearRing);
    OGRGeometryH box = OGR_G_CreateGeometry(wkbPolygon);
    OGR_G_SetPoints(ring, 5, x, sizeof *x, y, sizeof *y, NULL, 0);
    OGR_G_AddGeometryDirectly(box, ring);
    return box;
}

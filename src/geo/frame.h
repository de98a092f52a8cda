/* A raster's pixel coordinates, related to its CRS and to metres on the ground. */
#ifndef HAMLET_GEO_FRAME_H
#define HAMLET_GEO_FRAME_H

#include <gdal.h>
#include <ogr_api.h>
#include <ogr_srs_api.h>

#include "base/error.h"

/* For one thread at a time. */
typedef struct hm_frame {
    OGRSpatialReferenceH crs; /* in x, y order; NULL if there is none */
    bool georeferenced;       /* if not, coordinates are pixels */
    double pixel_size;        /* in metres, for a raster with no CRS; 0 if unknown */
    double forward[6], inverse[6];
    void *transformer; /* for GCPs and RPCs, in place of the two above */
    OGRCoordinateTransformationH to_degrees;
} hm_frame;

/* Close it whether or not this succeeds. A zeroed frame may be closed too. */
bool hm_frame_open(hm_frame *frame, GDALDatasetH dataset, double pixel_size, hm_error *error);
void hm_frame_close(hm_frame *frame);

/* Both work in place. A point that has no image becomes NaN. */
void hm_frame_to_crs(const hm_frame *frame, int count, double *x, double *y);
void hm_frame_to_pixels(const hm_frame *frame, int count, double *x, double *y);

/* The affine map (a geotransform) from pixels to metres east and north of the pixel x, y, true
 * near it. False if the raster has no size on the ground there. */
bool hm_frame_metres(const hm_frame *frame, double x, double y, double to_metres[6]);

/* `*transform` is NULL, which changes nothing, if either CRS is NULL or they are the same. */
bool hm_crs_transform(OGRSpatialReferenceH from, OGRSpatialReferenceH to,
                      OGRCoordinateTransformationH *transform, hm_error *error);
void hm_transform_points(OGRCoordinateTransformationH transform, int count, double *x, double *y);

/* Moves every vertex of a linear geometry, and drops heights. False if one is not finite. */
typedef void hm_point_mover(const void *context, int count, double *x, double *y);
bool hm_move_geometry(OGRGeometryH geometry, hm_point_mover *move, const void *context);
bool hm_move_geometry_by(OGRGeometryH geometry, const double geotransform[6]);

/* A rectangle, for OGR_G_DestroyGeometry(). */
OGRGeometryH hm_box(double left, double top, double right, double bottom);

#endif

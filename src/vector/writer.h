/* The layer of settlements, in any vector format that GDAL can create. */
#ifndef HAMLET_VECTOR_WRITER_H
#define HAMLET_VECTOR_WRITER_H

#include <ogr_api.h>

#include "formats/output.h"

typedef struct hm_writer {
    hm_output *output;
    const char *name; /* the user's, for messages */
    GDALDatasetH dataset;
    OGRLayerH layer;
    int fields[3];
    bool in_transaction;
    int64_t count;
} hm_writer;

/* `format` is a driver's name, or NULL to go by the extension. `crs` may be NULL. Close the writer
 * whether or not this succeeds; a zeroed one may be closed too. */
bool hm_writer_open(hm_writer *writer, hm_output *output, const char *name, const char *format,
                    OGRSpatialReferenceH crs, hm_error *error);

/* Takes over the outline, and numbers it from 1. A figure that is NaN is left null. */
bool hm_writer_add(hm_writer *writer, OGRGeometryH outline, double area, double probability,
                   hm_error *error);

/* Returns whether `ok` is true and all was written. */
bool hm_writer_close(hm_writer *writer, bool ok, hm_error *error);

#endif

/* The spatial index of a GeoPackage's layer whose features come near to one another. It is packed
 * in their order, which is many times as fast as SQLite's or GDAL's search for each one's place. */
#ifndef HAMLET_VECTOR_PACKED_INDEX_H
#define HAMLET_VECTOR_PACKED_INDEX_H

#include <gdal.h>

#include "base/error.h"

/* Start from zeroes. */
typedef struct hm_packed_index {
    GDALDatasetH dataset;
    const char *table;
    char **triggers;   /* which are set aside until it is packed */
    float (*boxes)[4]; /* as in SQLite: least and greatest x, then y */
    size_t count, capacity;
} hm_packed_index;

/* The layer has its fields, and no features or index. */
bool hm_packed_index_begin(hm_packed_index *self, GDALDatasetH dataset, OGRLayerH layer,
                           hm_error *error);

/* For each feature in turn. None may be empty. */
bool hm_packed_index_add(hm_packed_index *self, OGRGeometryH geometry, hm_error *error);

/* After the last, outside a transaction. Until then a spatial filter finds nothing. */
bool hm_packed_index_write(hm_packed_index *self, hm_error *error);

void hm_packed_index_free(hm_packed_index *self);

#endif

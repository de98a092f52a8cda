/* The buildings that someone has already mapped, for --missing-from. */
#ifndef HAMLET_VECTOR_MAPPED_H
#define HAMLET_VECTOR_MAPPED_H

#include "geo/placement.h"
#include "geo/shape_store.h"

typedef struct hm_mapped_file {
    const char *name;  /* NULL for none */
    const char *layer; /* NULL for its only one */
} hm_mapped_file;

/* hm_open_layer() for footprints. Of an OpenStreetMap file it gives the buildings. */
OGRLayerH hm_open_footprints(const char *name, const char *layer, GDALDatasetH *dataset,
                             hm_error *error);

/* The file's footprints or points on the canvas. If there are none, that is only a warning. */
hm_shape_store *hm_read_mapped(hm_mapped_file file, const hm_canvas *canvas, hm_error *error);

/* Whether one of them and the shape, in the canvas's pixels, have more than `share` of the smaller
 * of the two in common. */
bool hm_is_mapped(hm_shape_store *mapped, OGRGeometryH shape, double share, bool *found,
                  hm_error *error);

#endif

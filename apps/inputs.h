/* Opening what the user names, and knowing which files it is made of. */
#ifndef HAMLET_APPS_INPUTS_H
#define HAMLET_APPS_INPUTS_H

#include <gdal.h>

#include "core/error.h"
#include "core/window.h"

/* A raster with at least one band, for GDALClose(). */
GDALDatasetH hm_open_raster(const char *name, hm_error *error);

/* Opens a file's only layer that has geometry, or the named one. Close `*dataset` in any case. */
OGRLayerH hm_open_layer(const char *name, const char *layer, GDALDatasetH *dataset,
                        hm_error *error);

/* A one-band dataset over the caller's pixels, whose coordinates are the window's. For GDAL's
 * algorithms; NULL if GDAL fails. */
GDALDatasetH hm_wrap_pixels(void *pixels, GDALDataType type, hm_window window);

/* Whether `path` is the input itself or a file that it needs: a VRT's or recipe's source, a
 * recipe's model, a part of a Shapefile. */
bool hm_input_uses_file(const char *input, const char *path);

#endif

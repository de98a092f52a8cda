/* Opening what the user names, and knowing which files it is made of. */
#ifndef HAMLET_APPS_INPUTS_H
#define HAMLET_APPS_INPUTS_H

#include <gdal.h>

#include "core/error.h"

/* A raster with at least one band, for GDALClose(). */
GDALDatasetH hm_open_raster(const char *name, hm_error *error);

/* Whether `path` is the input itself or a file that it needs: a VRT's or recipe's source, a
 * recipe's model, a part of a Shapefile. */
bool hm_input_uses_file(const char *input, const char *path);

#endif

/* Opening vector files as people save them. */
#ifndef HAMLET_GEO_VECTOR_FILE_H
#define HAMLET_GEO_VECTOR_FILE_H

#include <gdal.h>

/* GDALOpenEx() for vectors, with more `flags`. A CSV file's geometry may also be in a column such
 * as `geometry`, or in a pair such as `lon` and `lat`, which are in WGS 84, or `x` and `y`. */
GDALDatasetH hm_open_vectors(const char *name, unsigned flags);

#endif

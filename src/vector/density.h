/* Reading a density raster: a product, or a file that was saved from one. */
#ifndef HAMLET_VECTOR_DENSITY_H
#define HAMLET_VECTOR_DENSITY_H

#include "learn/map.h"

enum { HM_DENSITY_COUNT, HM_DENSITY_ROOF_AREA, HM_DENSITY_BANDS };
extern const char *const hm_density_bands[HM_DENSITY_BANDS];

/* Whether it has bands of those names. */
bool hm_is_density(GDALDatasetH dataset);

/* hm_map_open() for a map of classes or a density raster, which must have true areas. With no CRS
 * and no `pixel_size`, it takes the size that the product was given. */
bool hm_open_counts(hm_map *map, const char *name, double pixel_size, hm_error *error);

/* The same for an open raster, which the map takes over. */
bool hm_adopt_counts(hm_map *map, GDALDatasetH dataset, const char *name, double pixel_size,
                     hm_error *error);

/* Reads a dense window of each band, one after the other. Where either has no data, both are NaN.
 */
bool hm_read_density(GDALDatasetH dataset, hm_window window, float *values, hm_error *error);

#endif

/* A map of classes: a settlement product, a file saved from one, or any raster of classes. */
#ifndef HAMLET_LEARN_MAP_H
#define HAMLET_LEARN_MAP_H

#include "geo/areas.h"
#include "learn/labels.h"

/* For one thread at a time. */
typedef struct hm_map {
    GDALDatasetH dataset;
    hm_cell_grid grid; /* each of its pixels is a cell */
    bool has_areas;
    hm_areas *areas;
} hm_map;

/* `pixel_size` is that of --pixel-size, or 0. Close the map whether or not this succeeds. */
bool hm_map_open(hm_map *map, const char *name, double pixel_size, hm_error *error);
void hm_map_close(hm_map *map);

/* The same for an open raster with any bands, which the map takes over. `name` is for messages. */
bool hm_map_adopt(hm_map *map, GDALDatasetH dataset, const char *name, double pixel_size,
                  hm_error *error);

/* The square metres of the cells [x, end) of row y; 0 if the map has no areas. It is quickest if
 * rows come in order. */
double hm_map_area(hm_map *map, int64_t x, int64_t end, int64_t y);

/* The value that stands for settlement in the map, or for `class_name`, a name or a number, unless
 * that is NULL. With no class name, it fails if the raster looks like imagery. */
bool hm_map_settlement(const hm_map *map, const char *class_name, double *value, hm_error *error);

/* Whether it is a product, or our VRT of one, so that reading it costs computing it. */
bool hm_map_is_lazy(const hm_map *map);

/* Opens the raster `name`, which must be on the map's grid. If that is NULL, it opens the
 * probability product that a settlement product, or our VRT of one, comes from, and for any other
 * map sets
 * `*probability` to NULL. */
bool hm_map_open_probability(const hm_map *map, const char *name, GDALDatasetH *probability,
                             hm_error *error);

/* Whether two rasters have the same size and geotransform. */
bool hm_same_grid(GDALDatasetH a, GDALDatasetH b);

#endif

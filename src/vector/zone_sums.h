/* One pass over a map, which adds up its cells under each zone by their exact coverage. */
#ifndef HAMLET_VECTOR_ZONE_SUMS_H
#define HAMLET_VECTOR_ZONE_SUMS_H

#include "geo/shape_store.h"
#include "learn/class_raster.h"
#include "learn/map.h"

/* Start from zeroes. Each array has a value for each zone, and is for free(). */
typedef struct hm_zone_sums {
    double *area, *nodata_area; /* of its part of the map */
    hm_codes codes;             /* that a map of classes has shown */
    /* The area of each of those, or the sum of each density band. NULL stands for zeroes. */
    double *values[HM_MAX_CLASSES];
} hm_zone_sums;

/* The shapes are valid Polygons in the map's cells, each with its zone's number as its value. Only
 * the parts of the map that they touch are read. */
bool hm_sum_zones(hm_map *map, hm_shape_store *shapes, int64_t zones, hm_zone_sums *sums,
                  const hm_progress *progress, hm_error *error);
void hm_zone_sums_free(hm_zone_sums *sums);

#endif

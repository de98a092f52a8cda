/* A polygon for each building of a raster of roofs. */
#ifndef HAMLET_VECTOR_BUILDINGS_H
#define HAMLET_VECTOR_BUILDINGS_H

#include "learn/map.h"
#include "vector/mapped.h"
#include "vector/writer.h"

#define HM_LEAST_BUILDING 3.0 /* square metres */

typedef struct hm_building_plan {
    hm_map *map;                 /* it must have areas */
    double value;                /* of its roofs */
    GDALRasterBandH probability; /* on the same grid, or NULL */
    double min_area;
    hm_mapped_file mapped; /* buildings that it has are left out */
} hm_building_plan;

typedef struct hm_building_totals {
    int64_t buildings, mapped; /* that were written, and that were left out as mapped */
    double area;
} hm_building_totals;

/* Reads the rasters once, from the top, and writes the layer `buildings` in their CRS. */
bool hm_write_buildings(const hm_building_plan *plan, const hm_destination *to,
                        hm_building_totals *totals, const hm_progress *progress, hm_error *error);

#endif

/* Buildings, counted in squares of true size. Only the squares that have any are held. */
#ifndef HAMLET_VECTOR_COUNT_GRID_H
#define HAMLET_VECTOR_COUNT_GRID_H

#include <cpl_hash_set.h>

#include "geo/metric.h"
#include "learn/map.h"

enum { HM_DIRECTIONS = 16 };

/* Positions are in the grid's metres, with y to the north. */
typedef struct hm_square {
    int64_t column, row;
    double count, roof_area;
    double weight, x, y; /* the buildings' middle is x / weight, y / weight */
    /* How far they reach from the square's corner, in each of some evenly spaced directions. */
    float reach[HM_DIRECTIONS];
    uint8_t marks; /* the user's; 0 at first */
} hm_square;

typedef struct hm_count_grid {
    hm_frame source;
    hm_metric metric;
    double side;
    bool has_roof_areas;
    double directions[HM_DIRECTIONS][2];
    CPLHashSet *index;
    hm_square **squares; /* from north to south, then from west to east */
    size_t count, capacity;
} hm_count_grid;

/* Both fill in a grid, which is to be freed whether or not they succeed, and must not be moved. */
bool hm_count_density(hm_count_grid *grid, hm_map *density, double side,
                      const hm_progress *progress, hm_error *error);
/* `unit` is the metres in a unit of a layer with no CRS, or 0. */
bool hm_count_footprints(hm_count_grid *grid, const char *name, OGRLayerH layer, double unit,
                         double side, const hm_progress *progress, hm_error *error);
void hm_count_grid_free(hm_count_grid *grid);

/* NULL if it holds nothing. */
hm_square *hm_square_at(const hm_count_grid *grid, int64_t column, int64_t row);

#endif

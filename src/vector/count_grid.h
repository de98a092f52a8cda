/* Buildings, counted in squares of true size. Only the squares that have any are held. */
#ifndef HAMLET_VECTOR_COUNT_GRID_H
#define HAMLET_VECTOR_COUNT_GRID_H

#include <cpl_hash_set.h>

#include "geo/metric.h"
#include "vector/buildings.h"
#include "vector/mapped.h"

enum { HM_DIRECTIONS = 16 };

/* Positions are in the grid's metres, with y to the north. */
typedef struct hm_square {
    int64_t column, row;
    double count, roof_area;
    double missing;      /* the count of those that are not mapped */
    double weight, x, y; /* the buildings' middle is x / weight, y / weight */
    /* How far they reach from the square's corner, in each of some evenly spaced directions. */
    float reach[HM_DIRECTIONS];
    int64_t settlement; /* its id, once extents are written; 0 for none */
    size_t piece;       /* the master list's */
    bool has_mapped;
    uint8_t marks; /* the user's; 0 at first */
} hm_square;

typedef struct hm_vertices {
    double *x, *y;
    size_t count, x_capacity, y_capacity;
} hm_vertices;

/* Start from zeroes, and do not move it. */
typedef struct hm_count_grid {
    const char *name;       /* of what is counted */
    const hm_frame *source; /* its pixels */
    hm_frame own_frame;     /* for a source that has none */
    hm_shape_store *mapped; /* in those pixels, or NULL */
    hm_metric metric;
    double checked[2]; /* where its scale was last found true */
    double side;
    bool has_roof_areas;
    bool has_haze; /* it is a density, in which a small count may be no building */
    double directions[HM_DIRECTIONS][2];
    CPLHashSet *index;
    hm_square **squares;
    size_t count, capacity;
    hm_vertices vertices; /* of the building in hand */
} hm_count_grid;

/* The frame and the name are borrowed. Free the grid whether or not this succeeds. */
bool hm_count_grid_open(hm_count_grid *grid, const hm_frame *source, const char *name, double side,
                        hm_mapped_file mapped, hm_error *error);
void hm_count_grid_free(hm_count_grid *grid);

typedef struct hm_counted {
    double count, roof_area;
    bool is_mapped;
    hm_points points; /* in the source's pixels: its place, then its outline. They are moved. */
} hm_counted;
hm_square *hm_count_on_map(hm_count_grid *grid, const hm_counted *counted, hm_error *error);

/* Gives its square. Its shape may be any points and polygons. */
hm_square *hm_count_building(hm_count_grid *grid, const hm_building *building, hm_error *error);

/* Its context is the grid. */
hm_building_sink hm_count_buildings;

/* Puts the squares in order from north to south, then from west to east. */
void hm_sort_squares(hm_count_grid *grid);

/* NULL if it holds nothing. */
hm_square *hm_square_at(const hm_count_grid *grid, int64_t column, int64_t row);

#endif

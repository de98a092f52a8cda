/* Settlements from counts of buildings, by rules after GRID3's settlement extents. */
#ifndef HAMLET_VECTOR_EXTENTS_H
#define HAMLET_VECTOR_EXTENTS_H

#include "vector/count_grid.h"
#include "vector/writer.h"

typedef struct hm_extent_rules {
    double cell;          /* the side of a square of the grid, in metres */
    int cell_buildings;   /* a square with this many is settled */
    int dense_buildings;  /* and with this many, dense; 0 for HM_DENSE_HECTARE */
    double built_up_area; /* square metres of touching dense squares that make a built-up area */
    int small_settlement; /* the buildings that make one */
    double margin;        /* metres between the buildings and the outline */
} hm_extent_rules;
enum { HM_DENSE_HECTARE = 13 }; /* buildings, in the hectare around a square */
#define HM_GRID3_RULES ((hm_extent_rules){100, 1, 0, 400000, 50, 10})

enum { HM_HAMLET, HM_SMALL_SETTLEMENT, HM_BUILT_UP_AREA, HM_SETTLEMENT_TYPES };
extern const char *const hm_settlement_types[HM_SETTLEMENT_TYPES];

typedef struct hm_extent_totals {
    int64_t settlements;
    double buildings, building_area, area;
} hm_extent_totals;

/* Begins the layer `extents`, in the CRS of what the grid counts. */
bool hm_open_extents(hm_writer *writer, const hm_count_grid *grid, const hm_destination *to,
                     hm_error *error);

/* Runs on any thread while the last settlements are outlined. By then each square knows its own,
 * and the writer has left its dataset free. */
typedef struct hm_side_task {
    bool (*run)(void *context, hm_error *error);
    void *context;
} hm_side_task;

/* Fills that layer, and gives its totals by type. The grid's squares are of the rules' size. A
 * settlement that has a mapped building is left out, unless two or more of its buildings are not.
 * `task` may be NULL. */
bool hm_write_extents(hm_writer *writer, hm_count_grid *grid, const hm_extent_rules *rules,
                      hm_extent_totals totals[HM_SETTLEMENT_TYPES], const hm_side_task *task,
                      const hm_progress *progress, hm_error *error);

#endif

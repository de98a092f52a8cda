/* The master list: a row for each settlement in each zone. A building's settlement is known only
 * once all are counted, so until then buildings are added up by their square and zone. */
#ifndef HAMLET_VECTOR_MASTER_LIST_H
#define HAMLET_VECTOR_MASTER_LIST_H

#include "vector/building_layer.h"
#include "vector/extents.h"
#include "vector/place_names.h"

/* Whole numbers, each rounded up or down so that they add up; NaN where unknown. */
enum { HM_MAPPED, HM_ESTIMATED, HM_PEOPLE, HM_FIGURES };
typedef double hm_figures[HM_FIGURES];

typedef struct hm_list_row {
    hm_figures figures;
    int64_t zone;       /* the first that holds its buildings; after the last for none */
    int64_t settlement; /* its id, or 0 */
    double count, roof_area;
    double probability; /* of its surest roof */
    double x, y;        /* of a roof near its middle: in degrees, or off the Earth in the CRS */
} hm_list_row;

typedef struct hm_listed_settlement {
    hm_figures figures;
    int type;
    hm_list_row *largest; /* of its rows */
    int rows;
    bool is_doubtful;
    const char *near; /* the nearest place, or NULL */
} hm_listed_settlement;

/* Start from zeroes. */
typedef struct hm_master_list {
    int64_t zones;
    char **zone_names; /* borrowed */
    struct hm_list_piece *pieces;
    size_t piece_count, piece_capacity;

    hm_list_row *rows; /* by zone, and then by settlement */
    size_t row_count;
    bool in_degrees;
    hm_listed_settlement *settlements; /* by id; the first is for buildings that are in none */
    const char **names;                /* likewise; NULL for one that has none */
    int64_t settlement_count;
} hm_master_list;

/* What the layer `buildings` gains. */
extern const hm_schema hm_listed_building_fields;

/* Lists a building, and gives its values of those fields. `zone` is -1 for none. With no square
 * it only gives the values, with no settlement. */
bool hm_list_building(hm_master_list *self, const hm_building *building, hm_square *square,
                      int64_t zone, hm_field_value *values, hm_error *error);

/* Once the squares have their settlements: gives each of the layer `buildings` its own. */
bool hm_link_buildings(const hm_master_list *self, GDALDatasetH layers, hm_error *error);

/* Then, once the layer `extents` of the grid is written: makes the rows and settlements, but not
 * their figures. `places` may be NULL. */
bool hm_finish_list(hm_master_list *self, const hm_count_grid *grid, GDALDatasetH layers,
                    hm_place_names *places, hm_error *error);

/* Once the rows have figures: adds them up by settlement, and gives the layer `extents` the fields
 * name and people, if they are wanted. */
bool hm_label_extents(hm_master_list *self, GDALDatasetH layers, bool with_names, bool with_people,
                      hm_error *error);

void hm_master_list_free(hm_master_list *self);

#endif

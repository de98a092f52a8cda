/* The reducer that outlines each building of a map of roofs. No two outlines touch. */
#ifndef HAMLET_VECTOR_BUILDINGS_H
#define HAMLET_VECTOR_BUILDINGS_H

#include "maps/pass.h"
#include "vector/border_roofs.h"
#include "vector/outlines.h"

#define HM_LEAST_BUILDING 3.0 /* square metres */

/* Gets the buildings some at a time, on the pass's thread. It may take their shapes. */
typedef bool hm_building_sink(void *context, hm_building *buildings, size_t count, hm_error *error);

/* Start from zeroes, and do not move it. */
typedef struct hm_buildings {
    hm_reducer reducer;
    /* The caller opens the roofs, which must have areas, and may open the other two. With a
     * density, each building counts as its share of that, and otherwise as 1. */
    hm_map roofs, probability, density;
    hm_map change; /* if it is open, its buildings are outlined in place of the roofs */
    hm_wanted_class wanted;
    double min_area;
    hm_building_sink *sink;
    void *context;

    bool keeps_faint; /* the user has chosen the threshold */
    hm_wanted_class shown;
    hm_border_roofs waiting;
    hm_shape_store *exposed; /* the shapes that those of later parts could meet */
    struct hm_building_batch {
        hm_building *items;
        size_t count, capacity;
    } placed, ready; /* of the part in hand, and of the one before */
} hm_buildings;

/* Takes over a buildings product, and opens the other maps beside it, as far as its model allows.
 * With NULL it fails, and leaves the error as it is. */
bool hm_buildings_of_product(hm_buildings *self, hm_product *product, const char *name,
                             hm_error *error);

/* Then, unless `since` is NULL: opens the change since that imagery. */
bool hm_compare_buildings(hm_buildings *self, const char *since, hm_error *error);

/* A pass with this reducer, to which the caller may add others. A building belongs to the roofs'
 * area if its place is in that. */
hm_pass hm_building_pass(hm_buildings *self);

/* After the pass: gives the sink the last buildings. */
bool hm_buildings_finish(hm_buildings *self, hm_error *error);

/* Both of those, for a pass with no other reducer. */
bool hm_outline_buildings(hm_buildings *self, const hm_progress *progress, hm_error *error);

/* Closes the maps too. */
void hm_buildings_free(hm_buildings *self);

#endif

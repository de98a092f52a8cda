/* Where each feature of a layer lies on a grid of cells. */
#ifndef HAMLET_LEARN_PLACES_H
#define HAMLET_LEARN_PLACES_H

#include "geo/shapes.h"
#include "learn/labels.h"

/* A point, or a connected part of a feature. Units are cells. */
typedef struct hm_feature_place {
    int64_t id;  /* the feature's FID */
    int value;   /* what hm_shape_value gave it */
    double x, y; /* a point in its middle */
    double area; /* 0 for a point or a line */
    hm_box box;
} hm_feature_place;

typedef struct hm_feature_places {
    hm_feature_place *list; /* for free() */
    size_t count, capacity;
} hm_feature_places;

/* Adds the features that meet the grid, in the layer's order, grown by `buffer` metres. Those with
 * a negative value are left out; with no `value`, all have 1. */
bool hm_read_places(const hm_label_file *file, const hm_cell_grid *grid, double buffer,
                    hm_shape_value *value, const void *context, hm_feature_places *places,
                    hm_error *error);

/* Whether the place's middle is in the window. */
static inline bool hm_place_is_in(const hm_feature_place *place, hm_window window)
{
    return place->x >= (double)window.x && place->x < (double)(window.x + window.width) &&
           place->y >= (double)window.y && place->y < (double)(window.y + window.height);
}

#endif

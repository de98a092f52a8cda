/* Drawing places at random, from imagery of any size. */
#ifndef HAMLET_LEARN_TUNE_DRAW_H
#define HAMLET_LEARN_TUNE_DRAW_H

#include "learn/sample/reservoir.h"
#include "learn/tune/building_labels.h"

/* The images, and for each NULL or the land to draw from. */
typedef struct hm_territory {
    hm_tuning_image *images;
    hm_building_labels **lands; /* may be NULL itself */
    int count;
    uint64_t seed;
} hm_territory;

typedef struct hm_drawn_place {
    double turn; /* the least comes first */
    hm_square_place place;
} hm_drawn_place;

/* Gives up to `most` places on a grid of `side` input pixels, in a random order. Those between a
 * folder's scenes are left out, and those with labelled buildings tend to come first. Free the
 * items whether or not this succeeds. */
bool hm_draw_places(const hm_territory *territory, int side, size_t most, hm_reservoir *drawn,
                    hm_error *error);

/* A turn that depends on the seed and the place alone. Twice the weight is twice as likely to come
 * next. */
double hm_turn_of(uint64_t seed, hm_square_place place, double weight);

#endif

/* A weighted random sample, drawn in one pass, by the method of Efraimidis and Spirakis:
 * each item gets a random key, smaller for a greater weight, and the smallest keys are kept. */
#ifndef HAMLET_LEARN_SAMPLE_RESERVOIR_H
#define HAMLET_LEARN_SAMPLE_RESERVOIR_H

#include <stdint.h>

#include "base/error.h"

typedef struct hm_drawn_cell {
    double key;
    int64_t x, y;
    int place; /* of its code among the map's */
} hm_drawn_cell;

/* Set the first three, and zero the rest. An item's first member is its key, a double. */
typedef struct hm_reservoir {
    size_t most, item_size;
    uint64_t seed; /* for those who draw the keys */
    void *items;   /* for free() */
    size_t count, capacity;
    double limit; /* once it has filled, no greater key can be among the smallest */
} hm_reservoir;

/* Copies the item, unless its key is too great to be kept. */
bool hm_reservoir_add(hm_reservoir *reservoir, const void *item, hm_error *error);

/* The same for a cell, whose key it draws from the seed and the cell's position alone. */
bool hm_reservoir_offer(hm_reservoir *reservoir, hm_drawn_cell cell, double weight,
                        hm_error *error);

/* Leaves the sample, by rising key. Its first items, however many, are a sample too. */
void hm_reservoir_sort(hm_reservoir *reservoir);

#endif

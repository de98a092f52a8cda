/* The number of buildings in each zone, from counted squares of which a zone may have few or none.
 * docs/reference/methods.md gives the method. */
#ifndef HAMLET_LEARN_COUNT_BY_ZONE_H
#define HAMLET_LEARN_COUNT_BY_ZONE_H

#include "learn/count/total.h"

/* Over a zone's squares, each by its weight. */
typedef struct hm_zone_squares {
    double found;
    double expected, expected_if_poor; /* at the whole map's rates, and where the map is poor */
    /* These are by the variance of the weight: the found and the expected if poor, added and then
     * multiplied. */
    double sum, found_squared, product, expected_squared;
} hm_zone_squares;

/* Set `land`, and zero the rest. */
typedef struct hm_zone_estimate {
    hm_land land;
    hm_zone_squares squares;
    hm_estimate count;
} hm_zone_estimate;

void hm_observe_in_zone(hm_zone_estimate *zone, const hm_total *total,
                        const hm_observation *square);

/* Fills in the counts. Zones that share out the map add up to the total. They may overlap. */
void hm_estimate_zones(const hm_total *total, const hm_observation *squares, size_t square_count,
                       hm_zone_estimate *zones, size_t count);

#endif

/* Choosing the cells where a label would teach a model most. */
#ifndef HAMLET_LEARN_SAMPLE_UNCERTAIN_H
#define HAMLET_LEARN_SAMPLE_UNCERTAIN_H

#include "learn/sample/sample.h"

enum { HM_MOST_UNCERTAIN_CELLS = 10000 };

/* Draws cells whose probability of settlement is near the map's threshold, far from each other.
 * `probability` is on the map's grid, and `settlement` is that class's code. With no probability,
 * the edges of the map's settlements stand in for doubt. The classes' areas are those of the whole
 * map, but the sample says nothing of its accuracy. */
bool hm_draw_uncertain(hm_map *map, hm_map *probability, double settlement,
                       const hm_sample_options *options, hm_sample *sample,
                       const hm_progress *progress, hm_error *error);

#endif

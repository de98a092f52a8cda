/* hamlet sample --squares. */
#ifndef HAMLET_API_COUNT_SQUARES_H
#define HAMLET_API_COUNT_SQUARES_H

#include "api/command.h"
#include "learn/sample/sample.h"
#include "vector/destination.h"

/* Opens a density, or that of a folder of `hamlet map`. Close it in any case. */
bool hm_open_density(hm_map *map, const char *name, double pixel_size, hm_error *error);

/* Draws the squares, writes them and reports. */
bool hm_sample_squares_to(const hm_destination *to, hm_map *density,
                          const hm_sample_options *options, hm_call *call, hm_error *error);

#endif

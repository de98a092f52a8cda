/* The "network" section of a model file. docs/reference/model-format.md describes it. */
#ifndef HAMLET_FORMATS_NETWORK_FILE_H
#define HAMLET_FORMATS_NETWORK_FILE_H

#include <stdio.h>

#include <json-c/json.h>

#include "kernels/network.h"

/* It refuses a network that breaks a limit of the kernels, or whose sums could overflow. Unless
 * `whole` is true, it reads only the shapes of the layers. */
hm_network *hm_read_network(json_object *section, int version, bool whole, hm_error *error);

/* The oldest version of model files that can hold it. */
int hm_network_file_version(const hm_network *network);

/* Writes the section's value, with a layer on each line. */
void hm_write_network(FILE *file, const hm_network *network);

#endif

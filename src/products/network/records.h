/* The stage that runs the network: nearly all of a map's work. */
#ifndef HAMLET_PRODUCTS_NETWORK_RECORDS_H
#define HAMLET_PRODUCTS_NETWORK_RECORDS_H

#include "kernels/network.h"
#include "tiles/stage.h"

/* An item is an hm_network_record, with or without the features. Tiles are `side` input pixels a
 * side, a multiple of HM_NETWORK_MAX_STRIDE. It takes over the reference to `input`, whose bytes
 * are as hm_network_input has them, and keeps one to the network. The device is no part of its key.
 * A side input on the input's grid is not read, but is computed along with it. */
hm_stage *hm_network_record_stage(hm_stage *input, bool colour, hm_network *network,
                                  bool with_features, hm_device *device, int side, hm_error *error);

#endif

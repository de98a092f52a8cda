/* From planes of bytes to tensor 0 of kernels/network.h. */
#ifndef HAMLET_CPU_FOLD_H
#define HAMLET_CPU_FOLD_H

#include "kernels/network.h"

/* Gives the tensor, in the lane's memory. */
uint8_t *hm_fold(hm_lane *lane, const hm_network_input *input, hm_error *error);

#endif

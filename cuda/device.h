/* The CUDA back end, as C sees it. Nothing touches CUDA before hm_cuda_device() is called. */
#ifndef HAMLET_CUDA_DEVICE_H
#define HAMLET_CUDA_DEVICE_H

#include "kernels/device.h"

HM_BEGIN_C

bool hm_cuda_is_built(void);

/* Starts the GPU of that number, once. On failure the error says why, and `*present` whether
 * there is such a GPU, which could not be used: it is too full, too old or broken. */
hm_device *hm_cuda_device(int ordinal, bool *present, hm_error *error);

HM_END_C
#endif

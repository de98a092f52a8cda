/* Stands in for the CUDA back end in a build without nvcc. */
#include "cuda/device.h"

bool hm_cuda_is_built(void)
{
    return false;
}

hm_device *hm_cuda_device(int ordinal, bool *present, hm_error *error)
{
    (void)ordinal;
    *present = false;
    hm_set_error(error, "this build of Hamlet has no CUDA support (nvcc was not used)");
    return NULL;
}

/* The steps of core/dsift.h that the words and the plain descriptors share. */
#ifndef HAMLET_CUDA_ORIENTATIONS_CUH
#define HAMLET_CUDA_ORIENTATIONS_CUH

#include <stddef.h>

#include "core/dsift.h"

__device__ inline float hm_dsift_root(float square)
{
    return square < HM_DSIFT_LEAST_SQUARE ? 0 : square * rsqrtf(square);
}

/* The gradient at `grey`, times `gain`, shared out among the orientations. */
__device__ inline void hm_orient(const float *grey, ptrdiff_t stride, float gain,
                                 float (&planes)[HM_DSIFT_ORIENTATIONS])
{
    const float gx = 0.5f * (__ldg(grey + 1) - __ldg(grey - 1));
    const float gy = 0.5f * (__ldg(grey + stride) - __ldg(grey - stride));
    const float magnitude = gain * hm_dsift_root(gx * gx + gy * gy);
    const float rise = fabsf(gy) + HM_DSIFT_EPSILON;
    const float ratio = __fdividef(fabsf(gx) - rise, fabsf(gx) + rise);
    float angle = 1 + (HM_DSIFT_ANGLE_CUBIC * ratio * ratio + HM_DSIFT_ANGLE_LINEAR) * ratio;
    angle = gx < 0 ? 4 - angle : angle;
    angle = gy < 0 ? 8 - angle : angle;
#pragma unroll
    for (int plane = 0; plane < HM_DSIFT_ORIENTATIONS; plane++) {
        const float turn = plane == 0 && gy < 0 ? HM_DSIFT_ORIENTATIONS : plane;
        planes[plane] = magnitude * __saturatef(1 - fabsf(angle - turn));
    }
}

#endif

/* Roots and inverses for dense SIFT. */
#ifndef HAMLET_CUDA_TEXTURE_ROOTS_CUH
#define HAMLET_CUDA_TEXTURE_ROOTS_CUH

/* These take one instruction, where CUDA's own take three to be right for subnormal numbers. */
__device__ inline float hm_inverse(float value)
{
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

__device__ inline float hm_inverse_root(float value)
{
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

__device__ inline float hm_root(float value)
{
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

#endif

/* The sums over a cell's valid pixels that open its record. */
#ifndef HAMLET_CORE_MOMENTS_H
#define HAMLET_CORE_MOMENTS_H

/* For the formulas that both back ends compile. */
#ifdef __CUDACC__
#define HM_INLINE static inline __host__ __device__
#else
#define HM_INLINE static inline __attribute__((always_inline))
#endif

enum {
    HM_MOMENT_PIXELS, /* how many pixels are valid */
    HM_MOMENTS
};

enum { HM_MOMENT_UNIT = 1 << 15 };

HM_INLINE float hm_positive(float value)
{
    return value > 0 ? value : 0;
}

#endif

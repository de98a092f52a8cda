/* For functions that both back ends compile, and for short loops that must stay in registers. */
#ifndef HAMLET_KERNELS_INLINE_H
#define HAMLET_KERNELS_INLINE_H

#ifdef __CUDACC__
#define HM_INLINE static inline __host__ __device__
#else
#define HM_INLINE static inline __attribute__((always_inline))
#endif

#endif

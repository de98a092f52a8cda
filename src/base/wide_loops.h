/* Marks a function of simple loops to be compiled for AVX2 too, and chosen at load. Neither version
 * has fused multiply-add, so the bits are the same. Sanitizers cannot start with such clones. */
#ifndef HAMLET_BASE_WIDE_LOOPS_H
#define HAMLET_BASE_WIDE_LOOPS_H

#include <limits.h> /* for __GLIBC__ */

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                            \
    !defined(__SANITIZE_THREAD__)
#define HM_WIDE_LOOPS __attribute__((target_clones("avx2", "default")))
#else
#define HM_WIDE_LOOPS
#endif

#endif

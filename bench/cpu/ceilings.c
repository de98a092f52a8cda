/* What one core can do in registers, in lanes a second. Compiled once for each SIMD level. */
#include "bench/cpu/bench.h"
#include "cpu/kernels/intrinsics.h"

enum { ROUNDS = 1 << 20, CHAINS = 14 };

/* Hides a value from the optimiser, at no cost. */
#ifdef HM_X86
#define OPAQUE(value) __asm__ volatile("" : "+v"(value))
#else
#define OPAQUE(value) __asm__ volatile("" : "+w"(value))
#endif

EXPORTED double HM_AT_LEVEL(bench_float_ceiling)(void);
EXPORTED double HM_AT_LEVEL(bench_pair_ceiling)(void);

/* Additions and multiply-adds in equal numbers, as some processors have units for each. */
double HM_AT_LEVEL(bench_float_ceiling)(void)
{
    hm_floats chains[CHAINS] = {0}, step = hm_splat(0.5f);
    const double start = thread_seconds();
    for (int round = 0; round < ROUNDS; round++) {
        OPAQUE(step);
        HM_UNROLL
        for (int at = 0; at < CHAINS; at++) {
            chains[at] = at % 2 ? chains[at] + step : chains[at] * step + step;
            OPAQUE(chains[at]);
        }
    }
    return (double)ROUNDS * CHAINS * HM_WIDTH / (thread_seconds() - start);
}

/* Two int16 products added to a sum. */
double HM_AT_LEVEL(bench_pair_ceiling)(void)
{
    enum { SUMS = CHAINS - 2 };
    hm_ints sums[SUMS] = {0}, pairs = 1 + (hm_ints){0};
    const double start = thread_seconds();
    for (int round = 0; round < ROUNDS; round++) {
        HM_UNROLL
        for (int at = 0; at < SUMS; at++) {
            OPAQUE(pairs);
            sums[at] = hm_add_pair_products(sums[at], pairs, pairs);
            OPAQUE(sums[at]);
        }
    }
    return (double)ROUNDS * SUMS * HM_WIDTH / (thread_seconds() - start);
}

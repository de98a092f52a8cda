/* What library.py calls. A function that fails returns false or NULL, and fills in the error. */
#ifndef HAMLET_BENCH_NETWORK_LIBRARY_H
#define HAMLET_BENCH_NETWORK_LIBRARY_H

#include "kernels/network.h"

HM_BEGIN_C

/* Both write the records and give the device's name. The seconds are those of making the plan, and
 * of a run on the red, green and blue planes of `side` x `side` pixels. On the CPU, the engine runs
 * it tile by tile on the calling thread. On the GPU, the folded input and the records stay there.
 */
const char *bench_on_cpu(const uint8_t *pixels, int side, int level, uint8_t *records,
                         double seconds[2], hm_error *error);
const char *bench_on_gpu(const uint8_t *pixels, int side, int runs, uint8_t *records,
                         double seconds[2], hm_error *error);

/* How many SIMD levels this processor has. */
int bench_cpu_levels(void);

HM_END_C
#endif

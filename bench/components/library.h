/* What library.py calls. A function that fails returns false and fills in the error. */
#ifndef HAMLET_BENCH_COMPONENTS_LIBRARY_H
#define HAMLET_BENCH_COMPONENTS_LIBRARY_H

#include "kernels/components.h"

HM_BEGIN_C

/* On this thread, at the processor's best SIMD level. */
bool bench_label_on_cpu(const hm_binary_image *mask, uint32_t *labels, hm_error *error);

/* The GPU's contenders, then NULL. */
const char *bench_contender(int index);

/* Makes a mask and its right labels resident, for the calls that follow. */
bool bench_load(const hm_binary_image *mask, const uint32_t *expected, hm_error *error);

/* Checks a contender's labels, then gives the median time of some runs. */
bool bench_time(int index, int runs, float *milliseconds, hm_error *error);

HM_END_C
#endif

/* What run.py calls. Each function times its own work, by the thread's processor clock. */
#ifndef HAMLET_BENCH_CPU_BENCH_H
#define HAMLET_BENCH_CPU_BENCH_H

#include <time.h>

#include "kernels/texture.h"

#define EXPORTED __attribute__((visibility("default")))

static inline double thread_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* The name of a SIMD level, or NULL if this processor lacks it. */
EXPORTED const char *bench_device(int level);

/* Writes the words of `count` square patches, or with no centres their vectors. seconds[0] is the
 * time for all; seconds[1] is that for making the plan and a first run, beforehand, on one patch.
 * Gives an error message, or NULL. */
EXPORTED const char *bench_texture(int level, hm_texture texture, float *centres, int words,
                                   const float *patches, int count, int side, void *results,
                                   double seconds[2]);

/* Writes the descriptors of a square image's frames, at step 1, and gives the seconds that
 * vl_dsift_process() takes once its buffers are warm; or a negative number if memory runs out. */
EXPORTED double bench_vlfeat(const float *image, int side, float *descriptors);

#endif

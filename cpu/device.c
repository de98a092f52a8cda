#include "cpu/device.h"

#include <stdlib.h>

extern const hm_kernels hm_kernels_portable, hm_kernels_avx2, hm_kernels_avx512;

static void *allocate(hm_memory kind, size_t size, hm_error *error)
{
    (void)kind;
    void *data = aligned_alloc(64, size);
    if (!data)
        hm_set_error(error, "out of memory: could not allocate %zu bytes to compute a tile", size);
    return data;
}

static void release(hm_memory kind, void *data, size_t size)
{
    (void)kind, (void)size;
    free(data);
}

static hm_device devices[] = {
    {"cpu (portable)", -1, &hm_kernels_portable, .allocate = allocate, .release = release},
#ifdef __x86_64__
    {"cpu (avx2)", -1, &hm_kernels_avx2, .allocate = allocate, .release = release},
    {"cpu (avx512)", -1, &hm_kernels_avx512, .allocate = allocate, .release = release},
#endif
};

int hm_cpu_levels(void)
{
#ifdef __x86_64__
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                      __builtin_cpu_supports("bmi2");
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                        __builtin_cpu_supports("avx512vnni");
    return avx2 ? 2 + avx512 : 1;
#else
    return 1;
#endif
}

hm_device *hm_cpu_device(int level)
{
    return &devices[level];
}

#include "bench/cpu/bench.h"
#include "cpu/device.h"

const char *bench_device(int level)
{
    return level < hm_cpu_levels() ? hm_cpu_device(level)->name : NULL;
}

const char *bench_texture(int level, hm_texture texture, float *centres, int words,
                          const float *patches, int count, int side, void *results,
                          double seconds[2])
{
    static _Thread_local hm_error error;
    hm_lane *lane = hm_lane_take(hm_cpu_device(level), &error);
    if (!lane)
        return error.message;
    const hm_texture_kernels *kernels = lane->device->kernels->texture;
    const hm_codebook codebook = {words, centres};
    const size_t pixels = (size_t)side * side, padded = side + 2 * HM_HALO;

    double start = thread_seconds();
    hm_texture_plan *plan = kernels->plan(lane, texture, centres ? &codebook : NULL, &error);
    bool done = plan;
    for (int turn = 0; done && turn <= count; turn++) {
        const size_t index = turn ? turn - 1 : 0;
        const hm_patch patch = {side, side, patches + index * padded * padded, NULL, NULL};
        float *planes =
            (float *)results + (centres ? 0 : index * pixels * hm_texture_length(texture));
        done = centres
                   ? kernels->words(lane, plan, &patch, (uint8_t *)results + index * pixels, &error)
                   : kernels->vectors(lane, plan, &patch, planes, &error);
        if (turn == 0) {
            seconds[1] = thread_seconds() - start;
            start = thread_seconds();
        }
    }
    seconds[0] = thread_seconds() - start;
    kernels->free_plan(plan);
    hm_lane_give_back(lane);
    return done ? NULL : error.message;
}

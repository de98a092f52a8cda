#include <string.h>

#include "bench/cpu/bench.h"
#include "bench/network/library.h"
#include "cpu/device.h"

int bench_cpu_levels(void)
{
    return hm_cpu_levels();
}

const char *bench_on_cpu(const bench_patch *patch, int level, uint8_t *records, double seconds[2],
                         hm_error *error)
{
    hm_device *device = hm_cpu_device(level);
    hm_lane *lane = hm_lane_take(device, error);
    uint8_t *input = lane ? hm_lane_allocate(lane, HM_STAGING, patch->input_size, error) : NULL;
    bool ok = input;
    if (ok) {
        memcpy(input, patch->input, patch->input_size); /* aligned, as the engine's is */
        const hm_network_kernels *kernels = device->kernels->network;
        double start = thread_seconds();
        hm_network_plan *plan = kernels->plan(lane, patch->network, error);
        seconds[0] = thread_seconds() - start;
        ok = plan;
        for (int turn = 0; ok && turn < 2; turn++) {
            start = thread_seconds();
            ok = kernels->run(lane, plan, &patch->layout, input, records, error);
            seconds[1] = thread_seconds() - start;
        }
        kernels->free_plan(plan);
    }
    hm_lane_give_back(lane);
    return ok ? device->name : NULL;
}

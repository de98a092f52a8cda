#include "bench/components/library.h"
#include "cpu/device.h"

bool bench_label_on_cpu(const hm_binary_image *mask, uint32_t *labels, hm_error *error)
{
    hm_device *cpu = hm_cpu_device(hm_cpu_levels() - 1);
    hm_lane *lane = hm_lane_take(cpu, error);
    if (!lane)
        return false;
    uint32_t count;
    const bool done = cpu->kernels->components->label(lane, mask, NULL, labels, &count, error);
    hm_lane_give_back(lane);
    return done;
}

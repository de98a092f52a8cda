#include "bench/gpu/bench.cuh"
#include "bench/network/library.h"
#include "cuda/device.h"
#include "cuda/table.cuh"

namespace
{

bool time_runs(hm_lane *lane, const hm_network_plan *plan, const bench_patch *patch, int runs,
               uint8_t *records, double *seconds, hm_error *error)
try {
    const hm_network_layout *layout = &patch->layout;
    const size_t size = sizeof(hm_network_record) * layout->columns * layout->rows;
    const device_array<uint8_t> input(std::vector(patch->input, patch->input + patch->input_size));
    const device_array<uint8_t> memory(layout->memory), gathered(size);
    const auto run = [&] {
        hm_cuda_run_network(lane, plan, layout, input.get(), memory.get(), gathered.get());
    };
    *seconds = time_median(runs, run) / 1e3;
    return hm_download(lane, records, gathered.get(), size, error);
} catch (const std::exception &failure) {
    return hm_fail(error, "%s", failure.what());
}

} // namespace

const char *bench_on_gpu(const bench_patch *patch, int runs, uint8_t *records, double seconds[2],
                         hm_error *error)
{
    bool present;
    hm_device *device = hm_cuda_device(0, &present, error);
    hm_lane *lane = device ? hm_lane_take(device, error) : nullptr;
    if (!lane)
        return nullptr;
    const hm_network_kernels *kernels = device->kernels->network;
    const auto start = std::chrono::steady_clock::now();
    hm_network_plan *plan = kernels->plan(lane, patch->network, error);
    seconds[0] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    const bool ok = plan && time_runs(lane, plan, patch, runs, records, &seconds[1], error);
    kernels->free_plan(plan);
    hm_lane_give_back(lane);
    return ok ? device->name : nullptr;
}

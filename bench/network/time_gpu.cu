#include "bench/gpu/bench.cuh"
#include "bench/network/library.h"
#include "cuda/device.h"
#include "cuda/table.cuh"
#include "formats/builtin_models.h"

namespace
{

bool time_runs(hm_lane *lane, const hm_network_plan *plan, const hm_network_layout *layout,
               const hm_view &image, int runs, uint8_t *records, double *seconds, hm_error *error)
try {
    const hm_region region = {image.window, 1, &image};
    const hm_network_input pixels = {&region, hm_input_window(layout, 0, 0), true};
    const uint8_t *input = hm_cuda_fold(lane, &pixels, error);
    if (!input)
        return false;
    const size_t size = sizeof(hm_network_record) * layout->columns * layout->rows;
    const device_array<uint8_t> memory(layout->memory), gathered(size);
    const auto run = [&] {
        hm_cuda_run_network(lane, plan, layout, input, memory.get(), gathered.get());
    };
    *seconds = time_median(runs, run) / 1e3;
    return hm_download(lane, records, gathered.get(), size, error);
} catch (const std::exception &failure) {
    return hm_fail(error, "%s", failure.what());
}

} // namespace

const char *bench_on_gpu(const uint8_t *pixels, int side, int runs, uint8_t *records,
                         double seconds[2], hm_error *error)
{
    bool present;
    hm_device *device = hm_cuda_device(0, &present, error);
    hm_model *model = device ? hm_model_open(HM_BUILTIN_NETWORK, error) : nullptr;
    hm_lane *lane = model ? hm_lane_take(device, error) : nullptr;
    if (!lane)
        return nullptr;
    const hm_network_kernels *kernels = device->kernels->network;
    const auto start = std::chrono::steady_clock::now();
    hm_network_plan *plan = kernels->plan(lane, model->network, error);
    seconds[0] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    const int cells = side / HM_NETWORK_CELL;
    const hm_network_layout layout = hm_lay_out_network(model->network, cells, cells, false);
    const hm_view image = {{0, 0, side, side}, 1, (char *)pixels, nullptr};
    const bool ok =
        plan && time_runs(lane, plan, &layout, image, runs, records, &seconds[1], error);
    kernels->free_plan(plan);
    hm_lane_give_back(lane);
    hm_model_release(model);
    return ok ? device->name : nullptr;
}

/* Times the GPU's labellers on a resident mask, from the first kernel to the final labels. */
#include <algorithm>
#include <vector>

#include "bench/components/baselines.cuh"
#include "bench/components/library.h"
#include "cuda/device.h"

namespace
{

constexpr int threads = 256;

hm_lane *bench_lane;
hm_labelling loaded;
const uint32_t *expected_labels;

__global__ void widen(const uchar4 *pixels, uint4 *labels, int count)
{
    constexpr int batch = 4;
    const int first = blockIdx.x * threads * batch + threadIdx.x;
    uchar4 read[batch];
    for (int i = 0; i < batch; i++)
        read[i] = pixels[min(first + i * threads, count - 1)];
    for (int i = 0; i < batch && first + i * threads < count; i++)
        __stcs(labels + first + i * threads, uint4{read[i].x, read[i].y, read[i].z, read[i].w});
}

/* The memory floor: a byte read and a label written for each pixel, and nothing else. */
bool copy_pixels(hm_lane *lane, const hm_labelling &labelling, hm_error *)
{
    const int count = labelling.mask.width * labelling.mask.height / 4;
    widen<<<hm_divide_up(count, 4 * threads), threads, 0, hm_stream(lane)>>>(
        reinterpret_cast<const uchar4 *>(labelling.mask.pixels),
        reinterpret_cast<uint4 *>(labelling.labels), count);
    return true;
}

const struct contender {
    const char *name;
    hm_cuda_labeller *label;
    bool is_checked;
} contenders[] = {
    {"auto", hm_label_by_runs, true}, {"sauf", hm_label_sauf, true},
    {"bbdt", hm_label_bbdt, true},    {"drag", hm_label_drag, true},
    {"UF", label_uf, true},           {"KE", label_ke, true},
    {"OLE", label_ole, true},         {"BE", label_be, true},
    {"DLP", label_dlp, true},         {"BKE", label_bke, true},
#ifdef HAVE_NPP
    {"NPP", label_npp, false},        {"NPP+compress", label_and_compress_npp, false},
#endif
    {"floor", copy_pixels, false},    {nullptr, nullptr, false},
};

__global__ void count_wrong(const uint32_t *labels, const uint32_t *expected, int pixels,
                            int *count)
{
    const int i = blockIdx.x * threads + threadIdx.x;
    if (i < pixels && labels[i] != expected[i])
        atomicAdd(count, 1);
}

bool check(const contender &tested, hm_error *error)
{
    HM_LANE_SCOPE(bench_lane);
    const cudaStream_t stream = hm_stream(bench_lane);
    const int pixels = loaded.mask.width * loaded.mask.height;
    int wrong = 0, *count = hm_upload(bench_lane, &wrong, 1, error);
    cudaMemsetAsync(loaded.labels, 0xa5, pixels * sizeof *loaded.labels, stream);
    if (!count || !tested.label(bench_lane, loaded, error))
        return false;
    if (tested.is_checked)
        count_wrong<<<hm_divide_up(pixels, threads), threads, 0, stream>>>(
            loaded.labels, expected_labels, pixels, count);
    return hm_download(bench_lane, &wrong, count, sizeof wrong, error) &&
           (!wrong || hm_fail(error, "%s labelled %d pixels wrongly", tested.name, wrong));
}

} // namespace

const char *bench_contender(int index)
{
    return contenders[index].name;
}

bool bench_load(const hm_binary_image *mask, const uint32_t *expected, hm_error *error)
{
    bool present;
    hm_device *gpu = hm_cuda_device(0, &present, error);
    hm_lane_give_back(bench_lane);
    if (!(bench_lane = gpu ? hm_lane_take(gpu, error) : nullptr))
        return false;
    const size_t pixels = size_t(mask->width) * mask->height;
    return hm_cuda_upload_mask(bench_lane, mask, &loaded, error) &&
           (expected_labels = hm_upload(bench_lane, expected, pixels, error)) &&
           hm_cuda_ok(cudaStreamSynchronize(hm_stream(bench_lane)), "take a mask", error);
}

bool bench_time(int index, int runs, float *milliseconds, hm_error *error)
{
    const cudaStream_t stream = hm_stream(bench_lane);
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    std::vector<float> times(runs);
    bool ok = check(contenders[index], error);
    for (float &time : times) {
        HM_LANE_SCOPE(bench_lane);
        cudaEventRecord(start, stream);
        ok = ok && contenders[index].label(bench_lane, loaded, error);
        cudaEventRecord(stop, stream);
        ok = ok && hm_cuda_ok(cudaEventSynchronize(stop), "label a mask", error) &&
             hm_cuda_ok(cudaEventElapsedTime(&time, start, stop), "time a labeller", error);
    }
    cudaEventDestroy(start);
    cudaEventDestroy(stop);
    std::sort(times.begin(), times.end());
    *milliseconds = times[runs / 2];
    return ok;
}

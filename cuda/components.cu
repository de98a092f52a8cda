/* The component kernels: a mask goes up, a labeller runs, and labels or a border come back. */
#include "cuda/components.cuh"
#include "cuda/table.cuh"

namespace
{

constexpr int threads = 256;

hm_cuda_labeller *const labellers[HM_LABELLERS] = {hm_label_by_runs, hm_label_sauf, hm_label_bbdt,
                                                   hm_label_drag};

/* A thread for each column and for each row. */
__global__ void trace_border(hm_labelling job, hm_border_layout layout, uint32_t *border)
{
    const int i = blockIdx.x * threads + threadIdx.x;
    const int width = job.mask.width, height = job.mask.height;
    if (i < width) {
        border[layout.top + i] = job.labels[i];
        border[layout.bottom + i] = job.labels[(height - 1) * width + i];
    }
    if (i < height) {
        border[layout.left + i] = job.labels[i * width];
        border[layout.right + i] = job.labels[i * width + width - 1];
        border[layout.begun + i] = job.numbering.begun[i + 1];
    }
}

__global__ void rename_labels(uint32_t *labels, int pixels, hm_renaming renaming)
{
    const int i = blockIdx.x * threads + threadIdx.x;
    if (i < pixels)
        labels[i] = labels[i] <= renaming.count ? renaming.names[labels[i]] : 0;
}

bool queue_labelling(hm_lane *lane, const hm_binary_image *mask, hm_labelling *job, hm_error *error)
{
    return hm_cuda_upload_mask(lane, mask, job, error) &&
           labellers[mask->labeller](lane, *job, error);
}

bool find_border(hm_lane *lane, const hm_binary_image *mask, uint32_t *result, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    const hm_border_layout layout = hm_border_layout_for(mask->width, mask->height);
    uint32_t *traced = hm_scratch<uint32_t>(lane, layout.length, error);
    hm_labelling job;
    if (!traced || !queue_labelling(lane, mask, &job, error))
        return false;
    const int blocks = hm_divide_up(hm_max(mask->width, mask->height), threads);
    trace_border<<<blocks, threads, 0, hm_stream(lane)>>>(job, layout, traced);
    return hm_download(lane, result, traced, layout.length * sizeof *result, error);
}

bool label(hm_lane *lane, const hm_binary_image *mask, const hm_renaming *renaming,
           uint32_t *labels, uint32_t *count, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    const int pixels = mask->width * mask->height;
    hm_labelling job;
    if (!queue_labelling(lane, mask, &job, error))
        return false;
    if (renaming) {
        const hm_renaming resident = {
            hm_upload(lane, renaming->names, size_t(renaming->count) + 1, error), renaming->count};
        if (!resident.names)
            return false;
        const int blocks = hm_divide_up(pixels, threads);
        rename_labels<<<blocks, threads, 0, hm_stream(lane)>>>(job.labels, pixels, resident);
    }
    return hm_download(lane, labels, job.labels, pixels * sizeof *labels, error) &&
           hm_download(lane, count, job.numbering.begun + mask->height, sizeof *count, error);
}

} // namespace

bool hm_cuda_upload_mask(hm_lane *lane, const hm_binary_image *mask, hm_labelling *job,
                         hm_error *error)
{
    job->mask = {nullptr, mask->width, mask->height, mask->connectivity};
    job->numbering = {nullptr, nullptr, job->mask.words(), mask->height};
    const size_t width = mask->width, height = mask->height, words = job->mask.words();
    const size_t pitch = 32 * words;
    hm_numbering &ranks = job->numbering;
    uint8_t *pixels = hm_scratch<uint8_t>(lane, pitch * height, error);
    job->mask.pixels = pixels;
    return pixels && (job->labels = hm_scratch<uint32_t>(lane, width * height, error)) &&
           (ranks.words = hm_scratch<hm_numbering::word>(lane, words * height, error)) &&
           (ranks.begun = hm_scratch<uint32_t>(lane, height + 1, error)) &&
           (pitch == width ||
            hm_cuda_ok(cudaMemsetAsync(pixels, 0, pitch * height, hm_stream(lane)), "clear a tile",
                       error)) &&
           hm_cuda_ok(cudaMemcpy2DAsync(pixels, pitch, mask->pixels, width, width, height,
                                        cudaMemcpyHostToDevice, hm_stream(lane)),
                      "take a tile", error);
}

const hm_component_kernels hm_components_cuda = {find_border, label};

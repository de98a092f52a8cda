/* Responses and descriptors themselves, in plain fp32 with a thread to a pixel. Sending them to the
 * host takes longer than this does. */
#include "cuda/texture/roots.cuh"
#include "cuda/texture/texture.cuh"
#include "kernels/dsift.h"
#include "kernels/lm_bank.h"

namespace
{

const dim3 cell(HM_CELL, HM_CELL);

dim3 cells_over(int width, int height)
{
    return dim3((width + HM_CELL - 1) / HM_CELL, (height + HM_CELL - 1) / HM_CELL);
}

__device__ int own_x()
{
    return blockIdx.x * HM_CELL + threadIdx.x;
}

__device__ int own_y()
{
    return blockIdx.y * HM_CELL + threadIdx.y;
}

/* Bins reach as far beyond the patch as descriptors do. */
__host__ __device__ int bins_along(int pixels)
{
    return pixels + 2 * HM_DSIFT_OFFSET;
}

/* Taking the pixel's own grey from its surroundings changes no response, and keeps bright ground's
 * rounding out of the sums. */
__global__ void responses(const float *__restrict__ bank, hm_patch patch, int first, float *planes)
{
    const size_t x = own_x(), y = own_y(), stride = patch.width + 2 * HM_HALO;
    const float *grey = patch.grey + y * stride + x;
    const float level = grey[HM_HALO * stride + HM_HALO];
    const float4 *taps = reinterpret_cast<const float4 *>(bank + first);
    float sums[hm_planes_at_once] = {};
    for (int row = 0; row < HM_LM_SIDE; row++, grey += stride)
#pragma unroll 7
        for (int column = 0; column < HM_LM_SIDE; column++, taps += HM_LM_FILTERS / 4) {
            const float value = grey[column] - level;
            for (int i = 0; i < hm_planes_at_once / 4; i++) {
                sums[4 * i] += taps[i].x * value;
                sums[4 * i + 1] += taps[i].y * value;
                sums[4 * i + 2] += taps[i].z * value;
                sums[4 * i + 3] += taps[i].w * value;
            }
        }
    for (int plane = 0; plane < hm_planes_at_once; plane++)
        planes[(size_t(plane) * patch.height + y) * patch.width + x] = sums[plane];
}

__device__ float root(float square)
{
    return square < HM_DSIFT_LEAST_SQUARE ? 0 : square * hm_inverse_root(square);
}

/* The two orientations that share a gradient, and their shares. */
struct orientations {
    int lower, upper;
    float lower_share, upper_share;
};

/* From the grey of a pixel's four neighbours. The shares are multiplied by `gain`. */
__device__ orientations orient(float left, float right, float above, float below, float gain)
{
    const float gx = 0.5f * (right - left), gy = 0.5f * (below - above);
    const float magnitude = gain * root(gx * gx + gy * gy);
    const float rise = fabsf(gy) + HM_DSIFT_EPSILON;
    const float ratio = (fabsf(gx) - rise) * hm_inverse(fabsf(gx) + rise);
    float angle = 1 + (HM_DSIFT_ANGLE_CUBIC * ratio * ratio + HM_DSIFT_ANGLE_LINEAR) * ratio;
    angle = gx < 0 ? 4 - angle : angle;
    angle = gy < 0 ? 8 - angle : angle;
    const int lower = __float2int_rd(angle), last = HM_DSIFT_ORIENTATIONS - 1;
    const float upper_share = magnitude * (angle - float(lower));
    return {lower & last, (lower + 1) & last, magnitude - upper_share, upper_share};
}

__global__ void smoothed_bins(hm_patch patch, float *bins)
{
    const int x = own_x(), y = own_y();
    const int width = bins_along(patch.width), height = bins_along(patch.height);
    if (x >= width || y >= height)
        return;
    constexpr int margin = HM_HALO - HM_DSIFT_OFFSET, size = HM_DSIFT_BIN_SIZE;
    const ptrdiff_t stride = patch.width + 2 * HM_HALO;
    const float *centre = patch.grey + (y + margin) * stride + x + margin;
    float sums[HM_DSIFT_ORIENTATIONS] = {};
#pragma unroll 1
    for (int dy = 1 - size; dy < size; dy++)
        for (int dx = 1 - size; dx < size; dx++) {
            const float weight = float((size - abs(dx)) * (size - abs(dy))) / (size * size);
            const float *at = centre + dy * stride + dx;
            const orientations found = orient(at[-1], at[1], at[-stride], at[stride], weight);
            for (int plane = 0; plane < HM_DSIFT_ORIENTATIONS; plane++)
                sums[plane] += (plane == found.lower ? found.lower_share : 0) +
                               (plane == found.upper ? found.upper_share : 0);
        }
    for (int plane = 0; plane < HM_DSIFT_ORIENTATIONS; plane++)
        bins[(size_t(plane) * height + y) * width + x] = sums[plane];
}

/* A value of this thread's descriptor, before it is normalised. */
__device__ float raw_value(const float *bins, const hm_patch &patch, int value)
{
    const size_t plane = value % HM_DSIFT_ORIENTATIONS;
    const int bin = value / HM_DSIFT_ORIENTATIONS, i = bin % HM_DSIFT_BINS, j = bin / HM_DSIFT_BINS;
    const int x = own_x() + HM_DSIFT_BIN_SIZE * i, y = own_y() + HM_DSIFT_BIN_SIZE * j;
    return HM_DSIFT_WEIGHT(i) * HM_DSIFT_WEIGHT(j) *
           bins[(plane * bins_along(patch.height) + y) * bins_along(patch.width) + x];
}

/* The reciprocal length of this thread's descriptor, once scaled and capped. */
__device__ float normaliser(const float *bins, const hm_patch &patch, float scale, float cap)
{
    float sum = 0;
#pragma unroll 8
    for (int value = 0; value < HM_DSIFT_VALUES; value++) {
        const float capped = fminf(scale * raw_value(bins, patch, value), cap);
        sum += capped * capped;
    }
    return 1 / (root(sum) + HM_DSIFT_EPSILON);
}

__global__ void descriptors(const float *__restrict__ bins, hm_patch patch, int first,
                            float *planes)
{
    const float scale = normaliser(bins, patch, 1, INFINITY);
    const float rescale = normaliser(bins, patch, scale, HM_DSIFT_CAP);
    for (int plane = 0; plane < hm_planes_at_once; plane++)
        planes[(size_t(plane) * patch.height + own_y()) * patch.width + own_x()] =
            rescale * fminf(scale * raw_value(bins, patch, first + plane), HM_DSIFT_CAP);
}

} // namespace

void hm_queue_responses(cudaStream_t stream, const float *bank, const hm_patch &patch, int first,
                        float *planes)
{
    responses<<<cells_over(patch.width, patch.height), cell, 0, stream>>>(bank, patch, first,
                                                                          planes);
}

size_t hm_bin_values(const hm_patch &patch)
{
    return size_t(HM_DSIFT_ORIENTATIONS) * bins_along(patch.width) * bins_along(patch.height);
}

void hm_queue_bins(cudaStream_t stream, const hm_patch &patch, float *bins)
{
    const dim3 blocks = cells_over(bins_along(patch.width), bins_along(patch.height));
    smoothed_bins<<<blocks, cell, 0, stream>>>(patch, bins);
}

void hm_queue_descriptors(cudaStream_t stream, const float *bins, const hm_patch &patch, int first,
                          float *planes)
{
    descriptors<<<cells_over(patch.width, patch.height), cell, 0, stream>>>(bins, patch, first,
                                                                            planes);
}

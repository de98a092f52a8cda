/* What the network's kernels share.
 *
 * A warp is 8 quads of 4 threads. Of a plane's 32 result channels, thread t of quad q holds 8 t to
 * 8 t + 7, for the pixels q and q + 8 of a product. So it stores 8 contiguous bytes. */
#ifndef HAMLET_CUDA_NETWORK_NETWORK_CUH
#define HAMLET_CUDA_NETWORK_NETWORK_CUH

#include "cuda/lane.cuh"
#include "cuda/mma.cuh"
#include "kernels/tensor.h"

/* A layer with its numbers and tensors, all on the device. */
struct hm_resident_layer {
    const uint4 *weights;
    const int32_t *biases, *multipliers, *add_weights;
    hm_tensor input, added, result;
};

/* One way to run a layer. Weights lie by result plane and input plane; `pack` lays out those of
 * one such pair, from its first weight and the distance from one result's weights to the next's. */
struct hm_layer_kernel {
    void (*pack)(const int8_t *first, int size, int inputs, int depth, int8_t *to);
    cudaError_t (*prepare)(); /* for the current GPU; may be NULL */
    void (*queue)(cudaStream_t stream, int size, int stride, const hm_resident_layer &layer);
};

extern const hm_layer_kernel hm_mma_layer_kernel, hm_hopper_layer_kernel;

/* Gathers the records from the tensors, as hm_cuda_run_network() has them. */
void hm_queue_records(cudaStream_t stream, const hm_network *network,
                      const hm_network_layout *layout, const uint8_t *input, uint8_t *memory,
                      uint8_t *records);

namespace layers
{

constexpr int parts = 4;        /* of a plane, each 8 columns of a product */
constexpr int own_channels = 8; /* of a thread */

/* [p][2 h + e] is the thread's channel 2 p + e, of pixel q + 8 h. */
using plane_sums = int[parts][4];

/* The channel that a part has in one of its columns. */
inline int channel_of(int part, int column)
{
    return column / 2 * own_channels + 2 * part + column % 2;
}

__device__ inline uint2 *own_part(const hm_tensor &tensor, int plane, int x, int y)
{
    return reinterpret_cast<uint2 *>(hm_tensor_at(&tensor, plane, x, y)) + mma::thread_in_quad();
}

/* A number for each of the thread's channels in a plane. */
struct own_numbers {
    int values[own_channels];

    __device__ own_numbers(const int32_t *all, int plane)
    {
        const auto *own = reinterpret_cast<const int4 *>(all + plane * HM_PLANE_CHANNELS) +
                          2 * mma::thread_in_quad();
        const int4 both[] = {__ldg(own), __ldg(own + 1)};
        memcpy(values, both, sizeof values);
    }
};

__device__ inline void start(plane_sums &sums, const hm_resident_layer &layer, int plane)
{
    const own_numbers biases(layer.biases, plane);
#pragma unroll
    for (int i = 0; i < parts * 4; i++)
        sums[i / 4][i % 4] = biases.values[i / 4 * 2 + i % 2];
}

/* Adds the skip to the thread's pixel h, which lies at x, y. Past the result's edge, it is the
 * edge's. The load is a plain one: the layer that made the skip may have overlapped this one. */
__device__ inline void add_skip(plane_sums &sums, int h, const hm_resident_layer &layer,
                                const own_numbers &weights, int plane, int x, int y)
{
    const hm_tensor &result = layer.result;
    const int shift = layer.added.stride > result.stride;
    const uint2 skip = *own_part(layer.added, plane, min(x, result.x + result.width - 1) >> shift,
                                 min(y, result.y + result.height - 1) >> shift);
#pragma unroll
    for (int i = 0; i < own_channels; i++)
        sums[i / 2][2 * h + i % 2] +=
            int(__byte_perm(i < 4 ? skip.x : skip.y, 0, 0x4440 + i % 4)) * weights.values[i];
}

/* Clamps two values to bytes, and puts them below the lower half of `rest`. */
__device__ inline uint32_t clamp_and_pack(int low, int high, uint32_t rest)
{
    uint32_t bytes;
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;" : "=r"(bytes) : "r"(high), "r"(low), "r"(rest));
    return bytes;
}

/* Scales that pixel, and stores it if the result has it. */
__device__ inline void store(const plane_sums &sums, int h, const hm_tensor &result,
                             const own_numbers &multipliers, int plane, int x, int y)
{
    const auto pack = [&](int part, uint32_t rest) {
        return clamp_and_pack(__mulhi(sums[part][2 * h], multipliers.values[2 * part]),
                              __mulhi(sums[part][2 * h + 1], multipliers.values[2 * part + 1]),
                              rest);
    };
    if (x < result.x + result.width && y < result.y + result.height)
        *own_part(result, plane, x, y) = {pack(0, pack(1, 0)), pack(2, pack(3, 0))};
}

} // namespace layers

#endif

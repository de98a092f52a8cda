/* A layer of the network on Hopper.
 *
 * A block makes 16 x 16 pixels by up to 96 channels, and each of its two teams 8 of the rows. It
 * takes the input a plane at a time, and copies the next plane and its weights to shared memory
 * while the tensor cores work on this one. There 8 neighbours in a row are a tile, so each place of
 * the neighbourhood is the same operand at another address, and a product makes 8 x 8 pixels.
 *
 * Most layers are too small to fill the GPU, so each is launched while the one before it ends. Its
 * blocks fetch their first weights, and only then wait for that layer's results. */
#include <cstring>

#include "cuda/network/network.cuh"
#include "cuda/wgmma.cuh"

namespace
{

using namespace layers;
using wgmma::tile_lines;

constexpr int block_side = 16, threads = 2 * wgmma::threads, most_planes = 3;
constexpr int halves = HM_PLANE_CHANNELS / sizeof(uint4); /* the lines of a pixel in a plane */
constexpr int tap_lines = HM_PLANE_CHANNELS * halves;     /* of one plane's weights for another */

/* With a stride of 2, even columns lie apart from odd ones. */
template <int size, int stride> struct buffer {
    static constexpr int side = (block_side - 1) * stride + size;
    static constexpr int columns = (side + stride - 1) / stride;

    alignas(128) uint4 weights[size * size][most_planes][tap_lines];
    uint4 pixels[halves][side][stride][columns];
};

#ifdef HM_WGMMA

__device__ void start_copy(uint4 *to, const void *from)
{
    asm volatile(
        "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(uint32_t(__cvta_generic_to_shared(to))),
        "l"(from)
        : "memory");
}

__device__ void finish_copies()
{
    asm volatile("cp.async.wait_all;" ::: "memory");
    wgmma::publish();
    __syncthreads();
}

/* The block's first result pixel and plane. */
struct corner {
    int x, y, plane;
};

/* Pixels past the input's edge are the last ones again. Nothing that they reach is stored. */
template <int size, int stride>
__device__ void fetch_pixels(buffer<size, stride> &to, const hm_tensor &input, corner first,
                             int plane)
{
    constexpr int side = buffer<size, stride>::side;
    for (unsigned i = threadIdx.x; i < side * side * halves; i += threads) {
        const int half = i % halves, column = i / halves % side, row = i / halves / side;
        const int x = min(first.x * stride - size / 2 + column, input.x + input.width - 1);
        const int y = min(first.y * stride - size / 2 + row, input.y + input.height - 1);
        start_copy(&to.pixels[half][row][column % stride][column / stride],
                   hm_tensor_at(&input, plane, x, y) + half * sizeof(uint4));
    }
}

template <int planes, int size, int stride>
__device__ void fetch_weights(buffer<size, stride> &to, const hm_resident_layer &layer,
                              corner first, int plane)
{
    constexpr int taps = size * size;
#pragma unroll
    for (int made = 0; made < planes; made++) {
        const uint4 *from =
            layer.weights + ((first.plane + made) * layer.input.planes + plane) * taps * tap_lines;
        for (unsigned i = threadIdx.x; i < taps * tap_lines; i += threads)
            start_copy(&to.weights[i / tap_lines][made][i % tap_lines], from + i);
    }
}

/* A team's sums are of its left and its right 8 x 8 pixels. A warp has two rows of each. */
template <int planes, int size, int stride>
__device__ void start_products(plane_sums (&sums)[2][planes], const buffer<size, stride> &from)
{
    constexpr int columns = buffer<size, stride>::columns, row_lines = stride * columns;
    const int top = __shfl_sync(mma::whole_warp, threadIdx.x / wgmma::threads, 0) * tile_lines;
    const uint32_t pixels = wgmma::line_of(from.pixels[0][top * stride][0]);
    const uint32_t weights = wgmma::line_of(from.weights[0][0]);
    wgmma::begin();
#pragma unroll
    for (int tap = 0; tap < size * size; tap++) {
        const int across = tap % size, down = tap / size;
        const int place = down * row_lines + across % stride * columns + across / stride;
#pragma unroll
        for (int right = 0; right < 2; right++)
            wgmma::multiply_add(sums[right],
                                wgmma::describe(pixels + place + right * tile_lines,
                                                from.side * row_lines, stride * row_lines),
                                wgmma::describe(weights + tap * most_planes * tap_lines, tile_lines,
                                                halves * tile_lines));
    }
    wgmma::commit();
}

template <int planes, int size, int stride>
__device__ void make_planes(buffer<size, stride> *buffers, const hm_resident_layer &layer,
                            corner first)
{
    fetch_weights<planes>(buffers[0], layer, first, 0);
    cudaGridDependencySynchronize();
    fetch_pixels(buffers[0], layer.input, first, 0);
    const int x = first.x + mma::quad(), y = first.y + threadIdx.x / mma::warp_size * 2;
    plane_sums sums[2][planes];
#pragma unroll
    for (int made = 0; made < planes; made++) {
        const int plane = first.plane + made;
        start(sums[0][made], layer, plane);
        start(sums[1][made], layer, plane);
        if (!layer.added.data)
            continue;
        const own_numbers weights(layer.add_weights, plane);
#pragma unroll
        for (int i = 0; i < 4; i++)
            add_skip(sums[i / 2][made], i % 2, layer, weights, plane, x + i / 2 * 8, y + i % 2);
    }

    wgmma::pin(sums);
#pragma unroll 1
    for (int plane = 0; plane < layer.input.planes; plane++) {
        finish_copies();
        if (plane + 1 < layer.input.planes) {
            fetch_pixels(buffers[(plane + 1) % 2], layer.input, first, plane + 1);
            fetch_weights<planes>(buffers[(plane + 1) % 2], layer, first, plane + 1);
        }
        start_products(sums, buffers[plane % 2]);
        wgmma::wait<0>();
        wgmma::pin(sums);
    }
    cudaTriggerProgrammaticLaunchCompletion();

#pragma unroll
    for (int made = 0; made < planes; made++) {
        const own_numbers multipliers(layer.multipliers, first.plane + made);
#pragma unroll
        for (int i = 0; i < 4; i++)
            store(sums[i / 2][made], i % 2, layer.result, multipliers, first.plane + made,
                  x + i / 2 * 8, y + i % 2);
    }
}

#endif

template <int size, int stride>
__global__ void __launch_bounds__(threads, 2) hopper_convolve(hm_resident_layer layer)
{
#ifdef HM_WGMMA
    extern __shared__ __align__(128) char shared[];
    auto *buffers = reinterpret_cast<buffer<size, stride> *>(shared);
    const corner first = {layer.result.x + int(blockIdx.y) * block_side,
                          layer.result.y + int(blockIdx.z) * block_side,
                          int(blockIdx.x) * most_planes};
    const int left = layer.result.planes - first.plane;
    if (left == 1)
        make_planes<1>(buffers, layer, first);
    else if (left == 2)
        make_planes<2>(buffers, layer, first);
    else
        make_planes<most_planes>(buffers, layer, first);
#endif
}

struct variant {
    void (*kernel)(hm_resident_layer);
    size_t shared_size;
};

template <int size, int stride> variant variant_for()
{
    return {hopper_convolve<size, stride>, 2 * sizeof(buffer<size, stride>)};
}

variant choose(int size, int stride)
{
    return size == 1 ? (stride == 1 ? variant_for<1, 1>() : variant_for<1, 2>())
                     : (stride == 1 ? variant_for<3, 1>() : variant_for<3, 2>());
}

/* By place in the neighbourhood, part, half of the input's channels and column. */
void pack(const int8_t *first, int size, int inputs, int depth, int8_t *to)
{
    for (int line = 0; line < size * size * tap_lines; line++, to += sizeof(uint4)) {
        const int tile = line % tap_lines / tile_lines;
        const int channel = channel_of(tile / halves, line % tile_lines);
        memcpy(to,
               first + channel * depth + line / tap_lines * inputs + tile % halves * sizeof(uint4),
               sizeof(uint4));
    }
}

cudaError_t prepare()
{
    cudaError_t status = cudaSuccess;
    for (const variant each : {choose(1, 1), choose(1, 2), choose(3, 1), choose(3, 2)})
        if (status == cudaSuccess)
            status = cudaFuncSetAttribute(each.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                          int(each.shared_size));
    return status;
}

void queue(cudaStream_t stream, int size, int stride, const hm_resident_layer &layer)
{
    const variant chosen = choose(size, stride);
    const dim3 grid(hm_divide_up(layer.result.planes, most_planes),
                    hm_divide_up(layer.result.width, block_side),
                    hm_divide_up(layer.result.height, block_side));
    cudaLaunchAttribute overlap = {};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = true;
    const cudaLaunchConfig_t launch = {grid, threads, chosen.shared_size, stream, &overlap, 1};
    cudaLaunchKernelEx(&launch, chosen.kernel, layer);
}

} // namespace

const hm_layer_kernel hm_hopper_layer_kernel = {pack, prepare, queue};

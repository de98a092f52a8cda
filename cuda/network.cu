/* The network on the tensor cores, a launch for each layer.
 *
 * A warp makes 16 x 4 pixels by 32 channels. It is 8 quads of 4 threads, and thread t of quad q
 * holds channels 8 t to 8 t + 7 of pixels q and q + 8 of each row, both of what it reads and of
 * what it makes. The weights are arranged to suit that, so every access is 8 contiguous bytes of a
 * contiguous 256, and nothing goes through shared memory. A row of input that has been read serves
 * all three rows of the neighbourhood. */
#include <cstdlib>
#include <cstring>

#include "cuda/mma.cuh"
#include "cuda/table.cuh"
#include "kernels/tensor.h"

namespace
{

constexpr int warp_columns = 16, warp_rows = 4, warps = 4;
constexpr int parts = 4;        /* of 8 result channels each: one product's worth */
constexpr int own_channels = 8; /* of a thread */
constexpr int record_threads = 128;

/* A layer's numbers, on the device. */
struct resident_layer {
    /* By result plane, input plane, column, row, pair of parts and thread. */
    const uint4 *weights;
    const int32_t *biases, *multipliers, *add_weights;
};

} // namespace

struct hm_network_plan {
    const hm_network *network;
    void *memory;
    resident_layer layers[HM_NETWORK_MAX_LAYERS];
};

namespace
{

/* 16 pixels by 32 input channels, times 8 result channels. sums[2 h + e] is of pixel q + 8 h. */
__device__ void multiply_add(int (&sums)[4], const uint2 (&pixels)[2], uint2 weights)
{
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(pixels[0].x), "r"(pixels[1].x), "r"(pixels[0].y), "r"(pixels[1].y), "r"(weights.x),
          "r"(weights.y));
#else
#pragma unroll
    for (int h = 0; h < 2; h++) {
        asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+r"(sums[2 * h]), "+r"(sums[2 * h + 1])
            : "r"(pixels[h].x), "r"(weights.x));
        asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+r"(sums[2 * h]), "+r"(sums[2 * h + 1])
            : "r"(pixels[h].y), "r"(weights.y));
    }
#endif
}

__device__ uint2 *own_part(const hm_tensor &tensor, int plane, int x, int y)
{
    return reinterpret_cast<uint2 *>(hm_tensor_at(&tensor, plane, x, y)) + mma::thread_in_quad();
}

/* Adds the skip, scales and stores one of a thread's pixels. */
__device__ void finish(const resident_layer &layer, const hm_tensor &added, const hm_tensor &result,
                       int x, int y, const int (&sums)[parts][4], int h)
{
    const int plane = blockIdx.z;
    const int first = plane * HM_PLANE_CHANNELS + mma::thread_in_quad() * own_channels;
    const int shift = added.stride > result.stride;
    const uint2 skip = added.data ? __ldg(own_part(added, plane, x >> shift, y >> shift)) : uint2{};
    uint32_t bytes[2] = {};
#pragma unroll
    for (int i = 0; i < own_channels; i++) {
        int sum = sums[i / 2][2 * h + i % 2];
        if (added.data)
            sum += int((i < 4 ? skip.x : skip.y) >> 8 * (i % 4) & 0xff) *
                   __ldg(layer.add_weights + first + i);
        const int scaled = __mulhi(sum, __ldg(layer.multipliers + first + i));
        bytes[i / 4] |= uint32_t(min(max(scaled, 0), 255)) << 8 * (i % 4);
    }
    *own_part(result, plane, x, y) = {bytes[0], bytes[1]};
}

template <int size, int stride>
__global__ void __launch_bounds__(warps *mma::warp_size)
    convolve(resident_layer layer, hm_tensor input, hm_tensor added, hm_tensor result)
{
    constexpr int rows_read = (warp_rows - 1) * stride + size;
    const int left = result.x + blockIdx.x * warp_columns + mma::quad();
    const int top = result.y + (blockIdx.y * warps + threadIdx.x / mma::warp_size) * warp_rows;
    const int right = result.x + result.width - 1, bottom = result.y + result.height - 1;
    if (top > bottom)
        return;

    int sums[warp_rows][parts][4];
    const int32_t *biases =
        layer.biases + blockIdx.z * HM_PLANE_CHANNELS + mma::thread_in_quad() * own_channels;
#pragma unroll
    for (int row = 0; row < warp_rows; row++)
#pragma unroll
        for (int i = 0; i < parts * 4; i++)
            sums[row][i / 4][i % 4] = __ldg(biases + i / 4 * 2 + i % 2);

    /* Pixels past the result's edge read what the last ones do, and are not stored. */
    const int columns[] = {min(left, right) * stride - size / 2,
                           min(left + 8, right) * stride - size / 2};
    const uint4 *weights = layer.weights + mma::thread_in_warp() +
                           blockIdx.z * input.planes * size * size * 2 * mma::warp_size;
    for (int plane = 0; plane < input.planes; plane++)
#pragma unroll
        for (int across = 0; across < size; across++) {
            uint2 pixels[rows_read][2];
#pragma unroll
            for (int row = 0; row < rows_read; row++) {
                const int y = min(top * stride - size / 2 + row, bottom * stride + size / 2);
                pixels[row][0] = __ldg(own_part(input, plane, columns[0] + across, y));
                pixels[row][1] = __ldg(own_part(input, plane, columns[1] + across, y));
            }
#pragma unroll
            for (int step = 0; step < size * 2; step++, weights += mma::warp_size) {
                const int down = step / 2, part = step % 2 * 2;
                const uint4 both = __ldg(weights);
#pragma unroll
                for (int row = 0; row < warp_rows; row++) {
                    multiply_add(sums[row][part], pixels[row * stride + down], {both.x, both.y});
                    multiply_add(sums[row][part + 1], pixels[row * stride + down],
                                 {both.z, both.w});
                }
            }
        }

#pragma unroll
    for (int row = 0; row < warp_rows; row++)
#pragma unroll
        for (int h = 0; h < 2; h++)
            if (top + row <= bottom && left + 8 * h <= right)
                finish(layer, added, result, left + 8 * h, top + row, sums[row], h);
}

struct record_sources {
    hm_tensor input, last;
    hm_tensor features[HM_NETWORK_MAX_FEATURES / HM_PLANE_CHANNELS];
    int feature_count;
};

/* A block for each record. */
__global__ void gather_records(record_sources from, uint8_t *records, int record_size)
{
    const int column = blockIdx.x, row = blockIdx.y;
    uint8_t *to = records + size_t(row * gridDim.x + column) * record_size;
    auto *record = reinterpret_cast<hm_network_record *>(to);
    const int left = column * HM_RECORD_SIDE, top = row * HM_RECORD_SIDE;
    for (int i = threadIdx.x; i < int(sizeof record->codes); i += record_threads) {
        const int x = i % HM_RECORD_SIDE, y = i / HM_RECORD_SIDE % HM_RECORD_SIDE;
        const int output = i / (HM_RECORD_SIDE * HM_RECORD_SIDE);
        record->codes[output][y][x] = hm_output_code(&from.last, output, left + x, top + y);
    }
    if (threadIdx.x < HM_RECORD_SIDE)
        record->seen[threadIdx.x] = hm_seen_bits(&from.input, left, top + threadIdx.x);

    to += sizeof *record;
    for (int i = 0; i < from.feature_count; i++) {
        const hm_tensor tensor = from.features[i];
        const int side = HM_NETWORK_CELL / tensor.stride, count = side * side;
        const int channels = tensor.planes * HM_PLANE_CHANNELS;
        for (int channel = threadIdx.x; channel < channels; channel += record_threads) {
            int sum = count / 2;
            for (int at = 0; at < count; at++)
                sum += hm_tensor_at(&tensor, channel / HM_PLANE_CHANNELS, column * side + at % side,
                                    row * side + at / side)[channel % HM_PLANE_CHANNELS];
            to[channel] = uint8_t(sum / count);
        }
        to += channels;
    }
}

/* Column q of part p is the channel that thread q / 2 of a quad keeps in place 2 p + q % 2. */
char *arrange_weights(const hm_network *network, int index, char *to)
{
    const hm_network_layer &layer = network->layers[index];
    const int inputs = network->tensors[layer.input].channels;
    const int depth = hm_layer_depth(network, &layer), taps = layer.size * layer.size;
    for (int first = 0; first < network->tensors[index + 1].channels; first += HM_PLANE_CHANNELS)
        for (int plane = 0; plane < inputs; plane += HM_PLANE_CHANNELS)
            for (int step = 0; step < taps * 2; step++) {
                const int across = step / 2 / layer.size, down = step / 2 % layer.size;
                const int8_t *from = layer.weights + (down * layer.size + across) * inputs + plane;
                for (int i = 0; i < 2 * mma::warp_size; i++, to += own_channels) {
                    const int q = i / 8, t = i / 2 % 4, part = step % 2 * 2 + i % 2;
                    const int channel = first + q / 2 * own_channels + 2 * part + q % 2;
                    memcpy(to, from + channel * depth + t * own_channels, own_channels);
                }
            }
    return to;
}

size_t size_of_numbers(const hm_network *network)
{
    size_t size = 0;
    for (int i = 0; i < network->layer_count; i++)
        size += network->tensors[i + 1].channels *
                (hm_layer_depth(network, &network->layers[i]) + 3 * sizeof(int32_t));
    return size;
}

/* Fills `staged`, and points the plan's layers at where it will lie on the device. */
void stage_numbers(hm_network_plan *plan, char *staged)
{
    const hm_network *network = plan->network;
    char *to = staged;
    const auto resident = [&] { return static_cast<char *>(plan->memory) + (to - staged); };
    for (int i = 0; i < network->layer_count; i++) {
        const auto put = [&](const int32_t *values) {
            const size_t size = network->tensors[i + 1].channels * sizeof *values;
            const auto *place = reinterpret_cast<const int32_t *>(resident());
            if (values)
                memcpy(to, values, size);
            to += size;
            return place;
        };
        const hm_network_layer &layer = network->layers[i];
        const auto *weights = reinterpret_cast<const uint4 *>(resident());
        to = arrange_weights(network, i, to);
        plan->layers[i] = {weights, put(layer.biases), put(layer.multipliers),
                           put(layer.add_weights)};
    }
}

void free_plan(hm_network_plan *plan)
{
    if (plan)
        hm_cuda_free(plan->memory);
    free(plan);
}

hm_network_plan *make_plan(hm_lane *lane, const hm_network *network, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    const size_t size = size_of_numbers(network);
    auto *staged = static_cast<char *>(hm_lane_allocate(lane, HM_STAGING, size, error));
    auto *plan = static_cast<hm_network_plan *>(
        staged ? hm_allocate(1, sizeof(hm_network_plan), error) : nullptr);
    if (plan && (plan->memory = hm_cuda_allocate(size, error))) {
        plan->network = network;
        stage_numbers(plan, staged);
        if (hm_upload_to(lane, static_cast<char *>(plan->memory), staged, size, error) &&
            hm_wait_for_lane(lane, "take the network", error))
            return plan;
    }
    free_plan(plan);
    return nullptr;
}

bool run(hm_lane *lane, const hm_network_plan *plan, const hm_network_layout *layout,
         const uint8_t *input, uint8_t *records, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    const hm_network *network = plan->network;
    const hm_tensor_place &whole = layout->places[0];
    const size_t input_size = size_t(whole.width) * whole.height * network->tensors[0].channels;
    const size_t records_size =
        hm_network_record_size(network, layout->with_features) * layout->columns * layout->rows;
    uint8_t *memory, *gathered;
    if (!(input = hm_upload(lane, input, input_size, error)) ||
        !(memory = hm_scratch<uint8_t>(lane, layout->memory, error)) ||
        !(gathered = hm_scratch<uint8_t>(lane, records_size, error)))
        return false;
    hm_cuda_run_network(lane, plan, layout, input, memory, gathered);
    return hm_download(lane, records, gathered, records_size, error);
}

} // namespace

void hm_cuda_run_network(hm_lane *lane, const hm_network_plan *plan,
                         const hm_network_layout *layout, const uint8_t *input, uint8_t *memory,
                         uint8_t *records)
{
    const hm_network *network = plan->network;
    const auto tensor = [&](int number) {
        return hm_find_tensor(network, layout, input, memory, number);
    };

    for (int i = 0; i < network->layer_count; i++) {
        const hm_network_layer &layer = network->layers[i];
        const hm_tensor result = tensor(i + 1);
        if (result.width == 0)
            continue;
        const auto kernel = layer.size == 1 ? (layer.stride == 1 ? convolve<1, 1> : convolve<1, 2>)
                                            : (layer.stride == 1 ? convolve<3, 1> : convolve<3, 2>);
        const dim3 grid(hm_divide_up(result.width, warp_columns),
                        hm_divide_up(result.height, warps * warp_rows), result.planes);
        kernel<<<grid, warps * mma::warp_size, 0, hm_stream(lane)>>>(
            plan->layers[i], tensor(layer.input), tensor(layer.add), result);
    }

    record_sources sources = {tensor(0), tensor(network->layer_count), {}, 0};
    for (int i = 0; layout->with_features && i < network->feature_tensor_count; i++)
        sources.features[sources.feature_count++] = tensor(network->feature_tensors[i]);
    gather_records<<<dim3(layout->columns, layout->rows), record_threads, 0, hm_stream(lane)>>>(
        sources, records, int(hm_network_record_size(network, layout->with_features)));
}

const hm_network_kernels hm_network_cuda = {make_plan, free_plan, run};

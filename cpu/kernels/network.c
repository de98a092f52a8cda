/* The network, a layer at a time. A run of pixels of one row, by two vectors of result channels,
 * keeps its sums in registers. Each step adds the products of four input channels. */
#include "kernels/network.h"

#include <stdlib.h>

#include "cpu/kernels/bytes.h"
#include "cpu/kernels/table.h"
#include "kernels/tensor.h"

enum {
    QUAD = 4,
    VECTORS = 2,
    GROUP = VECTORS * HM_WIDTH, /* result channels that are computed together */
    LONG_RUN = HM_VECTOR_BYTES == 64   ? 12
               : HM_VECTOR_BYTES == 32 ? 5
                                       : 3,
    SHORT_RUN = HM_VECTOR_BYTES == 64 ? 4 : 2
};

struct hm_network_plan {
    const hm_network *network;
    /* In the order of use: by group, input plane, row, column, quad, and channel in the group. */
    int8_t *weights[HM_NETWORK_MAX_LAYERS];
};

static void free_plan(hm_network_plan *plan)
{
    for (int i = 0; plan && i < HM_NETWORK_MAX_LAYERS; i++)
        free(plan->weights[i]);
    free(plan);
}

static void reorder(const hm_network *network, int index, int8_t *to)
{
    const hm_network_layer *layer = &network->layers[index];
    const int inputs = network->tensors[layer->input].channels;
    const int depth = hm_layer_depth(network, layer);
    for (int group = 0; group < network->tensors[index + 1].channels; group += GROUP)
        for (int plane = 0; plane < inputs; plane += HM_PLANE_CHANNELS)
            for (int tap = 0; tap < depth; tap += inputs)
                for (int quad = 0; quad < HM_PLANE_CHANNELS; quad += QUAD)
                    for (int channel = group; channel < group + GROUP; channel++, to += QUAD)
                        memcpy(to, layer->weights + channel * depth + tap + plane + quad, QUAD);
}

static hm_network_plan *make_plan(hm_lane *lane, const hm_network *network, hm_error *error)
{
    hm_network_plan *plan = hm_allocate(1, sizeof *plan, error);
    if (!plan)
        return NULL;
    plan->network = network;
    for (int i = 0; i < network->layer_count; i++) {
        const size_t size =
            (size_t)network->tensors[i + 1].channels * hm_layer_depth(network, &network->layers[i]);
        if (!(plan->weights[i] = lane->device->allocate(HM_SCRATCH, size, error))) {
            free_plan(plan);
            return NULL;
        }
        reorder(network, i, plan->weights[i]);
    }
    return plan;
}

/* One group of channels of one row of a layer's result. */
typedef struct strip {
    const hm_network_layer *layer;
    hm_tensor input, added, result;
    const int8_t *weights;
    int channel, y;
} strip;

HM_INLINE void add_products(const strip *self, int x, const int step, const int pixels,
                            hm_ints sums[][VECTORS])
{
    const int size = self->layer->size;
    const int8_t *weights = self->weights;
    for (int plane = 0; plane < self->input.planes; plane++)
        for (int down = 0; down < size; down++) {
            /* A row of the neighbourhood is contiguous. */
            const uint8_t *from = hm_tensor_at(&self->input, plane, x * step - size / 2,
                                               self->y * step - size / 2 + down);
            const uint8_t *const end = from + size * HM_PLANE_CHANNELS;
            HM_ROLLED
            for (; from < end; from += QUAD, weights += GROUP * QUAD) {
                const hm_ints first = hm_load_ints(weights);
                const hm_ints second = hm_load_ints(weights + HM_VECTOR_BYTES);
                HM_UNROLL
                for (int i = 0; i < pixels; i++) {
                    const hm_ints bytes = hm_splat_quad(from + i * step * HM_PLANE_CHANNELS);
                    sums[i][0] = hm_add_quad_products(sums[i][0], bytes, first);
                    sums[i][1] = hm_add_quad_products(sums[i][1], bytes, second);
                }
            }
        }
}

HM_INLINE void compute_run(const strip *self, int x, const int step, const int pixels)
{
    const hm_network_layer *layer = self->layer;
    const int plane = self->channel / HM_PLANE_CHANNELS, first = self->channel % HM_PLANE_CHANNELS;
    hm_ints sums[LONG_RUN][VECTORS];
    HM_UNROLL
    for (int i = 0; i < pixels; i++)
        for (int v = 0; v < VECTORS; v++)
            sums[i][v] = hm_load_ints(layer->biases + self->channel + v * HM_WIDTH);
    add_products(self, x, step, pixels, sums);

    if (self->added.data) {
        const int shift = self->added.stride > self->result.stride;
        const int32_t *weights = layer->add_weights + self->channel;
        HM_UNROLL
        for (int i = 0; i < pixels; i++) {
            const uint8_t *added =
                hm_tensor_at(&self->added, plane, (x + i) >> shift, self->y >> shift) + first;
            for (int v = 0; v < VECTORS; v++)
                sums[i][v] +=
                    hm_load_bytes(added + v * HM_WIDTH) * hm_load_ints(weights + v * HM_WIDTH);
        }
    }
    uint8_t *to = hm_tensor_at(&self->result, plane, x, self->y) + first;
    const hm_ints multipliers[] = {hm_load_ints(layer->multipliers + self->channel),
                                   hm_load_ints(layer->multipliers + self->channel + HM_WIDTH)};
    HM_UNROLL
    for (int i = 0; i < pixels; i++)
        for (int v = 0; v < VECTORS; v++)
            hm_store_scaled(to + i * HM_PLANE_CHANNELS + v * HM_WIDTH, sums[i][v], multipliers[v]);
}

HM_INLINE void compute_row(const strip *self, const int step)
{
    const int end = self->result.x + self->result.width;
    int x = self->result.x;
    for (; x + LONG_RUN <= end; x += LONG_RUN)
        compute_run(self, x, step, LONG_RUN);
    for (; x + SHORT_RUN <= end; x += SHORT_RUN)
        compute_run(self, x, step, SHORT_RUN);
    for (; x < end; x++)
        compute_run(self, x, step, 1);
}

static void compute_layer(strip *self, const int8_t *weights, int depth)
{
    const int channels = self->result.planes * HM_PLANE_CHANNELS;
    for (self->y = self->result.y; self->y < self->result.y + self->result.height; self->y++)
        for (self->channel = 0; self->channel < channels; self->channel += GROUP) {
            self->weights = weights + self->channel * depth;
            if (self->layer->stride == 1)
                compute_row(self, 1);
            else
                compute_row(self, 2);
        }
}

static void gather_outputs(const hm_tensor *input, const hm_tensor *last, int column, int row,
                           hm_network_record *record)
{
    const hm_tensor cell = {
        .data = hm_tensor_at(last, 0, column * HM_RECORD_SIDE / 2, row * HM_RECORD_SIDE / 2),
        .width = last->width};
    for (int y = 0; y < HM_RECORD_SIDE; y++) {
        record->seen[y] = hm_seen_bits(input, column * HM_RECORD_SIDE, row * HM_RECORD_SIDE + y);
        for (int output = 0; output < HM_OUTPUTS; output++)
            for (int x = 0; x < HM_RECORD_SIDE; x++)
                record->codes[output][y][x] = hm_output_code(&cell, output, x, y);
    }
}

/* Gives the end of what it wrote. */
static uint8_t *average(const hm_tensor *tensor, int column, int row, uint8_t *means)
{
    const int side = HM_NETWORK_CELL / tensor->stride, shift = 2 * __builtin_ctz(side);
    for (int plane = 0; plane < tensor->planes; plane++) {
        uint16_t sums[HM_PLANE_CHANNELS] = {0};
        for (int i = 0; i < side * side; i++) {
            const uint8_t *pixel =
                hm_tensor_at(tensor, plane, column * side + i % side, row * side + i / side);
            for (int channel = 0; channel < HM_PLANE_CHANNELS; channel++)
                sums[channel] += pixel[channel];
        }
        for (int channel = 0; channel < HM_PLANE_CHANNELS; channel++)
            *means++ = (uint8_t)((sums[channel] + side * side / 2) >> shift);
    }
    return means;
}

static bool run(hm_lane *lane, const hm_network_plan *plan, const hm_network_layout *layout,
                const uint8_t *input, uint8_t *records, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    const hm_network *network = plan->network;
    uint8_t *memory = hm_lane_allocate(lane, HM_SCRATCH, layout->memory, error);
    if (!memory)
        return false;
    hm_tensor tensors[HM_NETWORK_MAX_LAYERS + 1];
    for (int i = 0; i <= network->layer_count; i++)
        tensors[i] = hm_find_tensor(network, layout, input, memory, i);

    for (int i = 0; i < network->layer_count; i++) {
        const hm_network_layer *layer = &network->layers[i];
        strip work = {.layer = layer,
                      .input = tensors[layer->input],
                      .added = hm_find_tensor(network, layout, input, memory, layer->add),
                      .result = tensors[i + 1]};
        compute_layer(&work, plan->weights[i], hm_layer_depth(network, layer));
    }

    for (int y = 0; y < layout->rows; y++)
        for (int x = 0; x < layout->columns; x++) {
            gather_outputs(tensors, &tensors[network->layer_count], x, y,
                           (hm_network_record *)records);
            records += sizeof(hm_network_record);
            for (int i = 0; layout->with_features && i < network->feature_tensor_count; i++)
                records = average(&tensors[network->feature_tensors[i]], x, y, records);
        }
    return true;
}

const hm_network_kernels HM_AT_LEVEL(hm_network) = {
    .plan = make_plan, .free_plan = free_plan, .run = run};

/* The network, a layer at a time, and the records that it ends in. */
#include "kernels/network.h"

#include <stdlib.h>

#include "cpu/fold.h"
#include "cpu/kernels/layer.h"
#include "cpu/kernels/table.h"

struct hm_network_plan {
    const hm_network *network;
    void *weights[HM_NETWORK_MAX_LAYERS];
};

static void free_plan(hm_network_plan *plan)
{
    for (int i = 0; plan && i < HM_NETWORK_MAX_LAYERS; i++)
        free(plan->weights[i]);
    free(plan);
}

static const hm_layer_method *method_for(const hm_network *network, const hm_network_layer *layer)
{
#if defined(__AMX_INT8__) || defined(__AMXINT8__) /* the second is older Clang's name */
    (void)network, (void)layer;
    return &hm_amx_method;
#elif defined(__ARM_FEATURE_DOTPROD) /* four times as fast on bytes as on Winograd's 16 bits */
    (void)network, (void)layer;
    return &HM_AT_LEVEL(hm_direct_method);
#else
    const bool suits_winograd = layer->size == 3 && layer->stride == 1 &&
                                network->tensors[layer->input].channels <= HM_WINOGRAD_MAX_INPUTS;
    return suits_winograd ? &HM_AT_LEVEL(hm_winograd_method) : &HM_AT_LEVEL(hm_direct_method);
#endif
}

static hm_network_plan *make_plan(hm_lane *lane, const hm_network *network, hm_error *error)
{
    hm_network_plan *plan = hm_allocate(1, sizeof *plan, error);
    if (!plan)
        return NULL;
    plan->network = network;
    for (int i = 0; i < network->layer_count; i++) {
        const hm_network_layer *layer = &network->layers[i];
        const hm_layer_method *method = method_for(network, layer);
        const int results = network->tensors[i + 1].channels;
        const int inputs = network->tensors[layer->input].channels;
        const size_t size = method->filter_bytes(layer->size, inputs) * results;
        if (!(plan->weights[i] = lane->device->allocate(HM_SCRATCH, size, error))) {
            free_plan(plan);
            return NULL;
        }
        method->arrange(layer, inputs, results, plan->weights[i]);
    }
    return plan;
}

static void gather_outputs(const hm_tensor *input, const hm_tensor *last, int column, int row,
                           hm_network_record *restrict record)
{
    const hm_tensor cell = {
        .data = hm_tensor_at(last, 0, column * HM_RECORD_SIDE / 2, row * HM_RECORD_SIDE / 2),
        .width = last->width};
    const hm_tensor pixels = *input;
    HM_UNROLL
    for (int y = 0; y < HM_RECORD_SIDE; y++) {
        record->seen[y] = hm_seen_bits(&pixels, column * HM_RECORD_SIDE, row * HM_RECORD_SIDE + y);
        const hm_tensor line = {hm_tensor_at(&cell, 0, 0, y / 2), .width = 0};
        HM_UNROLL
        for (int output = 0; output < HM_OUTPUTS; output++) {
            HM_UNROLL
            for (int x = 0; x < HM_RECORD_SIDE; x++)
                record->codes[output][y][x] = hm_output_code(&line, output, x, y % 2);
        }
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

bool HM_AT_LEVEL(hm_run_layers)(hm_lane *lane, const hm_network_plan *plan,
                                const hm_network_layout *layout, int count, const uint8_t *input,
                                uint8_t *memory, hm_error *error)
{
    const hm_network *network = plan->network;
    const hm_joints *joints = layout->joints;
    for (int i = 0; i < count; i++) {
        const hm_network_layer *layer = &network->layers[i];
        const hm_tensor result = hm_find_tensor(network, layout, input, memory, i + 1);
        const hm_convolution work = {
            layer,
            hm_find_tensor(network, layout, input, memory, layer->input),
            hm_find_tensor(network, layout, input, memory, layer->add),
            result,
            joints && joints->joined[HM_ACROSS] ? joints->first[i + 1] : result.x,
            joints && joints->joined[HM_DOWN] ? joints->first[i + 1] : result.y,
            result.x + result.width,
            result.y + result.height,
            plan->weights[i]};
        if (result.width > 0 && (!method_for(network, layer)->compute(lane, &work, error) ||
                                 (joints && !joints->exchange(joints, i + 1, &result, error))))
            return false;
    }
    return true;
}

static bool run(hm_lane *lane, const hm_network_plan *plan, const hm_network_layout *layout,
                const hm_network_input *pixels, uint8_t *records, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    const hm_network *network = plan->network;
    const uint8_t *input = hm_fold(lane, pixels, error);
    uint8_t *memory = input ? hm_lane_allocate(lane, HM_SCRATCH, layout->memory, error) : NULL;
    if (!memory ||
        !HM_AT_LEVEL(hm_run_layers)(lane, plan, layout, network->layer_count, input, memory, error))
        return false;
    hm_tensor tensors[HM_NETWORK_MAX_LAYERS + 1];
    for (int i = 0; i <= network->layer_count; i++)
        tensors[i] = hm_find_tensor(network, layout, input, memory, i);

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

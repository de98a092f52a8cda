/* The network's plan, and its run: a launch for each layer. */
#include "cuda/network/network.cuh"

#include <cstdlib>
#include <cstring>

#include "cuda/probe.cuh"
#include "cuda/table.cuh"

struct hm_network_plan {
    const hm_network *network;
    const hm_layer_kernel *kernel;
    void *memory;
    hm_resident_layer layers[HM_NETWORK_MAX_LAYERS]; /* without their tensors */
};

namespace
{

char *pack_weights(const hm_network_plan *plan, int index, char *to)
{
    const hm_network *network = plan->network;
    const hm_network_layer &layer = network->layers[index];
    const int inputs = network->tensors[layer.input].channels;
    const int depth = hm_layer_depth(network, &layer);
    for (int result = 0; result < network->tensors[index + 1].channels; result += HM_PLANE_CHANNELS)
        for (int input = 0; input < inputs; input += HM_PLANE_CHANNELS) {
            plan->kernel->pack(layer.weights + result * depth + input, layer.size, inputs, depth,
                               reinterpret_cast<int8_t *>(to));
            to += layer.size * layer.size * HM_PLANE_CHANNELS * HM_PLANE_CHANNELS;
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
        to = pack_weights(plan, i, to);
        plan->layers[i] = {
            weights, put(layer.biases), put(layer.multipliers), put(layer.add_weights), {}, {}, {}};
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
        plan->kernel = hm_cuda_has_wgmma() ? &hm_hopper_layer_kernel : &hm_mma_layer_kernel;
        stage_numbers(plan, staged);
        if ((!plan->kernel->prepare ||
             hm_cuda_ok(plan->kernel->prepare(), "load a kernel", error)) &&
            hm_upload_to(lane, static_cast<char *>(plan->memory), staged, size, error) &&
            hm_wait_for_lane(lane, "take the network", error))
            return plan;
    }
    free_plan(plan);
    return nullptr;
}

bool run(hm_lane *lane, const hm_network_plan *plan, const hm_network_layout *layout,
         const hm_network_input *pixels, uint8_t *records, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    const hm_network *network = plan->network;
    const size_t records_size =
        hm_network_record_size(network, layout->with_features) * layout->columns * layout->rows;
    uint8_t *input, *memory, *gathered;
    if (!(input = hm_cuda_fold(lane, pixels, error)) ||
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
        hm_resident_layer resident = plan->layers[i];
        resident.input = tensor(layer.input);
        resident.added = tensor(layer.add);
        resident.result = tensor(i + 1);
        if (resident.result.width > 0)
            plan->kernel->queue(hm_stream(lane), layer.size, layer.stride, resident);
    }
    hm_queue_records(hm_stream(lane), network, layout, input, memory, records);
}

const hm_network_kernels hm_network_cuda = {make_plan, free_plan, run};

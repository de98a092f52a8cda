#include "learn/tune/tail.h"

#include <math.h>
#include <string.h>

#include "learn/tune/views.h"

enum { MOST_LAYERS = 5 };                       /* fewer learn less, and more no better */
enum { TUNED_CHANNELS = 4 * HM_TUNED_OUTPUTS }; /* of the last tensor */

/* A quarter of a square is no whole number of pixels at a stride above a record's. */
static bool can_learn(const hm_network *network, int index)
{
    const hm_network_layer *layer = &network->layers[index];
    const int coarsest = layer->add == HM_NO_TENSOR ? index + 1 : layer->add;
    return layer->stride == 1 && network->tensors[coarsest].stride <= HM_NETWORK_CELL;
}

/* Rounding down takes half a byte from a result, on average. */
static const double HALF_A_BYTE = 0.5;

static void load_layer(hm_trainer *trainer, const hm_network *network, int index)
{
    const hm_network_layer *from = &network->layers[index];
    hm_float_layer *to = &trainer->layers[index];
    const int rows = hm_weight_rows(trainer, index), channels = trainer->channels[index + 1];
    const int used = index + 1 == trainer->end ? TUNED_CHANNELS : channels;
    float *weights = trainer->weights + to->start;
    double squares = 0;
    for (int c = 0; c < channels; c++) {
        const double scale = ldexp(from->multipliers[c], -32);
        for (int i = 0; i < rows; i++) {
            const double weight = from->weights[c * rows + i] * scale;
            weights[i * channels + c] = (float)weight;
            squares += c < used ? weight * weight : 0;
        }
        weights[rows * channels + c] =
            (float)((from->biases[c] * scale - HALF_A_BYTE) / HM_BYTES_PER_UNIT);
        to->add_weights[c] = from->add_weights ? (float)(from->add_weights[c] * scale) : 0;
    }
    /* A file says nothing of its scale, so steps are in proportion to the weights. */
    to->pace = (float)sqrt(squares / (rows * used));
}

bool hm_load_tail(hm_trainer *trainer, const hm_network *network, hm_error *error)
{
    /* In a tuned network, the tensor that the last layer adds brings the cloud. */
    const int cloud =
        network->cloud_threshold > 0 ? network->layers[network->layer_count - 1].add : 0;
    trainer->first = trainer->end = network->layer_count;
    while (trainer->first > hm_max(trainer->end - MOST_LAYERS, hm_max(cloud, 0)) &&
           can_learn(network, trainer->first - 1))
        trainer->first--;
    for (int i = 0; i <= trainer->end; i++)
        trainer->channels[i] = network->tensors[i].channels;
    for (int i = trainer->first; i < trainer->end; i++) {
        const hm_network_layer *layer = &network->layers[i];
        const bool last = i + 1 == trainer->end;
        trainer->layers[i] = (hm_float_layer){
            .input = layer->input,
            .add = layer->add,
            .add_is_coarser = layer->add != HM_NO_TENSOR &&
                              network->tensors[layer->add].stride > network->tensors[i + 1].stride,
            .size = layer->size,
            .least = last ? -INFINITY : 0,
            .most = last ? INFINITY : (float)UINT8_MAX / HM_BYTES_PER_UNIT};
    }
    if (!hm_trainer_start(trainer, error))
        return false;
    for (int i = trainer->first; i < trainer->end; i++)
        load_layer(trainer, network, i);
    hm_weights_changed(trainer);
    return true;
}

static void *copy_of(const void *from, size_t size, hm_error *error)
{
    void *copy = hm_allocate(size, 1, error);
    return copy && from ? memcpy(copy, from, size) : copy;
}

/* Appends a layer, whose tensors from `first` on have moved by `offset`. */
static bool append(hm_network *to, const hm_network *from, int index, int first, int offset,
                   hm_error *error)
{
    const hm_network_layer *old = &from->layers[index];
    hm_network_layer *layer = &to->layers[to->layer_count++];
    const size_t channels = from->tensors[index + 1].channels, size = channels * sizeof(int32_t);
    to->tensors[to->layer_count] = from->tensors[index + 1];
    *layer = (hm_network_layer){.input = old->input + (old->input > first ? offset : 0),
                                .add = old->add + (old->add > first ? offset : 0),
                                .size = old->size,
                                .stride = old->stride};
    return (layer->weights = copy_of(old->weights, channels * hm_layer_depth(from, old), error)) &&
           (layer->biases = copy_of(old->biases, size, error)) &&
           (layer->multipliers = copy_of(old->multipliers, size, error)) &&
           (!old->add_weights || (layer->add_weights = copy_of(old->add_weights, size, error)));
}

/* Neighbouring pixels are much alike. So what rounding takes from one weight goes to the same
 * channel's weight at the next pixel, and the errors cancel. */
static void round_channel(const hm_trainer *trainer, const float *weights, int index, int c,
                          hm_network_layer *to)
{
    const hm_float_layer *from = &trainer->layers[index];
    const int rows = hm_weight_rows(trainer, index), channels = trainer->channels[index + 1];
    const int inputs = trainer->channels[from->input];
    weights += from->start + c;
    const double bias = weights[rows * channels] * HM_BYTES_PER_UNIT + HALF_A_BYTE;
    /* The least scale keeps the sums within 32 bits. */
    double scale = ldexp(fabs(bias) + UINT8_MAX * fabsf(from->add_weights[c]) + 64, -28);
    for (int i = 0; i < rows; i++)
        scale = fmax(scale, fabsf(weights[i * channels]) / HM_NETWORK_MAX_WEIGHT);
    to->multipliers[c] = (int32_t)fmin(ceil(ldexp(scale, 32)), INT32_MAX);
    scale = ldexp(to->multipliers[c], -32);
    to->biases[c] = (int32_t)lround(bias / scale);
    if (to->add_weights)
        to->add_weights[c] = (int32_t)lround(from->add_weights[c] / scale);
    for (int input = 0; input < inputs; input++) {
        double owed = 0;
        for (int i = input; i < rows; i += inputs) {
            owed += weights[i * channels] / scale;
            owed -= to->weights[c * rows + i] =
                (int8_t)hm_clamp(llround(owed), -HM_NETWORK_MAX_WEIGHT, HM_NETWORK_MAX_WEIGHT);
        }
    }
}

static bool cloud_reads_tail(const hm_network *network, int first)
{
    const hm_network_layer *last = &network->layers[network->layer_count - 1];
    const int depth = hm_layer_depth(network, last);
    bool reads = false;
    for (int i = TUNED_CHANNELS * depth; i < HM_PLANE_CHANNELS * depth; i++)
        reads |= last->weights[i] != 0;
    return reads && last->input > first && network->cloud_threshold > 0;
}

static bool classifier_reads_tail(const hm_model *model, int first)
{
    bool reads = false;
    for (int i = 0; i < model->network->feature_tensor_count; i++)
        reads |= model->network->feature_tensors[i] > first;
    return reads && model->layer_count > 0 && hm_model_reads_hidden_layers(model);
}

/* Makes the last layer's other channels copies of the old last tensor's. */
static bool pass_on_cloud(hm_network *network, int old, hm_error *error)
{
    hm_network_layer *last = &network->layers[network->layer_count - 1];
    const int depth = hm_layer_depth(network, last), channels = network->tensors[old].channels;
    if (last->add != HM_NO_TENSOR)
        return hm_fail(error, "this network's last layer adds a tensor, so that it cannot be tuned "
                              "and keep its cloud output: start from another model");
    last->add = old;
    if (!(last->add_weights = hm_allocate(channels, sizeof(int32_t), error)))
        return false;
    for (int c = TUNED_CHANNELS; c < channels; c++) {
        memset(last->weights + c * depth, 0, depth);
        last->biases[c] = 0;
        last->add_weights[c] = 4;
        last->multipliers[c] = 1 << 30;
    }
    return true;
}

hm_network *hm_with_tail(const hm_model *model, const hm_trainer *trainer, const float *weights,
                         hm_error *error)
{
    const hm_network *old = model->network;
    const int first = trainer->first, end = trainer->end;
    const bool for_cloud = cloud_reads_tail(old, first);
    const int kept = for_cloud || classifier_reads_tail(model, first) ? end : first;
    if (kept + end - first > HM_NETWORK_MAX_LAYERS) {
        hm_set_error(error, "this network has too many layers to be tuned: start from another");
        return NULL;
    }
    hm_network *network = hm_network_create(error);
    if (!network)
        return NULL;
    *network = *old;
    network->layer_count = 0;
    network->references = 1;
    network->hash[0] = '\0';
    bool ok = true;
    for (int i = 0; ok && i < kept; i++)
        ok = append(network, old, i, first, 0, error);
    for (int i = first; ok && i < end; i++) {
        ok = append(network, old, i, first, kept - first, error);
        for (int c = 0; ok && c < (i + 1 == end ? TUNED_CHANNELS : trainer->channels[i + 1]); c++)
            round_channel(trainer, weights, i, c, &network->layers[network->layer_count - 1]);
    }
    if (ok && (!for_cloud || pass_on_cloud(network, end, error)))
        return network;
    hm_network_release(network);
    return NULL;
}

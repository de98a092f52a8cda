#include "formats/network_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "base/sha256.h"
#include "formats/json_fields.h"

typedef struct setting {
    const char *key;
    size_t offset;
    double least, most;
    int version; /* of the first files that have it */
} setting;

#define FIELD(name) #name, offsetof(hm_network, name)

static const setting settings[] = {
    {FIELD(pixel_size), 1e-3, 1e3, 2},   {FIELD(threshold), 0, 1, 2},
    {FIELD(roof_threshold), 0, 1, 2},    {FIELD(core_threshold), 0, 1, 2},
    {FIELD(density_scale), 0, 1e3, 2},   {FIELD(density_gate), 0, 1, 2},
    {FIELD(cloud_threshold), 0.01, 1, 3}};

int hm_network_file_version(const hm_network *network)
{
    return network->cloud_threshold > 0 ? 3 : 2;
}

static bool read_settings(json_object *section, int version, hm_network *network, hm_error *error)
{
    for (const setting *s = settings; s < settings + HM_COUNT(settings); s++) {
        if (s->version > version)
            continue;
        json_object *value = hm_json_member(section, s->key);
        if (!hm_json_is_number(value, s->least, s->most))
            return hm_fail(error, "network.%s must be a number from %g to %g", s->key, s->least,
                           s->most);
        *(double *)((char *)network + s->offset) = json_object_get_double(value);
    }
    return true;
}

static bool read_integer(json_object *value, const char *what, int least, int most, int *number,
                         hm_error *error)
{
    *number = json_object_get_int(value);
    return (hm_json_is_number(value, least, most) && json_object_get_double(value) == *number) ||
           hm_fail(error, "%s must be a whole number from %d to %d", what, least, most);
}

static bool read_integers(json_object *object, const char *key, int count, int least,
                          int32_t **numbers, hm_error *error)
{
    json_object *list = hm_json_member(object, key);
    bool ok = hm_json_read_length(list, key, count, count, &count, error) &&
              (*numbers = hm_allocate(count, sizeof **numbers, error));
    for (int i = 0; ok && i < count; i++)
        ok = read_integer(json_object_array_get_idx(list, i), CPLSPrintf("each of %s", key), least,
                          INT32_MAX, *numbers + i, error);
    return ok;
}

static bool read_shape(json_object *object, hm_network *network, int index, hm_error *error)
{
    hm_network_layer *layer = &network->layers[index];
    hm_tensor_shape *made = &network->tensors[index + 1];
    json_object *add = hm_json_member(object, "add");
    layer->add = HM_NO_TENSOR;
    if (!read_integer(hm_json_member(object, "input"), "input", 0, index, &layer->input, error) ||
        !read_integer(hm_json_member(object, "size"), "size", 1, 3, &layer->size, error) ||
        !read_integer(hm_json_member(object, "stride"), "stride", 1, 2, &layer->stride, error) ||
        !read_integer(hm_json_member(object, "channels"), "channels", HM_PLANE_CHANNELS,
                      HM_NETWORK_MAX_CHANNELS, &made->channels, error) ||
        (add && !read_integer(add, "add", 0, index, &layer->add, error)))
        return false;
    made->stride = network->tensors[layer->input].stride * layer->stride;
    if (layer->size == 2 || made->channels % HM_PLANE_CHANNELS ||
        made->stride > HM_NETWORK_MAX_STRIDE)
        return hm_fail(error,
                       "size must be 1 or 3, channels a multiple of %d, and the stride in all at "
                       "most %d",
                       HM_PLANE_CHANNELS, HM_NETWORK_MAX_STRIDE);
    const hm_tensor_shape *added = add ? &network->tensors[layer->add] : made;
    return (added->channels == made->channels &&
            (added->stride == made->stride || added->stride == 2 * made->stride)) ||
           hm_fail(error, "add must name a tensor of as many channels, at its stride or twice it");
}

static bool read_weights(json_object *object, int count, int8_t **weights, hm_error *error)
{
    const char *text = hm_json_string(hm_json_member(object, "weights"));
    if (text && !(*weights = (int8_t *)strdup(text)))
        return hm_fail(error, "out of memory");
    return (text && CPLBase64DecodeInPlace((GByte *)*weights) == count) ||
           hm_fail(error, "weights must be %d bytes in Base64", count);
}

static bool check_sums(const hm_network_layer *layer, int channels, int depth, hm_error *error)
{
    const int8_t *weights = layer->weights;
    for (int channel = 0; channel < channels; channel++, weights += depth) {
        int total = 0, largest = 0;
        for (int i = 0; i < depth; i++) {
            const int size = abs(weights[i]);
            total += size;
            largest = size > largest ? size : largest;
        }
        if (largest > HM_NETWORK_MAX_WEIGHT)
            return hm_fail(error, "weights must lie within %d of zero", HM_NETWORK_MAX_WEIGHT);
        const int64_t added = layer->add_weights ? llabs(layer->add_weights[channel]) : 0;
        if (UINT8_MAX * (total + added) + llabs(layer->biases[channel]) > INT32_MAX)
            return hm_fail(error, "the sum of channel %d could overflow 32 bits", channel);
    }
    return true;
}

static bool read_numbers(json_object *object, hm_network *network, int index, hm_error *error)
{
    hm_network_layer *layer = &network->layers[index];
    const int channels = network->tensors[index + 1].channels;
    const int depth = hm_layer_depth(network, layer);
    return read_weights(object, channels * depth, &layer->weights, error) &&
           read_integers(object, "bias", channels, -INT32_MAX, &layer->biases, error) &&
           read_integers(object, "multipliers", channels, 0, &layer->multipliers, error) &&
           (layer->add == HM_NO_TENSOR || read_integers(object, "add_weights", channels, -INT32_MAX,
                                                        &layer->add_weights, error)) &&
           check_sums(layer, channels, depth, error);
}

static bool read_layers(json_object *list, bool whole, hm_network *network, hm_error *error)
{
    int count;
    if (!hm_json_read_length(list, "network.layers", 1, HM_NETWORK_MAX_LAYERS, &count, error))
        return false;
    network->layer_count = count;
    network->tensors[0] = (hm_tensor_shape){HM_INPUT_PLANES * HM_PLANE_CHANNELS, HM_NETWORK_FOLD};
    for (int i = 0; i < count; i++) {
        json_object *layer = json_object_array_get_idx(list, i);
        if (!read_shape(layer, network, i, error) ||
            (whole && !read_numbers(layer, network, i, error)))
            return hm_fail(error, "in layer %d of the network, %s", i + 1, error->message);
    }
    return network->tensors[count].stride == HM_NETWORK_FOLD ||
           hm_fail(error, "the network's last layer must have a stride of %d in all",
                   HM_NETWORK_FOLD);
}

static bool read_features(json_object *list, hm_network *network, hm_error *error)
{
    int count;
    if (!hm_json_read_length(list, "network.features", 0, HM_COUNT(network->feature_tensors),
                             &count, error))
        return false;
    for (int i = 0; i < count; i++) {
        int *tensor = &network->feature_tensors[network->feature_tensor_count++];
        if (!read_integer(json_object_array_get_idx(list, i), "each of network.features", 1,
                          network->layer_count, tensor, error))
            return false;
        if (network->tensors[*tensor].stride > HM_NETWORK_CELL ||
            hm_network_feature_count(network) > HM_NETWORK_MAX_FEATURES)
            return hm_fail(error,
                           "network.features must have strides of at most %d, and at most %d "
                           "channels in all",
                           HM_NETWORK_CELL, HM_NETWORK_MAX_FEATURES);
    }
    return true;
}

static bool check_reach(const hm_network *network, hm_error *error)
{
    const int reach = -hm_lay_out_network(network, 2, 2, true).places[0].x * HM_NETWORK_FOLD;
    return reach <= HM_NETWORK_MAX_HALO ||
           hm_fail(error, "the network reaches %d pixels from a result, and the limit is %d", reach,
                   HM_NETWORK_MAX_HALO);
}

static void hash_layers(hm_network *network)
{
    hm_digest digest = hm_sha256(network->feature_tensors, sizeof network->feature_tensors);
    for (int i = 0; i < network->layer_count; i++) {
        const hm_network_layer *layer = &network->layers[i];
        const size_t channels = network->tensors[i + 1].channels;
        const int shape[] = {layer->input, layer->add, layer->size, layer->stride};
        hm_extend_digest(&digest, shape, sizeof shape);
        hm_extend_digest(&digest, layer->weights, channels * hm_layer_depth(network, layer));
        hm_extend_digest(&digest, layer->biases, channels * sizeof(int32_t));
        hm_extend_digest(&digest, layer->multipliers, channels * sizeof(int32_t));
        if (layer->add_weights)
            hm_extend_digest(&digest, layer->add_weights, channels * sizeof(int32_t));
    }
    hm_digest_to_hex(&digest, network->hash);
}

hm_network *hm_read_network(json_object *section, int version, bool whole, hm_error *error)
{
    hm_network *network = hm_network_create(error);
    if (network && read_settings(section, version, network, error) &&
        read_layers(hm_json_member(section, "layers"), whole, network, error) &&
        read_features(hm_json_member(section, "features"), network, error) &&
        check_reach(network, error)) {
        if (whole)
            hash_layers(network);
        return network;
    }
    hm_network_release(network);
    return NULL;
}

static void put_integers(FILE *file, const char *key, const int32_t *numbers, int count)
{
    fprintf(file, "\"%s\": [", key);
    for (int i = 0; i < count; i++)
        fprintf(file, "%s%d", i ? "," : "", numbers[i]);
    fputs("], ", file);
}

static void put_layer(FILE *file, const hm_network *network, int index)
{
    const hm_network_layer *layer = &network->layers[index];
    const int channels = network->tensors[index + 1].channels;
    fprintf(file, "{\"input\": %d, \"size\": %d, \"stride\": %d, \"channels\": %d, ", layer->input,
            layer->size, layer->stride, channels);
    if (layer->add != HM_NO_TENSOR) {
        fprintf(file, "\"add\": %d, ", layer->add);
        put_integers(file, "add_weights", layer->add_weights, channels);
    }
    put_integers(file, "bias", layer->biases, channels);
    put_integers(file, "multipliers", layer->multipliers, channels);
    char *weights =
        CPLBase64Encode(channels * hm_layer_depth(network, layer), (const GByte *)layer->weights);
    fprintf(file, "\"weights\": \"%s\"}", weights);
    CPLFree(weights);
}

void hm_write_network(FILE *file, const hm_network *network)
{
    fputs("{\n    ", file);
    for (const setting *s = settings; s < settings + HM_COUNT(settings); s++)
        if (s->version <= hm_network_file_version(network))
            fputs(CPLSPrintf("\"%s\": %.17g,\n    ", s->key,
                             *(const double *)((const char *)network + s->offset)),
                  file);
    put_integers(file, "features", network->feature_tensors, network->feature_tensor_count);
    fputs("\"layers\": [", file);
    for (int i = 0; i < network->layer_count; i++) {
        fputs(i ? ",\n      " : "\n      ", file);
        put_layer(file, network, i);
    }
    fputs("\n    ]\n  }", file);
}

/* The network's records equal those of a plain reference, bit for bit, on every device. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/harness.h"
#include "tests/support/networks.h"

enum {
    NONE = HM_NO_TENSOR,
    MARGIN = 128 /* input pixels: more than any of these networks reach */
};

/* Over the patch and MARGIN around it, by row, column and channel. */
typedef struct tensor {
    int width, height, channels, margin;
    uint8_t *values;
} tensor;

static tensor make_tensor(hm_tensor_shape shape, int columns, int rows)
{
    tensor made = {(columns * HM_NETWORK_CELL + 2 * MARGIN) / shape.stride,
                   (rows * HM_NETWORK_CELL + 2 * MARGIN) / shape.stride, shape.channels,
                   MARGIN / shape.stride, NULL};
    made.values = hm_test_allocate((size_t)made.width * made.height, made.channels);
    return made;
}

static uint8_t *at(const tensor *from, int x, int y)
{
    return from->values + ((y + from->margin) * from->width + x + from->margin) * from->channels;
}

static bool holds(const tensor *from, int x, int y)
{
    return x >= -from->margin && y >= -from->margin && x < from->width - from->margin &&
           y < from->height - from->margin;
}

static uint8_t result_of(const hm_network_layer *layer, const tensor *input, const uint8_t *added,
                         int x, int y, int o)
{
    const int size = layer->size;
    const int8_t *weights = layer->weights + o * size * size * input->channels;
    int64_t sum = layer->biases[o] + (added ? (int64_t)layer->add_weights[o] * added[o] : 0);
    for (int tap = 0; tap < size * size; tap++, weights += input->channels) {
        const int from_x = x * layer->stride + tap % size - size / 2;
        const int from_y = y * layer->stride + tap / size - size / 2;
        if (!holds(input, from_x, from_y))
            return 0;
        const uint8_t *pixel = at(input, from_x, from_y);
        int products = 0;
        for (int c = 0; c < input->channels; c++)
            products += weights[c] * pixel[c];
        sum += products;
    }
    return (uint8_t)hm_min(hm_max(sum, 0) * layer->multipliers[o] / (INT64_C(1) << 32), 255);
}

static void run_reference(const hm_network *network, tensor *tensors, int columns, int rows)
{
    for (int i = 0; i < network->layer_count; i++) {
        const hm_network_layer *layer = &network->layers[i];
        const tensor made = tensors[i + 1] = make_tensor(network->tensors[i + 1], columns, rows);
        for (int y = -made.margin; y < made.height - made.margin; y++)
            for (int x = -made.margin; x < made.width - made.margin; x++) {
                const tensor *skip = layer->add == NONE ? NULL : &tensors[layer->add];
                const int shift = skip && skip->margin < made.margin;
                const uint8_t *added = skip && holds(skip, x >> shift, y >> shift)
                                           ? at(skip, x >> shift, y >> shift)
                                           : NULL;
                for (int o = 0; o < made.channels; o++)
                    at(&made, x, y)[o] = result_of(layer, &tensors[layer->input], added, x, y, o);
            }
    }
}

static void expect_record(const hm_network *network, const tensor *tensors, int column, int row,
                          uint8_t *to)
{
    hm_network_record *record = memset(to, 0, sizeof *record);
    for (int y = 0; y < HM_NETWORK_CELL; y++)
        for (int x = 0; x < HM_NETWORK_CELL; x++) {
            const int folded_x = column * 4 + x / 4, folded_y = row * 4 + y / 4;
            if (at(tensors, folded_x, folded_y)[(y % 4 * 4 + x % 4) * 4 + 3])
                record->seen[y / 2] |= 1 << x / 2;
            const uint8_t *last = at(&tensors[network->layer_count], folded_x, folded_y);
            const int place = y % 4 / 2 * 2 + x % 4 / 2;
            for (int k = 0; k < HM_OUTPUT_CLOUD; k++)
                record->codes[k][y / 2][x / 2] = last[place * 4 + k];
            record->codes[HM_OUTPUT_CLOUD][y / 2][x / 2] = last[16 + place];
        }
    to += sizeof *record;
    for (int i = 0; i < network->feature_tensor_count; i++) {
        const tensor *from = &tensors[network->feature_tensors[i]];
        const int side = HM_NETWORK_CELL / network->tensors[network->feature_tensors[i]].stride;
        for (int c = 0; c < from->channels; c++) {
            int sum = 0;
            for (int k = 0; k < side * side; k++)
                sum += at(from, column * side + k % side, row * side + k / side)[c];
            *to++ = (uint8_t)((double)sum / (side * side) + 0.5);
        }
    }
}

static uint8_t *run_kernel(hm_lane *lane, const hm_network *network, const tensor *input,
                           int columns, int rows, bool with_features)
{
    const hm_network_layout layout = hm_lay_out_network(network, columns, rows, with_features);
    const hm_tensor_place place = layout.places[0];
    assert_true(holds(input, place.x - 8, place.y - 8));
    const hm_window window = hm_input_window(&layout, 0, 0);
    const int64_t area = hm_window_area(window);
    uint8_t *planes = hm_test_allocate(area, 4);
    for (int i = 0; i < area; i++) {
        const int x = (int)(window.x + i % window.width), y = (int)(window.y + i / window.width);
        const uint8_t *pixel = at(input, x >> 2, y >> 2) + ((y & 3) * 4 + (x & 3)) * 4;
        for (int plane = 0; plane < 3 && pixel[3]; plane++) /* the unseen keep their junk */
            planes[plane * area + i] = pixel[plane];
        planes[3 * area + i] = pixel[3] != 0;
    }
    const hm_view view = {window, 1, (char *)planes, planes + 3 * area};
    const hm_network_input pixels = {&(hm_region){window, 1, &view}, window, true};

    const size_t size = hm_network_record_size(network, with_features) * columns * rows;
    uint8_t *records = hm_test_allocate(size + 1, 1);
    const hm_network_kernels *kernels = lane->device->kernels->network;
    hm_network_plan *plan = kernels->plan(lane, network, &hm_test_error);
    assert_succeeds(plan);
    assert_succeeds(kernels->run(lane, plan, &layout, &pixels, records, &hm_test_error));
    assert_int_equal(records[size], 0xA5);
    kernels->free_plan(plan);
    free(planes);
    return records;
}

/* Gives how many different codes there were. `fill` is every input's value, or -1 for noise. */
static int assert_as_reference(hm_lane *lane, const hm_network *network, int columns, int rows,
                               int fill)
{
    uint64_t seed = 7;
    tensor tensors[HM_NETWORK_MAX_LAYERS + 1] = {make_tensor(network->tensors[0], columns, rows)};
    for (int i = 0; i < tensors->width * tensors->height * tensors->channels; i += 4) {
        /* One fold in three is mostly unseen. */
        const bool seen = hm_test_random(&seed) % 5 < (i / tensors->channels % 3 ? 5 : 1);
        for (int k = 0; k < 4; k++)
            tensors->values[i + k] = (uint8_t)(fill >= 0 ? (uint32_t)fill
                                               : !seen   ? 0
                                               : k < 3   ? hm_test_random(&seed)
                                                         : 255);
    }
    run_reference(network, tensors, columns, rows);

    bool met[256] = {false};
    int codes = 0;
    for (int with_features = 0; with_features < 2; with_features++) {
        uint8_t *records = run_kernel(lane, network, tensors, columns, rows, with_features);
        const size_t size = hm_network_record_size(network, with_features);
        for (int i = 0; i < columns * rows; i++) {
            uint8_t expected[sizeof(hm_network_record) + HM_NETWORK_MAX_FEATURES];
            expect_record(network, tensors, i % columns, i / columns, expected);
            assert_memory_equal(records + i * size, expected, size);
            for (size_t k = 0; k < offsetof(hm_network_record, seen); k++) {
                codes += !met[expected[k]];
                met[expected[k]] = true;
            }
        }
        free(records);
    }
    for (int i = 0; i <= network->layer_count; i++)
        free(tensors[i].values);
    return codes;
}

static void every_kind_of_layer_at_every_size(void **state)
{
    hm_network *network = make_u_net();
    const int sizes[][2] = {{1, 1}, {7, 2}, {2, 5}};
    for (size_t i = 0; i < HM_COUNT(sizes); i++)
        assert_true(assert_as_reference(*state, network, sizes[i][0], sizes[i][1], -1) > 40);
    hm_network_release(network);
}

/* A GPU shares such a layer's channels among blocks of unequal size. */
static void layers_of_many_channels(void **state)
{
    static const layer_shape wide[] = {{0, 3, 2, 128, NONE},
                                       {1, 3, 2, 160, NONE},
                                       {2, 3, 1, 160, 2},
                                       {1, 1, 1, 32, NONE},
                                       {0, 1, 1, 32, 4}};
    hm_network *network = make_network(wide, HM_COUNT(wide), 4);
    network->feature_tensors[network->feature_tensor_count++] = 3;
    assert_true(assert_as_reference(*state, network, 3, 2, -1) > 40);
    hm_network_release(network);
}

static void the_largest_weights_do_not_saturate(void **state)
{
    static const layer_shape one[] = {{0, 3, 1, 32, NONE}};
    hm_network *network = make_network(one, 1, 2);
    hm_network_layer *layer = network->layers;
    const int depth = hm_layer_depth(network, layer), most = depth * 255 * HM_NETWORK_MAX_WEIGHT;
    for (int o = 0; o < 32; o++) {
        const int sign = o % 2 ? -1 : 1;
        memset(layer->weights + o * depth, sign * HM_NETWORK_MAX_WEIGHT, depth);
        layer->biases[o] = o == 0 ? INT32_MAX - most : -sign * most + 30 * o;
        layer->multipliers[o] = INT32_MAX;
    }
    /* Each output is 15 o - 1, up to 255. The first has the largest sum that there can be. */
    assert_int_equal(assert_as_reference(*state, network, 1, 1, 255), 18);
    hm_network_release(network);
}

/* Winograd's sums are largest for the most channels that it takes, and must not be used beyond. */
static void the_widest_layers_do_not_overflow(void **state)
{
    for (int channels = HM_NETWORK_MAX_CHANNELS - 32; channels <= HM_NETWORK_MAX_CHANNELS;
         channels += 32) {
        const layer_shape two[] = {
            {0, 1, 2, channels, NONE}, {1, 3, 1, 32, NONE}, {0, 1, 1, 32, 2}};
        hm_network *network = make_network(two, HM_COUNT(two), 3);
        hm_network_layer *wide = network->layers, *layer = wide + 1;
        for (int o = 0; o < channels; o++)
            wide->biases[o] = 1 << 30; /* so that all its results are 255 */
        const int depth = hm_layer_depth(network, layer),
                  most = depth * 255 * HM_NETWORK_MAX_WEIGHT;
        for (int o = 0; o < 32; o++) {
            const int sign = o % 2 ? -1 : 1;
            memset(layer->weights + o * depth, sign * HM_NETWORK_MAX_WEIGHT, depth);
            layer->biases[o] = -sign * most + 12 * o + 8;
            layer->multipliers[o] = INT32_MAX;
        }
        network->feature_tensors[network->feature_tensor_count++] = 2;
        assert_as_reference(*state, network, 1, 1, 0);
        hm_network_release(network);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kind_of_layer_at_every_size),
                                       cmocka_unit_test(layers_of_many_channels),
                                       cmocka_unit_test(the_largest_weights_do_not_saturate),
                                       cmocka_unit_test(the_widest_layers_do_not_overflow)};
    return hm_test_every_device(tests, HM_COUNT(tests));
}

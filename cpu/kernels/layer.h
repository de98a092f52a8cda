/* One layer of the network, and the ways to compute it. All give the same bits. */
#ifndef HAMLET_CPU_KERNELS_LAYER_H
#define HAMLET_CPU_KERNELS_LAYER_H

#include "cpu/kernels/bytes.h"
#include "kernels/tensor.h"

/* A pixel's result channels are computed in groups of two vectors. */
enum { HM_GROUP_VECTORS = 2, HM_GROUP = HM_GROUP_VECTORS * HM_WIDTH };

typedef struct hm_convolution {
    const hm_network_layer *layer;
    hm_tensor input, added, result;
    int left, top, right, bottom; /* of what to compute; the last two are past its end */
    const void *weights;          /* as the method arranged them */
} hm_convolution;

typedef struct hm_layer_method {
    size_t (*filter_bytes)(int size, int inputs); /* the weights of one result channel */
    void (*arrange)(const hm_network_layer *layer, int inputs, int results, void *weights);
    bool (*compute)(hm_lane *lane, const hm_convolution *work, hm_error *error);
} hm_layer_method;

extern const hm_layer_method HM_AT_LEVEL(hm_direct_method);

/* Only for 3 x 3 layers of stride 1 with up to this many input channels. */
enum { HM_WINOGRAD_MAX_INPUTS = 224 };
extern const hm_layer_method HM_AT_LEVEL(hm_winograd_method);

extern const hm_layer_method hm_amx_method;

/* What turns the sums of one group of channels into results. */
typedef struct hm_scaling {
    hm_ints biases[HM_GROUP_VECTORS], add_weights[HM_GROUP_VECTORS], multipliers[HM_GROUP_VECTORS];
} hm_scaling;

/* Here and below, `adds` says whether the layer has an added tensor. */
HM_INLINE hm_scaling hm_scaling_of(const hm_network_layer *layer, int channel, const bool adds)
{
    hm_scaling scaling;
    HM_UNROLL
    for (int v = 0; v < HM_GROUP_VECTORS; v++, channel += HM_WIDTH) {
        scaling.biases[v] = hm_load_ints(layer->biases + channel);
        scaling.add_weights[v] = adds ? hm_load_ints(layer->add_weights + channel) : (hm_ints){0};
        scaling.multipliers[v] = hm_load_ints(layer->multipliers + channel);
    }
    return scaling;
}

/* One group of channels of a row of the result, from some pixel on. */
typedef struct hm_result_row {
    uint8_t *to;
    const uint8_t *added; /* pixel i adds the one that is (odd + i) >> shift after this */
    int odd, shift;
} hm_result_row;

HM_INLINE hm_result_row hm_result_row_at(const hm_convolution *work, int channel, int x, int y,
                                         const bool adds)
{
    const int plane = channel / HM_PLANE_CHANNELS, within = channel % HM_PLANE_CHANNELS;
    const int shift = work->added.stride > work->result.stride;
    return (hm_result_row){hm_tensor_at(&work->result, plane, x, y) + within,
                           adds ? hm_tensor_at(&work->added, plane, x >> shift, y >> shift) + within
                                : NULL,
                           x & shift, shift};
}

HM_INLINE const uint8_t *hm_added_at(const hm_result_row *row, int i)
{
    return row->added + ((row->odd + i) >> row->shift) * HM_PLANE_CHANNELS;
}

/* Stores pixel i of the row, given the sums of its products. */
HM_INLINE void hm_finish_pixel(const hm_result_row *row, int i, const hm_ints *products,
                               const hm_scaling *scaling, const bool adds)
{
    hm_ints sums[HM_GROUP_VECTORS];
    HM_UNROLL
    for (int v = 0; v < HM_GROUP_VECTORS; v++) {
        sums[v] = products[v] + scaling->biases[v];
        if (adds)
            sums[v] += scaling->add_weights[v] * hm_load_bytes(hm_added_at(row, i) + v * HM_WIDTH);
    }
    hm_store_scaled(row->to + i * HM_PLANE_CHANNELS, sums, scaling->multipliers);
}

#endif

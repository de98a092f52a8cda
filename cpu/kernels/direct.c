/* A layer by its definition. A run of pixels of one row, by a group of result channels, keeps its
 * sums in registers. Each step adds the products of four input channels. */
#include "cpu/kernels/layer.h"

enum {
    QUAD = 4,
    LONG_RUN = HM_VECTOR_BYTES == 64   ? 12
               : HM_VECTOR_BYTES == 32 ? 5
                                       : 3,
    SHORT_RUN = HM_VECTOR_BYTES == 64 ? 4 : 2
};

/* In the order of use: by group, input plane, row, column, quad, and channel in the group. */
static void arrange(const hm_network_layer *layer, int inputs, int results, void *weights)
{
    const int depth = layer->size * layer->size * inputs;
    int8_t *to = weights;
    for (int group = 0; group < results; group += HM_GROUP)
        for (int plane = 0; plane < inputs; plane += HM_PLANE_CHANNELS)
            for (int tap = 0; tap < depth; tap += inputs)
                for (int quad = 0; quad < HM_PLANE_CHANNELS; quad += QUAD)
                    for (int channel = group; channel < group + HM_GROUP; channel++, to += QUAD)
                        memcpy(to, layer->weights + channel * depth + tap + plane + quad, QUAD);
}

/* One group of channels of one row of the result. */
typedef struct strip {
    hm_convolution work;
    const int8_t *weights;
    int channel, y;
} strip;

HM_INLINE void add_products(const strip *self, int x, const int step, const int pixels,
                            hm_ints sums[][HM_GROUP_VECTORS])
{
    const hm_tensor *input = &self->work.input;
    const int size = self->work.layer->size;
    const int8_t *weights = self->weights;
    for (int plane = 0; plane < input->planes; plane++)
        for (int down = 0; down < size; down++) {
            /* A row of the neighbourhood is contiguous. */
            const uint8_t *from =
                hm_tensor_at(input, plane, x * step - size / 2, self->y * step - size / 2 + down);
            const uint8_t *const end = from + size * HM_PLANE_CHANNELS;
            HM_ROLLED
            for (; from < end; from += QUAD, weights += HM_GROUP * QUAD) {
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
    const hm_convolution *work = &self->work;
    const int32_t *biases = work->layer->biases + self->channel;
    hm_ints sums[LONG_RUN][HM_GROUP_VECTORS];
    HM_UNROLL
    for (int i = 0; i < pixels; i++)
        for (int v = 0; v < HM_GROUP_VECTORS; v++)
            sums[i][v] = hm_load_ints(biases + v * HM_WIDTH);
    add_products(self, x, step, pixels, sums);

    if (work->added.data) {
        HM_UNROLL
        for (int i = 0; i < pixels; i++)
            for (int v = 0; v < HM_GROUP_VECTORS; v++)
                sums[i][v] += hm_added_at(work, self->channel + v * HM_WIDTH, x + i, self->y);
    }
    uint8_t *to = hm_result_at(work, self->channel, x, self->y);
    const int32_t *scales = work->layer->multipliers + self->channel;
    const hm_ints multipliers[] = {hm_load_ints(scales), hm_load_ints(scales + HM_WIDTH)};
    HM_UNROLL
    for (int i = 0; i < pixels; i++)
        for (int v = 0; v < HM_GROUP_VECTORS; v++)
            hm_store_scaled(to + i * HM_PLANE_CHANNELS + v * HM_WIDTH, sums[i][v], multipliers[v]);
}

HM_INLINE void compute_row(const strip *self, const int step)
{
    const hm_tensor *result = &self->work.result;
    const int end = result->x + result->width;
    int x = result->x;
    for (; x + LONG_RUN <= end; x += LONG_RUN)
        compute_run(self, x, step, LONG_RUN);
    for (; x + SHORT_RUN <= end; x += SHORT_RUN)
        compute_run(self, x, step, SHORT_RUN);
    for (; x < end; x++)
        compute_run(self, x, step, 1);
}

static bool compute(hm_lane *lane, const hm_convolution *work, hm_error *error)
{
    (void)lane, (void)error;
    const hm_tensor *result = &work->result;
    const int size = work->layer->size;
    const int depth = size * size * work->input.planes * HM_PLANE_CHANNELS;
    strip self = {.work = *work};
    for (self.y = result->y; self.y < result->y + result->height; self.y++)
        for (self.channel = 0; self.channel < result->planes * HM_PLANE_CHANNELS;
             self.channel += HM_GROUP) {
            self.weights = (const int8_t *)work->weights + self.channel * depth;
            if (work->layer->stride == 1)
                compute_row(&self, 1);
            else
                compute_row(&self, 2);
        }
    return true;
}

const hm_layer_method HM_AT_LEVEL(hm_direct_method) = {1, arrange, compute};

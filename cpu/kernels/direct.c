/* A layer by its definition. A run of pixels of one row, by a group of result channels, keeps its
 * sums in registers. Each step adds the products of four input channels. */
#include "cpu/kernels/layer.h"

enum {
    QUAD = 4,
#if defined(HM_VNNI) || defined(__ARM_FEATURE_DOTPROD)
    LONG_RUN = HM_VECTOR_BYTES == 64 ? 12 : 6,
#else /* the products need registers of their own */
    LONG_RUN = HM_VECTOR_BYTES == 32 ? 5 : 3,
#endif
    SHORT_RUN = HM_VECTOR_BYTES == 64 ? 4 : 2
};

static size_t filter_bytes(int size, int inputs)
{
    return sizeof(int32_t) + (size_t)size * size * inputs;
}

/* For each group, what its sums start from. Then its weights in the order of use: by input plane,
 * row, column, quad, and channel in the group. */
static void arrange(const hm_network_layer *layer, int inputs, int results, void *weights)
{
    const int depth = layer->size * layer->size * inputs;
    int8_t *to = weights;
    for (int group = 0; group < results; group += HM_GROUP) {
        for (int channel = group; channel < group + HM_GROUP; channel++, to += sizeof(int32_t)) {
            int32_t start = layer->biases[channel];
            for (int i = 0; HM_BYTE_OFFSET > 0 && i < depth; i++)
                start += HM_BYTE_OFFSET * layer->weights[channel * depth + i];
            memcpy(to, &start, sizeof start);
        }
        for (int plane = 0; plane < inputs; plane += HM_PLANE_CHANNELS)
            for (int tap = 0; tap < depth; tap += inputs)
                for (int quad = 0; quad < HM_PLANE_CHANNELS; quad += QUAD)
                    for (int channel = group; channel < group + HM_GROUP; channel++, to += QUAD)
                        memcpy(to, layer->weights + channel * depth + tap + plane + quad, QUAD);
    }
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
    const int8_t *weights = self->weights + HM_GROUP * sizeof(int32_t);
    for (int plane = 0; plane < input->planes; plane++)
        for (int down = 0; down < size; down++) {
            /* A row of the neighbourhood is contiguous. */
            const uint8_t *from =
                hm_tensor_at(input, plane, x * step - size / 2, self->y * step - size / 2 + down);
            const uint8_t *const end = from + size * HM_PLANE_CHANNELS;
            HM_ROLLED
            for (; from < end; from += HM_QUADS_LOADED * QUAD) {
                HM_UNROLL
                for (int quad = 0; quad < HM_QUADS_LOADED; quad++, weights += HM_GROUP * QUAD) {
                    const hm_ints first = hm_load_ints(weights);
                    const hm_ints second = hm_load_ints(weights + HM_VECTOR_BYTES);
                    HM_UNROLL
                    for (int i = 0; i < pixels; i++) {
                        const hm_ints bytes =
                            hm_splat_bytes(from + i * step * HM_PLANE_CHANNELS, quad);
                        sums[i][0] = hm_add_quad_products(sums[i][0], bytes, first);
                        sums[i][1] = hm_add_quad_products(sums[i][1], bytes, second);
                    }
                }
            }
        }
}

HM_INLINE void finish_run(const strip *self, int x, const int pixels,
                          hm_ints sums[][HM_GROUP_VECTORS], const bool adds)
{
    hm_scaling scaling = hm_scaling_of(self->work.layer, self->channel, adds);
    scaling.biases[0] = scaling.biases[1] = (hm_ints){0}; /* the sums started from them */
    const hm_result_row row = hm_result_row_at(&self->work, self->channel, x, self->y, adds);
    HM_UNROLL
    for (int i = 0; i < pixels; i++)
        hm_finish_pixel(&row, i, sums[i], &scaling, adds);
}

HM_INLINE void compute_run(const strip *self, int x, const int step, const int pixels)
{
    const hm_convolution *work = &self->work;
    hm_ints sums[LONG_RUN][HM_GROUP_VECTORS];
    HM_UNROLL
    for (int i = 0; i < pixels; i++)
        for (int v = 0; v < HM_GROUP_VECTORS; v++)
            sums[i][v] = hm_load_ints(self->weights + v * HM_VECTOR_BYTES);
    add_products(self, x, step, pixels, sums);

    if (work->added.data)
        finish_run(self, x, pixels, sums, true);
    else
        finish_run(self, x, pixels, sums, false);
}

HM_INLINE void compute_row(const strip *self, const int step)
{
    const int end = self->work.right;
    int x = self->work.left;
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
    const size_t size = filter_bytes(work->layer->size, work->input.planes * HM_PLANE_CHANNELS);
    strip self = {.work = *work};
    for (self.y = work->top; self.y < work->bottom; self.y++)
        for (self.channel = 0; self.channel < result->planes * HM_PLANE_CHANNELS;
             self.channel += HM_GROUP) {
            self.weights = (const int8_t *)work->weights + self.channel * size;
            if (work->layer->stride == 1)
                compute_row(&self, 1);
            else
                compute_row(&self, 2);
        }
    return true;
}

const hm_layer_method HM_AT_LEVEL(hm_direct_method) = {filter_bytes, arrange, compute};

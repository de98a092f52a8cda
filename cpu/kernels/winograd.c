/* A 3 x 3 layer by Winograd's F(4 x 4, 3 x 3), in integers and exactly.
 *
 * A square of 6 x 6 inputs and each filter are taken to 36 points. Their products there, summed
 * over the input channels, give 4 x 4 results: a quarter of the direct method's products, but of
 * 16-bit numbers. The filters are scaled by 24 along each axis, which makes them whole, so a result
 * comes out 576 = 9 x 64 times too large, modulo 2^32. The inverse of 9 and a shift undo that, as
 * long as the true sum has at most 26 bits. */
#include "cpu/kernels/layer.h"

enum {
    SIDE = 4,
    SPAN = SIDE + 2,
    POINTS = SPAN * SPAN,
    SLOTS = POINTS + 1, /* for a square's points: the spare one staggers squares in the cache */
    TAPS = 9,
    RUN = HM_VECTOR_BYTES == 64 ? 12 : 6, /* squares whose sums are in registers together */
    BLOCK = 24,                           /* squares that share one pass over the weights */
    SHORTS = HM_VECTOR_BYTES / 2,         /* in a vector */
    LINE = 64 / HM_VECTOR_BYTES,          /* vectors in a line of the cache */
    AHEAD = 2048 / HM_VECTOR_BYTES,       /* a wide layer's weights do not fit a core's cache */
    SCALE_SHIFT = 6
};

static const uint32_t inverse_of_nine = 0x38E38E39;

_Static_assert(HM_WINOGRAD_MAX_INPUTS *TAPS * 255 * HM_NETWORK_MAX_WEIGHT < 1 << (31 - SCALE_SHIFT),
               "a scaled sum must fit");

typedef int16_t shorts __attribute__((vector_size(HM_VECTOR_BYTES)));

/* The last point has half its scale, so that 16 bits hold it; combine() doubles it. */
HM_INLINE void spread_taps(shorts a, shorts b, shorts c, shorts *to, size_t step)
{
    to[0] = a * 6;
    to[step] = (a + b + c) * -4;
    to[2 * step] = (a - b + c) * -4;
    to[3 * step] = a + b * 2 + c * 4;
    to[4 * step] = a - b * 2 + c * 4;
    to[5 * step] = c * 12;
}

/* The filters of a pair of input channels, for a vector of result channels. */
static void transform_filters(const int8_t *from, int inputs, shorts *to, size_t step)
{
    shorts taps[TAPS], half[SPAN][3];
    for (int i = 0; i < HM_WIDTH; i++)
        for (int tap = 0; tap < TAPS; tap++, from += inputs) {
            taps[tap][2 * i] = (int16_t)from[0];
            taps[tap][2 * i + 1] = (int16_t)from[1];
        }
    for (int x = 0; x < 3; x++)
        spread_taps(taps[x], taps[3 + x], taps[6 + x], &half[0][x], 3);
    for (int y = 0; y < SPAN; y++)
        spread_taps(half[y][0], half[y][1], half[y][2], to + y * SPAN * step, step);
}

static size_t filter_bytes(int size, int inputs)
{
    (void)size;
    return POINTS * sizeof(int16_t) * inputs;
}

/* In the order of use: by group, point, pair of input channels, and channel in the group. */
static void arrange(const hm_network_layer *layer, int inputs, int results, void *weights)
{
    const size_t step = (size_t)inputs / 2 * HM_GROUP_VECTORS;
    shorts *to = weights;
    for (int group = 0; group < results; group += HM_GROUP, to += (POINTS - 1) * step)
        for (int input = 0; input < inputs; input += 2)
            for (int channel = group; channel < group + HM_GROUP; channel += HM_WIDTH)
                transform_filters(layer->weights + channel * TAPS * inputs + input, inputs, to++,
                                  step);
}

/* Some squares of the result, on their way through the three steps. */
typedef struct block {
    hm_convolution work;
    int count;
    struct corner {
        int x, y;
    } corners[BLOCK];
    shorts (*inputs)[SLOTS];                   /* by vector of input channels, and square */
    hm_words (*sums)[SLOTS][HM_GROUP_VECTORS]; /* by square */
} block;

/* It widens a range at most tenfold, so both passes over bytes stay within 16 bits. */
HM_INLINE void spread_inputs(const shorts v[SPAN], shorts *to, size_t step)
{
    const shorts even = v[4] - v[2], odd = v[3] - v[1];
    const shorts far_even = v[4] - v[2] * 4, far_odd = v[3] - v[1] * 4;
    to[0] = (v[0] - v[2]) * 4 + even;
    to[step] = far_even + far_odd;
    to[2 * step] = far_even - far_odd;
    to[3 * step] = even + odd * 2;
    to[4 * step] = even - odd * 2;
    to[5 * step] = v[5] - v[3] - odd * 4;
}

/* A square that hangs over the result's edge repeats its last inputs. */
static void transform_square(const block *self, int square)
{
    const hm_tensor *input = &self->work.input;
    const struct corner at = self->corners[square];
    int columns[SPAN], rows[SPAN];
    for (int i = 0; i < SPAN; i++) {
        columns[i] = (int)hm_min(i, self->work.right + 1 - at.x) * HM_PLANE_CHANNELS;
        rows[i] = (int)hm_min(i, self->work.bottom + 1 - at.y) * HM_PLANE_CHANNELS * input->width;
    }
    const int channels = input->planes * HM_PLANE_CHANNELS;
    shorts(*to)[SLOTS] = self->inputs + square;
    for (int channel = 0; channel < channels; channel += SHORTS, to += BLOCK) {
        const uint8_t *from = hm_tensor_at(input, channel / HM_PLANE_CHANNELS, at.x - 1, at.y - 1) +
                              channel % HM_PLANE_CHANNELS;
        shorts half[SPAN][SPAN];
        HM_UNROLL
        for (int y = 0; y < SPAN; y++) {
            shorts row[SPAN];
            HM_UNROLL
            for (int x = 0; x < SPAN; x++)
                row[x] = (shorts)hm_load_byte_pairs(from + rows[y] + columns[x]);
            spread_inputs(row, &half[0][y], SPAN);
        }
        HM_UNROLL
        for (int x = 0; x < SPAN; x++)
            spread_inputs(half[x], *to + x, SPAN);
    }
}

/* One point of RUN squares, from `first` on, for one group of result channels. */
HM_INLINE void multiply(const block *self, int point, int first, const hm_ints *weights)
{
    const int vectors = self->work.input.planes * HM_PLANE_CHANNELS / SHORTS;
    const shorts *inputs = &self->inputs[first][point];
    hm_words sums[RUN][HM_GROUP_VECTORS];
    HM_UNROLL
    for (int i = 0; i < RUN; i++)
        sums[i][0] = sums[i][1] = (hm_words){0};
    for (int v = 0; v < vectors; v++, inputs += BLOCK * SLOTS) {
        const uint8_t *from = (const uint8_t *)inputs, *const end = from + HM_VECTOR_BYTES;
        const shorts *later = inputs + LINE; /* a later point, of each square in turn */
        HM_ROLLED
        for (; from < end; from += 2 * sizeof(int16_t), weights += HM_GROUP_VECTORS) {
            const hm_ints low = weights[0], high = weights[1];
            for (int i = 0; i < HM_GROUP_VECTORS; i += LINE)
                __builtin_prefetch(weights + AHEAD + i);
            __builtin_prefetch(later);
            later += SLOTS;
            HM_UNROLL
            for (int i = 0; i < RUN; i++) {
                const hm_ints pair = hm_splat_quad(from + i * sizeof *self->inputs);
                sums[i][0] = hm_wrap_pair_products(sums[i][0], pair, low);
                sums[i][1] = hm_wrap_pair_products(sums[i][1], pair, high);
            }
        }
    }
    hm_words(*to)[SLOTS][HM_GROUP_VECTORS] = self->sums + first;
    HM_UNROLL
    for (int i = 0; i < RUN; i++) {
        to[i][point][0] = sums[i][0];
        to[i][point][1] = sums[i][1];
    }
}

HM_INLINE void combine(const hm_words *from, size_t step, hm_words *to, size_t to_step)
{
    const hm_words near_even = from[step] + from[2 * step], near_odd = from[step] - from[2 * step];
    const hm_words far_even = from[3 * step] + from[4 * step];
    const hm_words far_odd = from[3 * step] - from[4 * step];
    to[0] = from[0] + near_even + far_even;
    to[to_step] = near_odd + far_odd * 2;
    to[2 * to_step] = near_even + far_even * 4;
    to[3 * to_step] = near_odd + (far_odd * 4 + from[5 * step]) * 2;
}

HM_INLINE hm_ints unscale(hm_words sum)
{
    return (hm_ints)(sum * inverse_of_nine) >> SCALE_SHIFT;
}

/* One group of the squares' result channels. */
HM_INLINE void finish_squares(const block *restrict self, int channel, const bool adds)
{
    const hm_convolution *work = &self->work;
    const hm_scaling scaling = hm_scaling_of(work->layer, channel, adds);
    for (int square = 0; square < self->count; square++) {
        const struct corner at = self->corners[square];
        const int width = (int)hm_min(SIDE, work->right - at.x);
        const int height = (int)hm_min(SIDE, work->bottom - at.y);
        hm_words half[SIDE][SPAN][HM_GROUP_VECTORS];
        HM_UNROLL
        for (int x = 0; x < SPAN; x++)
            for (int v = 0; v < HM_GROUP_VECTORS; v++)
                combine(&self->sums[square][x][v], SPAN * HM_GROUP_VECTORS, &half[0][x][v],
                        SPAN * HM_GROUP_VECTORS);
        for (int y = 0; y < height; y++) {
            hm_words scaled[SIDE][HM_GROUP_VECTORS];
            HM_UNROLL
            for (int v = 0; v < HM_GROUP_VECTORS; v++)
                combine(&half[y][0][v], HM_GROUP_VECTORS, &scaled[0][v], HM_GROUP_VECTORS);
            const hm_result_row row = hm_result_row_at(work, channel, at.x, at.y + y, adds);
            HM_UNROLL
            for (int x = 0; x < SIDE; x++) {
                const hm_ints sums[] = {unscale(scaled[x][0]), unscale(scaled[x][1])};
                if (x < width)
                    hm_finish_pixel(&row, x, sums, &scaling, adds);
            }
        }
    }
}

static void compute_block(block *self)
{
    const hm_convolution *work = &self->work;
    /* A run that is not full works on copies of the last square. */
    for (int i = 0; i < hm_round_up(self->count, RUN); i++) {
        self->corners[i] = self->corners[hm_min(i, self->count - 1)];
        transform_square(self, i);
    }
    const size_t step = (size_t)work->input.planes * HM_PLANE_CHANNELS / 2 * HM_GROUP_VECTORS;
    const hm_ints *weights = work->weights;
    for (int group = 0; group < work->result.planes * HM_PLANE_CHANNELS; group += HM_GROUP) {
        for (int point = 0; point < POINTS; point++, weights += step)
            for (int first = 0; first < self->count; first += RUN)
                multiply(self, point, first, weights);
        if (work->added.data)
            finish_squares(self, group, true);
        else
            finish_squares(self, group, false);
    }
}

static bool compute(hm_lane *lane, const hm_convolution *work, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    block self = {.work = *work};
    const size_t vectors = work->input.planes * HM_PLANE_CHANNELS / SHORTS;
    if (!(self.inputs =
              hm_lane_allocate(lane, HM_SCRATCH, vectors * BLOCK * sizeof *self.inputs, error)) ||
        !(self.sums = hm_lane_allocate(lane, HM_SCRATCH, BLOCK * sizeof *self.sums, error)))
        return false;
    const int across = (int)hm_divide_up(work->right - work->left, SIDE);
    const int squares = across * (int)hm_divide_up(work->bottom - work->top, SIDE);
    for (int first = 0; first < squares; first += BLOCK) {
        self.count = (int)hm_min(BLOCK, squares - first);
        for (int i = 0; i < self.count; i++)
            self.corners[i] = (struct corner){work->left + (first + i) % across * SIDE,
                                              work->top + (first + i) / across * SIDE};
        compute_block(&self);
    }
    return true;
}

const hm_layer_method HM_AT_LEVEL(hm_winograd_method) = {filter_bytes, arrange, compute};

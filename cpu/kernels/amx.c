/* A layer by its definition, on AMX's tiles. A tile of 16 pixels by 64 input bytes times one of 64
 * by 16 result channels is one instruction; two by two such sums stay in registers. The inputs of a
 * run of pixels stay in the first cache while the weights of every group of channels pass by. */
#include "cpu/kernels/layer.h"

enum {
    QUAD = 4,
    TILE_ROWS = 16,
    STEP = 64, /* bytes in a tile's row */
    TILE_BYTES = TILE_ROWS * STEP,
    RUN = 2 * TILE_ROWS, /* pixels */
    RING = 3,            /* rows of the input that are held */
    TILES = 8,
    CACHED_WEIGHTS = 40 << 10 /* bytes: more than these are streamed past the first cache */
};

/* A row of a neighbourhood is padded to whole steps, with weights of 0. */
static int row_bytes(int size, int inputs)
{
    return (int)hm_round_up(size * inputs, STEP);
}

static size_t filter_bytes(int size, int inputs)
{
    return (size_t)size * row_bytes(size, inputs);
}

/* In the order of use: by group, row, step, half of the group, quad, and channel. */
static void arrange(const hm_network_layer *layer, int inputs, int results, void *weights)
{
    const int size = layer->size, length = size * inputs;
    int8_t *to = memset(weights, 0, filter_bytes(size, inputs) * results);
    for (int group = 0; group < results; group += HM_GROUP)
        for (int row = 0; row < size; row++)
            for (int step = 0; step < length; step += STEP)
                for (int half = group; half < group + HM_GROUP; half += HM_WIDTH)
                    for (int quad = step; quad < step + STEP; quad += QUAD)
                        for (int channel = half; channel < half + HM_WIDTH; channel++, to += QUAD)
                            if (quad < length)
                                memcpy(to, layer->weights + (channel * size + row) * length + quad,
                                       QUAD);
}

/* The input of a row of the result. Each pixel's planes are together there, so that a row of a
 * neighbourhood is contiguous. A run that hangs over the end reads what lies beyond. */
typedef struct band {
    hm_convolution work;
    uint8_t *rows;
    size_t row_size;
    int inputs, first_row;
    int share; /* the pixels of a run that are finished beside each step of the next */
    bool streams_weights;
} band;

static uint8_t *row_at(const band *self, int y)
{
    return self->rows + (unsigned)(y - self->first_row) % RING * self->row_size;
}

static void gather_row(const band *self, int y)
{
    const hm_convolution *work = &self->work;
    const int step = work->layer->stride, size = work->layer->size;
    const int inputs = self->inputs;
    const int width = (work->right - work->left - 1) * step + size;
    for (int plane = 0; plane < work->input.planes; plane++) {
        const uint8_t *from = hm_tensor_at(&work->input, plane, work->left * step - size / 2, y);
        uint8_t *to = row_at(self, y) + plane * HM_PLANE_CHANNELS;
        for (int i = 0; i < width; i++)
            memcpy(to + i * inputs, from + i * HM_PLANE_CHANNELS, HM_PLANE_CHANNELS);
    }
}

/* A run of pixels for a group of channels, whose sums have left the tiles. */
typedef struct run {
    hm_scaling scaling;
    hm_result_row row;
    hm_ints (*sums)[HM_GROUP_VECTORS];
    int done, count; /* of its pixels */
} run;

/* Stores up to `most` more of its pixels. */
HM_INLINE void finish(run *self, int most, const bool adds)
{
    const int end = (int)hm_min(self->done + most, self->count);
    for (; self->done < end; self->done++)
        hm_finish_pixel(&self->row, self->done, self->sums[self->done], &self->scaling, adds);
}

/* One step. Tiles 0 to 3 hold sums, 4 and 5 inputs, and 6 and 7 weights. */
HM_INLINE void multiply(const uint8_t *from, ptrdiff_t pitch, const int8_t *weights, bool streams)
{
    _tile_loadd(4, from, pitch);
    if (streams) {
        _tile_stream_loadd(6, weights, STEP);
        _tile_stream_loadd(7, weights + TILE_BYTES, STEP);
    } else {
        _tile_loadd(6, weights, STEP);
        _tile_loadd(7, weights + TILE_BYTES, STEP);
    }
    _tile_dpbusd(0, 4, 6);
    _tile_dpbusd(1, 4, 7);
    _tile_loadd(5, from + TILE_ROWS * pitch, pitch);
    _tile_dpbusd(2, 5, 6);
    _tile_dpbusd(3, 5, 7);
}

/* The vector units finish the run before while the tile unit multiplies. */
HM_INLINE void compute_run(const band *self, run *pending, int x, int y, int channel,
                           const bool adds)
{
    const hm_convolution *work = &self->work;
    const int size = work->layer->size, stride = work->layer->stride;
    const int length = row_bytes(size, self->inputs), pitch = stride * self->inputs;
    const int8_t *weights = (const int8_t *)work->weights + channel * size * length;
    _tile_zero(0);
    _tile_zero(1);
    _tile_zero(2);
    _tile_zero(3);
    for (int row = 0; row < size; row++) {
        const uint8_t *from = row_at(self, y * stride - size / 2 + row) + (x - work->left) * pitch;
        for (int step = 0; step < length; step += STEP, weights += 2 * TILE_BYTES) {
            multiply(from + step, pitch, weights, self->streams_weights);
            finish(pending, self->share, adds);
        }
    }
    hm_ints(*sums)[HM_GROUP_VECTORS] = pending->sums;
    __asm__ volatile("" ::: "memory"); /* GCC does not know what the tiles' stores touch */
    _tile_stored(0, &sums[0][0], sizeof *sums);
    _tile_stored(1, &sums[0][1], sizeof *sums);
    _tile_stored(2, &sums[TILE_ROWS][0], sizeof *sums);
    _tile_stored(3, &sums[TILE_ROWS][1], sizeof *sums);
    __asm__ volatile("" ::: "memory");
    pending->scaling = hm_scaling_of(work->layer, channel, adds);
    pending->row = hm_result_row_at(work, channel, x, y, adds);
    pending->done = 0, pending->count = (int)hm_min(RUN, work->right - x);
}

HM_INLINE void compute_rows(const band *self, const bool adds)
{
    const hm_convolution *work = &self->work;
    const int size = work->layer->size, stride = work->layer->stride;
    hm_ints sums[RUN][HM_GROUP_VECTORS];
    run pending = {.sums = sums};
    for (int y = work->top, next = self->first_row; y < work->bottom; y++) {
        while (next <= y * stride + size / 2)
            gather_row(self, next++);
        __asm__ volatile("" ::: "memory"); /* nor what their loads read */
        for (int x = work->left; x < work->right; x += RUN)
            for (int plane = 0; plane < work->result.planes; plane++)
                compute_run(self, &pending, x, y, plane * HM_PLANE_CHANNELS, adds);
    }
    finish(&pending, RUN, adds);
}

static void configure_tiles(void)
{
    struct {
        uint8_t palette, start, reserved[14];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } config = {.palette = 1};
    for (int i = 0; i < TILES; i++)
        config.row_bytes[i] = STEP, config.rows[i] = TILE_ROWS;
    __asm__ volatile("ldtilecfg %0" : : "m"(config)); /* GCC's intrinsic reads only 8 bytes */
}

static bool compute(hm_lane *lane, const hm_convolution *work, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    const int size = work->layer->size, stride = work->layer->stride;
    band self = {*work, .inputs = work->input.planes * HM_PLANE_CHANNELS,
                 .first_row = work->top * stride - size / 2};
    self.share = (int)hm_divide_up(RUN, (int64_t)filter_bytes(size, self.inputs) / STEP);
    self.streams_weights =
        filter_bytes(size, self.inputs) * work->result.planes * HM_PLANE_CHANNELS > CACHED_WEIGHTS;
    self.row_size = hm_round_up(hm_round_up(work->right - work->left, RUN) * stride * self.inputs +
                                    row_bytes(size, self.inputs),
                                STEP);
    if (!(self.rows = hm_lane_allocate(lane, HM_SCRATCH, RING * self.row_size, error)))
        return false;
    configure_tiles();
    if (work->added.data)
        compute_rows(&self, true);
    else
        compute_rows(&self, false);
    _tile_release();
    return true;
}

const hm_layer_method hm_amx_method = {filter_bytes, arrange, compute};

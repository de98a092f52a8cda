/* Dense SIFT words. Descriptors exist only as operands of the tensor cores.
 *
 * A block of 8 warps takes 32 x 32 pixels. In shared memory it lays out the 8 orientations of each
 * pixel around them in fp16, and smooths them in place into bins, a thread to each pair of planes
 * in a row and then in a column. Each warp then takes a strip of 16 x 8. Eight neighbours' bins
 * lie just as a left operand wants them, so a row of 16 descriptors is 24 loads to a thread, and
 * one saturating product both normalises and caps two values. */
#include "cuda/orientations.cuh"
#include "cuda/texture.cuh"

namespace
{

constexpr int block_side = 32;
constexpr int strips_across = block_side / HM_CELL;
constexpr int threads = strips_across * (block_side / hm_strip_rows) * mma::warp_size;
constexpr int triangle = 2 * HM_DSIFT_BIN_SIZE - 1;
constexpr int bin_side = block_side + 2 * HM_DSIFT_OFFSET;
constexpr int plane_side = bin_side + triangle - 1;
constexpr int pairs = HM_DSIFT_ORIENTATIONS / 2;
constexpr int steps = HM_DSIFT_VALUES / mma::depth;

/* With these gains both the bins and the factors that normalise them fit fp16's normal range. */
constexpr float plane_gain = 64;
constexpr float bin_gain = plane_gain * HM_DSIFT_BIN_SIZE * HM_DSIFT_BIN_SIZE;

/* The planes' rows are padded against bank conflicts. */
struct alignas(16) workspace {
    __half2 planes[plane_side][plane_side + 1][pairs];
    float squares[bin_side][bin_side]; /* each bin's sum of squares */
};

static_assert(plane_side * pairs <= threads, "each line has a thread");

/* A thread takes a run down a column. Runs that would leave the patch serve no pixel of it. */
__device__ void orient(workspace &work, const hm_patch &patch, int left, int top)
{
    constexpr int run = plane_side / (threads / plane_side), margin = HM_HALO - HM_DSIFT_REACH + 1;
    const int column = threadIdx.x % plane_side, first = threadIdx.x / plane_side * run;
    if (first >= plane_side)
        return;
    const int stride = patch.width + 2 * HM_HALO;
    const int x = min(left + margin + column, stride - 2);
    const int y = min(top + margin + first, patch.height + 2 * HM_HALO - 1 - run);
    const float *grey = patch.grey + ptrdiff_t(y - 1) * stride + x;
    float middles[run + 2], lefts[run + 2], rights[run + 2];
#pragma unroll
    for (int i = 0; i < run + 2; i++, grey += stride) {
        lefts[i] = __ldg(grey - 1);
        middles[i] = __ldg(grey);
        rights[i] = __ldg(grey + 1);
    }
#pragma unroll
    for (int i = 0; i < run; i++) {
        const hm_orientations found =
            hm_orient(lefts[i + 1], rights[i + 1], middles[i], middles[i + 2], plane_gain);
        auto *planes = reinterpret_cast<__half *>(work.planes[first + i][column]);
        *reinterpret_cast<uint4 *>(planes) = {};
        asm volatile("" ::: "memory"); /* the stores below alias that one */
        planes[found.lower] = found.lower_share;
        planes[found.upper] = found.upper_share;
    }
}

/* Each value becomes the sum of itself and the next six, weighted 1 2 3 4 3 2 1. */
template <int stride> __device__ void smooth(__half2 *line)
{
    __half2 v[plane_side];
#pragma unroll
    for (int i = 0; i < plane_side; i++)
        v[i] = line[i * stride];
#pragma unroll
    for (int i = 0; i < bin_side; i++) {
        __half2 sum = v[i] + v[i + 6];
        sum = __hfma2(__float2half2_rn(2), v[i + 1] + v[i + 5], sum);
        sum = __hfma2(__float2half2_rn(3), v[i + 2] + v[i + 4], sum);
        line[i * stride] = __hfma2(__float2half2_rn(4), v[i + 3], sum);
    }
}

__device__ void sum_squares(workspace &work)
{
    for (int i = threadIdx.x; i < bin_side * bin_side; i += threads) {
        const int row = i / bin_side, column = i % bin_side;
        const uint4 loaded = *reinterpret_cast<const uint4 *>(work.planes[row][column]);
        __half2 bin[pairs];
        memcpy(bin, &loaded, sizeof bin);
        float sum = 0;
        for (const __half2 pair : bin) {
            const float2 values = __half22float2(pair);
            sum = fmaf(values.x, values.x, fmaf(values.y, values.y, sum));
        }
        work.squares[row][column] = sum;
    }
}

__device__ void make_bins(workspace &work, const hm_patch &patch, int left, int top)
{
    const int line = threadIdx.x / pairs, pair = threadIdx.x % pairs;
    orient(work, patch, left, top);
    __syncthreads();
    if (line < plane_side)
        smooth<pairs>(&work.planes[line][0][pair]);
    __syncthreads();
    if (line < bin_side)
        smooth<(plane_side + 1) * pairs>(&work.planes[0][line][pair]);
    __syncthreads();
    sum_squares(work);
    __syncthreads();
}

/* What takes the weighted bins of the pixel (x, y) to 1 at the cap. */
__device__ float cap_factor(const workspace &work, int x, int y)
{
    float sum = 0;
#pragma unroll
    for (int bin = 0; bin < HM_DSIFT_BINS * HM_DSIFT_BINS; bin++) {
        const int i = bin % HM_DSIFT_BINS, j = bin / HM_DSIFT_BINS;
        const float weight = HM_DSIFT_WEIGHT(i) * HM_DSIFT_WEIGHT(j) / bin_gain;
        sum += weight * weight * work.squares[y + HM_DSIFT_BIN_SIZE * j][x + HM_DSIFT_BIN_SIZE * i];
    }
    return __fdividef(1 / (HM_DSIFT_CAP * bin_gain), hm_dsift_root(sum) + HM_DSIFT_EPSILON);
}

/* Scores the 16 pixels from (left, y); `factors` are those of the pixels q and q + 8. The second
 * normalisation waits until after the product; its sum of squares is one more product, with a
 * matrix of ones. */
__device__ void score_row(hm_scores &scores, const workspace &work, int left, int y,
                          const float (&factors)[2], const hm_weights (&weights)[steps])
{
    const int x = left + mma::quad();
    const uint32_t ones = mma::pair(1, 1);
    hm_scores products = {};
    mma::sums lengths = {};
#pragma unroll
    for (int step = 0; step < steps; step++) {
        mma::left values, squares;
#pragma unroll
        for (int part = 0; part < 4; part++) {
            const int half = part % 2, bin = 2 * step + part / 2;
            const int i = bin % HM_DSIFT_BINS, j = bin / HM_DSIFT_BINS;
            const __half2 value = __hmul2_sat(
                work.planes[y + HM_DSIFT_BIN_SIZE * j][x + 8 * half + HM_DSIFT_BIN_SIZE * i]
                           [mma::thread_in_quad()],
                __float2half2_rn(HM_DSIFT_WEIGHT(i) * HM_DSIFT_WEIGHT(j) * factors[half]));
            values.pairs[part] = mma::bits(value);
            squares.pairs[part] = mma::bits(value * value);
        }
        mma::multiply_add(products, values, weights[step]);
        mma::multiply_add(lengths, squares, ones, ones);
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const float scale = rsqrtf(fmaxf(lengths.values[i / 2 * 2], HM_DSIFT_LEAST_SQUARE));
        for (int n = 0; n < hm_group_words / 8; n++)
            scores[n].values[i] += scale * products[n].values[i];
    }
}

__global__ void __launch_bounds__(threads, 2)
    dsift_words(hm_scorer scorer, hm_patch patch, hm_word_outputs outputs)
{
    __shared__ workspace work;
    const int left = blockIdx.x * block_side, top = blockIdx.y * block_side;
    make_bins(work, patch, left, top);
    const int warp = threadIdx.x / mma::warp_size;
    const int x = warp % strips_across * HM_CELL, y = warp / strips_across * hm_strip_rows;
    if (left + x >= patch.width || top + y >= patch.height)
        return;

    hm_strip_words words;
    for (int group = 0; group < scorer.groups; group++) {
        hm_weights weights[steps];
#pragma unroll
        for (int step = 0; step < steps; step++)
            mma::load(weights[step], scorer.weights, group * steps + step);
        float own = 0; /* a quad finds the factors of its four pixels in two rows at once */
#pragma unroll 1
        for (int row = 0; row < hm_strip_rows; row++) {
            if (row % 2 == 0)
                own = cap_factor(work, x + words.x(), y + words.y(row / 2));
            float factors[2];
            for (int half = 0; half < 2; half++)
                factors[half] = __shfl_sync(mma::whole_warp, own, 2 * (row % 2) + half, 4);
            hm_scores scores;
            hm_load_offsets(scores, scorer, group);
            score_row(scores, work, x, y + row, factors, weights);
            words.consider(row, group, scores);
        }
    }
    words.write(patch, left + x, top + y, outputs);
}

} // namespace

void hm_queue_dsift_words(cudaStream_t stream, const hm_scorer &scorer, const hm_patch &patch,
                          const hm_word_outputs &outputs)
{
    const dim3 blocks((patch.width + block_side - 1) / block_side,
                      (patch.height + block_side - 1) / block_side);
    dsift_words<<<blocks, threads, 0, stream>>>(scorer, patch, outputs);
}

/* The bins of dense SIFT and their first normalisation, for cuda/texture/dsift.cu.
 *
 * A thread walks down a column, finds the 8 orientations of each pixel in fp16, and smooths them in
 * its registers. Then it smooths a quarter of a row, in place in shared memory. Last it takes every
 * fourth pixel of a column, whose descriptors share rows of bins, and finds their lengths. */
#ifndef HAMLET_CUDA_TEXTURE_DSIFT_BINS_CUH
#define HAMLET_CUDA_TEXTURE_DSIFT_BINS_CUH

#include "cuda/texture/roots.cuh"
#include "cuda/texture/texture.cuh"
#include "cuda/wgmma.cuh"
#include "kernels/dsift.h"

namespace dsift
{

constexpr int warps = 8, threads = warps * mma::warp_size;
constexpr int spread = 2 * HM_DSIFT_BIN_SIZE - 2; /* smoothing takes this many more than it gives */

/* A descriptor's values, and then its length. */
constexpr int value_steps = HM_DSIFT_VALUES / mma::depth, steps = value_steps + 1;
constexpr int group_size = steps * hm_step_operands;

/* With these gains both the bins and the factors that normalise them fit fp16's normal range. */
constexpr float plane_gain = 64;
constexpr float bin_gain = plane_gain * HM_DSIFT_BIN_SIZE * HM_DSIFT_BIN_SIZE;

/* The orientations of a pixel or a bin, in the order of `orientation_at`. */
struct alignas(uint4) bin {
    uint32_t pairs[HM_DSIFT_ORIENTATIONS / 2];
};

constexpr int orientation_at[HM_DSIFT_ORIENTATIONS] = {0, 2, 4, 6, 1, 3, 7, 5};

/* The shared memory of a block that takes so many pixels. Odd rows avoid bank conflicts. */
template <int block_width, int block_height, int weight_lines> struct alignas(128) layout {
    static constexpr int width = block_width, height = block_height;
    static constexpr int bin_columns = width + 2 * HM_DSIFT_OFFSET, columns = bin_columns + spread;
    static constexpr int bin_rows = height + 2 * HM_DSIFT_OFFSET;
    static constexpr int runs = threads / columns, run = (bin_rows + runs - 1) / runs;

    union {
        float squares[bin_rows][bin_columns + 1]; /* each bin's sum of squares */
        struct {
            uint4 weights[weight_lines];
            int ranks[height][width];
        } scoring;
    };
    union {
        bin bins[runs * run][columns + 1];
        int counts[height / HM_CELL][width / HM_CELL][HM_NO_WORD + 1]; /* later, by cell */
    };
    /* What takes a pixel's values to 1 at the cap. Pixels 8 apart are a pair. */
    __half factors[height][width / HM_CELL][HM_CELL / 2][2];
};

using hopper_layout = layout<64, 48, group_size>;
using plain_layout = layout<32, 32, 1>;
#ifdef HM_WGMMA
using workspace = hopper_layout;
#else
using workspace = plain_layout;
#endif

/* As mma::pair(), but with 0 for what is negative. */
__device__ inline uint32_t positive_pair(float low, float high)
{
    return mma::pair(fmaxf(low, 0), fmaxf(high, 0));
}

/* From the differences across a pixel. The angle within a quadrant gives the shares of an axis and
 * of the diagonal, and the signs say which orientations those are. */
__device__ inline bin orient(float dx, float dy)
{
    constexpr float gain = plane_gain / 2;
    const float square = fmaf(dx, dx, dy * dy);
    const float length = square < 4 * HM_DSIFT_LEAST_SQUARE ? 0 : square * hm_inverse_root(square);
    const float rise = fabsf(dy) + 2 * HM_DSIFT_EPSILON;
    const float ratio = (fabsf(dx) - rise) * hm_inverse(fabsf(dx) + rise);
    const float lean = /* the y axis's share, or minus the x axis's */
        length * ratio *
        fmaf(gain * HM_DSIFT_ANGLE_CUBIC, ratio * ratio, gain * HM_DSIFT_ANGLE_LINEAR);
    const float rest = fmaf(gain, length, -fabsf(lean));
    const uint32_t leftward = __float_as_int(dx) >> 31, upward = __float_as_int(dy) >> 31;
    const uint32_t backward = __byte_perm(leftward, upward, 0x5410);
    const uint32_t axes = positive_pair(-lean, lean);
    const uint32_t diagonals = positive_pair(rest, rest) & (leftward ^ 0xffff);
    return {{axes & ~backward, axes & backward, diagonals & ~upward, diagonals & upward}};
}

__device__ inline bin operator+(bin sum, const bin &other)
{
#pragma unroll
    for (int i = 0; i < HM_DSIFT_ORIENTATIONS / 2; i++)
        sum.pairs[i] = mma::bits(mma::halves(sum.pairs[i]) + mma::halves(other.pairs[i]));
    return sum;
}

/* Gives the sum of the last seven values, weighted 1 2 3 4 3 2 1: a sum of four, twice. */
struct smoother {
    bin held[2][3] = {};

    __device__ bin operator()(bin value)
    {
#pragma unroll
        for (bin(&last)[3] : held) {
            const bin two = value + last[0], four = two + last[2];
            last[2] = last[1];
            last[1] = two;
            last[0] = value;
            value = four;
        }
        return value;
    }
};

/* What lies beyond the patch's halo serves no pixel of it, so any grey will do there. */
__device__ inline void smooth_down(workspace &work, const hm_patch &patch, int left, int top)
{
    constexpr int count = workspace::run + spread, margin = HM_HALO - HM_DSIFT_REACH;
    const int column = threadIdx.x % work.columns, first = threadIdx.x / work.columns * work.run;
    if (threadIdx.x >= work.runs * work.columns)
        return;
    const int stride = patch.width + 2 * HM_HALO, last = stride * (patch.height + 2 * HM_HALO) - 3;
    int at = (top + margin + first) * stride + left + margin + column;
    float middles[count + 2], across[count + 2];
#pragma unroll
    for (int i = 0; i < count + 2; i++, at += stride) {
        const float *three = patch.grey + min(at, last);
        middles[i] = __ldg(three + 1);
        if (i > 0 && i <= count)
            across[i] = __ldg(three + 2) - __ldg(three);
    }
    smoother smooth;
#pragma unroll
    for (int i = 0; i < count; i++) {
        const bin sum = smooth(orient(across[i + 1], middles[i + 2] - middles[i]));
        if (i >= spread)
            work.bins[first + i - spread][column] = sum;
    }
}

__device__ inline float square_of(const bin &values)
{
    float sum = 0;
#pragma unroll
    for (const uint32_t pair : values.pairs) {
        const float2 two = __half22float2(mma::halves(pair));
        sum = fmaf(two.x, two.x, fmaf(two.y, two.y, sum));
    }
    return sum;
}

/* A thread reads the start of the next quarter before that is overwritten. */
__device__ inline void smooth_across(workspace &work)
{
    constexpr int quarter = workspace::bin_columns / 4;
    static_assert(workspace::bin_rows <= threads / 4, "each quarter has a thread");
    const int row = threadIdx.x % (threads / 4), first = threadIdx.x / (threads / 4) * quarter;
    bin *line = &work.bins[min(row, work.bin_rows - 1)][first], beyond[spread];
#pragma unroll
    for (int i = 0; i < spread; i++)
        beyond[i] = line[quarter + i];
    __syncthreads();
    if (row >= work.bin_rows)
        return;
    smoother smooth;
#pragma unroll
    for (int i = 0; i < quarter + spread; i++) {
        const bin sum = smooth(i < quarter ? line[i] : beyond[i - quarter]);
        if (i >= spread) {
            line[i - spread] = sum;
            work.squares[row][first + i - spread] = square_of(sum);
        }
    }
}

/* Weighs four squares along one axis, as if the outer weight were 1. */
__device__ inline float weigh_squares(const float *four, int stride)
{
    constexpr float inner = HM_DSIFT_INNER_WEIGHT / HM_DSIFT_OUTER_WEIGHT;
    return four[0] + four[3 * stride] + inner * inner * (four[stride] + four[2 * stride]);
}

/* The factors are for the corners' bins. Beside a length that is not 0, EPSILON is as small as
 * fp16's rounding. */
__device__ inline void find_factors(workspace &work)
{
    constexpr int size = HM_DSIFT_BIN_SIZE, count = workspace::height / size;
    constexpr float unit = bin_gain / (HM_DSIFT_OUTER_WEIGHT * HM_DSIFT_OUTER_WEIGHT);
    const int x = threadIdx.x % work.width, first = threadIdx.x / work.width;
    if (first >= size)
        return;
    float rows[count + HM_DSIFT_BINS - 1];
#pragma unroll
    for (int j = 0; j < count + HM_DSIFT_BINS - 1; j++)
        rows[j] = weigh_squares(&work.squares[first + size * j][x], size);
#pragma unroll
    for (int j = 0; j < count; j++) {
        const float square = weigh_squares(rows + j, 1);
        work.factors[first + size * j][x / HM_CELL][x % 8][x / 8 % 2] =
            square < HM_DSIFT_LEAST_SQUARE * unit * unit
                ? 1 / (HM_DSIFT_CAP * HM_DSIFT_EPSILON * unit)
                : 1 / HM_DSIFT_CAP * hm_inverse_root(square);
    }
}

/* Leaves `bins` and `factors` for the whole block to read, and `scoring` free. */
__device__ inline void make_bins(workspace &work, const hm_patch &patch, int left, int top)
{
    smooth_down(work, patch, left, top);
    __syncthreads();
    smooth_across(work);
    __syncthreads();
    find_factors(work);
    __syncthreads();
}

} // namespace dsift

#endif

/* Dense SIFT words. Descriptors exist only as operands of the tensor cores.
 *
 * Once a block has its bins, a warp walks down 16 columns, four rows at a time, so that it needs
 * only one new row of bins for each row of descriptors. Eight neighbours' bins lie just as a left
 * operand wants them, and one saturating product both normalises and caps two values.
 *
 * A descriptor is not normalised again. Its length is one more value, whose weights are the words'
 * offsets. That multiplies all of its scores by the length, and leaves their order. */
#include <algorithm>

#include "cuda/texture/dsift_bins.cuh"

namespace
{

using namespace dsift;

/* A length is multiplied by this and an offset divided, so that any word that can win fits fp16. */
constexpr float length_gain = 16;

/* Each column of cells has its own warps. */
constexpr int warps_across = workspace::width / HM_CELL, warps_down = warps / warps_across;

__device__ int warp_x()
{
    return threadIdx.x / mma::warp_size % warps_across;
}

__device__ int warp_y()
{
    return threadIdx.x / mma::warp_size / warps_across;
}

using descriptors = mma::left[steps]; /* of 16 pixels */

/* The bins of 16 neighbours along a row. Bin i of the pixels q and q + 8 is in tiles i and i + 2.
 */
struct bin_row {
    uint32_t first[4], last[2];

    __device__ void load(const workspace &work, int left, int y)
    {
        const int own = mma::thread_in_warp();
        const bin *line = &work.bins[y][left + own / 8 * HM_DSIFT_BIN_SIZE + own % 8];
        mma::load_tiles(first, line);
        mma::load_tiles(last, line + 4 * HM_DSIFT_BIN_SIZE);
    }

    __device__ __half2 tile(int i) const
    {
        return mma::halves(i < 4 ? first[i] : last[i - 4]);
    }
};

/* A step is half a row of bins. */
__device__ void cap_values(descriptors &values, const bin_row (&rows)[HM_DSIFT_BINS],
                           __half2 factors)
{
    constexpr float inner = HM_DSIFT_INNER_WEIGHT / HM_DSIFT_OUTER_WEIGHT;
    const __half2 weighted[] = {factors, factors * __float2half2_rn(inner),
                                factors * __float2half2_rn(inner * inner)};
#pragma unroll
    for (int step = 0; step < value_steps; step++)
#pragma unroll
        for (int part = 0; part < 4; part++) {
            const int half = part % 2, i = step % 2 * 2 + part / 2, j = step / 2;
            const __half2 both = weighted[(i == 1 || i == 2) + (j == 1 || j == 2)];
            values[step].pairs[part] = mma::bits(__hmul2_sat(
                rows[j].tile(i + 2 * half), half ? __high2half2(both) : __low2half2(both)));
        }
}

/* No length is 0, so that flat ground has the shortest codeword. */
__device__ void add_lengths(descriptors &values)
{
    mma::left squares = {};
#pragma unroll
    for (int step = 0; step < value_steps; step++)
#pragma unroll
        for (int part = 0; part < 4; part++) {
            const __half2 value = mma::halves(values[step].pairs[part]);
            squares.pairs[part] =
                mma::bits(__hfma2(value, value, mma::halves(squares.pairs[part])));
        }
    constexpr float gain = length_gain * length_gain, least = gain * HM_DSIFT_LEAST_SQUARE;
    mma::sums total = {};
    mma::multiply_add(total, squares, mma::pair(gain, gain), mma::pair(gain, gain));
    const float first = hm_root(fmaxf(total.values[0], least)),
                second = hm_root(fmaxf(total.values[2], least));
    values[value_steps] = {{mma::pair(first, first), mma::pair(second, second), 0, 0}};
}

/* A group's weights, where the tensor cores want them. The whole block makes one, and then meets at
 * a barrier. */
#ifdef HM_WGMMA
struct group_weights {
    uint32_t first;

    __device__ group_weights(workspace &work, const uint4 *packed)
        : first(wgmma::line_of(work.scoring.weights))
    {
#pragma unroll
        for (int i = 0; i < group_size; i += threads)
            if (i + threadIdx.x < group_size)
                work.scoring.weights[i + threadIdx.x] = __ldg(packed + i + threadIdx.x);
        wgmma::publish();
    }

    __device__ void multiply(hm_scores &scores, const descriptors &values) const
    {
        wgmma::begin();
#pragma unroll
        for (int step = 0; step < steps; step++) {
            const uint32_t *pairs = values[step].pairs;
            wgmma::multiply_add(scores, {pairs[0], pairs[1], pairs[2], pairs[3]},
                                wgmma::describe(first + step * hm_step_operands, wgmma::tile_lines,
                                                2 * wgmma::tile_lines),
                                step > 0);
        }
        wgmma::commit();
        wgmma::wait<0>();
        wgmma::pin(scores);
    }
};
#else
struct group_weights {
    hm_weights weights[steps];

    __device__ group_weights(workspace &, const uint4 *packed)
    {
        constexpr int tile = mma::warp_size;
        const uint32_t *own = &packed->x + mma::thread_in_warp();
#pragma unroll
        for (int i = 0; i < 2 * value_steps; i++, own += 4 * tile)
            weights[i / 2][i % 2] = {__ldg(own), __ldg(own + tile), __ldg(own + 2 * tile),
                                     __ldg(own + 3 * tile)};
#pragma unroll
        for (int i = 0; i < 2; i++, own += 4 * tile)
            weights[value_steps][i] = {__ldg(own), 0, __ldg(own + 2 * tile), 0};
    }

    __device__ void multiply(hm_scores &scores, const descriptors &values) const
    {
        for (mma::sums &eight : scores)
            eight = {};
#pragma unroll
        for (int step = 0; step < steps; step++)
            mma::multiply_add(scores, values[step], weights[step]);
    }
};
#endif

/* Ranks every fourth row of the 16 columns from (left, top), down to the patch's `bottom`. */
__device__ void walk(workspace &work, int left, int top, int bottom, int group,
                     const group_weights &weights)
{
    constexpr int size = HM_DSIFT_BIN_SIZE, last = HM_DSIFT_BINS - 1;
    bin_row rows[HM_DSIFT_BINS];
    __half2 factors;
    const auto move_to = [&](int y) {
#pragma unroll
        for (int j = 0; j < last; j++)
            rows[j] = rows[j + 1];
        rows[last].load(work, left, y + size * last);
        factors = *reinterpret_cast<__half2 *>(work.factors[y][left / HM_CELL][mma::quad()]);
    };
#pragma unroll
    for (int j = 0; j < last; j++)
        rows[j + 1].load(work, left, top + size * j);
    move_to(top);
    hm_scores scores = {};
#pragma unroll
    for (int down = 0; down < work.height; down += size) {
        if (down > 0 && down % HM_CELL == 0 && down >= bottom)
            break;
        descriptors values;
        cap_values(values, rows, factors);
        if (down + size < work.height)
            move_to(top + down + size);
        add_lengths(values);
        weights.multiply(scores, values);
        atomicMax(&work.scoring.ranks[top + down][left + hm_strip_words::x()],
                  hm_best_rank(group, scores));
    }
}

/* Writes the block's words, four to a thread, and counts them in shared memory. */
__device__ void write_words(workspace &work, const hm_patch &patch, int left, int top, uint8_t *to)
{
    static_assert(HM_NO_WORD == 0xff, "comparing bytes gives it");
    const int x = warp_x() * HM_CELL + 4 * mma::thread_in_quad();
#pragma unroll
    for (int down = 0; down < work.height; down += 8 * warps_down) {
        const int y = down + 8 * warp_y() + mma::quad(), at = (top + y) * patch.width + left + x;
        if (left + x >= patch.width || top + y >= patch.height)
            return;
        const int4 ranks = *reinterpret_cast<int4 *>(&work.scoring.ranks[y][x]);
        uint32_t words = ~__byte_perm(__byte_perm(ranks.x, ranks.y, 0x40),
                                      __byte_perm(ranks.z, ranks.w, 0x40), 0x5410);
        if (patch.valid)
            words |= __vcmpeq4(*reinterpret_cast<const uint32_t *>(patch.valid + at), 0);
        if (to)
            *reinterpret_cast<uint32_t *>(to + at) = words;
#pragma unroll
        for (int i = 0; i < 4; i++)
            atomicAdd(&work.counts[y / HM_CELL][warp_x()][words >> 8 * i & 0xff], 1);
    }
}

/* `first` is the block's first cell. Those beyond the patch have counted nothing. */
__device__ void add_counts(const workspace &work, int first, int cells_in_row, int groups,
                           const hm_word_outputs &outputs)
{
    const int words = min(groups * hm_group_words, HM_MAX_WORDS);
#pragma unroll 1
    for (int y = warp_y(); y < work.height / HM_CELL; y += warps_down) {
        uint32_t *counts =
            outputs.counts + size_t(first + y * cells_in_row + warp_x()) * outputs.length;
#pragma unroll 1
        for (int word = mma::thread_in_warp(); word < words; word += mma::warp_size)
            if (const int count = work.counts[y][warp_x()][word])
                atomicAdd(&counts[word], count);
    }
}

template <typename Array> __device__ void clear(Array &array)
{
    static_assert(sizeof array % (threads * sizeof(int4)) == 0, "all threads clear as much");
#pragma unroll
    for (int i = 0; i < int(sizeof array / sizeof(int4)); i += threads)
        reinterpret_cast<int4 *>(&array)[i + threadIdx.x] = {};
}

#if __CUDA_ARCH__ < 800
constexpr int blocks_at_once = 1; /* all that Turing's shared memory holds */
#else
constexpr int blocks_at_once = 2;
#endif

__global__ void __launch_bounds__(threads, blocks_at_once)
    dsift_words(hm_scorer scorer, hm_patch patch, hm_word_outputs outputs)
{
    extern __shared__ __align__(128) uint4 shared[];
    workspace &work = *reinterpret_cast<workspace *>(shared);
    const int left = blockIdx.x * work.width, top = blockIdx.y * work.height;
    make_bins(work, patch, left, top);

    clear(work.scoring.ranks);
#pragma unroll 1
    for (int group = 0; group < scorer.groups; group++) {
        const group_weights weights(work, scorer.weights + group * group_size);
        __syncthreads();
#pragma unroll 1
        for (int y = 0; y < HM_DSIFT_BIN_SIZE; y += warps_down)
            walk(work, warp_x() * HM_CELL, warp_y() + y, patch.height - top, group, weights);
        __syncthreads();
    }

    clear(work.counts);
    __syncthreads();
    write_words(work, patch, left, top, outputs.words);
    __syncthreads();
    const int cells_in_row = patch.width / HM_CELL;
    if (outputs.counts)
        add_counts(work, top / HM_CELL * cells_in_row + left / HM_CELL, cells_in_row, scorer.groups,
                   outputs);
}

/* As the tiles of cuda/wgmma.cuh: by step, 8 words and bin. An offset is the sum of two halves. */
void pack_group(const float *weights, const float *offsets, uint4 *to)
{
    for (int line = 0; line < group_size; line++) {
        const int step = line / hm_step_operands,
                  tile = line % hm_step_operands / wgmma::tile_lines;
        const int word = tile / 2 * wgmma::tile_lines + line % wgmma::tile_lines;
        if (step == value_steps) {
            const float offset = std::max(offsets[word] / length_gain, -65504.0f);
            const float rough = __half2float(__float2half(offset));
            to[line] = {tile % 2 ? 0 : mma::pair(rough, offset - rough), 0, 0, 0};
            continue;
        }
        const float *own =
            weights + word * HM_DSIFT_VALUES + (2 * step + tile % 2) * HM_DSIFT_ORIENTATIONS;
        const auto pair = [=](int i) {
            return mma::pair(own[orientation_at[i]], own[orientation_at[i + 1]]);
        };
        to[line] = {pair(0), pair(2), pair(4), pair(6)};
    }
}

template <typename Layout> cudaError_t prepare()
{
    return cudaFuncSetAttribute(dsift_words, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                sizeof(Layout));
}

template <typename Layout>
void queue(cudaStream_t stream, const hm_scorer &scorer, const hm_patch &patch,
           const hm_word_outputs &outputs)
{
    const dim3 blocks((patch.width + Layout::width - 1) / Layout::width,
                      (patch.height + Layout::height - 1) / Layout::height);
    dsift_words<<<blocks, threads, sizeof(Layout), stream>>>(scorer, patch, outputs);
}

template <typename Layout>
constexpr hm_word_kernel kernel_for = {0,          group_size,      nullptr,
                                       pack_group, prepare<Layout>, queue<Layout>};

} // namespace

const hm_word_kernel hm_dsift_kernel = kernel_for<plain_layout>;
const hm_word_kernel hm_hopper_dsift_kernel = kernel_for<hopper_layout>;

/* Dense SIFT words. Descriptors exist only as operands of the tensor cores.
 *
 * Once a block has its bins, a warp walks down 16 columns, four rows at a step, so that it needs
 * only one new row of bins for each row of descriptors. Eight neighbours' bins lie just as a left
 * operand wants them, and one saturating product both normalises and caps two values. */
#include "cuda/texture/dsift_bins.cuh"

namespace
{

using namespace dsift;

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

/* The capped descriptors of 16 pixels. A step is half a row of bins. */
__device__ void describe(mma::left (&values)[steps], const bin_row (&rows)[HM_DSIFT_BINS],
                         __half2 factors)
{
    constexpr float inner = HM_DSIFT_INNER_WEIGHT / HM_DSIFT_OUTER_WEIGHT;
    const __half2 weighted[] = {factors, factors * __float2half2_rn(inner),
                                factors * __float2half2_rn(inner * inner)};
#pragma unroll
    for (int step = 0; step < steps; step++)
#pragma unroll
        for (int part = 0; part < 4; part++) {
            const int half = part % 2, i = step % 2 * 2 + part / 2, j = step / 2;
            const __half2 both = weighted[(i == 1 || i == 2) + (j == 1 || j == 2)];
            values[step].pairs[part] = mma::bits(__hmul2_sat(
                rows[j].tile(i + 2 * half), half ? __high2half2(both) : __low2half2(both)));
        }
}

/* Those of the pixels q and q + 8, and never 0. */
__device__ float2 sums_of_squares(const mma::left (&values)[steps])
{
    mma::left squares = {};
#pragma unroll
    for (const mma::left &step : values)
#pragma unroll
        for (int part = 0; part < 4; part++) {
            const __half2 value = mma::halves(step.pairs[part]);
            uint32_t &sum = squares.pairs[part];
            sum = mma::bits(__hfma2(value, value, mma::halves(sum)));
        }
    constexpr float least = HM_DSIFT_LEAST_SQUARE;
    const uint32_t ones = mma::pair(1, 1);
    mma::sums total = {{least, least, least, least}};
    mma::multiply_add(total, squares, ones, ones);
    return {total.values[0], total.values[2]};
}

/* A group's weights, where the tensor cores want them. The whole block makes one, and then meets at
 * a barrier. Products may be read only after finish(). */
#ifdef HM_WGMMA
struct group_weights {
    uint32_t first;

    __device__ group_weights(workspace &work, const uint4 *packed)
        : first(wgmma::line_of(work.scoring.weights))
    {
#pragma unroll
        for (int i = 0; i < group_size; i += threads)
            work.scoring.weights[i + threadIdx.x] = __ldg(packed + i + threadIdx.x);
        wgmma::publish();
    }

    __device__ void multiply(hm_scores &products, const mma::left (&values)[steps]) const
    {
        wgmma::begin();
#pragma unroll
        for (int step = 0; step < steps; step++) {
            const uint32_t *pairs = values[step].pairs;
            wgmma::multiply_add(products, {pairs[0], pairs[1], pairs[2], pairs[3]},
                                wgmma::describe(first + step * hm_step_operands, wgmma::tile_lines,
                                                2 * wgmma::tile_lines),
                                step > 0);
        }
        wgmma::commit();
    }

    __device__ static void finish(hm_scores &products)
    {
        wgmma::wait<0>();
        wgmma::pin(products);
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
        for (int i = 0; i < 2 * steps; i++, own += 4 * tile)
            weights[i / 2][i % 2] = {__ldg(own), __ldg(own + tile), __ldg(own + 2 * tile),
                                     __ldg(own + 3 * tile)};
    }

    __device__ void multiply(hm_scores &products, const mma::left (&values)[steps]) const
    {
        for (mma::sums &eight : products)
            eight = {};
#pragma unroll
        for (int step = 0; step < steps; step++)
            mma::multiply_add(products, values[step], weights[step]);
    }

    __device__ static void finish(hm_scores &)
    {
    }
};
#endif

/* The second normalisation waits until after the product. */
__device__ void rank_row(int *ranks, int group, const hm_scores &offsets, const hm_scores &products,
                         float2 squares)
{
    hm_scores scores;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const float scale = hm_inverse_root(i < 2 ? squares.x : squares.y);
        for (int n = 0; n < hm_group_words / 8; n++)
            scores[n].values[i] = offsets[n].values[i] + scale * products[n].values[i];
    }
    atomicMax(ranks + hm_strip_words::x(), hm_best_rank(group, scores));
}

/* Ranks every fourth row of the 16 columns from (left, top). */
__device__ void walk(workspace &work, int left, int top, int group, const group_weights &weights,
                     const hm_scores &offsets)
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
    hm_scores products = {};
#pragma unroll
    for (int down = 0; down < work.height; down += size) {
        mma::left values[steps];
        describe(values, rows, factors);
        const float2 squares = sums_of_squares(values);
        weights.multiply(products, values);
        if (down + size < work.height)
            move_to(top + down + size);
        weights.finish(products);
        rank_row(&work.scoring.ranks[top + down][left], group, offsets, products, squares);
    }
}

/* Writes the words of a strip, four to a thread, and counts them in a table of the warp's own. */
__device__ void write_strip(const int4 &ranks, int *table, const hm_patch &patch, int x, int y,
                            int groups, const hm_word_outputs &outputs)
{
    static_assert(HM_NO_WORD == 0xff, "a comparison of bytes gives it");
    uint32_t words = ~__byte_perm(__byte_perm(ranks.x, ranks.y, 0x40),
                                  __byte_perm(ranks.z, ranks.w, 0x40), 0x5410);
    const int at = y * patch.width + x;
    if (patch.valid)
        words |= __vcmpeq4(*reinterpret_cast<const uint32_t *>(patch.valid + at), 0);
    if (outputs.words)
        *reinterpret_cast<uint32_t *>(outputs.words + at) = words;
    if (!outputs.counts)
        return;
#pragma unroll 1
    for (int word = mma::thread_in_warp(); word < groups * hm_group_words; word += mma::warp_size)
        table[word] = 0;
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 4; i++)
        atomicAdd(&table[words >> 8 * i & 0xff], 1);
    __syncwarp();
    const unsigned cell =
        unsigned(y) / HM_CELL * (unsigned(patch.width) / HM_CELL) + unsigned(x) / HM_CELL;
#pragma unroll 1
    for (int word = mma::thread_in_warp(); word < groups * hm_group_words; word += mma::warp_size)
        if (table[word] > 0 && word != HM_NO_WORD)
            atomicAdd(&outputs.counts[size_t(cell) * outputs.length + word], table[word]);
}

__global__ void __launch_bounds__(threads, 2)
    dsift_words(hm_scorer scorer, hm_patch patch, hm_word_outputs outputs)
{
    extern __shared__ __align__(128) uint4 shared[];
    workspace &work = *reinterpret_cast<workspace *>(shared);
    constexpr int across = workspace::width / HM_CELL;
    const int left = blockIdx.x * work.width, top = blockIdx.y * work.height;
    make_bins(work, patch, left, top);
    const int warp = threadIdx.x / mma::warp_size, x = warp % across * HM_CELL;
#pragma unroll
    for (int i = 0; i < work.width * work.height; i += 4 * threads)
        reinterpret_cast<int4 *>(&work.scoring.ranks[0][0] + i)[threadIdx.x] = {};

#pragma unroll 1
    for (int group = 0; group < scorer.groups; group++) {
        hm_scores offsets;
        hm_load_offsets(offsets, scorer, group);
        const group_weights weights(work, scorer.weights + group * group_size);
        __syncthreads();
#pragma unroll 1
        for (int y = 0; y < HM_DSIFT_BIN_SIZE; y += warps / across)
            walk(work, x, y + warp / across, group, weights, offsets);
        __syncthreads();
    }

    int *table = work.counts[warp];
    const int own_x = x + 4 * mma::thread_in_quad();
#pragma unroll
    for (int i = 0; i < work.height; i += warps / across * hm_strip_rows) {
        const int y = i + warp / across * hm_strip_rows + mma::quad();
        if (left + x < patch.width && top + y < patch.height)
            write_strip(*reinterpret_cast<int4 *>(&work.scoring.ranks[y][own_x]), table, patch,
                        left + own_x, top + y, scorer.groups, outputs);
    }
}

/* As the tiles of cuda/wgmma.cuh: by step, 8 words and bin. */
void pack_group(const float *weights, uint4 *to)
{
    for (int line = 0; line < group_size; line++) {
        const int step = line / hm_step_operands,
                  tile = line % hm_step_operands / wgmma::tile_lines;
        const int word = tile / 2 * wgmma::tile_lines + line % wgmma::tile_lines;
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

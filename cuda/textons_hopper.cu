/* Texton words on Hopper: the products of kernels/lm_factors.h, with the codebook folded in.
 *
 * The block's 4 warps first put the coordinates of all its staged rows in shared memory. Then each
 * step is one product of 64 x 16 weights with the coordinates of 256 pixels, 16 in every other row.
 * Warps 0 and 1 hold 16 words each and score the even rows; warps 2 and 3 take the same weights one
 * row later, and so score the odd rows from the same coordinates. Two blocks share a
 * multiprocessor, and one stages or writes while the other has the tensor cores. */
#include "cuda/texton_rows.cuh"
#include "cuda/wgmma.cuh"

namespace
{

using namespace texton;

constexpr int detail_rows = block_rows + 2 * HM_LM_DETAIL_REACH;

using row_coordinates = wgmma::eight_columns[HM_CELL / 8];

/* A step's right operand is in one piece: so even coarse rows lie apart from odd ones, and an even
 * detailed row shares its place with the next. */
struct workspace {
    row_coordinates coarse[2][staged_rows / 2];
    row_coordinates detail[detail_rows / 2];
    staged_row rows[staged_rows];
    int ranks[block_rows][HM_CELL];
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

__device__ bool built_for_hopper = true;

constexpr int coarse_steps = HM_LM_SIDE + 1, steps = coarse_steps + HM_LM_DETAIL_STEPS;
constexpr int steps_ahead = 6; /* of the weights' loads, which come from the L2 cache */

/* A warp's 16 words against the 256 pixels. */
using block_scores = mma::sums[block_rows / 2 * HM_CELL / 8];

__device__ int row_parity()
{
    return threadIdx.x / (2 * mma::warp_size);
}

__device__ int word_half()
{
    return threadIdx.x / mma::warp_size % 2;
}

/* Stores 8 coordinates of each of a row's columns. */
__device__ void store(row_coordinates &to, int half, uint2 coordinates)
{
    to[0][half][mma::thread_in_warp()] = coordinates.x;
    to[1][half][mma::thread_in_warp()] = coordinates.y;
}

__device__ void find_coordinates(workspace &work, const coarse_filter &coarse,
                                 const detail_filter &detail)
{
    static_assert(undetailed_rows % warps == 0, "the warps reach the detailed rows together");
    const unsigned warp = threadIdx.x / mma::warp_size;
#pragma unroll
    for (int first = 0; first < staged_rows; first += warps) {
        const staged_row &row = work.rows[first + warp];
        const mma::left found = coarse(row);
        if (first >= undetailed_rows && first < undetailed_rows + detail_rows)
            store(work.detail[(first - undetailed_rows) / 2 + warp / 2], warp % 2, detail(row));
        for (int half = 0; half < 2; half++)
            store(work.coarse[warp % 2][first / 2 + warp / 2], half,
                  {found.pairs[2 * half], found.pairs[2 * half + 1]});
    }
}

/* The odd rows sit out a pass's first row. In the first pass that costs one more step, which the
 * even rows sit out; in the second it is half a step. */
__device__ uint4 load_weights(const mma::right *own, int step)
{
    const int odd = row_parity();
    if (step < coarse_steps)
        return step == (odd ? 0 : HM_LM_SIDE) ? uint4{}
                                              : __ldg(own + (step - odd) * hm_step_operands);
    const auto *halves = reinterpret_cast<const uint2 *>(own + (step - 1) * hm_step_operands);
    const uint2 upper =
        odd && step == coarse_steps ? uint2{} : __ldg(halves - odd * (2 * hm_step_operands - 1));
    const uint2 lower = __ldg(halves + 1 - odd);
    return {upper.x, upper.y, lower.x, lower.y};
}

/* Where in the workspace a step's right operand starts. */
__device__ constexpr size_t offset_of_pixels(int step)
{
    if (step >= coarse_steps)
        return offsetof(workspace, detail) + (step - coarse_steps) * sizeof(row_coordinates);
    return offsetof(workspace, coarse) +
           (step % 2 * staged_rows / 2 + step / 2) * sizeof(row_coordinates);
}

__device__ void score(block_scores &scores, const workspace &work, const mma::right *packed)
{
    constexpr int ring = steps_ahead + 2, tiles = wgmma::columns / 8;
    const mma::right *own = packed + threadIdx.x % hm_step_operands;
    const uint64_t origin = wgmma::describe(&work);
    uint4 weights[ring];
#pragma unroll
    for (int step = 0; step < steps_ahead; step++)
        weights[step] = load_weights(own, step);
    wgmma::pin(scores);
#pragma unroll
    for (int step = 0; step < steps; step++) {
        if (step + steps_ahead < steps)
            weights[(step + steps_ahead) % ring] = load_weights(own, step + steps_ahead);
        const size_t pixels = offset_of_pixels(step);
        wgmma::begin();
#pragma unroll
        for (int tile = 0; tile < int(HM_COUNT(scores)); tile += tiles)
            wgmma::multiply_add(&scores[tile], weights[step % ring],
                                origin +
                                    (pixels + tile * sizeof(wgmma::eight_columns)) / wgmma::unit);
        wgmma::commit();
        wgmma::wait<1>();
    }
    wgmma::wait<0>();
    wgmma::pin(scores);
}

/* A pixel's scores are spread over the quads of two warps. Each trade between quads halves the
 * pixels that a thread looks after, from 64 to 8. */
__device__ void keep_best(workspace &work, const block_scores &scores, int word)
{
    constexpr int pixels = 2 * HM_COUNT(scores), kept = pixels / 8;
    int ranks[pixels];
#pragma unroll
    for (int i = 0; i < pixels; i++)
        ranks[i] = max(hm_rank(scores[i / 2].values[i % 2], word),
                       hm_rank(scores[i / 2].values[i % 2 + 2], word + 8));
#pragma unroll
    for (int quads = 4; quads >= 1; quads /= 2)
#pragma unroll
        for (int i = 0; i < pixels / 2; i++)
            if (i < quads * kept)
                ranks[i] = mma::trade_max(ranks[i], ranks[i + quads * kept], 4 * quads);
#pragma unroll
    for (int i = 0; i < kept; i++) {
        const int column = 8 * (kept / 2 * mma::quad() + i / 2) + 2 * mma::thread_in_quad() + i % 2;
        atomicMax(&work.ranks[2 * (column / HM_CELL) + row_parity()][column % HM_CELL], ranks[i]);
    }
}

__global__ void __launch_bounds__(threads, 2)
    hopper_texton_words(hm_scorer scorer, hm_patch patch, hm_word_outputs outputs)
{
    extern __shared__ workspace shared[];
    workspace &work = shared[0];
    const int left = blockIdx.x * HM_CELL, top = blockIdx.y * block_rows;
    const int strip = threadIdx.x / mma::warp_size * hm_strip_rows;
    const coarse_filter coarse(scorer);
    const detail_filter detail(scorer);
    hm_strip_words words;
    stage(work.rows, patch, left, top);
    for (int i = 0; i < words.per_thread; i++)
        work.ranks[strip + words.y(i)][words.x()] = 0;
    __syncthreads();
    find_coordinates(work, coarse, detail);
    wgmma::publish();
    __syncthreads();

    for (int group = 0; group < scorer.groups; group++) {
        const int word = group * hm_group_words + mma::depth * word_half() + mma::quad();
        const float upper = __ldg(&scorer.offsets[word]), lower = __ldg(&scorer.offsets[word + 8]);
        block_scores scores;
#pragma unroll
        for (mma::sums &eight : scores)
            eight = {{upper, upper, lower, lower}};
        score(scores, work, scorer.weights + group * HM_LM_STEPS * hm_step_operands);
        keep_best(work, scores, word);
    }
    __syncthreads();
    for (int i = 0; i < words.per_thread; i++)
        words.ranks[i] = work.ranks[strip + words.y(i)][words.x()];
    if (top + strip < patch.height)
        words.write(patch, left, top + strip, outputs);
}

#else

/* A GPU's name does not tell: Hopper also runs code built for older ones, which lacks wgmma. */
__device__ bool built_for_hopper = false;

__global__ void hopper_texton_words(hm_scorer, hm_patch, hm_word_outputs)
{
    __trap();
}

#endif

} // namespace

bool hm_prepare_hopper_textons(hm_lane *lane, bool *usable, hm_error *error)
{
    const char *action = "load the texton kernel";
    void *flag;
    return hm_cuda_ok(cudaGetSymbolAddress(&flag, built_for_hopper), action, error) &&
           hm_download(lane, usable, flag, sizeof *usable, error) &&
           (!*usable || hm_cuda_ok(cudaFuncSetAttribute(hopper_texton_words,
                                                        cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                        sizeof(workspace)),
                                   action, error));
}

void hm_queue_hopper_texton_words(cudaStream_t stream, const hm_scorer &scorer,
                                  const hm_patch &patch, const hm_word_outputs &outputs)
{
    hopper_texton_words<<<blocks_over(patch), threads, sizeof(workspace), stream>>>(scorer, patch,
                                                                                    outputs);
}

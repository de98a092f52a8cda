/* Texton words, by the two matrix products of core/lm_factors.h with the codebook folded in.
 *
 * A block of 4 warps takes 16 x 32 pixels. It puts the differences of their surroundings in shared
 * memory, and from there each warp works alone on a strip of 16 x 8. The 16 columns are the rows
 * of every product. The warp walks down the surroundings: one product turns a row's differences
 * into coordinates, which stay in registers for the 8 steps in which the strip's rows need them,
 * and each step multiplies the 8 rows held by one row of weights. */
#include "core/lm_factors.h"
#include "cuda/texture.cuh"

namespace
{

constexpr int warps = 4;
constexpr int threads = warps * mma::warp_size;
constexpr int block_rows = warps * hm_strip_rows;
constexpr int staged_rows = block_rows + 2 * HM_HALO;
constexpr int staged_columns = HM_CELL + 2 * HM_HALO;
constexpr int row_threads = staged_columns / 4;
constexpr int basis_steps = HM_LM_DIFFERENCES / mma::depth;

static_assert(2 * HM_HALO % hm_strip_rows == 0 && 2 * HM_LM_DETAIL_REACH % hm_strip_rows == 0,
              "a pass is whole turns of the rows held, and one more step");

struct alignas(16) staged_row {
    /* The differences from columns i and i + 1, so that a pair at any offset is one load. */
    uint32_t pairs[staged_columns];
    float levels[HM_CELL];
};

/* Half a warp stages a row, 4 pixels to a thread. */
__device__ void stage_pairs(staged_row &row, int part, float4 grey)
{
    const float next = __shfl_down_sync(mma::whole_warp, grey.x, 1, row_threads);
    const float a = (grey.y - grey.x) * hm_texton_gain, b = (grey.z - grey.y) * hm_texton_gain;
    const float c = (grey.w - grey.z) * hm_texton_gain, d = (next - grey.w) * hm_texton_gain;
    const float e = __shfl_down_sync(mma::whole_warp, a, 1, row_threads);
    reinterpret_cast<uint4 *>(row.pairs)[part] = {mma::pair(a, b), mma::pair(b, c), mma::pair(c, d),
                                                  mma::pair(d, e)};
}

/* Sums of 49 steps down to the next row, as differences of their running total. */
__device__ void stage_levels(staged_row &row, int part, float4 grey, float4 below)
{
    const float steps[4] = {below.x - grey.x, below.y - grey.y, below.z - grey.z, below.w - grey.w};
    const float own = steps[0] + steps[1] + steps[2] + steps[3];
    float total = own;
    for (int distance = 1; distance < row_threads; distance *= 2) {
        const float earlier = __shfl_up_sync(mma::whole_warp, total, distance, row_threads);
        total += part >= distance ? earlier : 0;
    }
    float before = total - own;
    for (int i = 0; i < 4; i++) {
        const float through = before + steps[i];
        const float end = __shfl_down_sync(mma::whole_warp, through, 2 * HM_HALO / 4, row_threads);
        if (part < HM_CELL / 4)
            row.levels[4 * part + i] = (end - before) * (HM_LM_LEVEL_GAIN * hm_texton_gain);
        before = through;
    }
}

__device__ void stage(staged_row *rows, const hm_patch &patch, int left, int top)
{
    constexpr int rows_at_once = threads / row_threads, turns = staged_rows / rows_at_once;
    const int part = threadIdx.x % row_threads, first = threadIdx.x / row_threads * turns;
    float4 grey[turns + 1];
#pragma unroll
    for (int i = 0; i <= turns; i++) {
        const size_t y = min(top + first + i, patch.height + 2 * HM_HALO - 1);
        const float *start = patch.grey + y * (patch.width + 2 * HM_HALO) + left;
        grey[i] = __ldcg(reinterpret_cast<const float4 *>(start) + part); /* L1 is for weights */
    }
#pragma unroll
    for (int i = 0; i < turns; i++) {
        stage_pairs(rows[first + i], part, grey[i]);
        stage_levels(rows[first + i], part, grey[i], grey[i + 1]);
    }
}

/* What turns a staged row into its coordinates in one pass. */
struct row_filter {
    mma::right basis[basis_steps][1];
    bool holds_level;

    __device__ row_filter(const hm_scorer &scorer, int pass)
        : holds_level(pass == 0 && mma::thread_in_quad() == HM_LM_LEVEL % 8 / 2)
    {
        for (int step = 0; step < basis_steps; step++)
            mma::load(basis[step], scorer.basis, pass * basis_steps + step);
    }

    __device__ mma::left operator()(const staged_row &row) const
    {
        mma::sums coordinates[2] = {};
        if (holds_level) {
            coordinates[1].values[1] = row.levels[mma::quad()];
            coordinates[1].values[3] = row.levels[mma::quad() + 8];
        }
        /* Pixel x meets difference x + i at depth i, so 8 rows down is the same as 8 across. */
        const uint32_t *pairs = row.pairs + mma::quad() + 2 * mma::thread_in_quad();
#pragma unroll
        for (int step = 0; step < basis_steps; step++, pairs += mma::depth)
            mma::multiply_add(coordinates, {{pairs[0], pairs[8], pairs[8], pairs[16]}},
                              basis[step]);
        return mma::to_left(coordinates);
    }
};

/* `held` is a ring, in which the strip's first row has its coordinates at `first`. */
__device__ void add_step(hm_scores (&scores)[hm_strip_rows], const mma::left (&held)[hm_strip_rows],
                         int first, const hm_weights &weights)
{
#pragma unroll
    for (int row = 0; row < hm_strip_rows; row++)
        mma::multiply_add(scores[row], held[(first + row) % hm_strip_rows], weights);
}

/* Adds the 2 reach + 1 steps that begin at `rows` and `packed`. */
__device__ void add_pass(hm_scores (&scores)[hm_strip_rows], const row_filter &filter,
                         const staged_row *rows, int reach, const mma::right *packed)
{
    hm_weights weights[2]; /* the next step's are loaded during this one */
    mma::load(weights[0], packed, 0);
    mma::left held[hm_strip_rows];
#pragma unroll
    for (int i = 0; i < hm_strip_rows; i++)
        held[i] = filter(rows[i]);
#pragma unroll 1
    for (int step = 0; step < 2 * reach; step += hm_strip_rows) {
#pragma unroll
        for (int i = 0; i < hm_strip_rows; i++) {
            mma::load(weights[(i + 1) % 2], packed, step + i + 1);
            const mma::left next = filter(rows[step + i + hm_strip_rows]);
            add_step(scores, held, i, weights[i % 2]);
            held[i] = next;
        }
    }
    add_step(scores, held, 0, weights[0]);
}

__global__ void __launch_bounds__(threads, 2)
    texton_words(hm_scorer scorer, hm_patch patch, hm_word_outputs outputs)
{
    __shared__ staged_row rows[staged_rows];
    const int left = blockIdx.x * HM_CELL, top = blockIdx.y * block_rows;
    stage(rows, patch, left, top);
    __syncthreads();
    const int strip = threadIdx.x / mma::warp_size * hm_strip_rows;
    if (top + strip >= patch.height)
        return;

    hm_strip_words words;
    const mma::right *packed = scorer.weights;
    for (int group = 0; group < scorer.groups; group++) {
        hm_scores scores[hm_strip_rows];
#pragma unroll
        for (int row = 0; row < hm_strip_rows; row++)
            hm_load_offsets(scores[row], scorer, group);
#pragma unroll 1
        for (int pass = 0; pass < HM_LM_PASSES; pass++) {
            const int reach = pass == 0 ? int(HM_HALO) : int(HM_LM_DETAIL_REACH);
            add_pass(scores, row_filter(scorer, pass), &rows[strip + HM_HALO - reach], reach,
                     packed);
            packed += (2 * reach + 1) * hm_step_operands;
        }
#pragma unroll
        for (int row = 0; row < hm_strip_rows; row++)
            words.consider(row, group, scores[row]);
    }
    words.write(patch, left, top + strip, outputs);
}

} // namespace

void hm_queue_texton_words(cudaStream_t stream, const hm_scorer &scorer, const hm_patch &patch,
                           const hm_word_outputs &outputs)
{
    const dim3 blocks(patch.width / HM_CELL, (patch.height + block_rows - 1) / block_rows);
    texton_words<<<blocks, threads, 0, stream>>>(scorer, patch, outputs);
}

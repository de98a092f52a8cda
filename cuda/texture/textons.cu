/* Texton words on any GPU: the products of kernels/lm_factors.h, with the codebook folded in.
 *
 * Each warp works alone on a strip of 16 x 8 pixels, whose 16 columns are the rows of every
 * product. It walks down the staged rows. A row's coordinates stay in registers for the 8 steps in
 * which the strip needs them, and each step multiplies the 8 rows held by one step of weights. */
#include "cuda/texture/texton_rows.cuh"

namespace
{

using namespace texton;

constexpr int group_size = HM_LM_STEPS * hm_step_operands;

static_assert(2 * HM_HALO % hm_strip_rows == 0,
              "the first pass is whole turns of the rows held, and one more step");

/* `held` is a ring, in which the strip's first row has its coordinates at `first`. */
__device__ void add_step(hm_scores (&scores)[hm_strip_rows], const mma::left (&held)[hm_strip_rows],
                         int first, const hm_weights &weights)
{
#pragma unroll
    for (int row = 0; row < hm_strip_rows; row++)
        mma::multiply_add(scores[row], held[(first + row) % hm_strip_rows], weights);
}

/* Each pass adds the steps that begin at `rows` and `packed`. */
__device__ void add_coarse_pass(hm_scores (&scores)[hm_strip_rows], const coarse_filter &filter,
                                const staged_row *rows, const mma::right *packed)
{
    hm_weights weights[2]; /* the next step's are loaded during this one */
    mma::load(weights[0], packed, 0);
    mma::left held[hm_strip_rows];
#pragma unroll
    for (int i = 0; i < hm_strip_rows; i++)
        held[i] = filter(rows[i]);
#pragma unroll 1
    for (int step = 0; step < 2 * HM_HALO; step += hm_strip_rows) {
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

__device__ void add_detail_pass(hm_scores (&scores)[hm_strip_rows], const detail_filter &filter,
                                const staged_row *rows, const mma::right *packed)
{
    uint2 held[2 * HM_LM_DETAIL_STEPS + hm_strip_rows - 1]; /* only 9 are live at a time */
#pragma unroll
    for (int i = 0; i < hm_strip_rows - 1; i++)
        held[i] = filter(rows[i]);
#pragma unroll
    for (int step = 0; step < HM_LM_DETAIL_STEPS; step++) {
        hm_weights weights;
        mma::load(weights, packed, step);
        const int last = 2 * step + hm_strip_rows;
        held[last - 1] = filter(rows[last - 1]);
        held[last] = filter(rows[last]);
#pragma unroll
        for (int row = 0; row < hm_strip_rows; row++) {
            const uint2 upper = held[2 * step + row], lower = held[2 * step + row + 1];
            mma::multiply_add(scores[row], {{upper.x, upper.y, lower.x, lower.y}}, weights);
        }
    }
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
    for (int group = 0; group < scorer.groups; group++) {
        hm_scores scores[hm_strip_rows];
#pragma unroll
        for (int row = 0; row < hm_strip_rows; row++)
            hm_load_offsets(scores[row], scorer, group);
        const mma::right *packed = scorer.weights + group * group_size;
        add_coarse_pass(scores, coarse_filter(scorer), &rows[strip], packed);
        add_detail_pass(scores, detail_filter(scorer), &rows[strip + undetailed_rows],
                        packed + HM_LM_SIDE * hm_step_operands);
#pragma unroll
        for (int row = 0; row < hm_strip_rows; row++)
            words.consider(row, group, scores[row]);
    }
    words.write(patch, left, top + strip, scorer.groups, outputs);
}

constexpr int basis_rows = HM_LM_PASSES * HM_LM_DIFFERENCES;
constexpr int basis_size = basis_rows / mma::depth * mma::warp_size;

void pack_basis(uint4 *to)
{
    const auto &basis = hm_lm_factorise()->basis;
    const auto tap = [&](int i, int coordinate) {
        return basis[i / HM_LM_DIFFERENCES][i % HM_LM_DIFFERENCES][coordinate];
    };
    mma::pack(basis_rows, HM_LM_COORDINATES, tap, to);
}

void pack_group(const float *weights, const float *, uint4 *to)
{
    const auto weight = [=](int i, int word) { return weights[word * HM_LM_WEIGHTS + i]; };
    mma::pack(HM_LM_WEIGHTS, hm_group_words, weight, to);
}

void queue(cudaStream_t stream, const hm_scorer &scorer, const hm_patch &patch,
           const hm_word_outputs &outputs)
{
    const dim3 blocks(patch.width / HM_CELL, (patch.height + block_rows - 1) / block_rows);
    texton_words<<<blocks, threads, 0, stream>>>(scorer, patch, outputs);
}

} // namespace

const hm_word_kernel hm_texton_kernel = {basis_size, group_size, pack_basis,
                                         pack_group, nullptr,    queue};

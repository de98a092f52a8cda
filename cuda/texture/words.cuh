/* How both texture kernels end: from scores on the tensor cores to words and their counts.
 *
 * The nearest codeword c to a vector v has the highest score, v . c - |c|^2 / 2. Scores are taken
 * relative to the shortest codeword's, so the highest is never negative. Words are scored in groups
 * of 32. For textons, a warp looks after a strip of 16 x 8 pixels, half a cell. */
#ifndef HAMLET_CUDA_TEXTURE_WORDS_CUH
#define HAMLET_CUDA_TEXTURE_WORDS_CUH

#include <limits.h>

#include "cuda/mma.cuh"
#include "kernels/texture.h"

constexpr int hm_strip_rows = 8;
constexpr int hm_group_words = 32;

/* One row of a strip against one group, and 16 of the group's weights for each word. */
using hm_scores = mma::sums[hm_group_words / 8];
using hm_weights = mma::right[hm_group_words / mma::depth];
constexpr int hm_step_operands = hm_group_words / mma::depth * mma::warp_size; /* in the warp */

/* A codebook in device memory. */
struct hm_scorer {
    int groups;
    const uint4 *weights; /* by group, as the kernel packs them */
    const float *offsets; /* each word's score for the vector 0; -infinity if it cannot win */
    const uint4 *basis;   /* textons only */
};

/* Where words go, in device memory. Either output may be NULL. */
struct hm_word_outputs {
    uint8_t *words;
    uint32_t *counts; /* of word 0 in the first cell's record */
    int length;       /* of a record */
};

/* The scores of the vector 0. */
__device__ inline void hm_load_offsets(hm_scores &scores, const hm_scorer &scorer, int group)
{
#pragma unroll
    for (int n = 0; n < hm_group_words / 8; n++) {
        const float *eight = scorer.offsets + group * hm_group_words + 8 * n;
        const float2 pair = __ldg(reinterpret_cast<const float2 *>(eight) + mma::thread_in_quad());
        scores[n] = {{pair.x, pair.y, pair.x, pair.y}};
    }
}

/* A score with its last 8 bits given to its word. The highest rank has the highest score, and the
 * lowest word of equals; negative scores are out of order, but never win. */
__device__ inline int hm_rank(float score, int word)
{
    return (__float_as_int(score) | 0xff) ^ word;
}

/* The best rank of the pixel q + 8 (t % 2) of a row, among the half of a group that the threads t
 * and t ^ 1 of quad q hold. */
__device__ inline int hm_best_rank(int group, const hm_scores &scores)
{
    /* As hm_rank(), with the last bytes of four words' ranks in one register. */
    const uint32_t first = (group * hm_group_words + 2 * mma::thread_in_quad()) * 0x01010101u;
    const uint32_t lasts[] = {~(first + 0x09080100), ~(first + 0x19181110)};
    int halves[2] = {INT_MIN, INT_MIN};
#pragma unroll
    for (int n = 0; n < hm_group_words / 8; n++)
        for (int i = 0; i < 4; i++)
            halves[i / 2] =
                max(halves[i / 2], int(__byte_perm(__float_as_uint(scores[n].values[i]),
                                                   lasts[n / 2], 0x3214 + n % 2 * 2 + i % 2)));
    return mma::trade_max(halves[0], halves[1], 1);
}

/* The best ranks so far of a strip's pixels. The whole warp makes every call. */
struct hm_strip_words {
    static constexpr int per_thread = hm_strip_rows / 2;
    int ranks[per_thread] = {};

    /* Where in the strip this thread's pixels are. */
    __device__ static int x()
    {
        return mma::quad() + 8 * (mma::thread_in_quad() % 2);
    }

    __device__ static int y(int i)
    {
        return 2 * i + mma::thread_in_quad() / 2;
    }

    /* Takes in one row's scores for one group. */
    __device__ void consider(int row, int group, const hm_scores &scores)
    {
        int best = hm_best_rank(group, scores);
        best = max(best, __shfl_xor_sync(mma::whole_warp, best, 2));
#pragma unroll /* an index that is not constant would move the ranks out of their registers */
        for (int i = 0; i < per_thread; i++)
            if (row / 2 == i && row % 2 == y(0))
                ranks[i] = max(ranks[i], best);
    }

    /* For the strip whose top left pixel is given. */
    __device__ void write(const hm_patch &patch, int left, int top, int groups,
                          const hm_word_outputs &outputs) const
    {
        int words[per_thread];
#pragma unroll
        for (int i = 0; i < per_thread; i++) {
            const int at = (top + y(i)) * patch.width + left + x();
            words[i] = !patch.valid || patch.valid[at] ? ~ranks[i] & 0xff : int(HM_NO_WORD);
            if (outputs.words)
                outputs.words[at] = uint8_t(words[i]);
        }
        const int cell = top / HM_CELL * (patch.width / HM_CELL) + left / HM_CELL;
        if (outputs.counts)
            count(words, groups, outputs.counts + size_t(cell) * outputs.length);
    }

    /* Thread n counts word n of each group, from votes on the words' bits. */
    __device__ static void count(const int (&words)[per_thread], int groups, uint32_t *counts)
    {
        const int own = mma::thread_in_warp();
        unsigned alike[per_thread];
#pragma unroll
        for (int i = 0; i < per_thread; i++) {
            alike[i] = mma::whole_warp;
#pragma unroll
            for (int bit = 1; bit < hm_group_words; bit *= 2)
                alike[i] &= __ballot_sync(mma::whole_warp, words[i] & bit) ^ (own & bit ? 0 : ~0u);
        }
#pragma unroll 1
        for (int first = 0; first < groups * hm_group_words; first += hm_group_words) {
            int total = 0;
#pragma unroll
            for (int i = 0; i < per_thread; i++)
                total += __popc(alike[i] & __ballot_sync(mma::whole_warp,
                                                         (words[i] & -hm_group_words) == first));
            if (total > 0 && first + own != HM_NO_WORD)
                atomicAdd(&counts[first + own], total);
        }
    }
};

#endif

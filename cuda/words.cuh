/* How both texture kernels end: from scores on the tensor cores to words and their counts.
 *
 * The nearest codeword c to a vector v has the highest score, v . c - |c|^2 / 2. A warp scores a
 * strip of 16 x 8 pixels, half a cell, against a group of 32 words at a time. */
#ifndef HAMLET_CUDA_WORDS_CUH
#define HAMLET_CUDA_WORDS_CUH

#include <math.h>

#include "core/texture.h"
#include "cuda/mma.cuh"

constexpr int hm_strip_rows = 8;
constexpr int hm_group_words = 32;

/* One row of a strip against one group, and 16 of the group's weights for each word. */
using hm_scores = mma::sums[hm_group_words / 8];
using hm_weights = mma::right[hm_group_words / mma::depth];
constexpr int hm_step_operands = hm_group_words / mma::depth * mma::warp_size; /* in the warp */

/* A codebook in device memory. */
struct hm_scorer {
    int groups;
    const mma::right *weights; /* for each group, a packed matrix with a column for each word */
    const float2 *offsets;     /* each word's score for the vector 0; -infinity if it cannot win */
    const mma::right *basis;   /* textons only: a packed matrix for each pass */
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
        const float2 pair =
            __ldg(&scorer.offsets[(group * hm_group_words + 8 * n) / 2 + mma::thread_in_quad()]);
        scores[n] = {{pair.x, pair.y, pair.x, pair.y}};
    }
}

/* The best words so far of a strip. Thread t of quad q keeps those of the column q + 8 (t % 2) in
 * the rows t / 2, t / 2 + 2 and so on. The whole warp makes every call. */
class hm_strip_words
{
public:
    /* Groups must come in order. */
    __device__ void consider(int row, int group, const hm_scores &scores)
    {
        const choice left = best_of_group(scores, 0), right = best_of_group(scores, 1);
        const choice found = mma::thread_in_quad() % 2 ? right : left;
#pragma unroll /* an index that is not constant would move the words out of registers */
        for (int i = 0; i < hm_strip_rows / 2; i++)
            if (row == 2 * i + mma::thread_in_quad() / 2 && found.score > best[i].score)
                best[i] = {found.score, group * hm_group_words + found.word};
    }

    /* For the strip whose top left pixel is given. */
    __device__ void write(const hm_patch &patch, int left, int top,
                          const hm_word_outputs &outputs) const
    {
        const int x = left + mma::quad() + 8 * (mma::thread_in_quad() % 2);
        const size_t cell = size_t(top / HM_CELL) * (patch.width / HM_CELL) + left / HM_CELL;
#pragma unroll
        for (int i = 0; i < hm_strip_rows / 2; i++) {
            const size_t at = size_t(top + 2 * i + mma::thread_in_quad() / 2) * patch.width + x;
            const int word = !patch.valid || patch.valid[at] ? best[i].word : int(HM_NO_WORD);
            if (outputs.words)
                outputs.words[at] = uint8_t(word);
            if (outputs.counts)
                count(word, outputs.counts + cell * outputs.length);
        }
    }

private:
    struct choice {
        float score = -INFINITY;
        int word = 0;
    };
    choice best[hm_strip_rows / 2];

    /* For the pixel q + 8 half, whose scores are spread over the quad. */
    __device__ static choice best_of_group(const hm_scores &scores, int half)
    {
        choice found = {scores[0].values[2 * half], 0};
#pragma unroll
        for (int i = 1; i < hm_group_words / 4; i++) {
            const float score = scores[i / 2].values[2 * half + i % 2];
            if (score > found.score)
                found = {score, 8 * (i / 2) + i % 2};
        }
        float top = found.score;
        for (int distance = 1; distance < 4; distance *= 2)
            top = fmaxf(top, __shfl_xor_sync(mma::whole_warp, top, distance));
        int word = found.score == top ? found.word + 2 * mma::thread_in_quad() : hm_group_words;
        for (int distance = 1; distance < 4; distance *= 2)
            word = min(word, __shfl_xor_sync(mma::whole_warp, word, distance));
        return {top, word};
    }

    /* Neighbours mostly share their words, so one thread adds for all that agree with it. */
    __device__ static void count(int word, uint32_t *counts)
    {
        const unsigned agreeing = __match_any_sync(mma::whole_warp, word);
        if (word != HM_NO_WORD && mma::thread_in_warp() == __ffs(agreeing) - 1)
            atomicAdd(&counts[word], __popc(agreeing));
    }
};

#endif

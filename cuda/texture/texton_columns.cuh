/* How Hopper's texton kernel lays out the products of kernels/lm_factors.h, for a column of 4
 * cells.
 *
 * Each step is one product of 64 rows of weights with the coordinates of a cell's even rows. Warps
 * 0 and 1 of a team hold 16 words each and score those rows; warps 2 and 3 take the same weights
 * one row later, and so score the odd rows.
 *
 * Coordinates come in three sets of 8. In the outer rows the weak set has so little say that it is
 * taken in fp8, at twice the speed. */
#ifndef HAMLET_CUDA_TEXTURE_TEXTON_COLUMNS_CUH
#define HAMLET_CUDA_TEXTURE_TEXTON_COLUMNS_CUH

#include "cuda/texture/texture.cuh"
#include "cuda/wgmma.cuh"
#include "kernels/lm_factors.h"

namespace texton_columns
{

using wgmma::threads;
using wgmma::tile_lines;

enum set { strong, weak, details, sets };
constexpr int set_size = 8, level_place = set_size - 1; /* in the strong set */

constexpr int scorers = 2, team_cells = 2, team_rows = team_cells * HM_CELL;
constexpr int column_rows = scorers * team_rows;
constexpr int staged_pairs = column_rows / 2 + HM_HALO, cell_pairs = HM_CELL / 2;
constexpr int first_inner_row = HM_HALO - HM_LM_DETAIL_REACH;
constexpr int inner_pairs = HM_LM_DETAIL_REACH + 1, outer_pairs = first_inner_row / 2;

/* A line holds a set for one row in fp16, or for both rows of a pair in fp8. */
enum plane { weak_fp8 = 2 * sets, planes }; /* after the even and the odd rows of each set */
using column_coordinates = uint4[planes][HM_CELL][staged_pairs];

/* A tile of the first product has the differences n, n + 8 ... n + 56 of a row. They meet the basis
 * at a shift of n less the pixel's column, so tiles of one shift are the same. */
constexpr int difference_tiles = 8, shifts = difference_tiles + HM_CELL - 1;
constexpr int basis_lines = sets * shifts * tile_lines;

/* One step takes two lines of each pixel: a pair of rows in fp16, or two pairs in fp8. */
struct step {
    bool fp8;
    set of;
    int pair; /* from the top of the pixel's surroundings */
};

constexpr int outer_steps = outer_pairs / 2, fp8_steps = 2 * outer_steps;
constexpr int steps = fp8_steps + 2 * inner_pairs + HM_HALO + 1, group_lines = steps * threads;

/* Those in fp8 come first, while the sums are small. */
__host__ __device__ constexpr step step_at(int i)
{
    if (i < fp8_steps)
        return {true, weak, 2 * i + (i < outer_steps ? 0 : inner_pairs)};
    i -= fp8_steps;
    if (i < 2 * inner_pairs)
        return {false, i < inner_pairs ? weak : details, outer_pairs + i % inner_pairs};
    return {false, strong, i - 2 * inner_pairs};
}

/* Rounds two pairs of fp16 to their upper bytes. */
__host__ __device__ inline uint32_t to_fp8(uint32_t first, uint32_t second)
{
    first += 0x00800080, second += 0x00800080;
#ifdef __CUDA_ARCH__
    return __byte_perm(first, second, 0x7531);
#else
    return (first >> 8 & 0xff) | first >> 24 << 8 | (second & 0xff00) << 8 | second >> 24 << 24;
#endif
}

/* As hm_word_kernel has them. */
void pack_basis(uint4 *to);
void pack_group(const float *weights, const float *offsets, uint4 *to);

} // namespace texton_columns

#endif

#include "cuda/texture/texton_columns.cuh"

#include <cstdlib>

namespace texton_columns
{

/* Its number in its pass. */
static int coordinate_of(set of, int place)
{
    return of == weak ? level_place + place
                      : (of == strong && place == level_place ? int(HM_LM_LEVEL) : place);
}

void pack_basis(uint4 *to)
{
    const auto &basis = hm_lm_factorise()->basis;
    for (int line = 0; line < basis_lines; line++) {
        const set of = set(line / tile_lines / shifts);
        const auto tap = [&](int depth) {
            const int i = line / tile_lines % shifts - (HM_CELL - 1) + difference_tiles * depth;
            const int coordinate = coordinate_of(of, line % tile_lines);
            return i >= 0 && i < HM_LM_DIFFERENCES ? basis[of == details][i][coordinate] : 0;
        };
        to[line] = {mma::pair(tap(0), tap(1)), mma::pair(tap(2), tap(3)), mma::pair(tap(4), tap(5)),
                    mma::pair(tap(6), tap(7))};
    }
}

static float weight_at(const float *word, set of, int row, int place)
{
    if (of != details)
        return row >= 0 && row < HM_LM_SIDE
                   ? word[row * HM_LM_COORDINATES + coordinate_of(of, place)]
                   : 0;
    const float *second_pass = word + HM_LM_SIDE * HM_LM_COORDINATES;
    return abs(row - HM_HALO) <= HM_LM_DETAIL_REACH
               ? second_pass[(row - first_inner_row) * HM_LM_DETAILS + place]
               : 0;
}

/* As left operands, by step and thread. */
void pack_group(const float *weights, const float *, uint4 *to)
{
    for (int i = 0; i < group_lines; i++) {
        const step at = step_at(i / threads);
        const int warp = i % threads / mma::warp_size, q = i % mma::warp_size / 4, t = i % 4;
        const auto pair = [&](int half, int row) {
            const float *word = weights + (warp % 2 * mma::depth + 8 * half + q) * HM_LM_WEIGHTS;
            row += 2 * at.pair - warp / 2;
            return mma::pair(weight_at(word, at.of, row, 2 * t),
                             weight_at(word, at.of, row, 2 * t + 1));
        };
        const auto part = [&](int half, int line) {
            return at.fp8 ? to_fp8(pair(half, 2 * line), pair(half, 2 * line + 1))
                          : pair(half, line);
        };
        to[i] = {part(0, 0), part(1, 0), part(0, 1), part(1, 1)};
    }
}

} // namespace texton_columns

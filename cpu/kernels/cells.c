#include "cpu/kernels/table.h"

static void count_words(const uint8_t *words, const hm_patch *patch, uint32_t *counts, int length)
{
    const size_t columns = patch->width / HM_CELL;
    for (int y = 0; y < patch->height; y++) {
        uint32_t *cell = counts + y / HM_CELL * columns * length;
        for (size_t column = 0; column < columns; column++, cell += length)
            for (int x = 0; x < HM_CELL; x++, words++)
                if (*words != HM_NO_WORD)
                    cell[*words]++;
    }
}

static bool count(hm_lane *lane, const hm_texture_plan *const plans[HM_TEXTURES],
                  const hm_patch *patch, hm_record_layout layout, uint32_t *records,
                  hm_error *error)
{
    HM_LANE_SCOPE(lane);
    const size_t pixels = (size_t)patch->width * patch->height;
    uint8_t *words = hm_lane_allocate(lane, HM_SCRATCH, pixels, error);
    if (!words)
        return false;

    memset(records, 0, pixels / HM_CELL / HM_CELL * layout.length * sizeof *records);
    HM_AT_LEVEL(hm_sum_moments)(patch, records, layout.length);
    for (int texture = 0; texture < HM_TEXTURES; texture++) {
        if (!plans[texture])
            continue;
        if (!HM_AT_LEVEL(hm_texture).words(lane, plans[texture], patch, words, error))
            return false;
        count_words(words, patch, records + layout.first_word[texture], layout.length);
    }
    return true;
}

const hm_cell_kernels HM_AT_LEVEL(hm_cells) = {.count = count};

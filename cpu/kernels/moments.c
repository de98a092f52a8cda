#include "cpu/kernels/table.h"

void HM_AT_LEVEL(hm_sum_moments)(const hm_patch *patch, uint32_t *records, int length)
{
    const size_t columns = patch->width / HM_CELL;
    for (int y = 0; y < patch->height; y++)
        for (int x = 0; x < patch->width; x++)
            records[(y / HM_CELL * columns + x / HM_CELL) * length + HM_MOMENT_PIXELS] +=
                !patch->valid || patch->valid[y * patch->width + x];
}

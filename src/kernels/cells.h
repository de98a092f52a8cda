/* A cell's record holds all that is known of its pixels, as uint32 sums that add over windows:
 * first the moments, then a count for each texton word, then one for each dense SIFT word. */
#ifndef HAMLET_KERNELS_CELLS_H
#define HAMLET_KERNELS_CELLS_H

#include "kernels/moments.h"
#include "kernels/texture.h"

HM_BEGIN_C

typedef struct hm_record_layout {
    int first_word[HM_TEXTURES]; /* where each texture's counts start */
    int length;                  /* of a record, in uint32 */
} hm_record_layout;

static inline hm_record_layout hm_record_layout_for(const hm_codebook codebooks[HM_TEXTURES])
{
    const int dsift = HM_MOMENTS + codebooks[HM_TEXTONS].words;
    const hm_record_layout layout = {{HM_MOMENTS, dsift}, dsift + codebooks[HM_DSIFT].words};
    return layout;
}

typedef struct hm_cell_kernels {
    /* Writes the record of each of the patch's cells, in raster order. The counts are those of
     * words() on the same patch; a texture whose plan is NULL counts nothing. */
    bool (*count)(hm_lane *lane, const hm_texture_plan *const plans[HM_TEXTURES],
                  const hm_patch *patch, hm_record_layout layout, uint32_t *records,
                  hm_error *error);
    /* The same, with the same results, from less than half as many bytes. NULL on the CPU. */
    bool (*count_bytes)(hm_lane *lane, const hm_texture_plan *const plans[HM_TEXTURES],
                        const hm_byte_patch *patch, hm_record_layout layout, uint32_t *records,
                        hm_error *error);
} hm_cell_kernels;

HM_END_C
#endif

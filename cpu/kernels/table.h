/* What the files of one SIMD level offer each other. */
#ifndef HAMLET_CPU_KERNELS_TABLE_H
#define HAMLET_CPU_KERNELS_TABLE_H

#include "cpu/kernels/simd.h"
#include "kernels/cells.h"

extern const struct hm_texture_kernels HM_AT_LEVEL(hm_texture);
extern const struct hm_cell_kernels HM_AT_LEVEL(hm_cells);
extern const struct hm_classifier_kernels HM_AT_LEVEL(hm_classifier);
extern const struct hm_ndvi_kernels HM_AT_LEVEL(hm_ndvi);
extern const struct hm_component_kernels HM_AT_LEVEL(hm_components);
extern const struct hm_psrm_kernels HM_AT_LEVEL(hm_psrm);
extern const struct hm_network_kernels HM_AT_LEVEL(hm_network);

/* Writes the moments of each cell of the patch, into zeroed records `length` apart. */
void HM_AT_LEVEL(hm_sum_moments)(const hm_patch *patch, uint32_t *records, int length);

#endif

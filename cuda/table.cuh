/* What the files of the CUDA back end offer each other. */
#ifndef HAMLET_CUDA_TABLE_CUH
#define HAMLET_CUDA_TABLE_CUH

#include "cuda/lane.cuh"
#include "kernels/cells.h"
#include "kernels/network.h"

extern const struct hm_texture_kernels hm_texture_cuda;
extern const struct hm_cell_kernels hm_cells_cuda;
extern const struct hm_classifier_kernels hm_classifier_cuda;
extern const struct hm_ndvi_kernels hm_ndvi_cuda;
extern const struct hm_component_kernels hm_components_cuda;
extern const struct hm_psrm_kernels hm_psrm_cuda;
extern const struct hm_network_kernels hm_network_cuda;

template <typename Patch> size_t hm_pixels_with_halo(const Patch &patch)
{
    return size_t(patch.width + 2 * HM_HALO) * (patch.height + 2 * HM_HALO);
}

/* Queues the upload of a patch; `resident` is the same patch, pointing at device memory. */
bool hm_cuda_upload_patch(hm_lane *lane, const hm_patch *patch, hm_patch *resident,
                          hm_error *error);

/* Both queue work on a resident patch, for zeroed records `length` apart in device memory.
 * `counts` points at the count of word 0 in the first record. */
bool hm_cuda_count_words(hm_lane *lane, const hm_texture_plan *plan, const hm_patch *resident,
                         uint32_t *counts, int length, hm_error *error);
void hm_cuda_sum_moments(hm_lane *lane, const hm_patch *resident, uint32_t *records, int length);

/* Queues the upload of the pixels and their folding. Gives tensor 0, in the lane's scratch. */
uint8_t *hm_cuda_fold(hm_lane *lane, const hm_network_input *input, hm_error *error);

/* Queues the network. All three buffers are on the device, and `memory` is the layout's. */
void hm_cuda_run_network(hm_lane *lane, const hm_network_plan *plan,
                         const hm_network_layout *layout, const uint8_t *input, uint8_t *memory,
                         uint8_t *records);

#endif

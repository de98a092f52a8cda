/* A patch goes up once, every kernel adds to its records, and only the records come back. */
#include "cuda/table.cuh"

bool hm_cuda_upload_patch(hm_lane *lane, const hm_patch *patch, hm_patch *resident, hm_error *error)
{
    const size_t pixels = size_t(patch->width) * patch->height;
    const size_t with_halo = size_t(patch->width + 2 * HM_HALO) * (patch->height + 2 * HM_HALO);
    *resident = *patch;
    if (!(resident->grey = hm_upload(lane, HM_SLOT_GREY, patch->grey, with_halo, error)))
        return false;
    if (patch->valid &&
        !(resident->valid = hm_upload(lane, HM_SLOT_VALID, patch->valid, pixels, error)))
        return false;
    return !patch->colour ||
           (resident->colour = hm_upload(lane, HM_SLOT_COLOUR, patch->colour, pixels, error));
}

static bool count(hm_lane *lane, const hm_texture_plan *const plans[HM_TEXTURES],
                  const hm_patch *patch, hm_record_layout layout, uint32_t *records,
                  hm_error *error)
{
    const size_t values =
        size_t(patch->width / HM_CELL) * (patch->height / HM_CELL) * layout.length;
    const size_t size = values * sizeof *records;
    hm_patch resident;
    uint32_t *sums = hm_scratch<uint32_t>(lane, HM_SLOT_RESULT, values, error);
    if (!sums || !hm_cuda_upload_patch(lane, patch, &resident, error) ||
        !hm_cuda_ok(cudaMemsetAsync(sums, 0, size, hm_stream(lane)), "clear a tile", error))
        return false;

    hm_cuda_sum_moments(lane, &resident, sums, layout.length);
    for (int texture = 0; texture < HM_TEXTURES; texture++)
        if (plans[texture] &&
            !hm_cuda_count_words(lane, plans[texture], &resident, sums + layout.first_word[texture],
                                 layout.length, error))
            return false;
    return hm_download(lane, records, sums, size, error);
}

const hm_cell_kernels hm_cells_cuda = {count};

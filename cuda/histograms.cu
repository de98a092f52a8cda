/* A warp takes one cell and 32 entries of its neighbours' records, so that its loads are
 * contiguous, and a block takes 16 cells. The sums turn round in shared memory, so that the stores
 * are contiguous too. */
#include "cuda/histograms.cuh"

namespace
{

constexpr int block_entries = 32, block_cells = 16, reach = HM_SCALES - 1;

__device__ void sum_windows(const uint32_t *centre, ptrdiff_t row, int length,
                            uint32_t (&sums)[HM_SCALES])
{
#pragma unroll
    for (int y = -reach; y <= reach; y++)
#pragma unroll
        for (int x = -reach; x <= reach; x++)
            sums[max(abs(x), abs(y))] += centre[y * row + x * length];
#pragma unroll
    for (int scale = 1; scale < HM_SCALES; scale++)
        sums[scale] += sums[scale - 1];
}

template <bool as_shares>
__global__ void __launch_bounds__(block_entries *block_cells)
    windows(hm_cell_patch cells, int length, int first, int entries, float *planes)
{
    __shared__ float turned[HM_SCALES][block_cells][block_entries + 1];
    const size_t count = size_t(cells.width) * cells.height;
    const size_t first_cell = size_t(blockIdx.x) * block_cells;
    const int first_entry = blockIdx.y * block_entries;

    size_t cell = first_cell + threadIdx.y;
    int entry = first_entry + threadIdx.x;
    if (cell < count && entry < entries) {
        const ptrdiff_t row = ptrdiff_t(cells.width + 2 * cells.halo) * length;
        const uint32_t *record = cells.records + (cell / cells.width + cells.halo) * row +
                                 (cell % cells.width + cells.halo) * length;
        uint32_t sums[HM_SCALES] = {}, pixels[HM_SCALES] = {};
        sum_windows(record + first + entry, row, length, sums);
        if (as_shares)
            sum_windows(record + HM_MOMENT_PIXELS, row, length, pixels);
#pragma unroll
        for (int scale = 0; scale < HM_SCALES; scale++) {
            const float sum = float(int32_t(sums[scale]));
            turned[scale][threadIdx.y][threadIdx.x] =
                !as_shares ? sum : (pixels[0] ? sum / float(pixels[scale]) : NAN);
        }
    }
    __syncthreads();

    const int thread = threadIdx.y * block_entries + threadIdx.x;
    cell = first_cell + thread % block_cells;
    entry = first_entry + thread / block_cells;
    if (cell < count && entry < entries)
        for (int scale = 0; scale < HM_SCALES; scale++)
            planes[(scale * entries + entry) * count + cell] =
                turned[scale][thread % block_cells][thread / block_cells];
}

template <bool as_shares>
void launch(hm_lane *lane, const hm_cell_patch *cells, int length, int first, int entries,
            float *planes)
{
    const size_t count = size_t(cells->width) * cells->height;
    const dim3 grid((count + block_cells - 1) / block_cells,
                    (entries + block_entries - 1) / block_entries);
    windows<as_shares><<<grid, dim3(block_entries, block_cells), 0, hm_stream(lane)>>>(
        *cells, length, first, entries, planes);
}

} // namespace

void hm_cuda_histograms(hm_lane *lane, const hm_cell_patch *resident, int length, int first_word,
                        int words, float *planes)
{
    launch<true>(lane, resident, length, first_word, words, planes);
}

void hm_cuda_window_sums(hm_lane *lane, const hm_cell_patch *resident, int length, float *planes)
{
    launch<false>(lane, resident, length, 0, length, planes);
}

/* A block takes 32 cells of a row and 32 entries of their records. It first sums each column of
 * cells at every scale, with threads along the entries, so that its loads are contiguous. Then it
 * sums those across, with threads along the cells, so that its stores are contiguous too. */
#include "cuda/texture/histograms.cuh"

namespace
{

constexpr int block_entries = 32, block_cells = 32, warps = 8, reach = HM_SCALES - 1;
constexpr int block_columns = block_cells + 2 * reach;

/* The entry after the last is the count of pixels. */
using column_sums = uint32_t[HM_SCALES][block_columns][block_entries + 1];

__device__ void sum_column(column_sums &sums, int column, int entry, const uint32_t *centre,
                           ptrdiff_t row)
{
    uint32_t sum = 0;
#pragma unroll
    for (int scale = 0; scale < HM_SCALES; scale++) {
        sum += scale ? __ldg(centre - scale * row) + __ldg(centre + scale * row) : __ldg(centre);
        sums[scale][column][entry] = sum;
    }
}

__device__ uint32_t sum_window(const column_sums &sums, int scale, int entry)
{
    uint32_t sum = 0;
#pragma unroll
    for (int x = -scale; x <= scale; x++)
        sum += sums[scale][threadIdx.x + reach + x][entry];
    return sum;
}

/* Equals part / whole for all counts of a window's pixels. The compiler's division would find the
 * inverse each time, and is slow where the part is 0. */
__device__ float share(float part, float whole, float inverse)
{
    const float rough = part * inverse;
    return fmaf(fmaf(-rough, whole, part), inverse, rough);
}

template <bool as_shares>
__global__ void __launch_bounds__(block_cells *warps)
    windows(hm_cell_patch cells, int length, int first, int entries, float *planes)
{
    __shared__ column_sums sums;
    const int left = blockIdx.x * block_cells, y = blockIdx.y;
    const int first_entry = blockIdx.z * block_entries;
    const int own_entries = min(block_entries, entries - first_entry);
    const ptrdiff_t row = ptrdiff_t(cells.width + 2 * cells.halo) * length;
    const auto record = [&](int column) {
        const int x = min(left + column, cells.width + 2 * reach - 1) - reach;
        return cells.records + (y + cells.halo) * row + ptrdiff_t(x + cells.halo) * length;
    };
    const int entry = first + first_entry + min(int(threadIdx.x), own_entries - 1);
#pragma unroll
    for (int column = 0; column < block_columns; column += warps)
        sum_column(sums, column + threadIdx.y, threadIdx.x, record(column + threadIdx.y) + entry,
                   row);
    if (const int column = threadIdx.y * block_cells + threadIdx.x;
        as_shares && column < block_columns)
        sum_column(sums, column, block_entries, record(column) + HM_MOMENT_PIXELS, row);
    __syncthreads();

    const int x = left + threadIdx.x;
    if (x >= cells.width)
        return;
    const size_t count = size_t(cells.width) * cells.height;
    float *own = planes + (first_entry + threadIdx.y) * count + size_t(y) * cells.width + x;
    const bool is_seen = !as_shares || sum_window(sums, 0, block_entries) > 0;
#pragma unroll
    for (int scale = 0; scale < HM_SCALES; scale++, own += entries * count) {
        const float pixels = as_shares ? float(sum_window(sums, scale, block_entries)) : 1;
        const float inverse = 1 / pixels;
#pragma unroll
        for (int i = 0; i < block_entries; i += warps) {
            const float sum = float(int32_t(sum_window(sums, scale, i + threadIdx.y)));
            if (i + int(threadIdx.y) < own_entries)
                own[i * count] = !as_shares ? sum : is_seen ? share(sum, pixels, inverse) : NAN;
        }
    }
}

template <bool as_shares>
void launch(hm_lane *lane, const hm_cell_patch *cells, int length, int first, int entries,
            float *planes)
{
    const dim3 grid((cells->width + block_cells - 1) / block_cells, cells->height,
                    (entries + block_entries - 1) / block_entries);
    windows<as_shares><<<grid, dim3(block_cells, warps), 0, hm_stream(lane)>>>(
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

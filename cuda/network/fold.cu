/* From planes of bytes to tensor 0. The host only gathers the planes from their tiles. */
#include <cstring>

#include "cuda/table.cuh"

namespace
{

constexpr int threads = 256, colours = 3, plane_rows = HM_NETWORK_FOLD / HM_INPUT_PLANES;

/* A word is one fold's share of a row. */
struct planes {
    const uint32_t *colour[colours];
    const uint32_t *valid; /* NULL if all are */
    int columns, rows;     /* of folds */
};

/* A thread makes 16 channels, from four pixels of a row. */
__global__ void fold(planes from, uint4 *tensor)
{
    const int thread = blockIdx.x * threads + threadIdx.x, plane = blockIdx.y;
    const int x = thread / plane_rows % from.columns, y = thread / plane_rows / from.columns;
    if (y >= from.rows)
        return;
    const int at =
        (y * HM_NETWORK_FOLD + plane * plane_rows + thread % plane_rows) * from.columns + x;
    const uint32_t seen = from.valid ? __vcmpne4(from.valid[at], 0) : ~0u;
    const uint32_t red = from.colour[0][at] & seen, green = from.colour[1][at] & seen,
                   blue = from.colour[2][at] & seen;
    const auto pixel = [&](int i) {
        return __byte_perm(__byte_perm(red, green, 0x40 + 0x11 * i),
                           __byte_perm(blue, seen, 0x40 + 0x11 * i), 0x5410);
    };
    tensor[plane * from.rows * from.columns * plane_rows + thread] = {pixel(0), pixel(1), pixel(2),
                                                                      pixel(3)};
}

} // namespace

uint8_t *hm_cuda_fold(hm_lane *lane, const hm_network_input *input, hm_error *error)
{
    const hm_region *pixels = input->pixels;
    const hm_window window = input->window;
    const size_t area = hm_window_area(window);
    const bool inside = size_t(hm_window_area(hm_window_intersect(window, pixels->window))) == area;
    const bool all_seen =
        inside && !(pixels->tiles->valid && hm_region_has_flag(pixels, window, 0));
    const int count = input->colour ? colours : 1;
    /* Every tile takes the same room, so that a lane's memory need not grow. */
    const size_t room = (count + 1) * area;
    auto *staged = static_cast<uint8_t *>(hm_lane_allocate(lane, HM_STAGING, room, error));
    uint8_t *tensor =
        staged ? hm_scratch<uint8_t>(lane, sizeof(uint32_t) * area + room, error) : nullptr;
    if (!tensor)
        return nullptr;
    for (int plane = 0; plane < count; plane++)
        hm_region_copy(pixels, plane, window, staged + plane * area);
    if (!inside)
        memset(staged + count * area, 0, area);
    if (!all_seen)
        hm_region_copy_valid(pixels, window, staged + count * area);

    uint8_t *resident = tensor + sizeof(uint32_t) * area;
    if (!hm_upload_to(lane, resident, staged, (count + !all_seen) * area, error))
        return nullptr;
    const auto plane = [&](int number) {
        return reinterpret_cast<const uint32_t *>(resident + number * area);
    };
    const planes from = {{plane(0), plane(1 % count), plane(2 % count)},
                         all_seen ? nullptr : plane(count),
                         int(window.width / HM_NETWORK_FOLD),
                         int(window.height / HM_NETWORK_FOLD)};
    const dim3 grid(hm_divide_up(from.columns * from.rows * plane_rows, threads), HM_INPUT_PLANES);
    fold<<<grid, threads, 0, hm_stream(lane)>>>(from, reinterpret_cast<uint4 *>(tensor));
    return tensor;
}

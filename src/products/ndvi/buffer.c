#include "products/ndvi/buffer.h"

#include <math.h>

#include "tiles/work_log.h"

static char *address(const hm_target *buffer, int64_t x, int64_t y)
{
    return buffer->data + y * buffer->line_space + x * buffer->pixel_space;
}

void hm_target_write(const hm_target *buffer, hm_window window, const void *rows, GDALDataType type)
{
    const int size = GDALGetDataTypeSizeBytes(type);
    for (int64_t row = 0; row < window.height; row++)
        GDALCopyWords64((const char *)rows + row * window.width * size, type, size,
                        address(buffer, window.x, window.y + row), buffer->type,
                        buffer->pixel_space, window.width);
}

static hm_value_type value_type_for(GDALDataType type)
{
    switch (type) {
    case GDT_Byte:
        return HM_UINT8;
    case GDT_UInt16:
        return HM_UINT16;
    case GDT_Int16:
        return HM_INT16;
    case GDT_Float32:
        return HM_FLOAT32;
    default:
        return HM_FLOAT64;
    }
}

static bool widen(hm_lane *lane, hm_ndvi_input *input, GDALDataType type, size_t count,
                  hm_error *error)
{
    double *wide = hm_lane_allocate(lane, HM_STAGING, 2 * count * sizeof *wide, error);
    if (!wide)
        return false;
    const int size = GDALGetDataTypeSizeBytes(type);
    GDALCopyWords64(input->red.values, type, size, wide, GDT_Float64, sizeof *wide, count);
    GDALCopyWords64(input->nir.values, type, size, wide + count, GDT_Float64, sizeof *wide, count);
    input->red.values = wide;
    input->nir.values = wide + count;
    return true;
}

static bool has_rows_of_floats(const hm_target *buffer)
{
    return buffer->type == GDT_Float32 && buffer->pixel_space == sizeof(float) &&
           ((uintptr_t)buffer->data | (uintptr_t)buffer->line_space) % sizeof(float) == 0;
}

bool hm_ndvi_to_buffer(hm_lane *lane, hm_ndvi_input input, GDALDataType type,
                       const hm_target *buffer, hm_window window, hm_error *error)
{
    const size_t count = hm_window_area(window);
    input.type = value_type_for(type);
    if (input.type == HM_FLOAT64 && type != GDT_Float64 && !widen(lane, &input, type, count, error))
        return false;

    const hm_ndvi_kernels *kernels = lane->device->kernels->ndvi;
    /* A call for each row costs the CPU nothing, and a GPU a round trip. */
    if (lane->device->ordinal < 0 && has_rows_of_floats(buffer)) {
        for (int64_t row = 0; row < window.height; row++) {
            const hm_ndvi_input line = hm_ndvi_input_from(&input, row * window.width);
            void *to = address(buffer, window.x, window.y + row);
            if (!kernels->compute(lane, &line, window.width, to, error))
                return false;
        }
        return true;
    }
    float *ndvi = hm_lane_allocate(lane, HM_STAGING, count * sizeof *ndvi, error);
    if (!ndvi || !kernels->compute(lane, &input, count, ndvi, error))
        return false;
    hm_target_write(buffer, window, ndvi, GDT_Float32);
    return true;
}

static hm_ndvi_band band_of(const hm_plane *plane, const void *values)
{
    return (hm_ndvi_band){values, plane->has_nodata ? plane->nodata : NAN, plane->scale,
                          plane->offset};
}

bool hm_ndvi_of_planes(hm_lane *lane, const hm_selection *selection, const char *planes,
                       const uint8_t *valid, const hm_target *buffer, hm_window window,
                       hm_error *error)
{
    const size_t plane_size = hm_window_area(window) * GDALGetDataTypeSizeBytes(selection->type);
    const hm_ndvi_input input = {.red = band_of(&selection->planes[0], planes),
                                 .nir = band_of(&selection->planes[1], planes + plane_size),
                                 .valid = valid};
    if (!hm_ndvi_to_buffer(lane, input, selection->type, buffer, window, error))
        return false;
    hm_log_work(lane->device, "ndvi", hm_window_area(window));
    return true;
}

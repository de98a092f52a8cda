#include "source/planes.h"

#include <math.h>
#include <string.h>

enum { RUN = 1024 }; /* pixels handled at a time, on the stack */

/* The first plane holds the indices. */
static void apply_palette(const hm_selection *selection, size_t count, uint8_t *planes,
                          uint8_t *valid)
{
    for (size_t i = 0; i < count; i++) {
        const uint8_t *entry = selection->palette[planes[i]];
        for (size_t plane = 0; plane < 3; plane++)
            planes[plane * count + i] = entry[plane];
        if (valid)
            valid[i] &= entry[3];
    }
}

static void restore_sign(GDALDataType type, char *plane, size_t count)
{
    const int size = GDALGetDataTypeSizeBytes(type);
    for (size_t i = 0; i < count; i++, plane += size) {
        int16_t value;
        GDALCopyWords(plane, type, 0, &value, GDT_Int16, 0, 1);
        value = (int16_t)(value > INT8_MAX ? value - 256 : value);
        GDALCopyWords(&value, GDT_Int16, 0, plane, type, 0, 1);
    }
}

void hm_decode_planes(const hm_selection *selection, const hm_view *view)
{
    const size_t count = hm_window_area(view->window);
    if (selection->palette_size)
        apply_palette(selection, count, (uint8_t *)view->data, view->valid);
    for (int i = 0; i < selection->count; i++)
        if (selection->planes[i].signed_bytes)
            restore_sign(selection->type, view->data + i * count * view->item_size, count);
}

static CPLErr read_masks(GDALDatasetH dataset, const hm_selection *selection, const hm_view *to)
{
    const hm_window w = to->window;
    const size_t count = hm_window_area(w);
    memset(to->valid, 1, count);
    if (selection->mask_count == 0)
        return CE_None;
    uint8_t *mask = VSI_MALLOC_VERBOSE(count), *valid = to->valid;
    CPLErr status = mask ? CE_None : CE_Failure;
    for (int m = 0; m < selection->mask_count && status == CE_None; m++) {
        const struct hm_mask *which = &selection->masks[m];
        if (!which->band)
            continue;
        GDALRasterBandH band = GDALGetRasterBand(dataset, which->band);
        if (!which->is_alpha)
            band = GDALGetMaskBand(band);
        status = GDALRasterIO(band, GF_Read, w.x, w.y, w.width, w.height, mask, w.width, w.height,
                              GDT_Byte, 0, 0);
        for (size_t i = 0; i < count && status == CE_None; i++)
            valid[i] &= mask[i] != 0;
        if (!which->is_alpha)
            GDALFlushRasterCache(band);
    }
    VSIFree(mask);
    return status;
}

CPLErr hm_read_planes(GDALDatasetH dataset, const hm_selection *selection, const hm_view *to)
{
    const hm_window w = to->window;
    int bands[HM_MAX_PLANES];
    for (int i = 0; i < selection->count; i++)
        bands[i] = selection->planes[i].band;
    CPLErr status = GDALDatasetRasterIOEx(
        dataset, GF_Read, w.x, w.y, w.width, w.height, to->data, w.width, w.height, selection->type,
        selection->palette_size ? 1 : selection->count, bands, 0, 0, 0, NULL);
    if (status == CE_None && to->valid)
        status = read_masks(dataset, selection, to);
    if (status == CE_None)
        hm_decode_planes(selection, to);
    return status;
}

/* Sets `is_data` where a value is not the plane's nodata; clears `valid` where it is not finite. */
static void examine(const hm_plane *plane, GDALDataType type, const void *values, int count,
                    uint8_t *restrict is_data, uint8_t *restrict valid)
{
    if (!plane->has_nodata)
        memset(is_data, 1, count);
    if (!plane->has_nodata && !GDALDataTypeIsFloating(type))
        return;
    if (type == GDT_Byte) {
        const uint8_t *bytes = values, nodata = (uint8_t)plane->nodata;
        for (int i = 0; i < count; i++)
            is_data[i] |= bytes[i] != nodata;
    } else if (type == GDT_UInt16) {
        const uint16_t *words = values, nodata = (uint16_t)plane->nodata;
        for (int i = 0; i < count; i++)
            is_data[i] |= words[i] != nodata;
    } else {
        double wide[RUN];
        GDALCopyWords(values, type, GDALGetDataTypeSizeBytes(type), wide, GDT_Float64, sizeof *wide,
                      count);
        for (int i = 0; i < count; i++) {
            is_data[i] |= wide[i] != plane->nodata;
            valid[i] &= isfinite(wide[i]) != 0;
        }
    }
}

bool hm_has_invalid_values(const hm_selection *selection)
{
    bool nodata = false;
    for (int i = 0; i < selection->count; i++)
        nodata |= selection->planes[i].has_nodata;
    return nodata || GDALDataTypeIsFloating(selection->type);
}

void hm_mark_invalid_values(const hm_selection *selection, const hm_view *view)
{
    if (!view->valid || !hm_has_invalid_values(selection))
        return;
    const size_t count = hm_window_area(view->window);
    for (size_t start = 0; start < count; start += RUN) {
        const int run = (int)hm_min(RUN, count - start);
        uint8_t is_data[RUN] = {0}, *flags = view->valid + start;
        for (int plane = 0; plane < selection->count; plane++) {
            examine(&selection->planes[plane], selection->type,
                    view->data + (plane * count + start) * view->item_size, run, is_data, flags);
            if (plane + 1 < selection->grey_count)
                continue; /* one grey band with data is enough */
            for (int i = 0; i < run; i++)
                flags[i] &= is_data[i];
            memset(is_data, 0, run);
        }
    }
}

bool hm_read_picture(const hm_picture *picture, hm_window window, hm_view *view, hm_error *error)
{
    const hm_selection *selection = picture->selection;
    const size_t size = GDALGetDataTypeSizeBytes(selection->type), count = hm_window_area(window);
    *view = (hm_view){window, size, hm_allocate(count, selection->count * size + 1, error), NULL};
    if (view->data)
        view->valid = (uint8_t *)view->data + count * selection->count * size;
    return view->data && picture->read(picture, view, error);
}

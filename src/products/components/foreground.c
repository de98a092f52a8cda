#include "products/components/foreground.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/wide_loops.h"
#include "cpu/device.h"

static const double exact_integers = 0x1p53; /* a double tells apart the integers below this */

typedef struct foreground_stage {
    hm_stage stage;
    GDALDataType type;
    hm_number value;
} foreground_stage;

bool hm_foreground_value(const hm_selection *selection, hm_number *value, hm_error *error)
{
    if (!value->given)
        return true;
    const hm_plane *plane = &selection->planes[0];
    const double asked = value->value;
    double stored;
    GDALCopyWords(&asked, GDT_Float64, 0, &stored, selection->type, 0, 1);
    GDALCopyWords(&stored, selection->type, 0, &value->value, GDT_Float64, 0, 1);

    const bool is_integer = !GDALDataTypeIsFloating(selection->type);
    if (is_integer ? value->value != asked : !isfinite(value->value))
        return hm_fail(error,
                       "band %d is %s, which cannot hold value=%.15g: give one of its values",
                       plane->band, GDALGetDataTypeName(selection->type), asked);
    if (is_integer && fabs(asked) >= exact_integers)
        return hm_fail(error,
                       "value=%.15g cannot be told from the integers next to it: renumber band %d "
                       "to below 2^53",
                       asked, plane->band);
    if (plane->has_nodata && value->value == plane->nodata)
        return hm_fail(error, "value=%.15g is the nodata of band %d: add nodata=none to label it",
                       asked, plane->band);
    return true;
}

hm_window hm_foreground_window(const hm_stage *foreground, int64_t column, int64_t row)
{
    return hm_window_intersect(hm_window_scale((hm_window){column, row, 1, 1}, HM_MASK_TILE),
                               hm_stage_extent(foreground->input));
}

static hm_window needs(const hm_stage *stage, hm_window item)
{
    return hm_foreground_window(stage, item.x, item.y);
}

/* Sets each flag to 0 or 1. */
HM_WIDE_LOOPS static void test_values(const foreground_stage *self, const void *values, int count,
                                      uint8_t *restrict flags)
{
    const bool given = self->value.given;
    const double value = given ? self->value.value : 0;
    if (self->type == GDT_Byte) {
        const uint8_t *bytes = values, byte = (uint8_t)value;
        const uint8_t if_equal = given, if_not = !given; /* as bytes, this is vectorised */
        for (int i = 0; i < count; i++)
            flags[i] = bytes[i] == byte ? if_equal : if_not;
        return;
    }
    double wide[HM_MASK_TILE];
    GDALCopyWords(values, self->type, GDALGetDataTypeSizeBytes(self->type), wide, GDT_Float64,
                  sizeof *wide, count);
    for (int i = 0; i < count; i++)
        flags[i] = (wide[i] == value) == given;
}

static void test_pixels(const foreground_stage *self, const hm_view *pixels, const hm_view *mask)
{
    const hm_window part = hm_window_intersect(pixels->window, mask->window);
    for (int64_t y = part.y; y < part.y + part.height; y++) {
        uint8_t *flags = hm_view_at(mask, 0, part.x, y);
        test_values(self, hm_view_at(pixels, 0, part.x, y), part.width, flags);
        const uint8_t *valid = pixels->valid ? hm_view_valid_at(pixels, part.x, y) : NULL;
        for (int64_t x = 0; valid && x < part.width; x++)
            flags[x] &= valid[x] != 0;
    }
}

/* Eight flags to a byte, the first in its lowest bit. */
HM_WIDE_LOOPS static void pack(const uint32_t *flags, size_t size, uint8_t *restrict bits)
{
    for (size_t i = 0; i < size; i++)
        bits[i] = (flags[2 * i] | flags[2 * i + 1] << 4) * 0x01020408 >> 24;
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *item, hm_error *error)
{
    const size_t size = stage->item_size, pixels = hm_window_area(input->window);
    void *flags = hm_lane_allocate(lane, HM_STAGING, 8 * size, error);
    if (!flags)
        return false;
    const hm_view mask = {input->window, 1, flags, NULL};
    memset(mask.data + pixels, 0, 8 * size - pixels);
    for (size_t i = 0; i < input->count; i++)
        test_pixels((const foreground_stage *)stage, &input->tiles[i], &mask);
    pack(flags, size, (uint8_t *)item->data);
    return true;
}

HM_WIDE_LOOPS static void unpack(const uint8_t *bits, size_t size, uint32_t *restrict flags)
{
    for (size_t i = 0; i < size; i++) {
        const uint32_t four_times = bits[i] * 0x01010101U;
        flags[2 * i] = four_times & 0x08040201;
        flags[2 * i + 1] = four_times & 0x80402010;
    }
}

void hm_foreground_unpack(const hm_stage *foreground, const hm_view *item, void *mask)
{
    unpack((const uint8_t *)item->data, foreground->item_size, mask);
}

int hm_foreground_runs(const hm_view *item, int width, int y, int edges[HM_MASK_TILE + 1])
{
    enum { STEP = 56 }; /* so many bits lie within eight bytes, wherever they start */
    int count = 0;
    for (int x = 0; x < width; x += STEP) {
        const size_t first = (size_t)y * width + x;
        const uint64_t wanted = (UINT64_C(1) << hm_min(STEP, width - x)) - 1;
        uint64_t bits = 0;
        if (first / 8 + sizeof bits <= item->item_size)
            memcpy(&bits, item->data + first / 8, sizeof bits);
        else
            memcpy(&bits, item->data + first / 8, item->item_size - first / 8);
        bits >>= first % 8;
        for (uint64_t changes = (bits ^ (bits << 1 | (count & 1))) & wanted; changes;
             changes &= changes - 1)
            edges[count++] = x + __builtin_ctzll(changes);
    }
    edges[count] = width;
    return (count + 1) / 2;
}

hm_stage *hm_foreground_stage(hm_stage *pixels, GDALDataType type, hm_number value, bool once,
                              hm_error *error)
{
    static const hm_stage_type kept = {.name = "foreground", .needs = needs, .compute = compute};
    static const hm_stage_type passing = {
        .name = "foreground", .needs = needs, .compute = compute, .transient = true};
    foreground_stage *self = hm_stage_create(once ? &passing : &kept, sizeof *self, pixels, error);
    if (!self)
        return NULL;
    hm_stage *stage = &self->stage;
    stage->device = hm_cpu_device(0);
    stage->width = hm_divide_up(pixels->width, HM_MASK_TILE);
    stage->height = hm_divide_up(pixels->height, HM_MASK_TILE);
    stage->tile_width = stage->tile_height = 1;
    stage->item_size = hm_divide_up(hm_window_area(hm_foreground_window(stage, 0, 0)), 8);
    self->type = type;
    self->value = value;
    if (value.given)
        hm_stage_add_to_key(stage, "value %a", value.value);
    return stage;
}

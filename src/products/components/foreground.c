#include "products/components/foreground.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/wide_loops.h"
#include "kernels/bit_rows.h"

enum { ROWS_AHEAD = 6 }; /* the processor does not foresee the jump from row to row */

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

/* One row of a tile, or the part of it that one tile of the source holds. */
typedef struct row_part {
    const uint8_t *bytes, *valid; /* `valid` may be NULL */
    int x, width;
} row_part;

/* Sets the bits of the valid pixels whose bytes are `byte`, or else of those whose are not. */
static void set_bits(row_part part, uint8_t byte, bool if_equal, uint64_t *row)
{
    const uint64_t inversion = if_equal ? UINT64_MAX : 0;
    for (int done = 0, count; done < part.width; done += count) {
        const unsigned x = part.x + done;
        count = (int)hm_min(64 - x % 64, part.width - done);
        uint64_t bits = hm_bits_unlike(part.bytes + done, count, byte) ^ inversion;
        bits &=
            part.valid ? hm_bits_unlike(part.valid + done, count, 0) : UINT64_MAX >> (64 - count);
        row[x / 64] |= bits << x % 64;
    }
}

/* Sets each flag to 0 where the value is the one given, else to 1. */
HM_WIDE_LOOPS static void compare_wide(GDALDataType type, const void *values, int count,
                                       double value, uint8_t *restrict flags)
{
    double wide[HM_MASK_TILE];
    GDALCopyWords(values, type, GDALGetDataTypeSizeBytes(type), wide, GDT_Float64, sizeof *wide,
                  count);
    for (int i = 0; i < count; i++)
        flags[i] = wide[i] != value;
}

static void prefetch(const char *bytes, int count)
{
    for (int i = 0; i < count; i += 64)
        __builtin_prefetch(bytes + i);
}

static void test_pixels(const foreground_stage *self, const hm_view *pixels, hm_window tile,
                        uint64_t *bits)
{
    const hm_window w = hm_window_intersect(pixels->window, tile);
    const double value = self->value.given ? self->value.value : 0;
    const uint8_t byte = self->type == GDT_Byte ? (uint8_t)value : 0;
    const int segments = hm_segments_in((int)tile.width);
    for (int64_t y = w.y; y < w.y + w.height; y++) {
        uint8_t flags[HM_MASK_TILE];
        row_part part = {hm_view_at(pixels, 0, w.x, y),
                         pixels->valid ? hm_view_valid_at(pixels, w.x, y) : NULL,
                         (int)(w.x - tile.x), (int)w.width};
        if (self->type != GDT_Byte) {
            compare_wide(self->type, part.bytes, part.width, value, flags);
            part.bytes = flags;
        } else if (y + ROWS_AHEAD < w.y + w.height) {
            prefetch(hm_view_at(pixels, 0, w.x, y + ROWS_AHEAD), part.width);
        }
        set_bits(part, byte, self->value.given, bits + (y - tile.y) * segments);
    }
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *item, hm_error *error)
{
    (void)lane, (void)error;
    uint64_t *bits = memset(item->data, 0, stage->item_size);
    for (size_t i = 0; i < input->count; i++)
        test_pixels((const foreground_stage *)stage, &input->tiles[i], input->window, bits);
    return true;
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
    stage->width = hm_divide_up(pixels->width, HM_MASK_TILE);
    stage->height = hm_divide_up(pixels->height, HM_MASK_TILE);
    stage->tile_width = stage->tile_height = 1;
    const hm_window largest = hm_foreground_window(stage, 0, 0);
    stage->item_size = largest.height * hm_segments_in((int)largest.width) * sizeof(uint64_t);
    self->type = type;
    self->value = value;
    if (value.given)
        hm_stage_add_to_key(stage, "value %a", value.value);
    return stage;
}

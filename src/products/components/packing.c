#include "products/components/packing.h"

#include "base/wide_loops.h"
#include "kernels/bit_rows.h"

enum { SPAN = 1024 }; /* pixels that are packed at a time; a multiple of 64 */

typedef struct packing_stage {
    hm_stage stage;
    GDALDataType type;
    hm_number value;
} packing_stage;

static hm_window needs(const hm_stage *stage, hm_window item)
{
    return hm_stage_tile_window(stage->input, item.x, item.y);
}

/* Sets the bits of the bytes that are `byte`, or else of those that are not. */
static void pack_bytes(const uint8_t *bytes, int count, uint8_t byte, bool if_equal, uint64_t *bits)
{
    const uint64_t inversion = if_equal ? UINT64_MAX : 0;
    for (; count >= 64; count -= 64, bytes += 64)
        *bits++ = hm_bits_unlike(bytes, 64, byte) ^ inversion;
    if (count)
        *bits = hm_bits_unlike(bytes, count, byte) ^ inversion >> (64 - count);
}

/* Sets each flag to 0 where the value is the one given, else to 1. */
HM_WIDE_LOOPS static void compare(GDALDataType type, const void *values, int count, double value,
                                  uint8_t *restrict flags)
{
    double wide[SPAN];
    GDALCopyWords(values, type, GDALGetDataTypeSizeBytes(type), wide, GDT_Float64, sizeof *wide,
                  count);
    for (int i = 0; i < count; i++)
        flags[i] = wide[i] != value;
}

/* `valid` may be NULL. */
static void pack_span(const packing_stage *self, const void *values, const uint8_t *valid,
                      int count, uint64_t *bits)
{
    const double value = self->value.given ? self->value.value : 0;
    if (self->type == GDT_Byte) {
        pack_bytes(values, count, (uint8_t)value, self->value.given, bits);
    } else {
        uint8_t flags[SPAN];
        compare(self->type, values, count, value, flags);
        pack_bytes(flags, count, 0, self->value.given, bits);
    }
    for (int x = 0; valid && x < count; x += 64)
        bits[x / 64] &= hm_bits_unlike(valid + x, (int)hm_min(count - x, 64), 0);
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *item, hm_error *error)
{
    (void)lane, (void)error;
    const hm_view *pixels = &input->tiles[0];
    const hm_window w = pixels->window;
    uint64_t *row = (uint64_t *)item->data;
    for (int64_t y = w.y; y < w.y + w.height; y++, row += hm_segments_in((int)w.width))
        for (int64_t x = 0; x < w.width; x += SPAN)
            pack_span((const packing_stage *)stage, hm_view_at(pixels, 0, w.x + x, y),
                      pixels->valid ? hm_view_valid_at(pixels, w.x + x, y) : NULL,
                      (int)hm_min(w.width - x, SPAN), row + x / 64);
    return true;
}

hm_stage *hm_packing_stage(hm_stage *pixels, GDALDataType type, hm_number value, hm_error *error)
{
    static const hm_stage_type packing = {
        .name = "packed foreground", .needs = needs, .compute = compute, .transient = true};
    packing_stage *self = hm_stage_create(&packing, sizeof *self, pixels, error);
    if (!self)
        return NULL;
    hm_stage *stage = &self->stage;
    const hm_window tiles = hm_stage_tiles_in(pixels, hm_stage_extent(pixels));
    stage->width = tiles.width;
    stage->height = tiles.height;
    stage->tile_width = stage->tile_height = 1;
    stage->item_size = hm_min(pixels->tile_height, pixels->height) * sizeof(uint64_t) *
                       hm_segments_in((int)hm_min(pixels->tile_width, pixels->width));
    self->type = type;
    self->value = value;
    if (value.given)
        hm_stage_add_to_key(stage, "value %a", value.value);
    /* The items of another grid hold other pixels. */
    hm_stage_add_to_key(stage, "tiles of %lld x %lld from %lld", (long long)pixels->tile_width,
                        (long long)pixels->tile_height, (long long)pixels->shift);
    return stage;
}

#include "products/components/foreground.h"

#include <math.h>
#include <string.h>

#include "kernels/bit_rows.h"
#include "products/components/packing.h"

static const double exact_integers = 0x1p53; /* a double tells apart the integers below this */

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

static const hm_stage *pixels_of(const hm_stage *foreground)
{
    return foreground->input->input;
}

hm_window hm_foreground_extent(const hm_stage *foreground)
{
    return hm_stage_extent(pixels_of(foreground));
}

hm_window hm_foreground_window(const hm_stage *foreground, int64_t column, int64_t row)
{
    return hm_window_intersect(hm_window_scale((hm_window){column, row, 1, 1}, HM_MASK_TILE),
                               hm_foreground_extent(foreground));
}

static hm_window needs(const hm_stage *stage, hm_window item)
{
    return hm_stage_tiles_in(pixels_of(stage), hm_foreground_window(stage, item.x, item.y));
}

/* Adds the bits that two windows share, a column of segments at a time. */
static void copy_bits(const uint64_t *from, hm_window source, uint64_t *to, hm_window target)
{
    const hm_window w = hm_window_intersect(source, target);
    const size_t from_step = hm_segments_in((int)source.width);
    const size_t to_step = hm_segments_in((int)target.width);
    from += (w.y - source.y) * from_step;
    to += (w.y - target.y) * to_step;
    for (int64_t x = w.x, count; x < w.x + w.width; x += count) {
        const int64_t from_x = x - source.x, to_x = x - target.x;
        count = hm_min(64 - hm_max(from_x % 64, to_x % 64), w.x + w.width - x);
        const uint64_t wanted = UINT64_MAX >> (64 - count);
        for (int64_t y = 0; y < w.height; y++)
            to[y * to_step + to_x / 64] |=
                (from[y * from_step + from_x / 64] >> from_x % 64 & wanted) << to_x % 64;
    }
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *item, hm_error *error)
{
    (void)lane, (void)error;
    uint64_t *bits = memset(item->data, 0, stage->item_size);
    const hm_window tile = hm_foreground_window(stage, item->window.x, item->window.y);
    for (const hm_view *packed = input->tiles; packed < input->tiles + input->count; packed++)
        copy_bits((const uint64_t *)packed->data,
                  hm_stage_tile_window(pixels_of(stage), packed->window.x, packed->window.y), bits,
                  tile);
    return true;
}

hm_stage *hm_foreground_stage(hm_stage *pixels, GDALDataType type, hm_number value, bool once,
                              hm_error *error)
{
    static const hm_stage_type kept = {.name = "foreground", .needs = needs, .compute = compute};
    static const hm_stage_type passing = {
        .name = "foreground", .needs = needs, .compute = compute, .transient = true};
    hm_stage *packed = hm_packing_stage(pixels, type, value, error);
    hm_stage *stage =
        packed ? hm_stage_create(once ? &passing : &kept, sizeof *stage, packed, error) : NULL;
    if (!stage)
        return NULL;
    stage->width = hm_divide_up(pixels->width, HM_MASK_TILE);
    stage->height = hm_divide_up(pixels->height, HM_MASK_TILE);
    const hm_window largest = hm_foreground_window(stage, 0, 0);
    stage->item_size = largest.height * hm_segments_in((int)largest.width) * sizeof(uint64_t);
    return stage;
}

#include "products/network/seen.h"

#include <string.h>

static bool copy_validity(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                          const hm_view *tile, hm_error *error)
{
    (void)stage, (void)lane, (void)error;
    hm_region_copy_valid(input, tile->window, tile->valid);
    return true;
}

hm_stage *hm_validity_stage(hm_stage *pixels, hm_error *error)
{
    /* It is kept on disk so that the network's stored tiles can be used without decoding. */
    static const hm_stage_type type = {
        .name = "validity", .compute = copy_validity, .costly = true, .uses_uncounted = true};
    hm_stage *stage = hm_stage_create(&type, sizeof *stage, pixels, error);
    if (stage) {
        stage->shift = pixels->shift;
        stage->planes = 0;
        stage->masked = true;
    }
    return stage;
}

typedef struct seen_stage {
    hm_stage stage;
    int64_t reduce, enlarge; /* one of its pixels is reduce / enlarge of the source's */
    bool drops_slivers;
} seen_stage;

static hm_window needs(const hm_stage *stage, hm_window tile)
{
    const seen_stage *self = (const seen_stage *)stage;
    const hm_window fine = hm_window_scale(tile, self->reduce);
    const int64_t x = fine.x / self->enlarge, y = fine.y / self->enlarge;
    return (hm_window){x, y, hm_divide_up(fine.x + fine.width, self->enlarge) - x,
                       hm_divide_up(fine.y + fine.height, self->enlarge) - y};
}

static bool is_half_valid(const hm_region *input, hm_window pixels)
{
    int64_t valid = 0;
    for (const hm_view *tile = input->tiles; tile < input->tiles + input->count; tile++) {
        const hm_window part = hm_window_intersect(tile->window, pixels);
        for (int64_t y = part.y; part.width > 0 && y < part.y + part.height; y++) {
            const uint8_t *row = hm_view_valid_at(tile, part.x, y);
            for (int64_t i = 0; i < part.width; i++)
                valid += row[i] != 0;
        }
    }
    return 2 * valid >= hm_window_area(hm_window_intersect(pixels, input->window));
}

/* It halves the window until what lies under it is all valid, or all invalid. */
static void fill(const seen_stage *self, const hm_region *input, const hm_view *tile, hm_window w)
{
    const hm_window under = needs(&self->stage, w);
    const bool some = hm_region_has_flag(input, under, 1);
    const bool mixed = some && hm_region_has_flag(input, under, 0);
    if (mixed && hm_window_area(w) > 1) {
        const int64_t left = w.width > w.height ? w.width / 2 : 0, top = left ? 0 : w.height / 2;
        fill(self, input, tile, (hm_window){w.x, w.y, left ? left : w.width, top ? top : w.height});
        fill(self, input, tile, (hm_window){w.x + left, w.y + top, w.width - left, w.height - top});
        return;
    }
    const bool seen = mixed && self->drops_slivers ? is_half_valid(input, under) : some;
    for (int64_t y = w.y; y < w.y + w.height; y++)
        memset(hm_view_at(tile, 0, w.x, y), seen, w.width);
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *tile, hm_error *error)
{
    (void)lane, (void)error;
    fill((const seen_stage *)stage, input, tile, tile->window);
    return true;
}

hm_stage *hm_seen_stage(hm_stage *validity, const hm_working_grid *working, int unit,
                        bool drops_slivers, int side, hm_error *error)
{
    static const hm_stage_type type = {
        .name = "seen", .needs = needs, .compute = compute, .transient = true};
    seen_stage *self = hm_stage_create(&type, sizeof *self, validity, error);
    if (!self)
        return NULL;
    hm_stage *stage = &self->stage;
    self->reduce = (int64_t)working->factor.reduce * unit;
    self->enlarge = working->factor.enlarge;
    self->drops_slivers = drops_slivers;
    stage->width = hm_divide_up(working->width, unit);
    stage->height = hm_divide_up(working->height, unit);
    stage->tile_width = stage->tile_height = hm_clamp(side * self->enlarge / self->reduce, 1, side);
    stage->item_size = 1;
    hm_stage_add_to_key(stage, "%lld/%lld %d", (long long)self->reduce, (long long)self->enlarge,
                        drops_slivers);
    return stage;
}

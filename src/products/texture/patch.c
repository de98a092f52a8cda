/* From working pixels to a patch: the stretch, the holes and the edges. Both devices get their
 * patches from here, so they see the same bits. */
#include "products/texture/patch.h"

#include <math.h>
#include <string.h>

#include "base/wide_loops.h"

enum { RUN = 640 };

/* A run of a row, as floats. */
typedef struct run {
    int count;
    float planes[HM_MAX_PLANES][RUN];
} run;

static void load(const hm_radiometry *radiometry, const hm_view *tile, int planes, int64_t x,
                 int64_t y, run *values)
{
    for (int plane = 0; plane < planes; plane++)
        GDALCopyWords(hm_view_at(tile, plane, x, y), radiometry->type, (int)tile->item_size,
                      values->planes[plane], GDT_Float32, sizeof(float), values->count);
}

/* NaN gives 0. */
static inline float clamp(float value, float most)
{
    value = value > 0 ? value : 0;
    return value < most ? value : most;
}

typedef void converter(const hm_radiometry *radiometry, const hm_view *tile, int64_t x, int64_t y,
                       int count, void *to);

HM_WIDE_LOOPS static void to_grey(const hm_radiometry *radiometry, const hm_view *tile, int64_t x,
                                  int64_t y, int count, void *to)
{
    const float low = (float)radiometry->range.low,
                scale = (float)(1 / (radiometry->range.high - radiometry->range.low));
    float *restrict grey = to;
    if (radiometry->type == GDT_Byte && radiometry->selection.grey_count == 3) {
        const uint8_t *red = hm_view_at(tile, 0, x, y), *green = hm_view_at(tile, 1, x, y),
                      *blue = hm_view_at(tile, 2, x, y);
        for (int i = 0; i < count; i++)
            grey[i] = clamp((hm_grey(red[i], green[i], blue[i]) - low) * scale, 1);
        return;
    }

    run values;
    values.count = count;
    load(radiometry, tile, radiometry->selection.grey_count, x, y, &values);
    float *first = values.planes[0];
    if (radiometry->selection.grey_count == 3)
        for (int i = 0; i < count; i++)
            first[i] = hm_grey(first[i], values.planes[1][i], values.planes[2][i]);
    for (int i = 0; i < count; i++)
        grey[i] = clamp((first[i] - low) * scale, 1);
}

static void ndvi_bytes(const hm_radiometry *radiometry, const run *values, uint8_t *bytes)
{
    const int first = radiometry->selection.grey_count;
    const hm_plane *red = &radiometry->selection.planes[first], *nir = red + 1;
    for (int i = 0; i < values->count; i++) {
        const float r = values->planes[first][i] * (float)red->scale + (float)red->offset;
        const float n = values->planes[first + 1][i] * (float)nir->scale + (float)nir->offset;
        const bool defined = fabsf(n + r) > 1e-6f * (fabsf(n) + fabsf(r));
        bytes[i] =
            defined ? (uint8_t)clamp(127.5f * ((n - r) / (n + r) + 1) + 0.5f, 255) : HM_NO_NDVI;
    }
}

static bool is_unstretched(const hm_radiometry *radiometry)
{
    return radiometry->type == GDT_Byte && radiometry->range.low == 0 &&
           radiometry->range.high == 255;
}

HM_WIDE_LOOPS static void to_colour(const hm_radiometry *radiometry, const hm_view *tile, int64_t x,
                                    int64_t y, int count, void *to)
{
    const hm_selection *selection = &radiometry->selection;
    const bool as_they_are = is_unstretched(radiometry);
    const bool has_ndvi = selection->count > selection->grey_count;
    run values;
    values.count = count;
    if (!as_they_are || has_ndvi)
        load(radiometry, tile, selection->count, x, y, &values);

    const float low = (float)radiometry->range.low,
                scale = (float)(255 / (radiometry->range.high - radiometry->range.low));
    uint8_t bytes[3][RUN], ndvi[RUN];
    const uint8_t *channels[3];
    for (int c = 0; c < 3; c++) {
        const int plane = c < selection->grey_count ? c : 0;
        channels[c] = as_they_are ? hm_view_at(tile, plane, x, y) : bytes[plane];
        if (!as_they_are && plane == c)
            for (int i = 0; i < count; i++)
                bytes[c][i] = (uint8_t)clamp((values.planes[c][i] - low) * scale + 0.5f, 255);
    }
    memset(ndvi, HM_NO_NDVI, count);
    if (has_ndvi)
        ndvi_bytes(radiometry, &values, ndvi);

    hm_colour *restrict colour = to;
    for (int i = 0; i < count; i++)
        colour[i] = (hm_colour){channels[0][i], channels[1][i], channels[2][i], ndvi[i]};
}

/* Converts what the region has of the view's window. */
static void convert(const hm_radiometry *radiometry, const hm_region *region, converter *each,
                    const hm_view *to)
{
    for (const hm_view *tile = region->tiles; tile < region->tiles + region->count; tile++) {
        const hm_window part =
            hm_window_intersect(hm_window_intersect(to->window, region->window), tile->window);
        for (int64_t y = part.y; y < part.y + part.height; y++)
            for (int64_t x = part.x; x < part.x + part.width; x += RUN)
                each(radiometry, tile, x, y, (int)hm_min(RUN, part.x + part.width - x),
                     hm_view_at(to, 0, x, y));
    }
}

/* Gives each unknown value of a line the nearest known one within the halo, the earlier of two. */
static void fill_line(float *grey, uint8_t *known, int64_t count, int64_t stride)
{
    for (int64_t start = 0; start < count; start++) {
        if (known[start * stride])
            continue;
        int64_t end = start;
        while (end < count && !known[end * stride])
            end++;
        for (int64_t i = start; i < end; i++) {
            const int64_t back = start > 0 ? i - start + 1 : INT64_MAX,
                          ahead = end < count ? end - i : INT64_MAX;
            if (hm_min(back, ahead) <= HM_HALO) {
                grey[i * stride] = grey[(back <= ahead ? start - 1 : end) * stride];
                known[i * stride] = 1;
            }
        }
        start = end;
    }
}

/* After this, all that a valid pixel's filters reach is filled. What lies beyond takes the mean,
 * which only keeps the kernels' rounding errors small. */
void hm_fill_holes(float *grey, uint8_t *known, int64_t width, int64_t height)
{
    for (int64_t y = 0; y < height; y++)
        fill_line(grey + y * width, known + y * width, width, 1);
    for (int64_t x = 0; x < width; x++)
        fill_line(grey + x, known + x, height, width);
    double sum = 0, count = 0;
    for (int64_t i = 0; i < width * height; i++) {
        sum += known[i] ? grey[i] : 0;
        count += known[i];
    }
    for (int64_t i = 0; i < width * height; i++)
        grey[i] = known[i] ? grey[i] : (float)(sum / count);
}

/* Pinning memory is slow, so every buffer is large enough for a whole tile. */
static void *staging(hm_lane *lane, hm_window window, size_t item_size, hm_error *error)
{
    const int64_t side = HM_TILE + 4 * HM_HALO;
    return hm_lane_allocate(lane, HM_STAGING,
                            hm_max(hm_window_area(window), side * side) * item_size, error);
}

/* A pixel in the halo is filled from up to a halo further out, as it is in its own tile. */
static bool convert_with_holes(const hm_radiometry *radiometry, const hm_region *region,
                               hm_lane *lane, const hm_view *grey, hm_error *error)
{
    const hm_window around =
        hm_window_intersect(hm_window_grow(grey->window, HM_HALO), region->window);
    hm_view wide = {around, sizeof(float), staging(lane, around, sizeof(float) + 1, error), NULL};
    if (!wide.data)
        return false;
    wide.valid = (uint8_t *)wide.data + hm_window_area(around) * sizeof(float);
    convert(radiometry, region, to_grey, &wide);
    hm_region_copy_valid(region, around, wide.valid);
    hm_fill_holes((float *)wide.data, wide.valid, around.width, around.height);
    hm_region_copy(&(hm_region){around, 1, &wide}, 0, grey->window, grey->data);
    return true;
}

static void repeat_edges(const hm_view *grey, hm_window inside)
{
    const hm_window all = grey->window;
    const int64_t left = inside.x - all.x, right = left + inside.width;
    for (int64_t y = inside.y; y < inside.y + inside.height; y++) {
        float *row = hm_view_at(grey, 0, all.x, y);
        for (int64_t x = 0; x < left; x++)
            row[x] = row[left];
        for (int64_t x = right; x < all.width; x++)
            row[x] = row[right - 1];
    }
    for (int64_t y = all.y; y < all.y + all.height; y++) {
        const int64_t nearest = hm_clamp(y, inside.y, inside.y + inside.height - 1);
        if (nearest != y)
            memcpy(hm_view_at(grey, 0, all.x, y), hm_view_at(grey, 0, all.x, nearest),
                   all.width * sizeof(float));
    }
}

bool hm_fail_without_range(hm_error *error)
{
    return hm_fail(error, "the source has too few valid pixels to find its range from a sample: "
                          "set range=lo,hi");
}

bool hm_make_patch(const hm_radiometry *radiometry, const hm_stage *pixels, const hm_region *region,
                   hm_window window, hm_lane *lane, hm_patch *patch, bool *empty, hm_error *error)
{
    if ((*empty = pixels->masked && !hm_region_has_flag(region, window, 1)))
        return true;
    if (!radiometry->range.given)
        return hm_fail_without_range(error);

    const hm_window padded = {window.x, window.y, hm_round_up(window.width, HM_CELL),
                              hm_round_up(window.height, HM_CELL)};
    const hm_window reach = hm_window_grow(padded, HM_HALO),
                    inside = hm_window_intersect(reach, region->window);
    const hm_view grey = {reach, sizeof(float), staging(lane, reach, sizeof(float), error), NULL};
    if (!grey.data)
        return false;
    const bool holes = pixels->masked && hm_region_has_flag(region, inside, 0);
    if (!holes)
        convert(radiometry, region, to_grey, &grey);
    else if (!convert_with_holes(radiometry, region, lane, &grey, error))
        return false;
    repeat_edges(&grey, inside);
    *patch = (hm_patch){(int)padded.width, (int)padded.height, (float *)grey.data, NULL, NULL};

    const hm_region own = {hm_window_intersect(window, region->window), region->count,
                           region->tiles};
    const bool is_padded = hm_window_area(own.window) < hm_window_area(padded);
    if (holes || is_padded) {
        uint8_t *valid = staging(lane, padded, 1, error);
        if (!(patch->valid = valid))
            return false;
        memset(valid, 0, hm_window_area(padded));
        hm_region_copy_valid(&own, padded, valid);
    }
    if (radiometry->colour) {
        const hm_view colour = {padded, sizeof(hm_colour),
                                staging(lane, padded, sizeof(hm_colour), error), NULL};
        if (!(patch->colour = (hm_colour *)colour.data))
            return false;
        if (is_padded)
            memset(colour.data, 0, hm_window_area(padded) * sizeof(hm_colour));
        convert(radiometry, &own, to_colour, &colour);
    }
    return true;
}

bool hm_has_byte_patch(const hm_radiometry *radiometry, const hm_stage *pixels,
                       const hm_region *region, hm_window window)
{
    const hm_window reach = hm_window_grow(window, HM_HALO);
    return is_unstretched(radiometry) && radiometry->selection.grey_count == 3 &&
           radiometry->selection.count == 3 && window.width % HM_CELL == 0 &&
           window.height % HM_CELL == 0 && hm_window_holds(region->window, reach) &&
           !(pixels->masked && hm_region_has_flag(region, reach, 0));
}

bool hm_make_byte_patch(const hm_radiometry *radiometry, const hm_region *region, hm_window window,
                        hm_lane *lane, hm_byte_patch *patch, hm_error *error)
{
    const hm_window reach = hm_window_grow(window, HM_HALO);
    uint8_t *planes = staging(lane, reach, sizeof(float), error);
    for (int plane = 0; planes && plane < 3; plane++)
        hm_region_copy(region, plane, reach, planes + plane * hm_window_area(reach));
    *patch = (hm_byte_patch){(int)window.width, (int)window.height, planes, radiometry->colour};
    return planes != NULL;
}

void hm_radiometry_add_to_key(const hm_radiometry *radiometry, hm_stage *stage)
{
    hm_stage_add_to_key(stage, "range %d %a %a colour %d", radiometry->range.given,
                        radiometry->range.low, radiometry->range.high, radiometry->colour);
    for (int i = radiometry->selection.grey_count; i < radiometry->selection.count; i++)
        hm_stage_add_to_key(stage, "scaled %a %a", radiometry->selection.planes[i].scale,
                            radiometry->selection.planes[i].offset);
}

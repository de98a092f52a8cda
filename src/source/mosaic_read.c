#include "source/mosaic_read.h"

#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "source/fitness.h"
#include "tiles/pool.h"

typedef struct reading {
    const hm_mosaic *mosaic;
    const hm_mosaic_member *member;
    const hm_selection *selection;
    const hm_view *to;
} reading;

static CPLErr read_own_planes(GDALDatasetH dataset, void *context)
{
    const reading *self = context;
    const hm_mosaic_member *member = self->member;
    /* A warp has applied the options, and has no bands but those that were chosen. */
    const hm_band_options none = {.nodata = {HM_NODATA_NONE, 0}};
    hm_selection own;
    hm_select_in_scene(dataset, member->is_warped ? &none : &self->mosaic->options,
                       member->any_plane, self->selection, member->bands, &own);
    if (member->is_warped)
        own.masks[own.mask_count++] = (struct hm_mask){own.planes[0].band, false};
    const CPLErr status = hm_read_planes(dataset, &own, self->to);
    if (status == CE_None)
        hm_mark_invalid_values(&own, self->to);
    return status;
}

static bool read_scene(const hm_picture *picture, const hm_view *to, hm_error *error)
{
    const hm_mosaic *mosaic = picture->context;
    reading self = {mosaic, &mosaic->members[picture->number], picture->selection, to};
    return hm_raster_read(&self.member->raster, to->window, read_own_planes, &self, error);
}

static hm_picture picture_of(const hm_mosaic *mosaic, int64_t number, const hm_selection *selection,
                             hm_layout layout)
{
    const hm_window box = mosaic->windows[number];
    return (hm_picture){.extent = {0, 0, box.width, box.height},
                        .selection = selection,
                        .layout = layout,
                        .number = number,
                        .read = read_scene,
                        .context = mosaic};
}

/* Gives `to` the valid pixels of `from` where it has none yet. */
static void fill_from(const hm_view *from, int planes, const hm_view *to)
{
    const hm_window w = from->window;
    for (int64_t y = w.y; y < w.y + w.height; y++) {
        const uint8_t *offered = hm_view_valid_at(from, w.x, y);
        uint8_t *taken = hm_view_valid_at(to, w.x, y);
        const bool whole = !memchr(offered, 0, w.width) && !memchr(taken, 1, w.width);
        for (int64_t start = 0, end; start < w.width; start = end + 1) {
            for (end = whole ? w.width : start; end < w.width && offered[end] && !taken[end];)
                end++;
            if (end == start)
                continue;
            for (int plane = 0; plane < planes; plane++)
                memcpy(hm_view_at(to, plane, w.x + start, y),
                       hm_view_at(from, plane, w.x + start, y), (end - start) * to->item_size);
            memset(taken + start, 1, end - start);
        }
    }
}

static int from_the_top(const void *a, const void *b)
{
    const hm_window *first = *(const hm_window *const *)a, *second = *(const hm_window *const *)b;
    return (first < second) - (first > second);
}

bool hm_mosaic_read(const hm_mosaic *mosaic, const hm_selection *selection, hm_layout layout,
                    hm_collar_cache *collars, const hm_view *to, hm_error *error)
{
    int count;
    const hm_window **boxes = hm_mosaic_search(mosaic, to->window, &count);
    if (count > 1)
        qsort((void *)boxes, count, sizeof(hm_window *), from_the_top);
    /* Most tiles lie within the top scene, which is then read in place. */
    const bool is_within = count > 0 && !mosaic->members[boxes[0] - mosaic->windows].is_left_out &&
                           hm_window_holds(*boxes[0], to->window);
    if (!is_within) {
        memset(to->data, 0, hm_window_area(to->window) * selection->count * to->item_size);
        memset(to->valid, 0, hm_window_area(to->window));
    }
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        const hm_window box = *boxes[i], part = hm_window_intersect(box, to->window);
        const int64_t number = boxes[i] - mosaic->windows;
        const bool in_place = is_within && i == 0;
        if (!in_place && (mosaic->members[number].is_left_out ||
                          !hm_region_has_flag(&(hm_region){to->window, 1, to}, part, 0)))
            continue;
        const hm_picture picture = picture_of(mosaic, number, selection, layout);
        hm_view view = *to;
        view.window = (hm_window){part.x - box.x, part.y - box.y, part.width, part.height};
        ok = (in_place ? read_scene(&picture, &view, error)
                       : hm_read_picture(&picture, view.window, &view, error)) &&
             (!selection->collar_pixel_size || hm_clear_collar(&picture, collars, &view, error));
        if (in_place)
            continue;
        view.window = part;
        if (ok)
            fill_from(&view, selection->count, to);
        free(view.data);
    }
    CPLFree((void *)boxes);
    return ok;
}

typedef struct screening {
    const hm_mosaic *mosaic;
    const hm_selection *selection;
    hm_layout layout;
    const char **reasons;
} screening;

static bool screen(void *context, int64_t number, hm_error *error)
{
    const screening *self = context;
    const hm_scene_file *file = &self->mosaic->list.scenes[number];
    hm_selection selection = *self->selection;
    if (file->band_count == 1)
        selection.count = selection.grey_count = 1;
    const hm_picture picture = picture_of(self->mosaic, number, &selection, self->layout);
    /* Colour is seldom a mask, and one that covers no scene is nearly all collar. */
    return (file->band_count > 1 && !file->covers_others) ||
           hm_judge_pixels(&picture, &self->reasons[number], error);
}

bool hm_screen_scenes(hm_mosaic *mosaic, const hm_selection *selection, hm_layout layout,
                      hm_error *error)
{
    if (mosaic->is_screened)
        return true;
    hm_scene_list *list = &mosaic->list;
    screening self = {mosaic, selection, layout,
                      (const char **)hm_allocate(list->count, sizeof(char *), error)};
    bool ok = self.reasons && hm_parallel_for((int64_t)list->count, screen, &self, error);
    for (size_t i = 0, unfit = 0; ok && i < list->count; i++)
        if (self.reasons[i] && (++unfit == list->count || list->scenes[i].replaces_others))
            ok = hm_fail(error, "%s is not imagery, since %s: take it out of the folder",
                         list->scenes[i].name, self.reasons[i]);
    const int named = CSLCount(list->left_out);
    for (size_t i = 0; ok && i < list->count; i++)
        if (self.reasons[i]) {
            mosaic->members[i].is_left_out = true;
            hm_note_unfit(list, list->scenes[i].name, self.reasons[i]);
        }
    hm_warn_of_left_out(list, named);
    free((void *)self.reasons);
    return mosaic->is_screened = ok;
}

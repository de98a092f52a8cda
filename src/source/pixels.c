#include "source/pixels.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_conv.h>

#include "source/exclusion.h"
#include "source/thumbnail.h"
#include "tiles/work_log.h"

enum {
    RUN = 1024, /* pixels handled at a time, on the stack */
    FILES_CHECKED_PER_TILE = 64,
    REMOTE_MOSAIC_PATIENCE = 30 /* seconds */
};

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

typedef struct reading {
    const hm_selection *selection;
    hm_window window;
    void *planes;
    uint8_t *valid;
} reading;

static CPLErr read_masks(GDALDatasetH dataset, const reading *self)
{
    const hm_window w = self->window;
    const size_t count = hm_window_area(w);
    memset(self->valid, 1, count);
    if (self->selection->mask_count == 0)
        return CE_None;
    uint8_t *mask = VSI_MALLOC_VERBOSE(count), *valid = self->valid;
    CPLErr status = mask ? CE_None : CE_Failure;
    for (int m = 0; m < self->selection->mask_count && status == CE_None; m++) {
        const struct hm_mask *which = &self->selection->masks[m];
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

static CPLErr read_planes(GDALDatasetH dataset, void *context)
{
    const reading *self = context;
    const hm_selection *selection = self->selection;
    const hm_window w = self->window;
    int bands[HM_MAX_PLANES];
    for (int i = 0; i < selection->count; i++)
        bands[i] = selection->planes[i].band;
    const CPLErr status = GDALDatasetRasterIOEx(
        dataset, GF_Read, w.x, w.y, w.width, w.height, self->planes, w.width, w.height,
        selection->type, selection->palette_size ? 1 : selection->count, bands, 0, 0, 0, NULL);
    return status == CE_None && self->valid ? read_masks(dataset, self) : status;
}

/* `region` is of a nested product's stage, and `to` has a plane for each of the selection's. */
static void copy_bands(const hm_selection *selection, const hm_region *region, const hm_view *to)
{
    const hm_window window = to->window;
    for (int i = 0; i < (selection->palette_size ? 1 : selection->count); i++)
        hm_region_copy(region, selection->planes[i].band - 1, window,
                       hm_view_at(to, i, window.x, window.y));
}

static bool copy_tile(void *context, const hm_view *tile, hm_error *error)
{
    (void)error;
    const reading *self = context;
    copy_bands(self->selection, &(hm_region){tile->window, 1, tile},
               &(hm_view){self->window, tile->item_size, self->planes, NULL});
    return true;
}

bool hm_selection_read(hm_source *source, const hm_selection *selection, hm_window window,
                       void *planes, uint8_t *valid, hm_error *error)
{
    reading self = {selection, window, planes, valid};
    hm_stage *nested = hm_source_stage(source);
    if (nested ? !hm_scan(nested, window, copy_tile, &self, NULL, error)
               : !hm_source_read(source, window, read_planes, &self, error))
        return false;
    if (nested && valid)
        memset(valid, 1, hm_window_area(window));
    const size_t count = hm_window_area(window), size = GDALGetDataTypeSizeBytes(selection->type);
    if (selection->palette_size)
        apply_palette(selection, count, planes, valid);
    for (int i = 0; i < selection->count; i++)
        if (selection->planes[i].signed_bytes)
            restore_sign(selection->type, (char *)planes + i * count * size, count);
    hm_exclusion *exclusion = hm_source_exclusion(source);
    return !valid || !exclusion || hm_exclude(exclusion, window, valid, error);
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

void hm_selection_mark_invalid(const hm_selection *selection, const void *planes, size_t count,
                               uint8_t *valid)
{
    const size_t size = GDALGetDataTypeSizeBytes(selection->type);
    for (size_t start = 0; start < count; start += RUN) {
        const int run = (int)hm_min(RUN, count - start);
        uint8_t is_data[RUN] = {0}, *flags = valid + start;
        for (int plane = 0; plane < selection->count; plane++) {
            examine(&selection->planes[plane], selection->type,
                    (const char *)planes + (plane * count + start) * size, run, is_data, flags);
            if (plane + 1 < selection->grey_count)
                continue; /* one grey band with data is enough */
            for (int i = 0; i < run; i++)
                flags[i] &= is_data[i];
            memset(is_data, 0, run);
        }
    }
}

static bool can_be_invalid(const hm_selection *selection)
{
    bool nodata = false;
    for (int i = 0; i < selection->count; i++)
        nodata |= selection->planes[i].has_nodata;
    return nodata || selection->mask_count || selection->palette_size ||
           GDALDataTypeIsFloating(selection->type);
}

typedef struct pixel_stage {
    hm_stage stage;
    hm_source *source; /* if it is a product, its pixels come from the stage's input */
    hm_selection selection;
    hm_dependencies dependencies;
    atomic_bool changed;
} pixel_stage;

static void copy_nested(const hm_selection *selection, const hm_region *input, const hm_view *tile)
{
    const hm_window window = tile->window;
    copy_bands(selection, input, tile);
    if (tile->valid)
        memset(tile->valid, 1, hm_window_area(window));
    if (selection->palette_size)
        apply_palette(selection, hm_window_area(window), (uint8_t *)tile->data, tile->valid);
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *tile, hm_error *error)
{
    (void)lane;
    const pixel_stage *self = (const pixel_stage *)stage;
    if (stage->input) {
        hm_exclusion *exclusion = hm_source_exclusion(self->source);
        copy_nested(&self->selection, input, tile);
        if (exclusion && !hm_exclude(exclusion, tile->window, tile->valid, error))
            return false;
    } else {
        if (!hm_selection_read(self->source, &self->selection, tile->window, tile->data,
                               tile->valid, error))
            return false;
        hm_log_work(NULL, "source", hm_window_area(tile->window));
    }
    if (tile->valid)
        hm_selection_mark_invalid(&self->selection, tile->data, hm_window_area(tile->window),
                                  tile->valid);
    hm_thumbnail *thumbnail = hm_source_thumbnail(self->source);
    return !thumbnail || hm_thumbnail_add(thumbnail, &self->selection, tile, error);
}

static void destroy(hm_stage *stage)
{
    pixel_stage *self = (pixel_stage *)stage;
    hm_source_release(self->source);
    hm_free_dependencies(&self->dependencies);
}

static bool is_current(hm_stage *stage)
{
    pixel_stage *self = (pixel_stage *)stage;
    if (self->dependencies.count == 0 || self->changed)
        return !self->changed;
    hm_guard guard;
    hm_source_guard(self->source, &guard);
    const char *file = hm_changed_dependency(&self->dependencies);
    hm_guard_end(&guard);
    if (file && !atomic_exchange(&self->changed, true))
        hm_log_warning("%s has changed or gone while it was being read, so the result may mix old "
                       "and new pixels and is not cached: open it again",
                       file);
    return !file;
}

static const hm_stage_type pixel_type = {.name = "source pixels",
                                         .compute = compute,
                                         .destroy = destroy,
                                         .is_current = is_current,
                                         .transient = true};

static void add_selection_to_key(const hm_selection *selection, hm_stage *stage)
{
    hm_stage_add_to_key(stage, "%d grey of type %d", selection->grey_count, selection->type);
    for (const hm_plane *plane = selection->planes; plane < selection->planes + selection->count;
         plane++)
        hm_stage_add_to_key(stage, "band %d %d %a", plane->band, plane->has_nodata, plane->nodata);
    for (int i = 0; i < selection->mask_count; i++)
        hm_stage_add_to_key(stage, "mask %d %d", selection->masks[i].band,
                            selection->masks[i].is_alpha);
    hm_extend_digest(&stage->key, selection->palette,
                     selection->palette_size * sizeof *selection->palette);
}

static atomic_ullong unshared_count;
static _Thread_local unsigned long long snapshot;

void hm_assume_sources_unchanged(bool assume)
{
    snapshot = assume ? ++unshared_count : 0;
}

static bool add_files_to_key(pixel_stage *self, hm_error *error)
{
    hm_stage *stage = &self->stage;
    hm_exclusion *exclusion = hm_source_exclusion(self->source);
    hm_dependencies *found = &self->dependencies;
    found->ask_servers = *CPLGetConfigOption("HAMLET_CACHE_DIR", "");
    if ((!stage->input && !hm_source_find_dependencies(self->source, found, error)) ||
        (exclusion && !hm_depend_on_exclusion(found, exclusion, error)))
        return false;
    hm_extend_digest(&stage->key, &found->digest, sizeof found->digest);
    stage->durable = !found->unsure && (!stage->input || stage->durable);
    if (found->unsure) /* a key that nothing else has */
        hm_stage_add_to_key(stage, "unshared %llu", snapshot ? snapshot : ++unshared_count);
    stage->slow_to_check |= found->remote || found->count > FILES_CHECKED_PER_TILE;
    return true;
}

static void take_layout(pixel_stage *self)
{
    hm_stage *stage = &self->stage;
    hm_source *source = self->source;
    const hm_dependencies *found = &self->dependencies;
    /* GDAL's shutdown closes a mosaic's members before it tells any driver. */
    stage->patience = found->remote && found->vrt_depth ? REMOTE_MOSAIC_PATIENCE : 0;

    const hm_layout layout = hm_source_layout(source);
    stage->width = hm_source_extent(source).width;
    stage->height = hm_source_extent(source).height;
    stage->tile_width = layout.chunk_width;
    stage->tile_height = layout.chunk_height;
    stage->made_by_reader = hm_source_needs_reader(source) ? stage : NULL;
    stage->serial = layout.sequential || stage->made_by_reader;
}

hm_stage *hm_pixel_stage(hm_source *source, const hm_selection *selection, hm_error *error)
{
    hm_stage *input = hm_source_stage(source);
    pixel_stage *self =
        hm_stage_create(&pixel_type, sizeof *self, input ? hm_stage_retain(input) : NULL, error);
    if (!self)
        return NULL;
    hm_stage *stage = &self->stage;
    self->source = hm_source_retain(source);
    if (!add_files_to_key(self, error)) {
        hm_stage_release(stage);
        return NULL;
    }
    if (input)
        stage->shift = input->shift;
    else
        take_layout(self);
    self->selection = *selection;
    stage->planes = selection->count;
    stage->item_size = GDALGetDataTypeSizeBytes(selection->type);
    stage->masked = can_be_invalid(selection);
    add_selection_to_key(selection, stage);
    return stage;
}

#include "source/source.h"

#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "formats/recipe.h"
#include "source/paths.h"
#include "source/vrt_members.h"
#include "tiles/pool.h"
#include "tiles/workers.h"

enum { CHUNK_SIDE = 512, STRIP_CHUNK_PIXELS = 1 << 20, MEMBERS_PER_FLUSH = 32 };

typedef struct handle {
    GDALDatasetH dataset;
    int generation, reads;
    struct handle *next;
} handle;

typedef struct layout {
    int64_t chunk_width, chunk_height;
    bool sequential;
    int members;
} layout;

struct hm_source {
    int references, generation;
    char *name, *absolute_name;
    char **config; /* the opening thread's own config options, which may hold credentials */
    GDALDatasetH dataset;
    hm_window extent;
    int band_count;

    /* Guarded by the pool's lock. */
    handle *idle;
    layout layout; /* zero until it is asked for */
};

/* Keeps GDAL's first failure, so that the user gets one error, on the right thread. */
static void CPL_STDCALL keep_failure(CPLErr class, CPLErrorNum number, const char *message)
{
    (void)number;
    hm_error *first = CPLGetErrorHandlerUserData();
    /* libjpeg only warns of a file that is cut short or corrupt, and paints the rest grey. */
    const bool damage = strcasestr(message, "premature end") || strstr(message, "bad Huffman code");
    if ((class >= CE_Failure || damage) && !*first->message)
        hm_set_error(first, "%s", message);
}

static void catch_failures(hm_error *first)
{
    *first->message = '\0';
    CPLPushErrorHandlerEx(keep_failure, first);
    CPLSetCurrentErrorHandlerCatchDebug(FALSE);
    hm_context_of_thread.nesting++;
}

static void stop_catching(void)
{
    hm_context_of_thread.nesting--;
    CPLPopErrorHandler();
    CPLErrorReset();
}

static GDALDatasetH open_dataset(const char *name)
{
    return GDALOpenEx(name, GDAL_OF_RASTER | GDAL_OF_INTERNAL | GDAL_OF_VERBOSE_ERROR, NULL, NULL,
                      NULL);
}

static bool open_described(hm_source *source, hm_error *error)
{
    hm_error failure;
    catch_failures(&failure);
    const bool too_deep = hm_context_of_thread.nesting > HM_MAX_NESTING;
    source->dataset = too_deep ? NULL : open_dataset(source->absolute_name);
    stop_catching();
    if (too_deep || (!source->dataset && strstr(failure.message, " recursively")))
        return hm_fail(error, "%s refers to itself, or its sources are nested more than %d deep",
                       source->name, HM_MAX_NESTING);
    if (!source->dataset)
        return hm_is_recipe_string(source->name) || hm_is_recipe_file(source->name)
                   ? hm_fail(error, "%s", failure.message)
                   : hm_fail(error, "cannot open the source %s: %s", source->name, failure.message);

    source->extent =
        (hm_window){0, 0, GDALGetRasterXSize(source->dataset), GDALGetRasterYSize(source->dataset)};
    source->band_count = GDALGetRasterCount(source->dataset);
    const char *part = GDALGetMetadataItem(source->dataset, "SUBDATASET_1_NAME", "SUBDATASETS");
    return source->band_count > 0 ||
           hm_fail(error, "the source %s has no bands%s%s", source->name,
                   part ? ": name one of its subdatasets, such as " : "", part ? part : "");
}

hm_source *hm_source_open(const char *name, hm_error *error)
{
    hm_source *source = hm_allocate(1, sizeof *source, error);
    if (!source)
        return NULL;
    hm_prepare_for_forks();
    source->references = 1;
    source->generation = hm_fork_generation();
    source->name = CPLStrdup(name);
    source->absolute_name = hm_recipe_absolute_name(name);
    /* The pool is the only threading: GDAL's own would multiply it, and could wait on it. */
    source->config = CSLSetNameValue(CPLGetThreadLocalConfigOptions(), "GDAL_NUM_THREADS", "1");
    source->config = CSLSetNameValue(source->config, "VRT_NUM_THREADS", "1");
    if (open_described(source, error))
        return source;
    hm_source_release(source);
    return NULL;
}

hm_source *hm_source_retain(hm_source *source)
{
    __atomic_add_fetch(&source->references, 1, __ATOMIC_RELAXED);
    return source;
}

/* A forked child shares its parent's file positions, so it leaves the parent's handles alone. */
static void close_dataset(GDALDatasetH dataset, int generation)
{
    if (dataset && generation == hm_fork_generation())
        GDALClose(dataset);
}

static void close_handle(handle *self)
{
    close_dataset(self->dataset, self->generation);
    free(self);
}

void hm_source_release(hm_source *source)
{
    if (!source || __atomic_sub_fetch(&source->references, 1, __ATOMIC_ACQ_REL) > 0)
        return;
    for (handle *next; source->idle; source->idle = next) {
        next = source->idle->next;
        close_handle(source->idle);
    }
    close_dataset(source->dataset, source->generation);
    CSLDestroy(source->config);
    CPLFree(source->absolute_name);
    CPLFree(source->name);
    free(source);
}

const char *hm_source_name(const hm_source *source)
{
    return source->name;
}

hm_window hm_source_extent(const hm_source *source)
{
    return source->extent;
}

GDALDatasetH hm_source_dataset(const hm_source *source)
{
    return source->dataset;
}

bool hm_source_reopen_after_fork(hm_source *source, hm_error *error)
{
    if (source->generation == hm_fork_generation())
        return true;
    hm_source fresh = *source;
    if (!open_described(&fresh, error)) {
        close_dataset(fresh.dataset == source->dataset ? NULL : fresh.dataset,
                      hm_fork_generation());
        return false;
    }
    source->dataset = fresh.dataset;
    source->generation = hm_fork_generation();
    return true;
}

static const char *driver_of(GDALDatasetH dataset)
{
    GDALDriverH driver = GDALGetDatasetDriver(dataset);
    return driver ? GDALGetDriverShortName(driver) : "";
}

struct hm_product *hm_source_product(const hm_source *source)
{
    return EQUAL(driver_of(source->dataset), "HAMLET")
               ? GDALGetInternalHandle(source->dataset, HM_PRODUCT_HANDLE)
               : NULL;
}

static bool is_unchanged(const hm_source *source, GDALDatasetH dataset)
{
    return GDALGetRasterXSize(dataset) == source->extent.width &&
           GDALGetRasterYSize(dataset) == source->extent.height &&
           GDALGetRasterCount(dataset) == source->band_count;
}

static handle *take_handle(hm_source *source, int *members)
{
    hm_lock();
    handle *self = source->idle;
    if (self && self->generation != hm_fork_generation())
        self = NULL;
    source->idle = self ? self->next : NULL;
    *members = source->layout.members;
    hm_unlock();
    if (self || !(self = VSI_CALLOC_VERBOSE(1, sizeof *self)))
        return self;

    self->generation = hm_fork_generation();
    self->dataset = open_dataset(source->absolute_name);
    if (self->dataset && is_unchanged(source, self->dataset))
        return self;
    if (self->dataset)
        CPLError(CE_Failure, CPLE_FileIO, "its size has changed since it was opened");
    close_handle(self);
    return NULL;
}

/* A VRT's band flushes only the members that it has opened. Yet GDAL reads all bands through the
 * last one's members, and a member may cache bands that nobody asked for. Asking which member lies
 * at a pixel opens it, and reads nothing. */
static void open_member(GDALRasterBandH band, hm_window window)
{
    char pixel[64];
    snprintf(pixel, sizeof pixel, "Pixel_%d_%d", (int)(window.x + window.width / 2),
             (int)(window.y + window.height / 2));
    CPLPushErrorHandler(CPLQuietErrorHandler);
    GDALGetMetadataItem(band, pixel, "LocationInfo");
    CPLPopErrorHandler();
}

static void drop_blocks(GDALDatasetH dataset, hm_window window)
{
    const bool is_vrt = EQUAL(driver_of(dataset), "VRT");
    for (int number = 1; number <= GDALGetRasterCount(dataset); number++) {
        if (is_vrt && hm_window_area(window) > 0)
            open_member(GDALGetRasterBand(dataset, number), window);
        GDALFlushRasterCache(GDALGetRasterBand(dataset, number));
    }
}

bool hm_source_read(hm_source *source, hm_window window, hm_source_reader *read, void *context,
                    hm_error *error)
{
    char **config = CPLGetThreadLocalConfigOptions();
    CPLSetThreadLocalConfigOptions((const char *const *)source->config);
    hm_error failure;
    catch_failures(&failure);

    int members;
    handle *self = take_handle(source, &members);
    const bool ok = self && read(self->dataset, context) == CE_None && !*failure.message;
    if (ok) {
        /* Flushing a mosaic visits every member, so a large one is flushed less often. */
        if (++self->reads % (1 + members / MEMBERS_PER_FLUSH) == 0)
            drop_blocks(self->dataset, window);
        hm_lock();
        self->next = source->idle;
        source->idle = self;
        hm_unlock();
    } else if (self) {
        close_handle(self); /* it may have cached what it made of the damage */
    }

    stop_catching();
    CPLSetThreadLocalConfigOptions((const char *const *)config);
    CSLDestroy(config);
    return ok || hm_fail(error, "cannot read the source %s: %s", source->name,
                         *failure.message ? failure.message : "GDAL gave no reason");
}

static int64_t whole_blocks(int64_t about, int64_t block)
{
    return hm_max((about + block / 2) / block, 1) * block;
}

/* A mosaic is laid out as its first member. Where members' blocks straddle the chunks, the
 * chunks are larger, so that few blocks are decoded twice. */
static void find_layout(GDALDatasetH dataset, int64_t alignment, int depth, layout *found)
{
    hm_vrt_members members;
    GDALDatasetH first = NULL;
    if (depth < HM_MAX_NESTING && hm_find_vrt_members(dataset, &members)) {
        found->members += members.count;
        alignment = hm_min(alignment, members.alignment);
        CPLPushErrorHandler(CPLQuietErrorHandler);
        first = members.count ? open_dataset(members.names[0]) : NULL;
        CPLPopErrorHandler();
        CSLDestroy(members.names);
    }
    if (first && GDALGetRasterCount(first) > 0) {
        find_layout(first, alignment, depth + 1, found);
    } else {
        int width, height;
        GDALGetBlockSize(GDALGetRasterBand(dataset, 1), &width, &height);
        const char *driver = driver_of(dataset);
        found->sequential = found->members <= 1 &&
                            (EQUAL(driver, "PNG") || EQUAL(driver, "JPEG") || EQUAL(driver, "GIF"));
        const bool strips = width == GDALGetRasterXSize(dataset) && width > height;
        const int64_t side = strips || alignment % width == 0 || depth == 0
                                 ? CHUNK_SIDE
                                 : hm_clamp(4 * (int64_t)width, CHUNK_SIDE, 4 * CHUNK_SIDE);
        found->chunk_width = whole_blocks(side, width);
        found->chunk_height =
            whole_blocks(strips ? hm_clamp(STRIP_CHUNK_PIXELS / width, 16, side) : side, height);
    }
    if (first)
        GDALClose(first);
}

static CPLErr read_layout(GDALDatasetH dataset, void *found)
{
    find_layout(dataset, 1 << 16, 0, found);
    return CE_None;
}

static layout layout_of(hm_source *source)
{
    hm_lock();
    layout found = source->layout;
    hm_unlock();
    if (found.chunk_width)
        return found;
    /* If the source cannot be read, the read of its pixels will say so. */
    hm_error ignored;
    if (!hm_source_read(source, (hm_window){0}, read_layout, &found, &ignored))
        return (layout){CHUNK_SIDE, CHUNK_SIDE, false, 0};
    hm_lock();
    source->layout = found;
    hm_unlock();
    return found;
}

void hm_source_chunk(hm_source *source, int64_t *width, int64_t *height)
{
    const layout found = layout_of(source);
    *width = found.chunk_width;
    *height = found.chunk_height;
}

bool hm_source_is_sequential(hm_source *source)
{
    return layout_of(source).sequential;
}

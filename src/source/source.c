#include "source/source.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "source/exclusion.h"
#include "source/handles.h"
#include "source/lent.h"
#include "source/mosaic.h"
#include "source/paths.h"
#include "source/permits.h"
#include "source/selection.h"
#include "tiles/work_log.h"
#include "tiles/workers.h"

enum { MOST_WARNINGS = 3 };

struct hm_source {
    atomic_int references;
    enum { NAMED, LENT, NESTED } kind;
    char *name, *absolute_name;
    hm_mosaic *mosaic;
    hm_exclusion *exclusion;
    struct hm_thumbnail *thumbnail;
    GDALDatasetH dataset;
    int generation; /* of the process that opened that */
    hm_window extent;
    int band_count;
    hm_stage *stage;
    bool runs_python;

    /* Guarded by the workers' lock. */
    char **config;   /* the callers' thread-local config options, which may hold credentials */
    char **warnings; /* those that have been passed on */
    hm_handle *idle;
    hm_layout layout; /* zero until it is asked for */
    int vrt_depth;
    bool remote;
};

void hm_source_guard(hm_source *source, hm_guard *guard)
{
    hm_lock();
    char **config = CSLDuplicate(source->config);
    hm_unlock();
    hm_guard_begin(guard, config);
    CSLDestroy(config);
}

static const char *name_for_gdal(const hm_source *source)
{
    return source->mosaic ? source->mosaic->path : source->absolute_name;
}

static GDALDatasetH open_by_name(hm_source *source, hm_error *error)
{
    hm_guard guard;
    hm_source_guard(source, &guard);
    const bool too_deep = hm_context_of_thread.nesting > HM_MAX_NESTING;
    GDALDatasetH dataset =
        too_deep ? NULL
                 : GDALOpenEx(name_for_gdal(source),
                              GDAL_OF_RASTER | GDAL_OF_INTERNAL | GDAL_OF_VERBOSE_ERROR, NULL, NULL,
                              NULL);
    hm_guard_end(&guard);
    const char *reason = guard.failure.message;
    if (dataset)
        return dataset;
    if (too_deep || strstr(reason, " recursively"))
        hm_set_error_as(error, HM_ERROR_OPEN, HM_CIRCLE_MESSAGE, source->name, HM_MAX_NESTING);
    else if (hm_is_recipe_string(source->name) || hm_is_recipe_file(source->name))
        hm_set_error_as(error, HM_ERROR_OPEN, "%s", reason);
    else
        hm_set_error_as(error, HM_ERROR_OPEN, "cannot open the source %s: %s", source->name,
                        reason);
    return NULL;
}

static GDALDatasetH open_scenes(hm_source *source, const hm_band_options *options, hm_error *error)
{
    if (EQUAL(CPLGetExtension(source->name), HM_SCENE_LIST_EXTENSION)) {
        CPLFree(source->name);
        source->name = CPLStrdup("the set of scenes");
    }
    hm_guard guard;
    hm_source_guard(source, &guard);
    source->mosaic = hm_mosaic_create(source->absolute_name, source->name,
                                      options ? options : &(hm_band_options){0}, error);
    hm_guard_end(&guard);
    if (!source->mosaic)
        return NULL;
    for (char **sentence = source->mosaic->list.left_out; sentence && *sentence; sentence++)
        CPLError(CE_Warning, CPLE_AppDefined, "%s", *sentence);
    return open_by_name(source, error);
}

static hm_source *create(const char *name, hm_error *error)
{
    hm_source *source = hm_allocate(1, sizeof *source, error);
    if (!source)
        return NULL;
    hm_prepare_for_forks();
    source->references = 1;
    source->generation = hm_fork_generation();
    source->name = CPLStrdup(name);
    source->absolute_name = hm_resolve_name(name, NULL);
    source->config = CPLGetThreadLocalConfigOptions();
    return source;
}

/* Gives the source, or releases it. */
static hm_source *describe(hm_source *source, GDALDatasetH dataset, const hm_band_options *options,
                           hm_error *error)
{
    source->dataset = dataset;
    if (dataset && (source->band_count = GDALGetRasterCount(dataset)) > 0) {
        source->extent =
            (hm_window){0, 0, GDALGetRasterXSize(dataset), GDALGetRasterYSize(dataset)};
        if (!options || !options->exclude ||
            (source->exclusion = hm_exclusion_open(options->exclude, dataset, error)))
            return source;
    } else if (dataset) {
        const char *part =
            CSLFetchNameValue(GDALGetMetadata(dataset, "SUBDATASETS"), "SUBDATASET_1_NAME");
        hm_set_error_as(error, HM_ERROR_OPEN, "the source %s has no bands%s%s", source->name,
                        part ? ": name one of its subdatasets, such as " : "", part ? part : "");
    }
    hm_source_release(source);
    return NULL;
}

hm_source *hm_source_open(const char *name, const hm_band_options *options, hm_error *error)
{
    hm_source *source = create(name, error);
    if (!source)
        return NULL;
    GDALDatasetH lent = hm_lent_dataset(name);
    source->kind = lent ? LENT : NAMED;
    GDALDatasetH dataset = lent ? lent : open_by_name(source, error);
    if (!dataset && hm_context_of_thread.nesting < HM_MAX_NESTING &&
        hm_holds_scenes(source->absolute_name))
        dataset = open_scenes(source, options, error);
    return describe(source, dataset, options, error);
}

hm_source *hm_source_nest(const char *name, GDALDatasetH description,
                          const hm_band_options *options, hm_error *error)
{
    hm_source *source = create(name, error);
    if (!source) {
        GDALClose(description);
        return NULL;
    }
    source->kind = NESTED;
    return describe(source, description, options, error);
}

hm_source *hm_source_retain(hm_source *source)
{
    source->references++;
    return source;
}

void hm_source_release(hm_source *source)
{
    if (!source || --source->references > 0)
        return;
    for (hm_handle *next; source->idle; source->idle = next) {
        next = source->idle->next;
        hm_close_handle(source->idle);
    }
    hm_exclusion_close(source->exclusion);
    if (source->dataset && source->kind != LENT && source->generation == hm_fork_generation())
        GDALClose(source->dataset);
    hm_mosaic_free(source->mosaic);
    free(source->thumbnail);
    CSLDestroy(source->warnings);
    CSLDestroy(source->config);
    CPLFree(source->absolute_name);
    CPLFree(source->name);
    free(source);
}

const char *hm_source_name(const hm_source *source)
{
    return source->name;
}

const char *hm_source_absolute_name(const hm_source *source)
{
    return source->absolute_name;
}

hm_window hm_source_extent(const hm_source *source)
{
    return source->extent;
}

struct hm_thumbnail *hm_source_thumbnail(const hm_source *source)
{
    return source->thumbnail;
}

void hm_source_set_thumbnail(hm_source *source, struct hm_thumbnail *thumbnail)
{
    source->thumbnail = thumbnail;
}

const hm_mosaic *hm_source_mosaic(const hm_source *source)
{
    return source->mosaic;
}

hm_exclusion *hm_source_exclusion(const hm_source *source)
{
    return source->exclusion;
}

GDALDatasetH hm_source_dataset(const hm_source *source)
{
    return source->dataset;
}

void hm_source_set_stage(hm_source *source, hm_stage *stage)
{
    source->stage = stage;
}

hm_stage *hm_source_stage(const hm_source *source)
{
    return source->stage;
}

bool hm_source_needs_reader(const hm_source *source)
{
    return source->kind == LENT || source->runs_python ||
           (source->stage && source->stage->made_by_reader);
}

bool hm_source_refresh(hm_source *source, hm_error *error)
{
    char **config = CPLGetThreadLocalConfigOptions();
    if (config) {
        hm_lock();
        source->config = CSLMerge(source->config, config);
        hm_unlock();
        CSLDestroy(config);
    }
    if (source->kind != NAMED || source->generation == hm_fork_generation())
        return true;
    GDALDatasetH dataset = open_by_name(source, error);
    if (dataset) {
        source->dataset = dataset;
        source->generation = hm_fork_generation();
    }
    return dataset != NULL;
}

hm_layout hm_source_layout(hm_source *source)
{
    if (source->stage)
        return (hm_layout){.chunk_width = source->stage->tile_width,
                           .chunk_height = source->stage->tile_height,
                           .bits = 8};
    hm_lock();
    hm_layout found = source->layout;
    hm_unlock();
    if (found.chunk_width)
        return found;
    hm_guard guard;
    hm_source_guard(source, &guard);
    found = hm_find_layout(source->dataset);
    hm_guard_end(&guard);
    hm_lock();
    source->layout = found;
    hm_unlock();
    return found;
}

bool hm_source_find_dependencies(hm_source *source, hm_dependencies *found, hm_error *error)
{
    if (source->kind != NAMED) {
        found->unsure = true;
        return true;
    }
    hm_guard guard;
    hm_source_guard(source, &guard);
    const bool ok = source->mosaic ? hm_depend_on_mosaic(found, source->mosaic, error)
                                   : hm_depend_on_dataset(found, source->dataset, error);
    hm_guard_end(&guard);
    source->runs_python = found->runs_python;
    hm_lock();
    source->vrt_depth = found->vrt_depth;
    source->remote = found->remote;
    hm_unlock();
    return ok;
}

static bool is_unchanged(const hm_source *source, GDALDatasetH dataset)
{
    const bool same = GDALGetRasterXSize(dataset) == source->extent.width &&
                      GDALGetRasterYSize(dataset) == source->extent.height &&
                      GDALGetRasterCount(dataset) == source->band_count;
    if (!same)
        CPLError(CE_Failure, CPLE_FileIO, "its size has changed since it was opened");
    return same;
}

typedef struct attempt {
    hm_window window;
    hm_source_reader *read;
    void *context;
    int members;
    hm_guard guard;
} attempt;

static bool try_to_read(hm_source *source, attempt *self)
{
    hm_guard *guard = &self->guard;
    if (source->kind == LENT)
        return self->read(source->dataset, self->context) == CE_None && !*guard->failure.message;
    hm_handle *handle = hm_take_handle(&source->idle, name_for_gdal(source));
    if (!handle)
        return false;
    *guard->warning = '\0'; /* those of opening are about metadata, and come for every thread */
    if (!is_unchanged(source, handle->dataset) ||
        self->read(handle->dataset, self->context) != CE_None || *guard->failure.message) {
        hm_close_handle(handle); /* it may have cached what it made of the damage */
        return false;
    }
    hm_drop_blocks(handle, self->window, self->members);
    hm_give_back_handle(&source->idle, handle);
    return true;
}

static void pass_on_warning(hm_source *source, const char *warning)
{
    hm_lock();
    const bool is_new =
        CSLCount(source->warnings) < MOST_WARNINGS && CSLFindString(source->warnings, warning) < 0;
    if (is_new)
        source->warnings = CSLAddString(source->warnings, warning);
    hm_unlock();
    if (is_new)
        hm_log_warning("reading %s: %s", source->name, warning);
}

bool hm_source_read(hm_source *source, hm_window window, hm_source_reader *read, void *context,
                    hm_error *error)
{
    attempt self = {.window = window, .read = read, .context = context};
    hm_lock();
    self.members = source->layout.members;
    const int vrt_depth = source->vrt_depth;
    const bool remote = source->remote;
    hm_unlock();

    const hm_permit permit = hm_take_permit(vrt_depth);
    hm_source_guard(source, &self.guard);
    bool ok = try_to_read(source, &self);
    if (!ok && remote && !EQUAL(CPLGetConfigOption("GDAL_HTTP_MAX_RETRY", ""), "0")) {
        /* Older GDALs do not repeat requests that they make in parallel. */
        CPLSetThreadLocalConfigOption("GDAL_HTTP_MULTIRANGE", "SERIAL");
        *self.guard.failure.message = '\0';
        ok = try_to_read(source, &self);
    }
    hm_guard_end(&self.guard);
    hm_give_back_permit(permit);

    if (ok && *self.guard.warning)
        pass_on_warning(source, self.guard.warning);
    const char *reason = self.guard.failure.message;
    return ok || hm_fail_as(error, HM_ERROR_FILE, "cannot read the source %s: %s", source->name,
                            *reason ? reason : "GDAL gave no reason");
}

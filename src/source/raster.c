#include "source/raster.h"

#include <cpl_string.h>

#include "source/permits.h"
#include "tiles/work_log.h"
#include "tiles/workers.h"

enum { MOST_WARNINGS = 3, MOST_STALE_HANDLES = 100 /* the size of GDAL's pool of members */ };

void hm_pool_take_config(hm_raster_pool *pool)
{
    char **config = CPLGetThreadLocalConfigOptions();
    if (!config)
        return;
    hm_lock();
    pool->config = CSLMerge(pool->config, config);
    hm_unlock();
    CSLDestroy(config);
}

void hm_pool_guard(hm_raster_pool *pool, hm_guard *guard)
{
    hm_lock();
    char **config = CSLDuplicate(pool->config);
    hm_unlock();
    hm_guard_begin(guard, config);
    CSLDestroy(config);
}

void hm_pool_free(hm_raster_pool *pool)
{
    for (hm_handle *next; pool->idle; pool->idle = next) {
        next = pool->idle->next;
        hm_close_handle(pool->idle);
    }
    CSLDestroy(pool->warnings);
    CSLDestroy(pool->config);
}

static bool is_unchanged(const hm_raster *raster, GDALDatasetH dataset)
{
    const bool same = GDALGetRasterXSize(dataset) == raster->width &&
                      GDALGetRasterYSize(dataset) == raster->height &&
                      GDALGetRasterCount(dataset) == raster->band_count;
    if (!same)
        CPLError(CE_Failure, CPLE_FileIO, "its size has changed since it was opened");
    return same;
}

typedef struct attempt {
    hm_window window;
    hm_raster_reader *read;
    void *context;
    int vrt_members;
    hm_guard guard;
} attempt;

/* While any VRT is open, GDAL remembers that a member did not open, by the address of its VRT. A
 * later VRT at that address fails with no reason. It is kept open while another is tried. */
static bool try_to_read(const hm_raster *raster, attempt *self, int stale_handles)
{
    hm_guard *guard = &self->guard;
    if (raster->dataset)
        return self->read(raster->dataset, self->context) == CE_None && !*guard->failure.message;
    hm_handle *handle = hm_take_handle(&raster->pool->idle, raster->name, raster->siblings);
    if (!handle)
        return false;
    *guard->warning = '\0'; /* those of opening are about metadata, and come for every thread */
    if (!is_unchanged(raster, handle->dataset) ||
        self->read(handle->dataset, self->context) != CE_None || *guard->failure.message) {
        const bool ok = handle->is_vrt && !*guard->failure.message &&
                        stale_handles < MOST_STALE_HANDLES &&
                        try_to_read(raster, self, stale_handles + 1);
        hm_close_handle(handle); /* it may have cached what it made of the damage */
        return ok;
    }
    /* One of many files that was read whole is done with, and the next can reuse its memory. */
    if (raster->siblings && self->window.width == raster->width &&
        self->window.height == raster->height) {
        hm_close_handle(handle);
    } else {
        hm_drop_blocks(handle, self->window, self->vrt_members);
        hm_give_back_handle(&raster->pool->idle, handle);
    }
    return true;
}

static void pass_on_warning(const hm_raster *raster, const char *warning)
{
    hm_raster_pool *pool = raster->pool;
    hm_lock();
    const bool is_new =
        CSLCount(pool->warnings) < MOST_WARNINGS && CSLFindString(pool->warnings, warning) < 0;
    if (is_new)
        pool->warnings = CSLAddString(pool->warnings, warning);
    hm_unlock();
    if (is_new)
        hm_log_warning("reading %s: %s", raster->title, warning);
}

bool hm_raster_read(const hm_raster *raster, hm_window window, hm_raster_reader *read,
                    void *context, hm_error *error)
{
    hm_raster_pool *pool = raster->pool;
    attempt self = {.window = window, .read = read, .context = context};
    hm_lock();
    self.vrt_members = pool->vrt_members;
    const int vrt_depth = pool->vrt_depth;
    const bool remote = pool->remote;
    hm_unlock();

    const hm_permit permit = hm_take_permit(vrt_depth);
    hm_pool_guard(pool, &self.guard);
    bool ok = try_to_read(raster, &self, 0);
    if (!ok && remote && !EQUAL(CPLGetConfigOption("GDAL_HTTP_MAX_RETRY", ""), "0")) {
        /* Older GDALs do not repeat requests that they make in parallel. */
        CPLSetThreadLocalConfigOption("GDAL_HTTP_MULTIRANGE", "SERIAL");
        *self.guard.failure.message = '\0';
        ok = try_to_read(raster, &self, 0);
    }
    hm_guard_end(&self.guard);
    hm_give_back_permit(permit);

    if (ok && *self.guard.warning)
        pass_on_warning(raster, self.guard.warning);
    const char *reason = self.guard.failure.message;
    return ok || hm_fail_as(error, HM_ERROR_FILE, "cannot read the source %s: %s", raster->title,
                            *reason ? reason : "GDAL gave no reason");
}

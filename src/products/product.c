/* Starting and stopping a product, and what its type may ask of it. */
#include "products/product.h"

#include <math.h>

#include <cpl_string.h>

#include "geo/ground.h"
#include "products/gaps.h"
#include "products/reader.h"
#include "source/mosaic.h"
#include "tiles/pool.h"

/* What is decoded while a GPU starts waits in the cache, and may fill so many quarters of it. */
enum { EARLY_TILES = 1024, EARLY_QUARTERS = 3 };

/* What the parent process started is left alone in a forked child. */
static void stop(hm_reader *reader)
{
    if (reader->stage && reader->generation == hm_fork_generation()) {
        hm_lookahead_clear(&reader->lookahead);
        hm_tiles_settle(reader->stage);
        hm_stage_release(reader->stage);
        hm_flush_work_log();
    }
    reader->stage = NULL;
    reader->lookahead.count = 0;
}

void hm_product_stop(hm_product *product)
{
    if (product->reader)
        stop(product->reader);
}

void hm_product_band_name(const hm_product *product, int band, char *name, size_t size)
{
    if (product->type->band_name)
        product->type->band_name(product, band, name, size);
    else
        CPLStrlcpy(name, product->type->name, size);
}

bool hm_product_resolve_pixel_size(hm_product *product, bool needed, hm_error *error)
{
    GDALDatasetH dataset = hm_source_dataset(product->source);
    const char *name = hm_source_name(product->source);
    const hm_number given = product->options.pixel_size;
    const double measured = hm_ground_pixel_size(dataset);
    product->resolved.pixel_size = measured > 0 ? measured : given.value;

    double t[6];
    if (measured > 0 && given.given && fabs(given.value / measured - 1) > 0.01)
        CPLError(CE_Warning, CPLE_AppDefined,
                 "pixel_size is not used, since %s has a CRS, by which its pixels are %.3g m", name,
                 measured);
    else if (needed && product->resolved.pixel_size == 0 &&
             ((GDALGetGeoTransform(dataset, t) == CE_None &&
               (t[0] != 0 || t[1] != 1 || fabs(t[5]) != 1)) ||
              GDALGetGCPCount(dataset) > 0))
        return hm_fail(
            error,
            "%s has coordinates but no usable CRS, so the size of its pixels is unknown: "
            "set pixel_size (as in pixel_size=0.3m, or --pixel-size 0.3m) or assign a CRS",
            name);
    return true;
}

bool hm_product_start_source(hm_product *product, const hm_progress *progress, hm_error *error)
{
    if (product->earlier && !hm_product_start(product->earlier, progress, error))
        return false;
    if (product->leader)
        return hm_product_start(product->leader, progress, error) != NULL;
    hm_stage *nested = product->inner ? hm_product_start(product->inner, progress, error) : NULL;
    if ((product->inner && !nested) || !hm_source_refresh(product->source, error))
        return false;
    if (nested != hm_source_stage(product->source)) /* workers may be reading it otherwise */
        hm_source_set_stage(product->source, nested);
    return true;
}

hm_stage *hm_product_start(hm_product *product, const hm_progress *progress, hm_error *error)
{
    hm_reader *reader = product->reader;
    if (!product->type) {
        hm_set_error(error, "no product is named: add product=settlement, or another");
        return NULL;
    }
    if (!hm_product_start_source(product, progress, error))
        return NULL;
    if (reader->stage && reader->generation == hm_fork_generation())
        return reader->stage;
    stop(reader);
    reader->generation = hm_fork_generation();
    reader->stage = product->type->start(product, progress, error);
    if (reader->stage)
        reader->stage = hm_skip_gaps(product, reader->stage, error);
    return reader->stage;
}

static hm_window scaled(hm_window w, double scale)
{
    return (hm_window){(int64_t)((double)w.x * scale), (int64_t)((double)w.y * scale),
                       (int64_t)((double)w.width * scale), (int64_t)((double)w.height * scale)};
}

/* Whether a tile lies between the scenes of a folder, where the read may skip it. */
static bool is_in_gap(const hm_source *source, const hm_stage *stage, int64_t column, int64_t row)
{
    const hm_mosaic *mosaic = hm_source_mosaic(source);
    const double span = (double)hm_source_extent(source).width / (double)stage->width;
    return mosaic && mosaic->has_gaps &&
           !hm_mosaic_meets(mosaic, scaled(hm_stage_tile_window(stage, column, row), span));
}

/* Asks for the first tiles of `early` that lie under the first read; gives how many. */
static size_t request_early(const hm_product *product, hm_stage *early, hm_tile **tiles)
{
    hm_settings settings;
    hm_error ignored; /* the read itself will meet the same */
    if (!hm_begin_read(&settings, &ignored) || settings.threads == 1 || settings.disk)
        return 0;
    const double scale = product->pixel_span * (double)early->width /
                         (double)hm_source_extent(product->source).width;
    const hm_window grid = hm_stage_tiles_in(early, scaled(product->reader->first, scale));
    const int64_t fit = settings.cache_limit / 4 * EARLY_QUARTERS /
                        hm_stage_bytes(early, early->tile_width * early->tile_height);
    int64_t count = 0;
    /* A core is left to the GPU's start, which all else awaits. In a job it is counted already. */
    hm_context_of_thread.threads -= !hm_is_in_job();
    for (int64_t i = 0; i < hm_window_area(grid) && count < hm_min(fit, EARLY_TILES); i++) {
        const int64_t column = grid.x + i % grid.width, row = grid.y + i / grid.width;
        if (is_in_gap(product->source, early, column, row))
            continue;
        if (!(tiles[count] = hm_tile_request(early, column, row, &settings, &ignored)))
            break;
        count++;
    }
    hm_context_of_thread.threads = settings.threads;
    return count;
}

bool hm_product_choose_device(hm_product *product, hm_preference preference, hm_stage *early,
                              hm_error *error)
{
    hm_tile *tiles[EARLY_TILES];
    size_t count = early && hm_may_start_gpu(product->options.device, preference)
                       ? request_early(product, early, tiles)
                       : 0;
    product->device = hm_choose_device(product->options.device, preference, error);
    while (count > 0)
        hm_tile_release(tiles[--count], HM_NOT_SCANNED);
    if (!product->device)
        return false;
    CPLDebug("HAMLET", "%s runs on %s", product->type->name, product->device->name);
    return true;
}

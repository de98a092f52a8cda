/* Two rows of the network's tiles share some imagery, which waits in memory between them. So wide
 * imagery is taken in stripes, each from top to bottom. Only their edges are decoded twice. */
#include "api/map/pass.h"

#include <cpl_string.h>

#include "tiles/scan.h"

enum { LEAST_MEGABYTES = 256, MOST_MEGABYTES = 1024 };
enum { LEAST_CHUNKS = 16 };            /* of the source across a stripe; it shares two */
enum { COLUMNS_FOR_A_MEGABYTE = 256 }; /* for outlining roofs, which goes by whole rows */

/* More than a scan keeps: two rows of tiles, of the stage and of each that it is made from. */
static int64_t megabytes_of_rows(const hm_stage *stage)
{
    size_t bytes = 0;
    for (; stage; stage = stage->input)
        bytes += hm_stage_bytes(stage, 2 * stage->tile_height * stage->width);
    return (int64_t)(bytes >> 20);
}

static int64_t count_stripes(const hm_stage *stage)
{
    const hm_stage *source = stage;
    while (source->input)
        source = source->input;
    const int64_t most = source->serial ? 1 : source->width / source->tile_width / LEAST_CHUNKS;
    return hm_max(hm_min(hm_divide_up(megabytes_of_rows(stage), LEAST_MEGABYTES), most), 1);
}

static void limit_memory(int64_t megabytes)
{
    megabytes = hm_clamp(megabytes, LEAST_MEGABYTES, MOST_MEGABYTES);
    if (!CPLGetConfigOption("HAMLET_CACHEMAX", NULL))
        CPLSetThreadLocalConfigOption("HAMLET_CACHEMAX", CPLSPrintf("%d", (int)megabytes));
}

static bool leave(void *context, const hm_view *tile, hm_error *error)
{
    (void)context, (void)tile, (void)error;
    return true;
}

bool hm_district_pass(const hm_district *district, bool *done, const hm_progress *progress,
                      hm_error *error)
{
    hm_product *product = (hm_product *)hm_district_product(district);
    hm_stage *stage = hm_product_start(product, &hm_only_cancel, error);
    *done = stage && stage->durable && *CPLGetConfigOption("HAMLET_CACHE_DIR", "");
    if (!*done)
        return stage != NULL;

    const int64_t stripes = count_stripes(stage);
    limit_memory(hm_max(megabytes_of_rows(stage) / stripes,
                        district->roofs.grid.width / COLUMNS_FOR_A_MEGABYTE));
    const int64_t width =
        hm_divide_up(stage->width, stripes * stage->tile_width) * stage->tile_width;
    for (int64_t x = 0; x < stage->width; x += width) {
        hm_progress_part part;
        const double from = (double)x / (double)stage->width;
        const double to = (double)hm_min(x + width, stage->width) / (double)stage->width;
        if (!hm_scan(stage, (hm_window){x, 0, width, stage->height}, leave, NULL,
                     hm_part_of(&part, progress, from, to), error))
            return false;
    }
    return true;
}

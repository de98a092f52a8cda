#include "maps/raster_copy.h"

#include <cpl_string.h>

#include "base/context.h"
#include "geo/gdal_error.h"
#include "products/description.h"
#include "tiles/pool.h"

enum { LEAST_BLOCK = 64 };

/* A partial result is the part's bands. */
static bool reduce(const hm_reducer *reducer, const hm_part *part, const hm_region *inputs,
                   hm_lane *lane, hm_buffer *partial, hm_error *error)
{
    const hm_map *map = reducer->inputs[0].map;
    const hm_window w = hm_part_window(part, map);
    const size_t count = (size_t)hm_window_area(w), size = map->stage->item_size;
    uint8_t *inside = hm_scratch(lane, (int64_t)count, 1, error);
    char *to = hm_buffer_add(partial, NULL, map->product->band_count * count * size, error);
    if (!inside || !to || !hm_map_inside(map, w, inside, error))
        return false;
    for (int plane = 0; plane < map->product->band_count; plane++, to += count * size) {
        hm_region_copy(inputs, plane, w, to);
        for (size_t i = 0; map->area && i < count; i++)
            if (!inside[i])
                GDALCopyWords(&map->nodata.value, GDT_Float64, 0, to + i * size, map->type, 0, 1);
    }
    return true;
}

static bool merge(hm_reducer *reducer, const hm_part *part, hm_cursor partial, hm_error *error)
{
    hm_raster_copy *self = (hm_raster_copy *)reducer;
    const hm_map *map = reducer->inputs[0].map;
    const hm_window w = hm_part_window(part, map);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    CPLErrorReset();
    bool ok = GDALDatasetRasterIO(self->draft, GF_Write, (int)w.x, (int)w.y, (int)w.width,
                                  (int)w.height, (void *)partial.at, (int)w.width, (int)w.height,
                                  map->type, map->product->band_count, NULL, 0, 0, 0) == CE_None;
    for (int band = 1; ok && band <= map->product->band_count; band++)
        ok = GDALFlushRasterCache(GDALGetRasterBand(self->draft, band)) == CE_None;
    CPLPopErrorHandler();
    return ok || hm_fail_gdal(error, "cannot write %s", CPLGetFilename(self->draft_path));
}

hm_reducer *hm_raster_copy_reducer(hm_raster_copy *self, hm_map *product, const char *draft_path,
                                   hm_output *output)
{
    *self = (hm_raster_copy){.reducer = {.name = "raster",
                                         .inputs = {{.map = product}},
                                         .reduce = reduce,
                                         .merge = merge,
                                         .merges_anywhere = true},
                             .output = output,
                             .draft_path = CPLStrdup(draft_path)};
    return &self->reducer;
}

bool hm_raster_copy_begin_draft(hm_raster_copy *self, hm_error *error)
{
    hm_map *map = self->reducer.inputs[0].map;
    if (!hm_map_start(map, (hm_window){0}, &hm_only_cancel, error))
        return false;
    const int block = (int)hm_max(map->product->block_width, LEAST_BLOCK);
    char **options = CSLTokenizeString(
        CPLSPrintf("TILED=YES BLOCKXSIZE=%d BLOCKYSIZE=%d COMPRESS=PACKBITS BIGTIFF=IF_SAFER "
                   "INTERLEAVE=BAND SPARSE_OK=YES",
                   block, block));
    VSIUnlink(self->draft_path); /* GDAL would try to open what a killed run left */
    self->draft = hm_describe_product(map->product, "GTiff", self->draft_path, options, error);
    CSLDestroy(options);
    return self->draft != NULL;
}

bool hm_raster_copy_end_draft(hm_raster_copy *self, hm_error *error)
{
    GDALDatasetH draft = self->draft;
    self->draft = NULL;
    return hm_output_close(self->output, draft, error);
}

/* Tools read overviews for sums and means alike, so only classes get any. */
bool hm_raster_copy_write(const hm_raster_copy *self, hm_error *error)
{
    char **options = CSLTokenizeString("COMPRESS=DEFLATE LEVEL=1 BIGTIFF=IF_SAFER SPARSE_OK=YES");
    options = CSLAddString(options, self->reducer.inputs[0].map->product->categorical
                                        ? "RESAMPLING=NEAREST"
                                        : "OVERVIEWS=NONE");
    options = CSLAppendPrintf(options, "NUM_THREADS=%d", hm_thread_count());
    /* By default, the overviews wait in ZSTD, which takes 17 MB for each thread. */
    char **config = CPLGetThreadLocalConfigOptions();
    CPLSetThreadLocalConfigOption("COG_TMP_COMPRESSION", "PACKBITS");
    CPLPushErrorHandler(CPLQuietErrorHandler);
    CPLErrorReset();
    GDALDatasetH draft = GDALOpenEx(self->draft_path, GDAL_OF_RASTER, NULL, NULL, NULL);
    GDALDatasetH cog =
        draft ? GDALCreateCopy(GDALGetDriverByName("COG"), hm_output_path(self->output), draft,
                               FALSE, options, hm_only_cancel.report, NULL)
              : NULL;
    const bool ok = cog ? hm_output_close(self->output, cog, error)
                        : hm_keep_going(error) && hm_fail_gdal(error, "cannot write %s",
                                                               CPLGetFilename(self->draft_path));
    if (draft)
        GDALClose(draft);
    CPLPopErrorHandler();
    CPLSetThreadLocalConfigOptions((const char *const *)config);
    CSLDestroy(config);
    CSLDestroy(options);
    return ok;
}

void hm_raster_copy_free(hm_raster_copy *self)
{
    if (self->draft)
        GDALClose(self->draft);
    if (self->draft_path) {
        VSIUnlink(self->draft_path);
        VSIUnlink(CPLSPrintf("%s.aux.xml", self->draft_path));
    }
    CPLFree(self->draft_path);
}

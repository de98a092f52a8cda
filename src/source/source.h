/* The raster that a product is computed from, with a handle for each thread that reads it. */
#ifndef HAMLET_SOURCE_SOURCE_H
#define HAMLET_SOURCE_SOURCE_H

#include <gdal.h>

#include "tiles/stage.h"

HM_BEGIN_C

typedef struct hm_source hm_source;

/* Reads no pixels. Sources are counted references; any thread may release. */
hm_source *hm_source_open(const char *name, hm_error *error);
hm_source *hm_source_retain(hm_source *source);
void hm_source_release(hm_source *source);

const char *hm_source_name(const hm_source *source);

hm_window hm_source_extent(const hm_source *source);

/* For describing the source, on the thread that uses the product. Read no pixels through it. */
GDALDatasetH hm_source_dataset(const hm_source *source);

/* In a forked child, replaces that dataset, whose file position is shared with the parent. */
bool hm_source_reopen_after_fork(hm_source *source, hm_error *error);

/* Runs `read`, of that window, with a handle that no other thread is using, then drops the blocks
 * that it cached. If it fails, or GDAL raises an error meanwhile, so does this, with GDAL's message
 * and the source's name. Any thread may call. */
typedef CPLErr hm_source_reader(GDALDatasetH dataset, void *context);
bool hm_source_read(hm_source *source, hm_window window, hm_source_reader *read, void *context,
                    hm_error *error);

/* The size of the chunks, made of whole blocks, in which the source is best read. */
void hm_source_chunk(hm_source *source, int64_t *width, int64_t *height);

/* Whether it can only be decoded from the top down, as PNG and JPEG. */
bool hm_source_is_sequential(hm_source *source);

/* The product behind a source that is itself a recipe, or NULL. It is for the same thread. */
#define HM_PRODUCT_HANDLE "HAMLET_PRODUCT"
struct hm_product *hm_source_product(const hm_source *source);

HM_END_C
#endif

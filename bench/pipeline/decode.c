/* The floor under any map: decodes a Byte raster on all cores, and does nothing with it. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include <cpl_conv.h>
#include <cpl_multiproc.h>
#include <gdal.h>

#include "base/window.h"

enum { CHUNK = 512, MAX_THREADS = 256 };

static atomic_llong next_chunk;
static atomic_bool failed;

static void decode_chunks(GDALDatasetH dataset, void *buffer)
{
    const hm_window all = {0, 0, GDALGetRasterXSize(dataset), GDALGetRasterYSize(dataset)};
    const int64_t across = hm_divide_up(all.width, CHUNK), bands = GDALGetRasterCount(dataset);
    for (int64_t i; (i = next_chunk++) < across * hm_divide_up(all.height, CHUNK);) {
        const hm_window w = hm_window_intersect(
            all, (hm_window){i % across * CHUNK, i / across * CHUNK, CHUNK, CHUNK});
        if (GDALDatasetRasterIO(dataset, GF_Read, w.x, w.y, w.width, w.height, buffer, w.width,
                                w.height, GDT_Byte, bands, NULL, 0, 0, 0) != CE_None)
            failed = true;
        /* As in source/source.c, a VRT's bands must open their members to flush them. */
        char pixel[64];
        snprintf(pixel, sizeof pixel, "Pixel_%d_%d", (int)w.x, (int)w.y);
        for (int band = 1; band <= bands; band++) {
            GDALGetMetadataItem(GDALGetRasterBand(dataset, band), pixel, "LocationInfo");
            GDALFlushRasterCache(GDALGetRasterBand(dataset, band));
        }
    }
}

static void *work(void *name)
{
    GDALDatasetH dataset = GDALOpen(name, GA_ReadOnly);
    void *buffer = dataset ? malloc((size_t)CHUNK * CHUNK * GDALGetRasterCount(dataset)) : NULL;
    if (buffer)
        decode_chunks(dataset, buffer);
    else
        failed = true;
    free(buffer);
    GDALClose(dataset);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: bench_decode RASTER\n");
        return EXIT_FAILURE;
    }
    GDALAllRegister();
    CPLSetConfigOption("VRT_NUM_THREADS", "1");
    pthread_t threads[MAX_THREADS];
    int count = 0;
    while (count < hm_min(CPLGetNumCPUs(), MAX_THREADS) &&
           pthread_create(&threads[count], NULL, work, argv[1]) == 0)
        count++;
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return failed || count == 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* The floors under any map. It decodes Byte rasters on all cores, with GDAL's quickest
 * TIFF driver, and does nothing with the pixels. With --cuda it meanwhile starts CUDA. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_multiproc.h>
#include <gdal.h>

enum { CHUNK_PIXELS = 1 << 18, MAX_THREADS = 256 };

static char **names;
static int name_count;
static atomic_int *next_chunks; /* for each raster */
static atomic_bool failed;

static int least(int a, int b)
{
    return a < b ? a : b;
}

/* Chunks are whole blocks, one above the other, so no block is decoded twice. */
static bool decode(GDALDatasetH dataset, atomic_int *next_chunk)
{
    const int width = GDALGetRasterXSize(dataset), height = GDALGetRasterYSize(dataset);
    const int bands = GDALGetRasterCount(dataset);
    int columns, rows;
    GDALGetBlockSize(GDALGetRasterBand(dataset, 1), &columns, &rows);
    rows *= (CHUNK_PIXELS - 1) / columns / rows + 1;
    const int across = (width - 1) / columns + 1, down = (height - 1) / rows + 1;
    void *buffer = malloc((size_t)columns * rows * bands);
    bool ok = buffer != NULL;
    for (int i; ok && (i = (*next_chunk)++) < across * down;) {
        const int x = i % across * columns, y = i / across * rows;
        const int w = least(columns, width - x), h = least(rows, height - y);
        ok = GDALDatasetRasterIO(dataset, GF_Read, x, y, w, h, buffer, w, h, GDT_Byte, bands, NULL,
                                 bands, w * bands, 1) == CE_None;
        for (int band = 1; band <= bands; band++)
            GDALFlushRasterCache(GDALGetRasterBand(dataset, band));
    }
    free(buffer);
    return ok;
}

static void *work(void *unused)
{
    const char *const drivers[] = {GDALGetDriverByName("LIBERTIFF") ? "LIBERTIFF" : "GTiff", NULL};
    for (int i = 0; i < name_count && !failed; i++) {
        GDALDatasetH dataset =
            GDALOpenEx(names[i], GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR, drivers, NULL, NULL);
        if (!dataset || !decode(dataset, &next_chunks[i]))
            failed = true;
        if (dataset)
            GDALClose(dataset);
    }
    return unused;
}

/* Through the driver alone, so that this builds without the toolkit. */
static void *start_cuda(void *unused)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context;
    int (*init)(unsigned) = driver ? dlsym(driver, "cuInit") : NULL;
    int (*retain)(void **, int) = driver ? dlsym(driver, "cuDevicePrimaryCtxRetain") : NULL;
    if (!init || !retain || init(0) != 0 || retain(&context, 0) != 0) {
        fprintf(stderr, "CUDA did not start\n");
        failed = true;
    }
    return unused;
}

int main(int argc, char **argv)
{
    const bool cuda = argc > 1 && strcmp(argv[1], "--cuda") == 0;
    names = argv + 1 + cuda;
    name_count = argc - 1 - cuda;
    if (name_count < 1 || !(next_chunks = calloc(name_count, sizeof *next_chunks))) {
        fprintf(stderr, "usage: bench_decode [--cuda] TIFF...\n");
        return EXIT_FAILURE;
    }
    pthread_t threads[MAX_THREADS + 1];
    int count = 0;
    bool ok = !cuda || pthread_create(&threads[count++], NULL, start_cuda, NULL) == 0;
    GDALAllRegister();
    for (int left = least(CPLGetNumCPUs(), MAX_THREADS); ok && left > 0; left--)
        ok = pthread_create(&threads[count++], NULL, work, NULL) == 0;
    for (int i = 0; ok && i < count; i++)
        pthread_join(threads[i], NULL);
    return ok && !failed ? EXIT_SUCCESS : EXIT_FAILURE;
}

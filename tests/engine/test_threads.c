/* Many readers on one engine, with a cache too small for them. It is in C so that
 * ThreadSanitizer sees all of it. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cpl_conv.h>
#include <cpl_string.h>
#include <gdal.h>

#include "include/hamlet.h"
#include "tests/support/harness.h"

enum { WIDTH = 560, HEIGHT = 48, READERS = 16, READS = 3 };

static const char *const queries[] = {"product=settlement",
                                      "product=probability&pixel_factor=2",
                                      "product=texton_words",
                                      "product=ndvi&red=1&nir=2",
                                      "product=components&value=7",
                                      "product=psrm&projections=1&psrm_size=48",
                                      "product=textons&?product=components"};
static char source[] = P_tmpdir "/hamlet_threads_XXXXXX";

typedef struct reader {
    pthread_t thread;
    uint64_t seed;
    const char *query;
    const double *whole;
    bool matched;
} reader;

static GDALDatasetH open_product(const char *query)
{
    const char *inner = strchr(query, '?') ? "hamlet://" : "";
    return GDALOpen(CPLSPrintf("hamlet://%s%s?%s", inner, source, query), GA_ReadOnly);
}

static double *read_rows(GDALDatasetH dataset, int x, int width)
{
    const int height = GDALGetRasterYSize(dataset);
    double *values = CPLCalloc((size_t)width * height, sizeof *values);
    if (GDALRasterIO(GDALGetRasterBand(dataset, 1), GF_Read, x, 0, width, height, values, width,
                     height, GDT_Float64, 0, 0) == CE_None)
        return values;
    CPLFree(values);
    return NULL;
}

/* Each read is of a new handle that announces a scan and then abandons it. */
static bool matches_once(reader *self)
{
    GDALDatasetH dataset = open_product(self->query);
    if (!dataset)
        return false;
    const int all = GDALGetRasterXSize(dataset), height = GDALGetRasterYSize(dataset);
    const int x = (int)(hm_test_random(&self->seed) % all),
              width = 1 + (int)(hm_test_random(&self->seed) % (all - x));
    GDALDatasetAdviseRead(dataset, x, 0, all - x, height, all - x, height, GDT_Float64, 0, NULL,
                          NULL);
    double *values = read_rows(dataset, x, width);
    bool same = values != NULL;
    for (int y = 0; same && y < height; y++)
        same = memcmp((void *)(values + y * width), (const void *)(self->whole + y * all + x),
                      width * sizeof *values) == 0;
    CPLFree(values);
    GDALClose(dataset);
    return same;
}

static void *read_windows(void *context)
{
    reader *self = context;
    self->matched = true;
    for (int i = 0; i < READS; i++)
        self->matched &= matches_once(self);
    return NULL;
}

static void write_source(void)
{
    GDALDatasetH dataset = GDALCreate(GDALGetDriverByName("GTiff"), source, WIDTH, HEIGHT, 3,
                                      GDT_Byte, (char *[]){"TILED=YES", NULL});
    assert_non_null(dataset);
    uint64_t seed = 1;
    uint8_t *pixels = hm_test_allocate((size_t)WIDTH * HEIGHT, 3);
    for (int i = 0; i < WIDTH * HEIGHT * 3; i++)
        pixels[i] = hm_test_random(&seed) % 2 ? 7 : (uint8_t)hm_test_random(&seed);
    assert_int_equal(GDALDatasetRasterIO(dataset, GF_Write, 0, 0, WIDTH, HEIGHT, pixels, WIDTH,
                                         HEIGHT, GDT_Byte, 3, NULL, 0, 0, 0),
                     CE_None);
    free(pixels);
    GDALClose(dataset);
}

static void readers_match_a_serial_read(void **state)
{
    (void)state;
    double *wholes[HM_COUNT(queries)];
    write_source();
    CPLSetConfigOption("HAMLET_CACHEMAX", "64KB");
    CPLSetConfigOption("GDAL_NUM_THREADS", "1");
    for (size_t i = 0; i < HM_COUNT(queries); i++) {
        GDALDatasetH dataset = open_product(queries[i]);
        assert_non_null(dataset);
        assert_non_null(wholes[i] = read_rows(dataset, 0, GDALGetRasterXSize(dataset)));
        GDALClose(dataset);
    }

    CPLSetConfigOption("GDAL_NUM_THREADS", "4");
    reader readers[READERS];
    for (size_t i = 0; i < READERS; i++) {
        readers[i] = (reader){.seed = i,
                              .query = queries[i % HM_COUNT(queries)],
                              .whole = wholes[i % HM_COUNT(queries)]};
        assert_int_equal(pthread_create(&readers[i].thread, NULL, read_windows, &readers[i]), 0);
    }
    for (size_t i = 0; i < READERS; i++)
        pthread_join(readers[i].thread, NULL);
    for (size_t i = 0; i < READERS; i++)
        assert_true(readers[i].matched);
    for (size_t i = 0; i < HM_COUNT(queries); i++)
        CPLFree(wholes[i]);
}

int main(void)
{
    /* A real file, since only files share tiles between handles. */
    const int file = mkstemp(source);
    if (file < 0 || close(file) != 0)
        return EXIT_FAILURE;
    CPLSetConfigOption("GDAL_DRIVER_PATH", "disable");
    GDALAllRegister();
    GDALRegister_HAMLET();
    const struct CMUnitTest tests[] = {cmocka_unit_test(readers_match_a_serial_read)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(source);
    return failures;
}

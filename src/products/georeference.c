#include "products/georeference.h"

#include <string.h>

#include <cpl_string.h>

/* Source pixels along a product pixel's height, or else its width. */
static double span_of(const hm_product *product, bool down)
{
    return down ? product->pixel_span / product->pixel_stretch
                : product->pixel_span * product->pixel_stretch;
}

static bool is_on_source_grid(const hm_product *product)
{
    return product->pixel_span == 1 && product->pixel_stretch == 1;
}

bool hm_product_transform(const hm_product *product, double transform[6])
{
    GDALDatasetH source = hm_source_dataset(product->source);
    if (GDALGetGeoTransform(source, transform) != CE_None) {
        memcpy(transform, (double[]){0, 1, 0, 0, 0, 1}, 6 * sizeof *transform);
        if (is_on_source_grid(product) || GDALGetGCPCount(source) > 0 ||
            GDALGetMetadata(source, "RPC") || GDALGetMetadata(source, "GEOLOCATION"))
            return false;
    }
    for (int i = 0; i < 6; i++)
        transform[i] *= i % 3 ? span_of(product, i % 3 == 2) : 1;
    return true;
}

GDAL_GCP *hm_product_gcps(const hm_product *product, int *count)
{
    GDALDatasetH source = hm_source_dataset(product->source);
    *count = GDALGetGCPCount(source);
    GDAL_GCP *points = *count ? GDALDuplicateGCPs(*count, GDALGetGCPs(source)) : NULL;
    for (int i = 0; i < *count; i++) {
        points[i].dfGCPPixel /= span_of(product, false);
        points[i].dfGCPLine /= span_of(product, true);
    }
    return points;
}

char **hm_product_location_metadata(const hm_product *product, const char *domain)
{
    /* An RPC counts from the centre of the first pixel, half a pixel in from the shared corner. */
    static const struct {
        const char *key;
        double origin;
    } lengths[] = {{"LINE_OFF", 0.5},  {"SAMP_OFF", 0.5},   {"LINE_SCALE", 0}, {"SAMP_SCALE", 0},
                   {"LINE_OFFSET", 0}, {"PIXEL_OFFSET", 0}, {"LINE_STEP", 0},  {"PIXEL_STEP", 0}};
    char **items = CSLDuplicate(GDALGetMetadata(hm_source_dataset(product->source), domain));
    for (size_t i = 0; i < HM_COUNT(lengths) && !is_on_source_grid(product); i++) {
        const double span = span_of(product, STARTS_WITH(lengths[i].key, "LINE"));
        const char *value = CSLFetchNameValue(items, lengths[i].key);
        if (value)
            items =
                CSLSetNameValue(items, lengths[i].key,
                                CPLSPrintf("%.17g", (CPLAtof(value) + lengths[i].origin) / span -
                                                        lengths[i].origin));
    }
    return items;
}

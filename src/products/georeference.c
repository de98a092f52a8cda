#include "products/georeference.h"

#include <string.h>

#include <cpl_string.h>

bool hm_product_transform(const hm_product *product, double transform[6])
{
    GDALDatasetH source = hm_source_dataset(product->source);
    if (GDALGetGeoTransform(source, transform) != CE_None) {
        memcpy(transform, (double[]){0, 1, 0, 0, 0, 1}, 6 * sizeof *transform);
        if (product->pixel_span == 1 || GDALGetGCPCount(source) > 0 ||
            GDALGetMetadata(source, "RPC") || GDALGetMetadata(source, "GEOLOCATION"))
            return false;
    }
    for (int i = 0; i < 6; i++)
        transform[i] *= i % 3 ? product->pixel_span : 1;
    return true;
}

GDAL_GCP *hm_product_gcps(const hm_product *product, int *count)
{
    GDALDatasetH source = hm_source_dataset(product->source);
    *count = GDALGetGCPCount(source);
    GDAL_GCP *points = *count ? GDALDuplicateGCPs(*count, GDALGetGCPs(source)) : NULL;
    for (int i = 0; i < *count; i++) {
        points[i].dfGCPPixel /= product->pixel_span;
        points[i].dfGCPLine /= product->pixel_span;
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
    for (size_t i = 0; i < HM_COUNT(lengths) && product->pixel_span != 1; i++) {
        const char *value = CSLFetchNameValue(items, lengths[i].key);
        if (value)
            items = CSLSetNameValue(
                items, lengths[i].key,
                CPLSPrintf("%.17g", (CPLAtof(value) + lengths[i].origin) / product->pixel_span -
                                        lengths[i].origin));
    }
    return items;
}

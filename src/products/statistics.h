/* Approximate statistics and histograms, whose cost does not grow with the raster. */
#ifndef HAMLET_PRODUCTS_STATISTICS_H
#define HAMLET_PRODUCTS_STATISTICS_H

#include "products/product.h"

HM_BEGIN_C

typedef struct hm_statistics {
    double least, most, mean, deviation;
} hm_statistics;

/* From nine fixed blocks, or all of a small raster. Where the sample could miss a class, or is
 * empty, or must not be taken, the known range stands in. `band` counts from 1. */
bool hm_approximate_statistics(hm_product *product, int band, hm_statistics *statistics,
                               hm_error *error);

/* The same sample, in the buckets of GDALGetRasterHistogramEx(). */
bool hm_approximate_histogram(hm_product *product, int band, double low, double high,
                              int bucket_count, bool include_outside, GUIntBig *buckets,
                              hm_error *error);

HM_END_C
#endif

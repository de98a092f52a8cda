/* Approximate statistics and histograms, whose cost does not grow with the raster. */
#ifndef HAMLET_PRODUCTS_STATISTICS_H
#define HAMLET_PRODUCTS_STATISTICS_H

#include "products/product.h"

HM_BEGIN_C

typedef struct hm_statistics {
    double least, most, mean, deviation;
    bool found; /* the sample had a valid pixel */
} hm_statistics;

/* Whether computing all of it takes seconds rather than hours, going by the size of its sources. */
bool hm_product_is_small(const hm_product *product);
bool hm_product_has_started(const hm_product *product);

/* Of nine fixed blocks, or all of a small raster. `band` counts from 1. They are not for a product
 * whose sampling is slow. */
bool hm_approximate_statistics(hm_product *product, int band, hm_statistics *statistics,
                               hm_error *error);

/* The same sample, in the buckets of GDALGetRasterHistogramEx(). */
bool hm_approximate_histogram(hm_product *product, int band, double low, double high,
                              int bucket_count, bool include_outside, GUIntBig *buckets,
                              hm_error *error);

HM_END_C
#endif

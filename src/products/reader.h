/* Reads: from a request to tiles, and from tiles to the caller's buffer. */
#ifndef HAMLET_PRODUCTS_READER_H
#define HAMLET_PRODUCTS_READER_H

#include "products/product.h"

HM_BEGIN_C

/* What a product remembers from one read to the next. */
typedef struct hm_reader {
    hm_stage *stage; /* NULL until the product has started */
    int generation;  /* of the process that started it */

    hm_window advised, previous; /* of no area where there is none */
    hm_window in_parts;          /* a read that comes a tile at a time */
    hm_window bounds;            /* where a scan seems to be going */
    int64_t streak;              /* reads that each went on from the last */
    hm_window first;             /* what the read that starts the product is likely to lead to */
    hm_lookahead lookahead;
} hm_reader;

/* How many overviews to list, each half the size of the last. Tools would make new labels and words
 * by blending, so those get exact ones. But tools also read overviews for sums and averages, so
 * the rest get none, unless `anyway`, or they are a preview's classes. */
int hm_product_overview_count(const hm_product *product, bool anyway);

/* A read of the overview that holds every `step`th pixel, in whose pixels the request's window is.
 * `exact` is NULL, or that window with its fractions: x, y, width and height. */
bool hm_product_read_overview(hm_product *product, const hm_request *request, int64_t step,
                              const double *exact, hm_error *error);

/* Fills a request, whose columns and rows are settled, from a stage with the product's bands. */
bool hm_read_stage(hm_stage *stage, GDALDataType type, const hm_request *request, hm_error *error);

/* Notes that a window is about to be scanned. It computes nothing. */
void hm_product_advise(hm_product *product, hm_window window);

/* Notes that the next reads inside this window are the parts of one, in raster order. */
void hm_product_expect_parts(hm_product *product, hm_window window);

HM_END_C
#endif

/* What a product remembers from one read to the next. */
#ifndef HAMLET_PRODUCTS_READER_H
#define HAMLET_PRODUCTS_READER_H

#include "tiles/scan.h"

typedef struct hm_reader {
    hm_stage *stage; /* NULL until the product has started */
    int generation;  /* of the process that started it */

    hm_window advised, previous; /* of no area where there is none */
    hm_window bounds;            /* where a scan seems to be going */
    int64_t streak;              /* reads that each went on from the last */
    hm_window first;             /* what the read that starts the product is likely to lead to */
    hm_lookahead lookahead;
} hm_reader;

#endif

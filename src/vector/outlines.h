/* From the runs of roofs to a shape for each building, in pixels. No two shapes touch. */
#ifndef HAMLET_VECTOR_OUTLINES_H
#define HAMLET_VECTOR_OUTLINES_H

#include "vector/roof_rows.h"

typedef struct hm_outline {
    OGRGeometryH shape;
    double area;        /* in square metres */
    double probability; /* the roof's mean, or NaN */
} hm_outline;

/* A list that grows. Start from zeroes. */
typedef struct hm_outlines {
    hm_outline *items;
    size_t count, capacity;
} hm_outlines;
void hm_outlines_free(hm_outlines *outlines);

/* Any one thread at a time may use it: once it is made, it touches no dataset. */
typedef struct hm_outliner hm_outliner;

/* Buildings are added to `finished` as their last rows go by. The caller may empty it between
 * calls. */
hm_outliner *hm_outliner_create(const hm_building_plan *plan, hm_outlines *finished,
                                hm_error *error);
bool hm_outliner_add(hm_outliner *outliner, const hm_roof_strip *strip, hm_error *error);

/* With `ok`, finishes the buildings that are left. Frees the outliner, which may be NULL. */
bool hm_outliner_end(hm_outliner *outliner, bool ok, hm_error *error);

#endif

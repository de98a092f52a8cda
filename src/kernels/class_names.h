/* Which class is settlement. Thresholds, colours, polygons and assessment all ask here. */
#ifndef HAMLET_KERNELS_CLASS_NAMES_H
#define HAMLET_KERNELS_CLASS_NAMES_H

#include "base/error.h"

HM_BEGIN_C

typedef enum hm_class_kind {
    HM_UNKNOWN_KIND,
    HM_SETTLEMENT_KIND, /* "settlement", "village", "built-up" */
    HM_REST_KIND,       /* "other", "background": all that is not settlement */
    HM_LAND_KIND        /* "forest", "water", "ship": one thing that is not settlement */
} hm_class_kind;

/* What an English name says of its class, in any case. Of names joined by +, the first that says
 * anything. NULL says nothing. */
hm_class_kind hm_kind_of_class(const char *name);

/* Class 1, unless its name is no word for settlement and another class's is: then the first such.
 * Names may be NULL. Saved models depend on the answer, so the words for settlement are fixed. */
int hm_settlement_class(char *const *names, int count);

HM_END_C
#endif

/* What the labels ask of one class's score in each sample. */
#ifndef HAMLET_LEARN_CORRECT_TARGETS_H
#define HAMLET_LEARN_CORRECT_TARGETS_H

#include "learn/correct/examples.h"

typedef enum hm_demand {
    HM_STAY,     /* an anchor */
    HM_BE,       /* it is of the class */
    HM_NOT_BE,   /* it is not */
    HM_NO_DEMAND /* it is in a rough polygon, and may be either */
} hm_demand;

typedef struct hm_target {
    hm_demand demand;
    float margin; /* its logit less that of the threshold: it is of the class from 0 up */
    float weight;
} hm_target;

static inline bool hm_is_met(hm_target target)
{
    return target.demand == HM_BE ? target.margin >= 0
                                  : target.demand != HM_NOT_BE || target.margin < 0;
}

static inline bool hm_is_demanded(hm_target target)
{
    return target.demand == HM_BE || target.demand == HM_NOT_BE;
}

/* A rough polygon of settlement says only that there is some in it. This leaves the demand on those
 * of its cells that the model finds likeliest. All of them must have had HM_BE. */
bool hm_choose_within_polygons(const hm_examples *examples, hm_target *targets, hm_error *error);

/* The cells of one feature are much alike, so together they weigh the root of their number. An
 * anchor that is also a labelled cell loses its demand. */
bool hm_weigh_targets(const hm_examples *examples, hm_target *targets, hm_error *error);

#endif

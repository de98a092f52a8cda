/* From the probabilities of roof and of core to roofs that do not touch. */
#ifndef HAMLET_PRODUCTS_NETWORK_PARTING_H
#define HAMLET_PRODUCTS_NETWORK_PARTING_H

#include "tiles/stage.h"

enum { HM_ROOF = 1, HM_UNSEEN_ROOF = 255 };

/* In square metres. A smaller core starts no building, and a smaller roof is noise. */
#define HM_LEAST_CORE 1.5
#define HM_LEAST_ROOF 3.0

typedef struct hm_parting {
    double roof_threshold, core_threshold;
    double pixel_size; /* in metres; with 0, roofs are only thresholded */
} hm_parting;

/* A byte for each pixel: HM_ROOF, 0, or HM_UNSEEN_ROOF where the probabilities are NaN or `seen` is
 * 0. Roofs with different cores do not meet, even at a corner. The planes of `probabilities` are
 * roof and core, and what it masks is no roof. `seen` is a stage of seen.h, or NULL. It takes over
 * both references. */
hm_stage *hm_parting_stage(hm_stage *probabilities, hm_stage *seen, const hm_parting *parting,
                           hm_error *error);

#endif

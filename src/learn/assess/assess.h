/* Assessing maps against their references. */
#ifndef HAMLET_LEARN_ASSESS_ASSESS_H
#define HAMLET_LEARN_ASSESS_ASSESS_H

#include "base/progress.h"
#include "learn/assess/accuracy.h"
#include "learn/label_file.h"

typedef struct hm_assess_options {
    hm_label_options labels;
    hm_number pixel_size; /* for hm_map_open() */
} hm_assess_options;

typedef struct hm_assessment {
    hm_classes classes;
    hm_confusion confusion;
} hm_assessment;

/* `names` are of a map, its reference, the next map and so on. All pairs are pooled. */
hm_assessment *hm_assess(char *const *names, int pair_count, const hm_assess_options *options,
                         const hm_progress *progress, hm_error *error);
void hm_assessment_free(hm_assessment *assessment);

#endif

/* How long work tells its progress, and learns that it is to stop. */
#ifndef HAMLET_BASE_PROGRESS_H
#define HAMLET_BASE_PROGRESS_H

#include "base/error.h"

HM_BEGIN_C

/* A GDALProgressFunc and its argument. Returning 0 cancels. Pass NULL for none. */
typedef struct hm_progress {
    int (*report)(double done, const char *message, void *argument);
    void *argument;
} hm_progress;

/* False, with HM_ERROR_CANCELLED, if the user cancelled. */
bool hm_report_progress(const hm_progress *progress, double done, hm_error *error);

/* The stretch `from`..`to` of another progress. The result lives in `part`. */
typedef struct hm_progress_part {
    hm_progress progress;
    const hm_progress *whole;
    double from, to;
} hm_progress_part;
const hm_progress *hm_part_of(hm_progress_part *part, const hm_progress *whole, double from,
                              double to);

HM_END_C
#endif

/* What workers have to tell. Error handlers belong to threads, so it waits for a reader's. */
#ifndef HAMLET_TILES_WORK_LOG_H
#define HAMLET_TILES_WORK_LOG_H

#include "kernels/device.h"

HM_BEGIN_C

/* Counts work for the CPL_DEBUG=HAMLET line "computed N pixels of WHAT on DEVICE"; or with no
 * device, for "decoded N pixels of the WHAT". */
void hm_log_work(const hm_device *device, const char *what, long long pixels);

/* Warns now, or from a job, at the next flush. If too many are waiting, it is dropped. */
void hm_log_warning(const char *format, ...) HM_PRINTF(1);

/* Hands the host what has been logged, unless it is called in a job. */
void hm_flush_work_log(void);

HM_END_C
#endif

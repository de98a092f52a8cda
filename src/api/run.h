#ifndef HAMLET_API_RUN_H
#define HAMLET_API_RUN_H

#include "hamlet.h"

/* HamletRun(), in this copy of Hamlet. */
HamletResult *hm_run(const char *name, int input_count, const HamletInput *inputs,
                     CSLConstList options, GDALProgressFunc progress, void *progress_data);

#endif

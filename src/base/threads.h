/* What threads need of the operating system. */
#ifndef HAMLET_BASE_THREADS_H
#define HAMLET_BASE_THREADS_H

#include "base/error.h"

HM_BEGIN_C

/* Starts a thread that nobody joins. It takes no signals: those are for the host program. */
bool hm_start_thread(void *(*body)(void *), void *argument);

/* A clock that never goes back, in seconds. */
double hm_seconds(void);

HM_END_C
#endif

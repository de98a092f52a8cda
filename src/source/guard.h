/* Calling GDAL for a source, without disturbing the thread that it is done on. */
#ifndef HAMLET_SOURCE_GUARD_H
#define HAMLET_SOURCE_GUARD_H

#include "base/error.h"

HM_BEGIN_C

typedef struct hm_guard {
    hm_error failure;  /* GDAL's first; its message is empty if there was none */
    char warning[512]; /* likewise */

    /* The thread's own state. */
    char **config;
    int error_class, error_number;
    char error_message[HM_MESSAGE_SIZE];
} hm_guard;

/* Until the end, GDAL's errors go to the guard, GDAL starts no threads of its own, and failed HTTP
 * requests are repeated. `config`, which may be NULL, is set over the thread's config options. */
void hm_guard_begin(hm_guard *guard, char **config);

/* Gives the thread back its config options, error handler and last error. */
void hm_guard_end(hm_guard *guard);

HM_END_C
#endif

/* The caller on whose behalf a thread works: where its warnings go, and whether it has cancelled.
 *
 * Like GDAL's error handlers, a context belongs to a thread. A public function sets it for the
 * length of the call, and hm_parallel_for() lends it to the threads that help. A stage must not
 * use it, since a tile may be computed for several callers. */
#ifndef HAMLET_BASE_CONTEXT_H
#define HAMLET_BASE_CONTEXT_H

#include "base/progress.h"

HM_BEGIN_C

/* Any thread may call these. */
typedef struct hm_context {
    void (*warn)(struct hm_context *context, const char *text);
    bool (*cancelled)(struct hm_context *context);
} hm_context;

/* This thread's context, or NULL. Setting it returns the one before, to be set again after. */
hm_context *hm_current_context(void);
hm_context *hm_set_context(hm_context *context);

/* Gives the caller a warning. */
void hm_warn_caller(const char *format, ...) HM_PRINTF(1);

/* Whether the caller has cancelled. It is cheap enough to ask for each feature of a layer. */
bool hm_cancelled(void);

/* The same as a failure: false, with HM_ERROR_CANCELLED. */
bool hm_keep_going(hm_error *error);

/* For work whose progress is not shown: it only cancels. */
extern const hm_progress hm_only_cancel;

HM_END_C
#endif

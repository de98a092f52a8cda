/* Work that a worker does while the caller does something else. */
#ifndef HAMLET_TILES_TASK_H
#define HAMLET_TILES_TASK_H

#include "base/context.h"
#include "tiles/workers.h"

typedef bool hm_task_body(void *context, hm_error *error);

/* It starts zeroed, and can be started again once it has been finished. */
typedef struct hm_task {
    hm_job job;
    hm_task_body *body;
    void *context;
    hm_context *caller;
    enum { HM_TASK_IDLE, HM_TASK_WAITING, HM_TASK_RUNNING } state;
    bool failed;
    hm_error error;
} hm_task;

/* With one thread, the body has run when this returns. */
void hm_task_start(hm_task *task, hm_task_body *body, void *context);

/* Waits for the body, or runs it if no worker has begun to, and gives its result. A task that was
 * not started succeeds. */
bool hm_task_finish(hm_task *task, hm_error *error);

#endif

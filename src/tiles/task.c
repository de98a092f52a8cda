#include "tiles/task.h"

#include "tiles/pool.h"

static void run_task(hm_job *job)
{
    hm_task *task = HM_CONTAINER(hm_task, job, job);
    task->state = HM_TASK_RUNNING;
    hm_unlock();
    hm_context *own = hm_set_context(task->caller);
    task->failed = !task->body(task->context, &task->error);
    hm_set_context(own);
    hm_lock();
    task->state = HM_TASK_IDLE;
}

void hm_task_start(hm_task *task, hm_task_body *body, void *context)
{
    const int threads = hm_thread_count();
    *task = (hm_task){.job.run = run_task,
                      .body = body,
                      .context = context,
                      .caller = hm_current_context(),
                      .state = HM_TASK_WAITING};
    hm_prepare_for_forks();
    hm_lock();
    hm_submit(&task->job);
    if (threads == 1)
        hm_run_here(&task->job);
    else
        hm_wake_workers(threads, 1);
    hm_unlock();
}

bool hm_task_finish(hm_task *task, hm_error *error)
{
    hm_lock();
    if (task->state == HM_TASK_WAITING)
        hm_run_here(&task->job);
    while (task->state != HM_TASK_IDLE)
        hm_wait_for_jobs(NULL);
    hm_unlock();
    const bool failed = task->failed;
    task->failed = false;
    if (failed)
        *error = task->error;
    return !failed;
}

#include "tiles/pool.h"

#include "base/context.h"
#include "base/window.h"
#include "tiles/host.h"
#include "tiles/work_log.h"

int hm_thread_count(void)
{
    /* A source is read with GDAL_NUM_THREADS=1, which is not meant for the pool. */
    if (!hm_is_in_job() && hm_context_of_thread.nesting == 0)
        hm_context_of_thread.threads = hm_current_host->thread_count();
    return hm_context_of_thread.threads;
}

/* One job stands for a whole loop: each thread that joins puts it back for the next. */
typedef struct loop {
    hm_job job;
    hm_loop_body *body;
    void *context;
    hm_context *caller;
    hm_error *error;
    int64_t next, count;
    int members, places;
    bool failed;
} loop;

static void join_loop(hm_job *job)
{
    loop *self = HM_CONTAINER(loop, job, job);
    if (++self->members < self->places && self->next + 1 < self->count) {
        hm_submit(job);
        hm_offer_work();
    }
    while (self->next < self->count && !self->failed) {
        const int64_t index = self->next++;
        hm_error error;
        hm_unlock();
        hm_context *own = hm_set_context(self->caller);
        const bool ok = self->body(self->context, index, &error);
        hm_set_context(own);
        hm_lock();
        if (!ok && !self->failed) {
            self->failed = true;
            *self->error = error;
        }
    }
    hm_withdraw(job);
    if (--self->members == 0)
        hm_wake_waiters();
}

bool hm_parallel_for(int64_t count, hm_loop_body *body, void *context, hm_error *error)
{
    loop self = {.job = {.run = join_loop, .is_urgent = true},
                 .body = body,
                 .context = context,
                 .caller = hm_current_context(),
                 .error = error,
                 .count = count,
                 .places = hm_thread_count()};
    hm_prepare_for_forks();
    hm_lock();
    hm_submit(&self.job);
    /* An idle core is slow to wake, so they do not wait to be woken one by another. */
    if (count > 1)
        hm_wake_workers(self.places, (int)hm_min(count, self.places));
    hm_run_here(&self.job);
    while (self.members > 0)
        hm_wait_until_woken();
    hm_unlock();
    hm_flush_work_log();
    return !self.failed;
}

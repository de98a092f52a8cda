#include "tiles/pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include <cpl_conv.h>
#include <cpl_multiproc.h>

#include "base/context.h"
#include "base/window.h"
#include "tiles/devices.h"
#include "tiles/jobs.h"

enum { MAX_THREADS = 1024, PATIENCE_SECONDS = 10 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t job_queued = PTHREAD_COND_INITIALIZER, job_ended = PTHREAD_COND_INITIALIZER;
static hm_list queue;
static int workers, running, limit = 1, pauses, generation;

_Thread_local int hm_nesting;
static _Thread_local int jobs_entered;

void hm_lock(void)
{
    pthread_mutex_lock(&lock);
}

void hm_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

bool hm_is_in_job(void)
{
    return jobs_entered > 0;
}

int hm_thread_count(void)
{
    /* A job reads its source with GDAL_NUM_THREADS=1, which is not meant for the pool. */
    if (hm_is_in_job())
        return __atomic_load_n(&limit, __ATOMIC_RELAXED);
    const long asked = strtol(CPLGetConfigOption("GDAL_NUM_THREADS", "ALL_CPUS"), NULL, 10);
    if (asked > 0)
        return (int)hm_min(asked, MAX_THREADS);
    static int cores; /* GDAL reads files to count them */
    if (!__atomic_load_n(&cores, __ATOMIC_RELAXED))
        __atomic_store_n(&cores, (int)hm_clamp(CPLGetNumCPUs(), 1, MAX_THREADS), __ATOMIC_RELAXED);
    return __atomic_load_n(&cores, __ATOMIC_RELAXED);
}

int hm_fork_generation(void)
{
    return generation;
}

void hm_submit(hm_job *job)
{
    job->nesting = hm_nesting;
    hm_list_append(&queue, &job->link);
}

void hm_withdraw(hm_job *job)
{
    if (job->link.list)
        hm_list_remove(&job->link);
}

static hm_job *next_job(void)
{
    if (pauses || running >= limit)
        return NULL;
    for (hm_link *link = queue.first; link; link = link->next) {
        hm_job *job = HM_CONTAINER(hm_job, link, link);
        if (!job->is_ready || job->is_ready(job))
            return job;
    }
    return NULL;
}

static void pass_work_on(void)
{
    if (next_job())
        pthread_cond_signal(&job_queued);
}

static void run(hm_job *job)
{
    const int nesting = hm_nesting;
    hm_list_remove(&job->link);
    hm_nesting = job->nesting;
    running += jobs_entered++ == 0;
    pass_work_on();
    job->run(job);
    running -= --jobs_entered == 0;
    hm_nesting = nesting;
    pthread_cond_broadcast(&job_ended);
}

void hm_run_here(hm_job *job)
{
    run(job);
    pass_work_on();
}

static void *work(void *unused)
{
    (void)unused;
    hm_lock();
    for (;;) {
        hm_job *job = next_job();
        if (job)
            run(job);
        else
            pthread_cond_wait(&job_queued, &lock);
    }
    return NULL;
}

bool hm_must_help(int threads)
{
    return threads == 1 || workers == 0 || pauses || hm_is_in_job();
}

bool hm_wait_for_jobs(const struct timespec *deadline)
{
    return (deadline ? pthread_cond_timedwait(&job_ended, &lock, deadline)
                     : pthread_cond_wait(&job_ended, &lock)) == 0;
}

/* Returns with the lock held, once the running jobs have ended. A job may be stuck behind a lock
 * of GDAL's that the caller holds, so the wait is bounded. */
static void pause_workers(void)
{
    const struct timespec deadline = {time(NULL) + PATIENCE_SECONDS, 0};
    hm_lock();
    pauses++;
    while (running > 0 && !hm_is_in_job() && hm_wait_for_jobs(&deadline))
        ;
}

static void resume_workers(void)
{
    pauses--;
    pass_work_on();
    hm_unlock();
}

/* The child has no workers. What they had queued is forgotten, with the parent's tiles. */
static void start_afresh(void)
{
    while (queue.first)
        hm_list_remove(queue.first);
    workers = pauses = 0;
    running = hm_is_in_job();
    generation++;
    pthread_cond_init(&job_queued, NULL);
    pthread_cond_init(&job_ended, NULL);
    hm_unlock();
}

static void watch_forks(void)
{
    pthread_atfork(pause_workers, resume_workers, start_afresh);
}

void hm_pool_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
}

static void stop_for_good(void)
{
    pause_workers();
    hm_unlock();
}

void hm_pool_stop_at_exit(void)
{
    atexit(stop_for_good);
}

static void start_workers(int threads)
{
    if (workers == 0)
        hm_pool_stop_at_exit();
    /* Signals are for the host program's own threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (pthread_t thread; workers < threads && pthread_create(&thread, NULL, work, NULL) == 0;
         workers++)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void hm_wake_workers(int threads)
{
    __atomic_store_n(&limit, threads, __ATOMIC_RELAXED);
    if (threads == 1)
        return;
    if (workers < threads)
        start_workers(threads);
    pass_work_on();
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
        pass_work_on();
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
    self->members--;
}

bool hm_parallel_for(int64_t count, hm_loop_body *body, void *context, hm_error *error)
{
    loop self = {.job.run = join_loop,
                 .body = body,
                 .context = context,
                 .caller = hm_current_context(),
                 .error = error,
                 .count = count,
                 .places = hm_thread_count()};
    hm_pool_prepare();
    hm_lock();
    if (count > 1)
        hm_wake_workers(self.places);
    hm_submit(&self.job);
    /* An idle core is slow to wake, so they do not wait to be woken one by another. */
    for (int64_t i = 1; i < hm_min(count, self.places); i++)
        pthread_cond_signal(&job_queued);
    hm_run_here(&self.job);
    while (self.members > 0)
        hm_wait_for_jobs(NULL);
    hm_unlock();
    hm_flush_work_log();
    return !self.failed;
}

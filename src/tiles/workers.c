#include "tiles/workers.h"

#include <stdlib.h>

#include "base/threads.h"

enum { FORK_SECONDS = 10, EXIT_SECONDS = 30, DRAIN_SECONDS = 60 };

static hm_mutex lock = HM_MUTEX_INIT;
static hm_condition job_queued = HM_CONDITION_INIT, job_ended = HM_CONDITION_INIT;
static hm_list queue;
static int workers, running, pauses, generation;
static int watchers; /* threads that wait for any job to end */
static int ownable;  /* queued jobs that have, or may get, an owner */

__thread hm_job_context hm_context_of_thread;
static __thread int jobs_entered;

void hm_lock(void)
{
    hm_mutex_lock(&lock);
}

void hm_unlock(void)
{
    hm_mutex_unlock(&lock);
}

bool hm_is_in_job(void)
{
    return jobs_entered > 0;
}

int hm_fork_generation(void)
{
    return generation;
}

static uint64_t order_of(hm_link *link)
{
    return HM_CONTAINER(hm_job, link, link)->order;
}

void hm_submit(hm_job *job)
{
    static uint64_t submitted;
    job->context = hm_context_of_thread;
    job->order = job->is_urgent ? 0 : ++submitted;
    hm_put_back(job);
}

void hm_withdraw(hm_job *job)
{
    ownable -= job->link.list == &queue && job->owner;
    if (job->link.list)
        hm_list_remove(&job->link);
}

void hm_set_aside(hm_job *job, hm_list *list)
{
    hm_withdraw(job);
    hm_list_append(list, &job->link);
}

/* A job is either the latest, or one of the earliest. */
void hm_put_back(hm_job *job)
{
    hm_withdraw(job);
    hm_link *later = queue.last && order_of(queue.last) > job->order ? queue.first : NULL;
    while (later && order_of(later) < job->order)
        later = later->next;
    ownable += job->owner != NULL;
    hm_list_insert(&queue, &job->link, later);
}

static const void *owner_of(const hm_job *job)
{
    return job->owner ? *job->owner : NULL;
}

static hm_job *find_job(const void *owner, int busy)
{
    for (hm_link *link = queue.first; link; link = link->next) {
        hm_job *job = HM_CONTAINER(hm_job, link, link);
        if (owner_of(job) == owner && busy < job->context.threads &&
            (!job->is_ready || job->is_ready(job)))
            return job;
    }
    return NULL;
}

hm_job *hm_find_job_of(const void *owner)
{
    return ownable ? find_job(owner, 0) : NULL;
}

/* A worker's own jobs come first, since no other can do them. */
static hm_job *next_job(const void *worker)
{
    if (pauses || running >= workers)
        return NULL;
    hm_job *job = worker && ownable ? find_job(worker, running) : NULL;
    return job ? job : find_job(NULL, running);
}

void hm_offer_work(void)
{
    if (ownable)
        hm_wake_all(&job_queued); /* a signal could wake the wrong one */
    else if (next_job(NULL))
        hm_wake_one(&job_queued);
}

static void run(hm_job *job)
{
    const hm_job_context own = hm_context_of_thread;
    hm_withdraw(job);
    hm_context_of_thread = job->context;
    running += jobs_entered++ == 0;
    hm_offer_work();
    job->run(job);
    running -= --jobs_entered == 0;
    hm_context_of_thread = own;
    if (watchers || pauses)
        hm_wake_waiters();
}

void hm_run_here(hm_job *job)
{
    run(job);
    hm_offer_work();
}

static void *work(void *unused)
{
    (void)unused;
    const void *self = &jobs_entered; /* an address that no other thread has */
    hm_lock();
    for (bool has_run = false;;) {
        hm_job *job = next_job(self);
        if (job) {
            if (job->owner)
                *job->owner = self;
            run(job);
        } else {
            if (has_run)
                hm_offer_work(); /* what it finished may have readied another's own job */
            hm_wait(&job_queued, &lock, HM_NEVER);
        }
        has_run = job != NULL;
    }
    return NULL;
}

bool hm_must_help(int threads)
{
    return threads == 1 || workers == 0 || pauses || hm_is_in_job();
}

bool hm_wait_for_jobs(double deadline)
{
    watchers++;
    const bool in_time = hm_wait(&job_ended, &lock, deadline);
    watchers--;
    return in_time;
}

void hm_wait_until_woken(void)
{
    hm_wait(&job_ended, &lock, HM_NEVER);
}

void hm_wake_waiters(void)
{
    hm_wake_all(&job_ended);
}

/* Returns with the lock held, once the running jobs have ended. A job may be stuck behind a lock
 * of GDAL's that the caller holds, so the wait is bounded. */
static void pause_workers(int seconds)
{
    const double deadline = hm_seconds() + seconds;
    hm_lock();
    pauses++;
    while (running > 0 && !hm_is_in_job() && hm_wait_for_jobs(deadline))
        ;
}

static void resume_workers(void)
{
    pauses--;
    hm_offer_work();
    hm_unlock();
}

void hm_drain_workers(void)
{
    pause_workers(DRAIN_SECONDS);
    resume_workers();
}

static void pause_for_fork(void)
{
    pause_workers(FORK_SECONDS);
}

/* The child has no workers. What they had queued is forgotten, with the parent's tiles. */
static void start_afresh(void)
{
    for (hm_link *link = queue.first; link; link = link->next)
        link->list = NULL;
    queue = (hm_list){NULL, NULL};
    workers = pauses = watchers = ownable = 0;
    running = hm_is_in_job();
    generation++;
    job_queued = (hm_condition)HM_CONDITION_INIT;
    job_ended = (hm_condition)HM_CONDITION_INIT;
    hm_unlock();
}

static void watch_forks(void)
{
    hm_at_fork(pause_for_fork, resume_workers, start_afresh);
}

void hm_prepare_for_forks(void)
{
    static hm_once once = HM_ONCE_INIT;
    hm_call_once(&once, watch_forks);
}

static void stop_for_good(void)
{
    pause_workers(EXIT_SECONDS);
    hm_unlock();
}

void hm_stop_workers_at_exit(void)
{
    hm_at_exit(stop_for_good);
}

/* glibc gives a thread's free memory back to the system once it is twice the largest block that has
 * been freed. Until a large one has, each read of a mosaic would fault GDAL's buffers in again. */
static void keep_freed_buffers(void)
{
    void *volatile large = malloc(8 << 20);
    free(large);
}

void hm_wake_workers(int threads, int count)
{
    if (threads == 1)
        return;
    if (workers == 0) {
        hm_stop_workers_at_exit();
        keep_freed_buffers();
    }
    while (workers < threads && hm_start_thread(work, NULL))
        workers++;
    hm_offer_work();
    for (int i = 1; i < count; i++)
        hm_wake_one(&job_queued);
}

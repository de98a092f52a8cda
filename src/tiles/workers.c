#include "tiles/workers.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "base/threads.h"

enum { FORK_SECONDS = 10, EXIT_SECONDS = 30, DRAIN_SECONDS = 60 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t job_queued = PTHREAD_COND_INITIALIZER, job_ended = PTHREAD_COND_INITIALIZER;
static hm_list queue;
static int workers, running, pauses, generation;
static int ownable; /* queued jobs that have, or may get, an owner */

__thread hm_job_context hm_context_of_thread;
static __thread int jobs_entered;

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

int hm_fork_generation(void)
{
    return generation;
}

void hm_submit(hm_job *job)
{
    job->context = hm_context_of_thread;
    ownable += job->owner != NULL;
    hm_list_append(&queue, &job->link);
}

void hm_withdraw(hm_job *job)
{
    if (!job->link.list)
        return;
    ownable -= job->owner != NULL;
    hm_list_remove(&job->link);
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
        pthread_cond_broadcast(&job_queued); /* a signal could wake the wrong one */
    else if (next_job(NULL))
        pthread_cond_signal(&job_queued);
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
    pthread_cond_broadcast(&job_ended);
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
            pthread_cond_wait(&job_queued, &lock);
        }
        has_run = job != NULL;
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

void hm_wake_waiters(void)
{
    pthread_cond_broadcast(&job_ended);
}

/* Returns with the lock held, once the running jobs have ended. A job may be stuck behind a lock
 * of GDAL's that the caller holds, so the wait is bounded. */
static void pause_workers(int seconds)
{
    const struct timespec deadline = {time(NULL) + seconds, 0};
    hm_lock();
    pauses++;
    while (running > 0 && !hm_is_in_job() && hm_wait_for_jobs(&deadline))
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
    workers = pauses = ownable = 0;
    running = hm_is_in_job();
    generation++;
    pthread_cond_init(&job_queued, NULL);
    pthread_cond_init(&job_ended, NULL);
    hm_unlock();
}

static void watch_forks(void)
{
    pthread_atfork(pause_for_fork, resume_workers, start_afresh);
}

void hm_prepare_for_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
}

static void stop_for_good(void)
{
    pause_workers(EXIT_SECONDS);
    hm_unlock();
}

void hm_stop_workers_at_exit(void)
{
    atexit(stop_for_good);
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
        pthread_cond_signal(&job_queued);
}

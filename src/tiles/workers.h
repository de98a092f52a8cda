/* The process's worker threads and their queue of jobs. One lock guards the queue, the tiles, the
 * cache and the few other lists that a forked child must find whole. */
#ifndef HAMLET_TILES_WORKERS_H
#define HAMLET_TILES_WORKERS_H

#include <stdint.h>

#include "base/error.h"
#include "base/list.h"
#include "base/threads.h"

HM_BEGIN_C

/* Installs the fork handlers. Call it before anything that hm_fork_generation() guards. */
void hm_prepare_for_forks(void);

/* Rises in a forked child, where open files, tiles and devices of the parent must not be used. */
int hm_fork_generation(void);

/* Has the workers stop at exit, ahead of the exit handlers that are registered so far. */
void hm_stop_workers_at_exit(void);

/* Waits, for up to a minute, until no job is running. */
void hm_drain_workers(void);

/* What a job takes over from the thread that submitted it. */
typedef struct hm_job_context {
    int nesting; /* how many sources the thread is inside of */
    int threads; /* the job starts only while fewer than this many are running */
} hm_job_context;
extern __thread hm_job_context hm_context_of_thread;

bool hm_is_in_job(void);

void hm_lock(void);
void hm_unlock(void);

/* All below is called with the lock held. */

typedef struct hm_job {
    hm_link link;
    bool (*is_ready)(struct hm_job *job); /* NULL: always */
    /* Called with the lock held, which it lets go of while it works. It may free the job. */
    void (*run)(struct hm_job *job);
    /* If not NULL, and once it points to something other than NULL, only the worker that this
     * stands for takes the job. The first worker to take such a job puts itself there. */
    const void **owner;
    bool is_urgent; /* it goes ahead of the others */
    hm_job_context context;
    uint64_t order;
} hm_job;

/* Workers take the first job that is ready, so what was asked for first is finished first. */
void hm_submit(hm_job *job);
void hm_withdraw(hm_job *job);

/* Moves a job that cannot be ready yet to another list, so that no worker looks at it; and puts it
 * back in its place. It can be withdrawn from either. */
void hm_set_aside(hm_job *job, hm_list *list);
void hm_put_back(hm_job *job);

/* Starts workers until there are `threads`, unless that is 1, and wakes up to `count` of them. */
void hm_wake_workers(int threads, int count);

/* Wakes a worker if a job has become ready. */
void hm_offer_work(void);

/* Whether the calling thread must run the jobs that it needs, rather than wait for workers: there
 * are none, or it is one. A worker that waited for the others could wait for ever. */
bool hm_must_help(int threads);
void hm_run_here(hm_job *job);

/* The first ready job that has this owner, or NULL. */
hm_job *hm_find_job_of(const void *owner);

/* Sleeps until some job has ended; or until the deadline of hm_wait(), and then is false. */
bool hm_wait_for_jobs(double deadline);

/* Sleeps through the ends of jobs, unless the workers are paused. It may wake for no reason. */
void hm_wait_until_woken(void);

/* Ends both kinds of sleep. */
void hm_wake_waiters(void);

HM_END_C
#endif

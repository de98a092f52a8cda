/* The pool's queue, for the scheduler. One lock guards it, the tiles and the cache; all below but
 * hm_lock() is called with that lock held. */
#ifndef HAMLET_TILES_JOBS_H
#define HAMLET_TILES_JOBS_H

#include "base/list.h"

typedef struct hm_job {
    hm_link link;
    bool (*is_ready)(struct hm_job *job); /* NULL: always */
    /* Called with the lock held, which it lets go of while it works. It may free the job. */
    void (*run)(struct hm_job *job);
    int nesting; /* of the thread that submitted it */
} hm_job;

void hm_lock(void);
void hm_unlock(void);

/* Workers take the first job that is ready, so what was asked for first is finished first. */
void hm_submit(hm_job *job);
void hm_withdraw(hm_job *job);

/* Lets up to `threads` jobs run at once, starting workers as needed. With 1, it starts none. */
void hm_wake_workers(int threads);

/* Whether the calling thread must run the jobs that it needs, rather than wait for workers: there
 * are none, or it is one. A worker that waited on the pool could wait for ever. */
bool hm_must_help(int threads);
void hm_run_here(hm_job *job);

/* Sleeps until some job has ended; or until the deadline (CLOCK_REALTIME), and then is false. */
struct timespec;
bool hm_wait_for_jobs(const struct timespec *deadline);

/* How many products the calling thread is inside of, through their sources. Needs no lock. */
extern _Thread_local int hm_nesting;
bool hm_is_in_job(void);

#endif

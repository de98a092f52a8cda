#include "formats/flusher.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/threads.h"

enum { SECOND = 1000000000, PAUSE = SECOND / 10 };

struct hm_flusher {
    int file, problem;
    sem_t stop, stopped;
};

/* False if it is told to stop first. */
static bool rest(hm_flusher *self)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + PAUSE) / SECOND;
    until.tv_nsec = (until.tv_nsec + PAUSE) % SECOND;
    return sem_timedwait(&self->stop, &until) != 0;
}

/* sync_file_range() would need no thread, but it leaves the data in the disk's own cache. */
static void *flush(void *flusher)
{
    hm_flusher *self = flusher;
    while (!self->problem && rest(self)) {
        self->problem = fdatasync(self->file) == 0 || errno == EINVAL ? 0 : errno;
        /* The next writes reuse this memory, which is quicker than taking more. */
        posix_fadvise(self->file, 0, 0, POSIX_FADV_DONTNEED);
    }
    sem_post(&self->stopped);
    return NULL;
}

static void free_flusher(hm_flusher *self)
{
    if (self->file >= 0)
        close(self->file);
    sem_destroy(&self->stop);
    sem_destroy(&self->stopped);
    free(self);
}

hm_flusher *hm_flusher_start(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    hm_flusher *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    sem_init(&self->stop, 0, 0);
    sem_init(&self->stopped, 0, 0);
    self->file = open(path, O_RDONLY | O_CLOEXEC);
    if (self->file >= 0 && hm_start_thread(flush, self))
        return self;
    free_flusher(self);
    return NULL;
}

bool hm_flusher_stop(hm_flusher *flusher)
{
    if (!flusher)
        return true;
    sem_post(&flusher->stop);
    while (sem_wait(&flusher->stopped) != 0) /* a signal came */
        ;
    const int problem = flusher->problem;
    free_flusher(flusher);
    if (problem)
        errno = problem;
    return !problem;
}

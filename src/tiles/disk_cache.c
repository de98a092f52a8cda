/* An entry is one file, FOLDER/hamlet-XX/HASH.tile: a SHA-256 of its name and the rest, then the
 * tile, deflated. It is written under another name and renamed, so that readers never see a part.
 * Its time of modification is that of its last use. */
#include "tiles/disk_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/threads.h"
#include "tiles/host.h"
#include "tiles/work_log.h"
#include "tiles/workers.h"

/* Raise this when a change alters the bits of any tile within a release. */
#define MATHS_VERSION HM_VERSION " 2"

enum {
    HASH_DIGITS = 64,
    SWEEP_SHARE = 16,        /* a sweep follows each sixteenth of the cap, and makes room for one */
    CHECK_SHARE = 16,        /* of the time, at most, that goes on checking a source */
    ABANDONED_SECONDS = 3600 /* an unfinished entry this old is a killed writer's */
};

typedef struct usage {
    atomic_size_t unswept; /* bytes written since the last sweep */
    atomic_bool warned;
} usage;

struct hm_disk_cache {
    size_t cap;
    usage *usage, own_usage; /* the pointer lets a const cache count */
    hm_disk_cache *next;
    char folder[];
};

const hm_disk_cache *hm_disk_cache_at(const char *folder, size_t cap, hm_error *error)
{
    static hm_disk_cache *caches;
    hm_lock();
    hm_disk_cache *cache = caches;
    while (cache && (cache->cap != cap || strcmp(cache->folder, folder) != 0))
        cache = cache->next;
    if (!cache && (cache = hm_allocate(1, sizeof *cache + strlen(folder) + 1, error))) {
        memcpy(cache->folder, folder, strlen(folder));
        cache->cap = cap;
        cache->usage = &cache->own_usage;
        cache->usage->unswept = cap; /* so that the first write sweeps */
        cache->next = caches;
        caches = cache;
    }
    hm_unlock();
    return cache;
}

static hm_digest locate(const hm_disk_cache *cache, const hm_tile_name *name, char path[PATH_MAX])
{
    char hex[HASH_DIGITS + 1];
    hm_digest digest = hm_sha256(name, sizeof *name);
    hm_extend_digest(&digest, MATHS_VERSION, strlen(MATHS_VERSION));
    hm_digest_to_hex(&digest, hex);
    snprintf(path, PATH_MAX, "%s/hamlet-%.2s/%s.tile", cache->folder, hex, hex);
    return digest;
}

static size_t largest_entry(size_t size)
{
    return sizeof(hm_digest) + size + size / 8 + 1024;
}

bool hm_disk_load(const hm_disk_cache *cache, const hm_tile_name *name, void *data, size_t size)
{
    char path[PATH_MAX];
    hm_digest check = locate(cache, name, path);
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    char *entry = malloc(largest_entry(size));
    const ssize_t length =
        entry ? read(file, entry, largest_entry(size)) - (ssize_t)sizeof check : 0;
    bool ok = length > 0;
    if (ok) {
        hm_extend_digest(&check, entry + sizeof check, length);
        ok = memcmp(entry, &check, sizeof check) == 0 &&
             hm_current_host->expand(entry + sizeof check, length, data, size) == size;
    }
    if (ok)
        futimens(file, NULL);
    free(entry);
    close(file);
    return ok;
}

typedef struct listed {
    const char *path;
    size_t size;
    double used;
} listed;

static int by_last_use(const void *a, const void *b)
{
    const double first = ((const listed *)a)->used, second = ((const listed *)b)->used;
    return (first > second) - (first < second);
}

/* Only what hm_disk_store() could have named is ours to delete. */
static bool is_entry(const char *path, bool *unfinished)
{
    const char *name = strrchr(path, '/') + 1, *tail = name + strspn(name, "0123456789abcdef");
    *unfinished = strncmp(tail, ".tile.part-", strlen(".tile.part-")) == 0;
    return tail == name + HASH_DIGITS && (*unfinished || strcmp(tail, ".tile") == 0);
}

static bool list_entries(const hm_disk_cache *cache, glob_t *found)
{
    char pattern[2 * PATH_MAX], *end = pattern;
    for (const char *c = cache->folder; *c; c++)
        end += sprintf(end, strchr("*?[\\", *c) ? "\\%c" : "%c", *c);
    sprintf(end, "/hamlet-[0-9a-f][0-9a-f]/*.tile*");
    return glob(pattern, GLOB_NOSORT, NULL, found) == 0;
}

/* Deletes the entries that have gone unused longest. Sweeps may overlap: a file goes but once. */
static void sweep(const hm_disk_cache *cache)
{
    glob_t found;
    listed *entries = list_entries(cache, &found) ? calloc(found.gl_pathc, sizeof *entries) : NULL;
    size_t count = 0, total = 0;
    for (size_t i = 0; entries && i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        struct stat status;
        bool unfinished;
        if (!is_entry(path, &unfinished) || lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        if (!unfinished) {
            entries[count++] = (listed){path, status.st_size,
                                        status.st_mtim.tv_sec + 1e-9 * status.st_mtim.tv_nsec};
            total += status.st_size;
        } else if (time(NULL) - status.st_mtime > ABANDONED_SECONDS) {
            unlink(path);
        }
    }
    if (entries)
        qsort(entries, count, sizeof *entries, by_last_use);
    for (size_t i = 0; i < count && total > cache->cap - cache->cap / SWEEP_SHARE; i++) {
        unlink(entries[i].path);
        total -= entries[i].size;
    }
    free(entries);
    globfree(&found);
}

/* An entry that has been written under a name of its own, which is the final one and ".part-". */
typedef struct part {
    struct part *next;
    const hm_disk_cache *cache;
    size_t size;
    char path[PATH_MAX + 64];
} part;

/* Guarded by the lock. */
typedef struct hm_unconfirmed {
    part *parts;
    double next_check;
} hm_unconfirmed;

/* Gives 0 or an errno. */
static int write_part(part *self, char *path, const char *entry)
{
    static atomic_uint writes;
    char *slash = strrchr(path, '/');
    *slash = '\0';
    mkdir(path, 0777);
    *slash = '/';

    snprintf(self->path, sizeof self->path, "%s.part-%d-%u", path, (int)getpid(), writes++);
    const int file = open(self->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return errno;
    errno = ENOSPC;
    const bool written = write(file, entry, self->size) == (ssize_t)self->size;
    if (close(file) == 0 && written)
        return 0;
    const int failure = errno;
    unlink(self->path);
    return failure;
}

static void report(const hm_disk_cache *cache, int failure)
{
    /* EEXIST means that another machine is writing the same tile. */
    if (failure != EEXIST && !atomic_exchange(&cache->usage->warned, true))
        hm_log_warning("Hamlet cannot keep tiles in %s: %s", cache->folder, strerror(failure));
}

static void publish(const part *self)
{
    char path[sizeof self->path];
    memcpy(path, self->path, sizeof path);
    *strrchr(path, '.') = '\0';
    if (rename(self->path, path) != 0) {
        report(self->cache, errno);
        unlink(self->path);
    }
    usage *use = self->cache->usage;
    use->unswept += self->size;
    if (use->unswept >= self->cache->cap / SWEEP_SHARE && atomic_exchange(&use->unswept, 0) > 0)
        sweep(self->cache);
}

/* The check begins after the parts were computed, so it covers all that they were made from. */
static void confirm(hm_stage *stage, part *parts)
{
    const double start = hm_seconds();
    const bool current = hm_stage_is_current(stage);
    hm_lock();
    if (stage->unconfirmed)
        stage->unconfirmed->next_check = start + CHECK_SHARE * (hm_seconds() - start);
    hm_unlock();
    for (part *next; parts; parts = next) {
        next = parts->next;
        if (current)
            publish(parts);
        else
            unlink(parts->path);
        free(parts);
    }
}

/* Lets the part wait, if a check is not due. Gives the parts to confirm now. */
static part *gather(hm_stage *stage, part *self)
{
    hm_lock();
    if (!stage->unconfirmed)
        stage->unconfirmed = calloc(1, sizeof *stage->unconfirmed);
    hm_unconfirmed *waiting = stage->unconfirmed;
    if (waiting) {
        const bool due = hm_seconds() >= waiting->next_check;
        self->next = waiting->parts;
        waiting->parts = due ? NULL : self;
        waiting->next_check = due ? INFINITY : waiting->next_check;
        self = due ? self : NULL;
    }
    hm_unlock();
    return self;
}

void hm_disk_store(const hm_disk_cache *cache, hm_stage *stage, const hm_tile_name *name,
                   const void *data, size_t size)
{
    char path[PATH_MAX];
    hm_digest check = locate(cache, name, path);
    char *entry = malloc(largest_entry(size));
    part *self = calloc(1, sizeof *self);
    const size_t length = entry && self
                              ? hm_current_host->compress(data, size, entry + sizeof check,
                                                          largest_entry(size) - sizeof check)
                              : 0;
    int failure = ENOMEM;
    if (length > 0) {
        hm_extend_digest(&check, entry + sizeof check, length);
        memcpy(entry, &check, sizeof check);
        self->cache = cache;
        self->size = sizeof check + length;
        failure = write_part(self, path, entry);
    }
    free(entry);
    if (failure) {
        report(cache, failure);
        free(self);
    } else if (!stage->slow_to_check || (self = gather(stage, self))) {
        confirm(stage, self);
    }
}

void hm_disk_commit(hm_stage *stage)
{
    if (stage->unconfirmed && stage->unconfirmed->parts)
        confirm(stage, stage->unconfirmed->parts);
    free(stage->unconfirmed);
}

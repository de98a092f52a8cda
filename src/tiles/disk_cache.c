/* An entry is one file, FOLDER/hamlet-XX/HASH.tile: a SHA-256 of its name and the rest, then the
 * tile, deflated. It is written under another name and renamed, so that readers never see a part.
 * Its time of modification is that of its last use. */
#include "tiles/disk_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <cpl_conv.h>

#include "source/paths.h"
#include "tiles/jobs.h"

/* Raise this when a change alters the bits of any tile within a release. */
#define MATHS_VERSION HM_VERSION " 2"

enum {
    HASH_DIGITS = 64,
    SWEEP_SHARE = 16,        /* a sweep follows each sixteenth of the cap, and makes room for one */
    ABANDONED_SECONDS = 3600 /* an unfinished entry this old is a killed writer's */
};

typedef struct usage {
    atomic_size_t unswept; /* bytes written since the last sweep */
    atomic_int failure;    /* the errno of a write that nobody has been told of */
    atomic_bool warned;
} usage;

struct hm_disk_cache {
    char *folder;
    size_t cap;
    usage *usage;
    hm_disk_cache *next;
};

static hm_disk_cache *caches; /* guarded by the pool's lock */

static hm_disk_cache *find_cache(const char *folder, size_t cap)
{
    hm_disk_cache *cache = caches;
    while (cache && (cache->cap != cap || strcmp(cache->folder, folder) != 0))
        cache = cache->next;
    if (!cache) {
        cache = CPLMalloc(sizeof *cache);
        *cache = (hm_disk_cache){CPLStrdup(folder), cap, CPLCalloc(1, sizeof(usage)), caches};
        cache->usage->unswept = cap; /* so that the first write sweeps */
        caches = cache;
    }
    return cache;
}

static bool make_folder(const char *folder, hm_error *error)
{
    struct stat status;
    if (STARTS_WITH(folder, "/vsi") || strlen(folder) > PATH_MAX / 2)
        return hm_fail(error, "HAMLET_CACHE_DIR=%s is not valid: name a local folder", folder);
    if (stat(folder, &status) != 0)
        VSIMkdirRecursive(folder, 0777);
    return (stat(folder, &status) == 0 && S_ISDIR(status.st_mode)) ||
           hm_fail(error, "HAMLET_CACHE_DIR=%s is not a folder, and cannot be made one", folder);
}

bool hm_disk_cache_configured(const hm_disk_cache **cache, hm_error *error)
{
    *cache = NULL;
    const char *given = CPLGetConfigOption("HAMLET_CACHE_DIR", "");
    if (!*given)
        return true;
    size_t cap;
    char *folder = hm_resolve_name(given, NULL);
    if (hm_config_size("HAMLET_CACHE_DIR_MAX", "10GB", &cap, error) && make_folder(folder, error)) {
        hm_lock();
        *cache = find_cache(folder, cap);
        hm_unlock();
    }
    CPLFree(folder);
    return *cache != NULL;
}

void hm_disk_cache_warn(const hm_disk_cache *cache)
{
    usage *use = cache->usage;
    if (use->failure && !hm_is_in_job() && !atomic_exchange(&use->warned, true))
        CPLError(CE_Warning, CPLE_FileIO, "Hamlet cannot keep tiles in %s: %s", cache->folder,
                 VSIStrerror(use->failure));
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
    size_t inflated = 0;
    bool ok = length > 0;
    if (ok) {
        hm_extend_digest(&check, entry + sizeof check, length);
        ok = memcmp(entry, &check, sizeof check) == 0 &&
             CPLZLibInflate(entry + sizeof check, length, data, size, &inflated) &&
             inflated == size;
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
    *unfinished = STARTS_WITH(tail, ".tile.part-");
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

/* Gives 0 or an errno. */
static int write_entry(char *path, const char *entry, size_t size)
{
    static atomic_uint writes;
    char *slash = strrchr(path, '/'), part[PATH_MAX + 64];
    *slash = '\0';
    mkdir(path, 0777);
    *slash = '/';

    snprintf(part, sizeof part, "%s.part-%d-%u", path, (int)getpid(), writes++);
    const int file = open(part, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return errno == EEXIST ? 0 : errno; /* another machine is writing the same tile */
    errno = ENOSPC;
    const bool written = write(file, entry, size) == (ssize_t)size;
    if (close(file) == 0 && written && rename(part, path) == 0)
        return 0;
    const int failure = errno;
    unlink(part);
    return failure;
}

void hm_disk_store(const hm_disk_cache *cache, const hm_tile_name *name, const void *data,
                   size_t size)
{
    char path[PATH_MAX];
    hm_digest check = locate(cache, name, path);
    char *entry = malloc(largest_entry(size));
    size_t length = 0;
    int failure = ENOMEM;
    if (entry && CPLZLibDeflate(data, size, 1, entry + sizeof check,
                                largest_entry(size) - sizeof check, &length)) {
        hm_extend_digest(&check, entry + sizeof check, length);
        memcpy(entry, &check, sizeof check);
        failure = write_entry(path, entry, length += sizeof check);
    }
    free(entry);

    usage *use = cache->usage;
    if (failure)
        use->failure = failure;
    use->unswept += length;
    if (use->unswept >= cache->cap / SWEEP_SHARE && atomic_exchange(&use->unswept, 0) > 0)
        sweep(cache);
}

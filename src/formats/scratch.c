#include "formats/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cpl_vsi.h>

#define PREFIX ".hamlet-partial-"
#define PATTERN PREFIX "XXXXXX"

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static hm_list scratches;

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* On a file system that has no locks, nothing is removed. */
static void remove_if_abandoned(const char *path)
{
    const int folder = open_folder(path);
    if (folder < 0)
        return;
    struct stat status;
    if (fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
        flock(folder, LOCK_EX | LOCK_NB) == 0)
        VSIRmdirRecursive(path);
    close(folder);
}

static void remove_abandoned(const char *folder)
{
    DIR *entries = opendir(*folder ? folder : "/");
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        char *path;
        if (STARTS_WITH(entry->d_name, PREFIX) && strlen(entry->d_name) == strlen(PATTERN) &&
            asprintf(&path, "%s/%s", folder, entry->d_name) > 0) {
            remove_if_abandoned(path);
            free(path);
        }
    }
    closedir(entries);
}

bool hm_scratch_create(hm_scratch *scratch, const char *folder)
{
    remove_abandoned(folder);
    /* Until it is locked, another run can take it for abandoned. */
    for (;;) {
        char *path;
        if (asprintf(&path, "%s/" PATTERN, folder) < 0)
            return false;
        const bool made = mkdtemp(path) != NULL;
        const int lock = made ? open_folder(path) : -1;
        if (lock >= 0) {
            flock(lock, LOCK_EX);
            if (access(path, F_OK) == 0) {
                *scratch = (hm_scratch){.path = path, .lock = lock};
                break;
            }
            close(lock);
        }
        const int problem = errno;
        if (made)
            rmdir(path);
        free(path);
        errno = problem;
        if (!made || problem != ENOENT)
            return false;
    }
    hm_scratch_hold();
    hm_list_append(&scratches, &scratch->link);
    hm_scratch_let_go();
    return true;
}

void hm_scratch_remove(hm_scratch *scratch)
{
    hm_scratch_hold();
    hm_list_remove(&scratch->link);
    VSIRmdirRecursive(scratch->path);
    hm_scratch_let_go();
    close(scratch->lock);
    free(scratch->path);
}

void hm_scratch_hold(void)
{
    pthread_mutex_lock(&list_lock);
}

void hm_scratch_let_go(void)
{
    pthread_mutex_unlock(&list_lock);
}

void hm_scratch_abandon_all(void)
{
    hm_scratch_hold();
    for (hm_link *link = scratches.first; link; link = link->next)
        VSIRmdirRecursive(HM_CONTAINER(hm_scratch, link, link)->path);
    hm_scratch_let_go();
}

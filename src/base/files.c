#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

size_t hm_read_and_touch(const char *path, void *to, size_t room)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return 0;
    const ssize_t length = read(file, to, room);
    futimens(file, NULL);
    close(file);
    return length > 0 ? (size_t)length : 0;
}

int hm_write_new_file(const char *path, const void *data, size_t size)
{
    char folder[PATH_MAX];
    const char *slash = strrchr(path, '/');
    snprintf(folder, sizeof folder, "%.*s", slash ? (int)(slash - path) : 0, path);
    mkdir(folder, 0777);

    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return errno;
    errno = ENOSPC;
    const bool written = write(file, data, size) == (ssize_t)size;
    if (close(file) == 0 && written)
        return 0;
    const int failure = errno;
    unlink(path);
    return failure;
}

hm_listed_file *hm_list_files(const char *folder, const char *pattern, size_t *count)
{
    *count = 0;
    char *escaped = malloc(2 * strlen(folder) + strlen(pattern) + 2), *end = escaped;
    if (!escaped)
        return NULL;
    for (const char *c = folder; *c; c++)
        end += sprintf(end, strchr("*?[\\", *c) ? "\\%c" : "%c", *c);
    sprintf(end, "/%s", pattern);

    glob_t found;
    hm_listed_file *files = glob(escaped, GLOB_NOSORT, NULL, &found) == 0
                                ? calloc(found.gl_pathc, sizeof *files)
                                : NULL;
    for (size_t i = 0; files && i < found.gl_pathc; i++) {
        struct stat status;
        char *path = lstat(found.gl_pathv[i], &status) == 0 && S_ISREG(status.st_mode)
                         ? strdup(found.gl_pathv[i])
                         : NULL;
        if (path)
            files[(*count)++] = (hm_listed_file){path, status.st_size,
                                                 (double)status.st_mtim.tv_sec +
                                                     1e-9 * (double)status.st_mtim.tv_nsec};
    }
    globfree(&found);
    free(escaped);
    return files;
}

void hm_free_file_list(hm_listed_file *files, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(files[i].path);
    free(files);
}

int hm_process_id(void)
{
    return (int)getpid();
}

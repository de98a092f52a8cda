/* A thread that puts a large file on the disk while it is still being written, so that the fsync()
 * at its end has little to wait for. What is on the disk leaves the system's cache. */
#ifndef HAMLET_FORMATS_FLUSHER_H
#define HAMLET_FORMATS_FLUSHER_H

#include <stdbool.h>

typedef struct hm_flusher hm_flusher;

/* NULL if `path` is not a regular file of the operating system, or if there is no thread to be had.
 * The file then only takes longer to finish. */
hm_flusher *hm_flusher_start(const char *path);

/* Frees the flusher, which may be NULL. False, with errno set, if a write has failed: the system
 * reports that only once, so a later fsync() may succeed. */
bool hm_flusher_stop(hm_flusher *flusher);

#endif

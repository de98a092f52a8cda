/* Local files, as the disk cache needs them. Any thread may call. */
#ifndef HAMLET_BASE_FILES_H
#define HAMLET_BASE_FILES_H

#include "base/error.h"

HM_BEGIN_C

/* Reads up to `room` bytes, and marks the file as just used. Gives how many; 0 if it cannot. */
size_t hm_read_and_touch(const char *path, void *to, size_t room);

/* Writes a file that must not exist, and makes its own folder if need be. Gives 0 or an errno, and
 * after a failure leaves nothing. */
int hm_write_new_file(const char *path, const void *data, size_t size);

typedef struct hm_listed_file {
    char *path;
    size_t size;
    double modified; /* in seconds since 1970 */
} hm_listed_file;

/* The regular files under `folder` that match a shell pattern. NULL if there are none. */
hm_listed_file *hm_list_files(const char *folder, const char *pattern, size_t *count);
void hm_free_file_list(hm_listed_file *files, size_t count);

int hm_process_id(void);

HM_END_C
#endif

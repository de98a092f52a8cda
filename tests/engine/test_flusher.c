/* The flusher, on a disk whose fdatasync() the test supplies. */
#include <errno.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "formats/flusher.h"
#include "tests/support/harness.h"

static sem_t synced;
static int disk_problem;

int fdatasync(int fildes)
{
    (void)fildes;
    sem_post(&synced);
    errno = disk_problem;
    return disk_problem ? -1 : 0;
}

/* Gives the errno of stopping a flusher after so many of its syncs, or 0. */
static int flush(int syncs, int problem)
{
    char path[] = P_tmpdir "/hamlet-flusher-XXXXXX";
    close(mkstemp(path));
    sem_init(&synced, 0, 0);
    disk_problem = problem;
    hm_flusher *flusher = hm_flusher_start(path);
    unlink(path);
    assert_non_null(flusher);
    for (int i = 0; i < syncs; i++)
        sem_wait(&synced);
    const int result = hm_flusher_stop(flusher) ? 0 : errno;
    sem_destroy(&synced);
    return result;
}

static void it_syncs_until_it_is_stopped(void **state)
{
    (void)state;
    assert_int_equal(flush(0, 0), 0);
    assert_int_equal(flush(2, 0), 0);
}

static void a_failed_write_is_reported(void **state)
{
    (void)state;
    assert_int_equal(flush(1, EIO), EIO);
}

static void a_file_system_need_not_have_syncs(void **state)
{
    (void)state;
    assert_int_equal(flush(1, EINVAL), 0);
}

static void only_regular_files_get_one(void **state)
{
    (void)state;
    assert_null(hm_flusher_start("/dev/null"));
    assert_null(hm_flusher_start("/vsimem/table.csv"));
    assert_true(hm_flusher_stop(NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_syncs_until_it_is_stopped),
        cmocka_unit_test(a_failed_write_is_reported),
        cmocka_unit_test(a_file_system_need_not_have_syncs),
        cmocka_unit_test(only_regular_files_get_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "base/process.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "base/text.h"
#include "base/threads.h"

int hm_process_id(void)
{
    return (int)getpid();
}

const char *hm_program_name(void)
{
#ifdef __APPLE__
    return getprogname();
#else
    return program_invocation_name;
#endif
}

void hm_set_variable(const char *name, const char *value)
{
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

char *hm_ask_shell(const char *command, bool *succeeded)
{
    hm_text answer;
    FILE *pipe = hm_text_open(&answer) ? popen(command, "r") : NULL;
    for (int byte; pipe && (byte = fgetc(pipe)) != EOF;)
        fputc(byte, answer.file);
    *succeeded = pipe && pclose(pipe) == 0;
    return hm_text_close(&answer, NULL);
}

void *hm_allocate_aligned(size_t alignment, size_t size)
{
    return aligned_alloc(alignment, size);
}

void hm_free_aligned(void *memory)
{
    free(memory);
}

void hm_trim_memory(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void *hm_map_pages(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
#ifdef __linux__
    madvise(memory, size, MADV_HUGEPAGE);
    madvise(memory, size, MADV_DONTFORK); /* or a write after a fork could move a pinned page */
#endif
    return memory;
}

void hm_unmap_pages(void *memory, size_t size)
{
    munmap(memory, size);
}

bool hm_output_is_terminal(void)
{
    return isatty(STDOUT_FILENO);
}

static atomic_int stop_signal;
static void (*enforcer)(void);

static void on_stop(int number)
{
    stop_signal = number;
}

static void *watch(void *unused)
{
    while (!stop_signal)
        usleep(100000);
    sleep(1);
    enforcer();
    return unused;
}

void hm_catch_stops(void (*enforce)(void))
{
    enforcer = enforce;
    hm_start_thread(watch, NULL);
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    const struct sigaction action = {.sa_handler = on_stop, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < HM_COUNT(stops); i++) {
        struct sigaction before;
        const bool under_nohup = stops[i] == SIGHUP && sigaction(SIGHUP, NULL, &before) == 0 &&
                                 before.sa_handler == SIG_IGN;
        if (!under_nohup)
            sigaction(stops[i], &action, NULL);
    }
    signal(SIGXFSZ, SIG_IGN); /* so that a write past the limit fails, as on a full disk */
}

int hm_stop_signal(void)
{
    return stop_signal;
}

bool hm_stopped_by_pipe(void)
{
    return stop_signal == SIGPIPE;
}

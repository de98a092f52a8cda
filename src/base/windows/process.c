/* There is no GPU and no plugin here, and so no need of pages or of a shell. */
#include "base/process.h"

#include <io.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

int hm_process_id(void)
{
    return (int)GetCurrentProcessId();
}

const char *hm_program_name(void)
{
    return "";
}

void hm_set_variable(const char *name, const char *value)
{
    _putenv_s(name, value ? value : "");
}

void *hm_allocate_aligned(size_t alignment, size_t size)
{
    return _aligned_malloc(size, alignment);
}

void hm_free_aligned(void *memory)
{
    _aligned_free(memory);
}

void hm_trim_memory(void)
{
}

bool hm_output_is_terminal(void)
{
    return _isatty(_fileno(stdout));
}

static atomic_int stop_signal;
static void (*enforcer)(void);

/* Windows calls it on a new thread. */
static BOOL WINAPI on_stop(DWORD event)
{
    stop_signal = event == CTRL_C_EVENT ? SIGINT : SIGTERM;
    Sleep(1000);
    enforcer();
    return TRUE;
}

void hm_catch_stops(void (*enforce)(void))
{
    enforcer = enforce;
    SetConsoleCtrlHandler(on_stop, TRUE);
    SetConsoleOutputCP(CP_UTF8);
}

int hm_stop_signal(void)
{
    return stop_signal;
}

bool hm_stopped_by_pipe(void)
{
    return false;
}

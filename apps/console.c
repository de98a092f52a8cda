#include "apps/console.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include <hamlet.h>

#include "base/process.h"
#include "base/threads.h"

enum { MOST_WORKER_WARNINGS = 20, SECONDS_OF_FIRST_PACE = 5, SECONDS_OF_PACE = 60 };

static atomic_int worker_warnings, exit_status = -1;
static _Thread_local bool is_main_thread;
static hm_mutex bar_lock = HM_MUTEX_INIT;
static bool bar_unfinished;

typedef struct milestone {
    double seconds, done;
} milestone;

/* By the pace of the last minute or two, since a resumed run starts fast. 0 if it is not known. */
static double seconds_left(double done)
{
    static milestone older, newer;
    const milestone now = {hm_seconds(), done};
    if (older.seconds == 0)
        older = newer = now;
    if (now.seconds - newer.seconds > SECONDS_OF_PACE) {
        older = newer;
        newer = now;
    }
    const double span = now.seconds - older.seconds;
    return span > SECONDS_OF_FIRST_PACE && done > older.done
               ? (1 - done) * span / (done - older.done)
               : 0;
}

/* The time left stands after the cursor, where the bar will overwrite it. */
static void draw_bar(double done)
{
    static bool has_note;
    if (has_note)
        fputs("\033[K", stdout);
    GDALTermProgress(done, NULL, NULL);
    /* From 3.10, GDAL's bar has its own. */
    const bool wanted = hm_output_is_terminal() &&
                        atoi(GDALVersionInfo("VERSION_NUM")) < GDAL_COMPUTE_VERSION(3, 10, 0);
    const double left = wanted ? seconds_left(done) : 0;
    has_note = left >= 1;
    if (has_note)
        for (int length = left < 100    ? printf(" %.0f s left", left)
                          : left < 6000 ? printf(" %.0f min left", left / 60)
                                        : printf(" %.1f h left", left / 3600);
             length > 0; length--)
            putchar('\b');
    fflush(stdout);
}

int console_progress(double done, const char *message, void *draw)
{
    if (hm_stop_signal())
        return 0;
    if (message && *(const bool *)draw) {
        hm_mutex_lock(&bar_lock);
        draw_bar(done);
        bar_unfinished = done < 1;
        hm_mutex_unlock(&bar_lock);
    }
    return 1;
}

static void print_message(const char *kind, const char *text)
{
    hm_mutex_lock(&bar_lock);
    if (bar_unfinished)
        putchar('\n');
    fflush(stdout);
    fprintf(stderr, "hamlet: %s: %s\n", kind, text);
    hm_mutex_unlock(&bar_lock);
}

/* A failure is printed at the end. The library limits the warnings of the calling thread. */
static void CPL_STDCALL on_gdal_message(CPLErr level, CPLErrorNum number, const char *text)
{
    if (level == CE_Warning) {
        if (is_main_thread || ++worker_warnings <= MOST_WORKER_WARNINGS)
            print_message("warning", text);
    } else if (level != CE_Failure) {
        CPLDefaultErrorHandler(level, number, text);
    }
}

/* Some work cannot be cancelled: a stalled download, or a driver that builds its index as it
 * closes. Standard output may be stalled too, so this does not touch it. */
static void enforce_stop(void)
{
    if (exit_status >= 0) /* only the cleaning up at exit is left */
        _Exit(exit_status);
    HamletRemovePartialOutputs();
    if (!hm_stopped_by_pipe())
        fputs("hamlet: error: interrupted\n", stderr);
    _Exit(128 + hm_stop_signal());
}

void console_start(void)
{
    /* CUDA's eight queues take long to set up. Only a process's owner may choose fewer. */
    if (!getenv("CUDA_DEVICE_MAX_CONNECTIONS"))
        hm_set_variable("CUDA_DEVICE_MAX_CONNECTIONS", "2");
    hm_catch_stops(enforce_stop);
    is_main_thread = true;
    CPLSetErrorHandler(on_gdal_message);
}

static int conclude(const char *error)
{
    if (!error && fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_SUCCESS;
    if (hm_stop_signal()) {
        if (!hm_stopped_by_pipe())
            print_message("error", "interrupted");
        return 128 + hm_stop_signal();
    }
    print_message("error", error ? error : "could not write to standard output");
    return EXIT_FAILURE;
}

int console_finish(const char *error)
{
    const int status = conclude(error);
    exit_status = status;
    return status;
}

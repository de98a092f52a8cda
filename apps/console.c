#include "apps/console.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include <cpl_error.h>
#include <cpl_progress.h>

enum { SIGNALS_BEFORE_DYING = 3, MOST_WORKER_WARNINGS = 20 };

static atomic_int stop_signal, signals_caught, worker_warnings;
static pthread_t main_thread;
static pthread_mutex_t bar_lock = PTHREAD_MUTEX_INITIALIZER;
static bool bar_unfinished;

static void on_stop_signal(int number)
{
    stop_signal = number;
    /* Work that never reports progress, such as a stalled download, can still be ended. */
    if (++signals_caught >= SIGNALS_BEFORE_DYING) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

int console_progress(double done, const char *message, void *draw)
{
    if (stop_signal)
        return 0;
    if (message && *(const bool *)draw) {
        pthread_mutex_lock(&bar_lock);
        GDALTermProgress(done, NULL, NULL);
        bar_unfinished = done < 1;
        pthread_mutex_unlock(&bar_lock);
    }
    return 1;
}

static void print_message(const char *kind, const char *text)
{
    pthread_mutex_lock(&bar_lock);
    if (bar_unfinished)
        putchar('\n');
    fflush(stdout);
    fprintf(stderr, "hamlet: %s: %s\n", kind, text);
    pthread_mutex_unlock(&bar_lock);
}

/* A failure is printed at the end. The library limits the warnings of the calling thread. */
static void CPL_STDCALL on_gdal_message(CPLErr level, CPLErrorNum number, const char *text)
{
    if (level == CE_Warning) {
        if (pthread_equal(pthread_self(), main_thread) || ++worker_warnings <= MOST_WORKER_WARNINGS)
            print_message("warning", text);
    } else if (level != CE_Failure) {
        CPLDefaultErrorHandler(level, number, text);
    }
}

void console_start(void)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    const struct sigaction action = {.sa_handler = on_stop_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < sizeof stops / sizeof *stops; i++) {
        struct sigaction before;
        const bool under_nohup = stops[i] == SIGHUP && sigaction(SIGHUP, NULL, &before) == 0 &&
                                 before.sa_handler == SIG_IGN;
        if (!under_nohup)
            sigaction(stops[i], &action, NULL);
    }
    signal(SIGXFSZ, SIG_IGN); /* so that a write past the limit fails, as on a full disk */
    main_thread = pthread_self();
    CPLSetErrorHandler(on_gdal_message);
}

int console_finish(const char *error)
{
    if (!error && fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_SUCCESS;
    if (stop_signal) {
        if (stop_signal != SIGPIPE)
            print_message("error", "interrupted");
        return 128 + stop_signal;
    }
    print_message("error", error ? error : "could not write to standard output");
    return EXIT_FAILURE;
}

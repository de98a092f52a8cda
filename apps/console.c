#include "apps/console.h"

#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include <cpl_error.h>
#include <cpl_progress.h>

enum { SIGNALS_BEFORE_DYING = 3, MOST_GDAL_WARNINGS = 20 };

static atomic_int stop_signal, signals_caught, gdal_warnings;
static pthread_mutex_t bar_lock = PTHREAD_MUTEX_INITIALIZER;
static bool bar_hidden, bar_unfinished;

static void on_stop_signal(int number)
{
    stop_signal = number;
    /* Work that never reports progress, such as a stalled download, can still be ended. */
    if (++signals_caught >= SIGNALS_BEFORE_DYING) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

bool hm_interrupted(void)
{
    return stop_signal != 0;
}

bool hm_keep_going(hm_error *error)
{
    return !hm_interrupted() || hm_fail(error, "interrupted");
}

static int only_cancel(double done, const char *message, void *argument)
{
    (void)done, (void)message, (void)argument;
    return !hm_interrupted();
}

const hm_progress hm_no_progress_bar = {only_cancel, NULL};

static int draw_bar(double done, const char *message, void *argument)
{
    (void)message, (void)argument;
    if (hm_interrupted())
        return 0;
    pthread_mutex_lock(&bar_lock);
    if (!bar_hidden) {
        if (!bar_unfinished && done < 1)
            GDALTermProgress(0, NULL, NULL);
        GDALTermProgress(done, NULL, NULL);
        bar_unfinished = done < 1;
    }
    pthread_mutex_unlock(&bar_lock);
    return 1;
}

const hm_progress hm_progress_bar = {draw_bar, NULL};

void hm_hide_progress_bar(void)
{
    bar_hidden = true;
}

static int report_part(double done, const char *message, void *argument)
{
    const hm_progress_part *part = argument;
    const double overall = done >= 1 ? part->to : part->from + done * (part->to - part->from);
    return !part->whole || part->whole->report(overall, message, part->whole->argument);
}

const hm_progress *hm_part_of(hm_progress_part *part, const hm_progress *whole, double from,
                              double to)
{
    *part = (hm_progress_part){{report_part, part}, whole, from, to};
    return &part->progress;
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

void hm_tell(const char *format, ...)
{
    if (bar_hidden)
        return;
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

void hm_warn(const char *format, ...)
{
    hm_error text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.message, sizeof text.message, format, arguments);
    va_end(arguments);
    print_message("warning", text.message);
}

bool hm_fail_gdal(hm_error *error, const char *format, ...)
{
    hm_error text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.message, sizeof text.message, format, arguments);
    va_end(arguments);
    const char *cause = CPLGetLastErrorMsg();
    return hm_fail(error, "%s%s%s", text.message, *cause ? ": " : "", cause);
}

static void CPL_STDCALL on_gdal_message(CPLErr level, CPLErrorNum number, const char *text)
{
    if (level == CE_Warning) {
        if (++gdal_warnings <= MOST_GDAL_WARNINGS)
            print_message("warning", text);
    } else if (level != CE_Failure) {
        CPLDefaultErrorHandler(level, number, text);
    }
}

void hm_console_start(void)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    const struct sigaction action = {.sa_handler = on_stop_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < HM_COUNT(stops); i++) {
        struct sigaction before;
        const bool under_nohup = stops[i] == SIGHUP && sigaction(SIGHUP, NULL, &before) == 0 &&
                                 before.sa_handler == SIG_IGN;
        if (!under_nohup)
            sigaction(stops[i], &action, NULL);
    }
    signal(SIGXFSZ, SIG_IGN); /* so that a write past the limit fails, as on a full disk */
    CPLSetErrorHandler(on_gdal_message);
}

int hm_console_finish(bool ok, const hm_error *error)
{
    if (ok && fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_SUCCESS;
    if (hm_interrupted()) {
        if (stop_signal != SIGPIPE)
            print_message("error", "interrupted");
        return 128 + stop_signal;
    }
    print_message("error", ok ? "could not write to standard output" : error->message);
    return EXIT_FAILURE;
}

#include "apps/console.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <hamlet.h>

enum {
    MOST_WORKER_WARNINGS = 20,
    SECONDS_TO_STOP = 1,
    SECONDS_OF_FIRST_PACE = 5,
    SECONDS_OF_PACE = 60
};

static atomic_int stop_signal, worker_warnings, exit_status = -1;
static sem_t stop_asked;
static pthread_t main_thread;
static pthread_mutex_t bar_lock = PTHREAD_MUTEX_INITIALIZER;
static bool bar_unfinished;

static void on_stop_signal(int number)
{
    stop_signal = number;
    sem_post(&stop_asked);
}

typedef struct milestone {
    double seconds, done;
} milestone;

/* By the pace of the last minute or two, since a resumed run starts fast. 0 if it is not known. */
static double seconds_left(double done)
{
    static milestone older, newer;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    const milestone now = {(double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec, done};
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
    const bool wanted = isatty(STDOUT_FILENO) && GDAL_VERSION_NUM < GDAL_COMPUTE_VERSION(3, 10, 0);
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
    if (stop_signal)
        return 0;
    if (message && *(const bool *)draw) {
        pthread_mutex_lock(&bar_lock);
        draw_bar(done);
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

/* Some work cannot be cancelled: a stalled download, or a driver that builds its index as it
 * closes. Standard output may be stalled too, so this does not touch it. */
static void *enforce_stop(void *unused)
{
    while (sem_wait(&stop_asked) != 0)
        continue;
    for (unsigned left = SECONDS_TO_STOP; left > 0;)
        left = sleep(left);
    if (exit_status >= 0) /* only the cleaning up at exit is left */
        _exit(exit_status);
    HamletRemovePartialOutputs();
    if (stop_signal != SIGPIPE)
        fputs("hamlet: error: interrupted\n", stderr);
    _exit(128 + stop_signal);
    return unused;
}

void console_start(void)
{
    sem_init(&stop_asked, 0, 0);
    pthread_t enforcer;
    if (pthread_create(&enforcer, NULL, enforce_stop, NULL) == 0)
        pthread_detach(enforcer);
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

static int conclude(const char *error)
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

int console_finish(const char *error)
{
    const int status = conclude(error);
    exit_status = status;
    return status;
}

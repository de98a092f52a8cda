/* The terminal: the progress bar, Ctrl-C, warnings and GDAL's messages. */
#ifndef HAMLET_APPS_CONSOLE_H
#define HAMLET_APPS_CONSOLE_H

#include "tiles/scan.h"

/* Catches the signals that ask the process to stop, and GDAL's errors. Call it once, first. */
void hm_console_start(void);

/* Prints the error unless `ok`, checks that standard output was written, and gives the status. */
int hm_console_finish(bool ok, const hm_error *error);

/* GDAL's bar, on standard output. Hide it where that carries data; it still cancels. */
extern const hm_progress hm_progress_bar;
void hm_hide_progress_bar(void);

/* Draws nothing, and only cancels. */
extern const hm_progress hm_no_progress_bar;

/* Whether the user has pressed Ctrl-C. Reporting progress checks it too. */
bool hm_interrupted(void);

/* The same for work that has no bar: false, with the error set, after Ctrl-C. */
bool hm_keep_going(hm_error *error);

/* The stretch `from`..`to` of another bar. Pass on &part->progress. */
typedef struct hm_progress_part {
    hm_progress progress;
    const hm_progress *whole;
    double from, to;
} hm_progress_part;
const hm_progress *hm_part_of(hm_progress_part *part, const hm_progress *whole, double from,
                              double to);

/* Prints a line on standard output, unless the bar is hidden. */
void hm_tell(const char *format, ...) HM_PRINTF(1);

/* Prints "hamlet: warning: ..." on standard error. */
void hm_warn(const char *format, ...) HM_PRINTF(1);

/* GDAL's errors are not printed, so that a command fails with one message. This sets the error to
 * the formatted text, a colon and GDAL's last message, and returns false. */
bool hm_fail_gdal(hm_error *error, const char *format, ...) HM_PRINTF(2);

#endif

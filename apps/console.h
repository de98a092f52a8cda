/* The terminal: the progress bar, Ctrl-C, warnings and errors. */
#ifndef HAMLET_APPS_CONSOLE_H
#define HAMLET_APPS_CONSOLE_H

#include <stdbool.h>

/* Catches the signals that ask the process to stop, and GDAL's messages. Call it once, first. */
void console_start(void);

/* A GDALProgressFunc that cancels after such a signal. If `draw` points to true, it draws GDAL's
 * bar on standard output. */
int console_progress(double done, const char *message, void *draw);

/* Prints the error unless it is NULL, checks that standard output was written, and gives the exit
 * status. */
int console_finish(const char *error);

#endif

#include "tiles/work_log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tiles/host.h"
#include "tiles/workers.h"

/* Work that the pool has done and no reader has yet reported. Guarded by the pool's lock. */
typedef struct tally {
    const hm_device *device;
    char what[32];
    long long pixels;
} tally;
static tally tallies[32];
static char *warnings[8];
static size_t tally_count, warning_count;

static void print(const hm_device *device, const char *what, long long pixels)
{
    char line[256];
    if (device)
        snprintf(line, sizeof line, "computed %lld pixels of %s on %s", pixels, what, device->name);
    else
        snprintf(line, sizeof line, "decoded %lld pixels of the %s", pixels, what);
    hm_current_host->debug(line);
}

static bool add_to_tally(const hm_device *device, const char *what, long long pixels)
{
    size_t i = 0;
    while (i < tally_count && (tallies[i].device != device || strcmp(tallies[i].what, what) != 0))
        i++;
    if (i >= HM_COUNT(tallies))
        return false;
    if (i == tally_count) {
        tallies[tally_count++] = (tally){.device = device};
        snprintf(tallies[i].what, sizeof tallies[i].what, "%s", what);
    }
    tallies[i].pixels += pixels;
    return true;
}

void hm_log_work(const hm_device *device, const char *what, long long pixels)
{
    hm_lock();
    const bool tallied = hm_is_in_job() && add_to_tally(device, what, pixels);
    hm_unlock();
    if (!tallied)
        print(device, what, pixels);
}

void hm_log_warning(const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!hm_is_in_job()) {
        hm_current_host->warn(text);
        return;
    }
    hm_lock();
    if (warning_count < HM_COUNT(warnings) && (warnings[warning_count] = strdup(text)))
        warning_count++;
    hm_unlock();
}

void hm_flush_work_log(void)
{
    if (hm_is_in_job())
        return;
    tally taken[HM_COUNT(tallies)];
    char *texts[HM_COUNT(warnings)];
    hm_lock();
    const size_t count = tally_count, text_count = warning_count;
    memcpy(texts, warnings, sizeof texts);
    memcpy(taken, tallies, count * sizeof *taken);
    tally_count = warning_count = 0;
    hm_unlock();
    for (size_t i = 0; i < count; i++)
        print(taken[i].device, taken[i].what, taken[i].pixels);
    for (size_t i = 0; i < text_count; i++) {
        hm_current_host->warn(texts[i]);
        free(texts[i]);
    }
}

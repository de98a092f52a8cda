#include "base/progress.h"

bool hm_report_progress(const hm_progress *progress, double done, hm_error *error)
{
    return !progress || !progress->report || progress->report(done, "", progress->argument) ||
           hm_fail_cancelled(error);
}

static int report_part(double done, const char *message, void *argument)
{
    const hm_progress_part *part = argument;
    const double overall = done >= 1 ? part->to : part->from + done * (part->to - part->from);
    return !part->whole || !part->whole->report ||
           part->whole->report(overall, message, part->whole->argument);
}

const hm_progress *hm_part_of(hm_progress_part *part, const hm_progress *whole, double from,
                              double to)
{
    *part = (hm_progress_part){{report_part, part}, whole, from, to};
    return &part->progress;
}

#include "pixelfunctions/call.h"

#include <cpl_string.h>
#include <math.h>

#include "formats/options.h"
#include "tiles/pool.h"
#include "tiles/work_log.h"

/* Source values in one piece: enough to pay for a trip to a GPU, and a few megabytes at most. */
enum { PIECE_VALUES = 1 << 19 };

bool hm_call_number(const hm_call *call, const char *name, double least, double most, bool whole,
                    double *value, hm_error *error)
{
    const char *text = CSLFetchNameValue(call->arguments, name);
    if (!text || (hm_parse_number(text, value) && *value >= least && *value <= most &&
                  (!whole || *value == floor(*value))))
        return true;
    return hm_fail(error, "%s must be a %snumber from %g to %g, not '%.100s'", name,
                   whole ? "whole " : "", least, most, text);
}

typedef struct division {
    const hm_call *call;
    hm_device *device;
    int64_t piece_width, piece_height, pieces_across;
    hm_piece_filler *fill;
    const void *context;
} division;

static bool fill_piece(void *context, int64_t index, hm_error *error)
{
    const division *work = context;
    const hm_call *call = work->call;
    const hm_window uncut = {index % work->pieces_across * work->piece_width,
                             index / work->pieces_across * work->piece_height, work->piece_width,
                             work->piece_height};
    const hm_window window =
        hm_window_intersect(uncut, (hm_window){0, 0, call->width, call->height});
    const hm_piece piece = {.call = call,
                            .lane = hm_lane_take(work->device, error),
                            .window = window,
                            .first = window.y * call->width + window.x,
                            .count = hm_window_area(window)};
    const bool filled = piece.lane && work->fill(work->context, &piece, error);
    hm_lane_give_back(piece.lane);
    return filled;
}

bool hm_call_in_pieces(const hm_call *call, hm_device *device, const char *what,
                       hm_piece_filler *fill, const void *context, hm_error *error)
{
    if (call->width <= 0 || call->height <= 0)
        return true;
    const int64_t pixels = hm_max(PIECE_VALUES / call->source_count, 1);
    division work = {.call = call, .device = device, .fill = fill, .context = context};
    work.piece_width = hm_min(call->width, pixels);
    work.piece_height = pixels / work.piece_width;
    work.pieces_across = hm_divide_up(call->width, work.piece_width);
    const int64_t count = work.pieces_across * hm_divide_up(call->height, work.piece_height);
    if (!hm_parallel_for(count, fill_piece, &work, error))
        return false;
    hm_log_work(device, what, call->width * call->height);
    return true;
}

const void *hm_piece_source(const hm_piece *piece, int source)
{
    const hm_call *call = piece->call;
    return (const char *)call->sources[source] +
           piece->first * GDALGetDataTypeSizeBytes(call->source_type);
}

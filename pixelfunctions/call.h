/* One call from GDAL to a pixel function, and how it is shared among threads. */
#ifndef HAMLET_PIXELFUNCTIONS_CALL_H
#define HAMLET_PIXELFUNCTIONS_CALL_H

#include "formats/options.h"
#include "products/ndvi/buffer.h"

typedef struct hm_call {
    void **sources; /* each dense, of width x height */
    int source_count;
    GDALDataType source_type; /* never complex */
    int64_t width, height;
    hm_target buffer;
    CSLConstList arguments; /* only ones that the function declares */
    hm_options options;     /* those of them that are the driver's too */
} hm_call;

/* The functions. Each checks its sources and its arguments' values, and fills the buffer. */
bool hm_call_ndvi(const hm_call *call, hm_error *error);
bool hm_call_texton_word(const hm_call *call, hm_error *error);
bool hm_call_dsift_word(const hm_call *call, hm_error *error);
bool hm_call_probability(const hm_call *call, hm_error *error);
bool hm_call_settlement(const hm_call *call, hm_error *error);

/* Leaves `value` as it is if the argument is not given. */
bool hm_call_number(const hm_call *call, const char *name, double least, double most, bool whole,
                    double *value, hm_error *error);

/* Some whole rows of a call, or part of one row: the pixels from `first` on in every source. */
typedef struct hm_piece {
    const hm_call *call;
    hm_lane *lane;
    hm_window window;
    size_t first, count;
} hm_piece;

/* Runs `fill` on the pool for each piece. `what` names the work in the debug log. */
typedef bool hm_piece_filler(const void *context, const hm_piece *piece, hm_error *error);
bool hm_call_in_pieces(const hm_call *call, hm_device *device, const char *what,
                       hm_piece_filler *fill, const void *context, hm_error *error);

/* The piece's part of a source, from 0. */
const void *hm_piece_source(const hm_piece *piece, int source);

#endif

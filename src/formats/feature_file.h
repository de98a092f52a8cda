/* PSRM vectors as a file, one row an image: NumPy's .npy, or CSV. */
#ifndef HAMLET_FORMATS_FEATURE_FILE_H
#define HAMLET_FORMATS_FEATURE_FILE_H

#include "base/error.h"

typedef struct hm_bytes {
    char *data; /* for free() */
    size_t size;
} hm_bytes;

/* A file is its header, then its rows. Any thread may call these. */
typedef struct hm_feature_format {
    bool (*header)(int images, int projections, hm_bytes *bytes, hm_error *error);
    /* Counts are whole numbers or NaN. */
    bool (*row)(const char *image, const double *counts, int features, hm_bytes *bytes,
                hm_error *error);
} hm_feature_format;

/* By the path's extension; "-" is CSV. */
const hm_feature_format *hm_feature_format_of(const char *path, hm_error *error);

#endif

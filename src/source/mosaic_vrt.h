/* Writing a mosaic's VRT. */
#ifndef HAMLET_SOURCE_MOSAIC_VRT_H
#define HAMLET_SOURCE_MOSAIC_VRT_H

#include <gdal.h>

#include "base/error.h"
#include "base/window.h"

typedef struct hm_mosaic_member {
    const char *name;
    hm_window window; /* on the plan's grid; it may start before 0, 0 */
    int *bands;       /* its own, for each of the mosaic's */
    bool is_warped;   /* by hm_write_warp(), so that it is NaN where it is invalid */
} hm_mosaic_member;

typedef struct hm_mosaic_plan {
    char *crs;
    double transform[6];
    GDALDatasetH reference; /* gives the bands their type, and their names unless... */
    bool by_colour;         /* ...they are red, green, blue and perhaps near infrared */
    int band_count, bits;
    hm_mosaic_member *members; /* from the bottom up */
    size_t count;
} hm_mosaic_plan;

/* The box around the members, which is what the VRT covers. */
hm_window hm_mosaic_box(const hm_mosaic_plan *plan);

bool hm_write_mosaic_vrt(const hm_mosaic_plan *plan, const char *path, hm_error *error);

#endif

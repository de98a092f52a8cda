/* Resampling by area between two grids that share a corner, by any ratio along each axis. */
#ifndef HAMLET_PRODUCTS_NETWORK_REGRID_H
#define HAMLET_PRODUCTS_NETWORK_REGRID_H

#include <gdal.h>

#include "tiles/stage.h"

typedef struct hm_axis {
    double span;   /* input pixels along one output pixel */
    double extent; /* of the input; its last pixel may count only in part */
} hm_axis;

/* An output pixel gathers the input that lies under it. With `smooth`, one that is smaller than an
 * input pixel gathers a whole input pixel's width around its centre, which is linear interpolation;
 * without it, sums are kept exactly. */
typedef struct hm_regrid {
    hm_axis x, y;
    bool smooth;
    bool drops_slivers; /* an output pixel of which under half is valid gathers nothing */
} hm_regrid;

/* The pixels of `span` that it takes to cover an extent. */
int64_t hm_pixels_to_cover(double extent, double span);

hm_window hm_regrid_needs(const hm_regrid *regrid, hm_window output);
void hm_regrid_add_to_key(const hm_regrid *regrid, hm_stage *stage);

/* Of the valid input under one output pixel: the sums of up to three planes, then its area. All
 * are in input pixels. */
enum { HM_SUMMED_PLANES = 3, HM_SUMMED_AREA = 3 };
typedef float hm_sums __attribute__((vector_size(4 * sizeof(float))));

typedef struct hm_regridder hm_regridder;

/* For the rows of one output window, from a region of `type` that holds what the window needs. It
 * lives in the lane's arena. */
hm_regridder *hm_regridder_create(hm_lane *lane, const hm_regrid *regrid, const hm_region *input,
                                  GDALDataType type, hm_window output, hm_error *error);

typedef float hm_code_meanings[256];

/* Makes it take each plane's bytes for what they stand for. The tables must outlive it. */
void hm_regrid_codes(hm_regridder *self, const hm_code_meanings *meanings);

/* The sums of `count` planes along row y of the window, until the next call. A pixel's bits do not
 * depend on the window. */
const hm_sums *hm_regrid_row(hm_regridder *self, int first_plane, int count, int64_t y);

/* In a `valid` plane: the pixel is valid, but too low to matter. */
enum { HM_FAINT = 2 };

/* The means of the first `planes` planes, as floats, for the whole window. NaN where no input is
 * valid. No value may be negative. If the output is masked, pixels whose input is all HM_FAINT may
 * be left invalid and unwritten. */
void hm_regrid_means(hm_regridder *self, int planes, const hm_view *output);

#endif

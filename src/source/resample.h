/* The working grid: a source reduced or enlarged by a whole factor. */
#ifndef HAMLET_SOURCE_RESAMPLE_H
#define HAMLET_SOURCE_RESAMPLE_H

#include <gdal.h>

#include "tiles/stage.h"

HM_BEGIN_C

enum { HM_MAX_PIXEL_FACTOR = 64 };

/* Working pixels are `reduce` source pixels wide, or 1 / `enlarge`. One of the two is 1. */
typedef struct hm_pixel_factor {
    int reduce, enlarge; /* both 0: auto */
} hm_pixel_factor;

/* Gives Float32 planes from planes of `type`, and takes over the reference to `pixels`.
 * A reduced pixel is the mean of its valid pixels, and invalid if it has none. An enlarged one is
 * bilinear among the valid ones, and valid if the pixel that it lies in is. */
hm_stage *hm_resample_stage(hm_stage *pixels, GDALDataType type, hm_pixel_factor factor,
                            hm_error *error);

HM_END_C
#endif

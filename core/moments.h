/* The sums over a cell's valid pixels that open its record. */
#ifndef HAMLET_CORE_MOMENTS_H
#define HAMLET_CORE_MOMENTS_H

enum {
    HM_MOMENT_PIXELS, /* how many pixels are valid */
    HM_MOMENTS
};

#endif

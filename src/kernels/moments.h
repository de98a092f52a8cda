/* The sums over a cell's valid pixels that open its record. kernels/subcells.h defines their
 * values.
 */
#ifndef HAMLET_KERNELS_MOMENTS_H
#define HAMLET_KERNELS_MOMENTS_H

#include <math.h>

#include "kernels/inline.h"

/* Edges are measured in the grey image and in two halvings of it. */
enum { HM_FINE, HM_MEDIUM, HM_COARSE, HM_OCTAVES };

enum {
    HM_EDGE_LENGTH,     /* the gradient's length */
    HM_EDGE_ROOT,       /* its root: low beside HM_EDGE_LENGTH where edges are few and strong */
    HM_EDGE_RMS,        /* its root mean square nearby */
    HM_EDGE_STEP,       /* edges between two tones, as against thin lines and speckle */
    HM_EDGE_LINE,       /* edges that run one way */
    HM_EDGE_STRAIGHT,   /* the same, however faint */
    HM_EDGE_SQUARE,     /* edges that run one way or at right angles to it */
    HM_EDGE_CORNER,     /* edges that meet at right angles */
    HM_EDGE_LINE_COS,   /* HM_EDGE_LINE as a vector at twice the edge's angle... */
    HM_EDGE_LINE_SIN,   /* ...and its other part */
    HM_EDGE_SQUARE_COS, /* HM_EDGE_SQUARE as a vector at four times the angle... */
    HM_EDGE_SQUARE_SIN, /* ...and its other part */
    HM_EDGE_FLAT,       /* no edge here, beside edges nearby */
    HM_EDGE_MOMENTS     /* of one octave */
};

enum {
    HM_MOMENT_PIXELS, /* how many pixels are valid */
    HM_MOMENT_EDGES,  /* HM_EDGE_MOMENTS for each octave */
    HM_MOMENT_GREY = HM_MOMENT_EDGES + HM_OCTAVES * HM_EDGE_MOMENTS,
    HM_MOMENT_GREY_SQUARED,
    HM_MOMENT_SHADOW,    /* darker than the surroundings */
    HM_MOMENT_HIGHLIGHT, /* brighter */
    HM_MOMENT_SHADOW_LINE,
    HM_MOMENT_HIGHLIGHT_LINE,
    HM_MOMENT_FACET, /* flat, and beside straight edges, as roofs are */
    HM_MOMENT_FACET_GREY,
    HM_MOMENT_SMOOTH, /* far flatter than the surroundings */
    HM_MOMENT_SMOOTH_ALIGNED,
    HM_MOMENT_SMOOTH_SHADOW,
    HM_MOMENT_SMOOTH_HIGHLIGHT,
    HM_MOMENT_GREEN, /* against magenta */
    HM_MOMENT_GREEN_SQUARED,
    HM_MOMENT_WARM, /* red against blue */
    HM_MOMENT_WARM_SQUARED,
    HM_MOMENT_HUES, /* red, yellow, green and blue */
    HM_MOMENT_NEUTRAL = HM_MOMENT_HUES + 4,
    HM_MOMENT_LINE_GREEN,
    HM_MOMENT_LINE_WARM,
    HM_MOMENT_FACET_GREEN,
    HM_MOMENT_FACET_WARM,
    HM_MOMENT_HIGHLIGHT_GREEN,
    HM_MOMENT_HIGHLIGHT_WARM,
    HM_MOMENT_BARE_SQUARE, /* where there is no green */
    HM_MOMENT_BARE_CORNER,
    HM_MOMENT_NDVI,
    HM_MOMENT_NDVI_SQUARED,
    HM_MOMENT_VEGETATION,
    HM_MOMENTS
};

/* All but the count of pixels are signed, in units of 1 / HM_MOMENT_UNIT. A pixel's values lie
 * within 3 of zero, so the sums of 9 x 9 cells fit 32 bits. */
enum { HM_MOMENT_UNIT = 1 << 15 };

/* What the record's entry holds for one pixel of value 1. */
HM_INLINE float hm_entry_unit(int entry)
{
    return entry > HM_MOMENT_PIXELS && entry < HM_MOMENTS ? (float)HM_MOMENT_UNIT : 1.0f;
}

HM_INLINE float hm_positive(float value)
{
    return (value + fabsf(value)) / 2; /* a comparison would keep loops from being vectorised */
}

#endif

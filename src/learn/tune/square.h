/* Tuning works on squares of land, on the grid of the network's input. */
#ifndef HAMLET_LEARN_TUNE_SQUARE_H
#define HAMLET_LEARN_TUNE_SQUARE_H

#include <math.h>

#include "kernels/network.h"

/* Sides, in the network's input pixels. */
enum {
    HM_SQUARE = 224, /* a window of builtin:large, so that it runs once for each */
    HM_QUARTER = HM_SQUARE / 2,
    HM_MARGIN = 16, /* around it, in which the buildings on its edge can end */
    HM_SHEET = HM_SQUARE + 2 * HM_MARGIN,
    HM_CONTEXT = 128, /* around it, of which the network sees the imagery */
    HM_SURROUNDINGS = HM_SQUARE + 2 * HM_CONTEXT,
    HM_OUTPUT_STEP = HM_NETWORK_CELL / HM_RECORD_SIDE
};

/* Sides, in the network's outputs. */
enum {
    HM_SQUARE_OUTPUTS = HM_SQUARE / HM_OUTPUT_STEP,
    HM_SHEET_OUTPUTS = HM_SHEET / HM_OUTPUT_STEP
};

/* Near, roof, core and density: the outputs that are tuned. */
enum { HM_TUNED_OUTPUTS = HM_OUTPUT_DENSITY + 1 };

/* What a model says of a square and its margin: three probabilities, and buildings in units of the
 * network's density_scale. */
typedef struct hm_opinion {
    float planes[HM_TUNED_OUTPUTS][HM_SHEET_OUTPUTS][HM_SHEET_OUTPUTS];
} hm_opinion;

/* Each pixel's building, from 1, or 0. */
typedef struct hm_roofs {
    int count;
    uint16_t numbers[HM_SHEET][HM_SHEET];
} hm_roofs;

/* Whose word is taken for a pixel. Each outranks those before it. */
typedef enum hm_witness {
    HM_BY_NOBODY = 0, /* it is unseen */
    HM_BY_NETWORK = 1,
    HM_BY_TEACHER = 2,
    HM_BY_LABELS = 3,
    HM_WITNESSES = 4
} hm_witness;

/* What is to be learned of one output. */
typedef struct hm_target {
    float values[HM_TUNED_OUTPUTS];
    uint8_t witness;
    bool roof_unknown; /* it is beside a click, which does not say how far the roof goes */
} hm_target;

/* The values of `marks`. Footprints have the others, and ones that touch differ. */
enum { HM_UNMARKED = 0, HM_CLICK = 254 };

typedef struct hm_square_place {
    int image;
    int64_t column, row;
} hm_square_place;

typedef struct hm_tuning_square {
    hm_square_place place;
    bool colour;
    uint8_t pixels[4][HM_SURROUNDINGS][HM_SURROUNDINGS]; /* three bands; then 0 where unseen */
    uint8_t witnesses[HM_SHEET][HM_SHEET];
    uint8_t marks[HM_SHEET][HM_SHEET];
    hm_opinion opinion; /* the teacher's, and where that has none, the network's before tuning */

    hm_roofs truth;
    hm_target targets[HM_SQUARE_OUTPUTS][HM_SQUARE_OUTPUTS];
    bool held_out[2][2]; /* by quarter */
} hm_tuning_square;

enum { HM_MOST_SQUARES = 160 }; /* which take 300 MB */

/* It starts zeroed. Each square is for free(). */
typedef struct hm_tuning_squares {
    hm_tuning_square *list[HM_MOST_SQUARES];
    int count;
} hm_tuning_squares;

/* Along one axis: from outputs of the square to pixels of its sheet. */
static inline int hm_pixel_of_output(int at)
{
    return HM_MARGIN + at * HM_OUTPUT_STEP;
}

#endif

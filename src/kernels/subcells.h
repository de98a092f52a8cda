/* The formulas behind a cell's moments. Saved models depend on every constant here.
 *
 * A subcell is 4 x 4 pixels. In each octave, the gradients' powers and harmonics are averaged over
 * each subcell, then pooled over the subcells around it. From these and the subcell's mean colour
 * come its moments, which count once for each of its valid pixels.
 *
 * Words tell one direction from another; the features made of these do not. A gradient
 * of length m at angle t adds m exp(i k t) to harmonic k: the second is long where edges are
 * parallel, and the fourth also where they are at right angles. */
#ifndef HAMLET_KERNELS_SUBCELLS_H
#define HAMLET_KERNELS_SUBCELLS_H

#include <math.h>
#include <stddef.h>

#include "kernels/moments.h"
#include "kernels/patch.h"

enum {
    HM_SUBCELL = 4,       /* pixels along a side */
    HM_SUBCELL_REACH = 2, /* subcells pooled on every side */
    HM_CELL_SUBCELLS = HM_CELL / HM_SUBCELL
};

#define HM_NOISE (1.0f / 256) /* a gradient that means nothing: one grey level of a Byte image */

/* What is averaged over a subcell in each octave. */
enum {
    HM_TERM_GREY,
    HM_TERM_LENGTH,
    HM_TERM_POWER,
    HM_TERM_COS1,
    HM_TERM_SIN1,
    HM_TERM_COS2,
    HM_TERM_SIN2,
    HM_TERM_COS4,
    HM_TERM_SIN4,
    HM_TERMS
};

/* What a subcell's moments are made from. */
enum {
    HM_SUBCELL_POOLED, /* HM_TERMS for each octave */
    HM_SUBCELL_LENGTH =
        HM_SUBCELL_POOLED + HM_OCTAVES * HM_TERMS,    /* not pooled; one for each octave */
    HM_SUBCELL_GREY = HM_SUBCELL_LENGTH + HM_OCTAVES, /* not pooled, of the fine octave */
    HM_SUBCELL_COLOUR, /* the means of hm_colour's four values over valid pixels, 0..255 */
    HM_SUBCELL_VALUES = HM_SUBCELL_COLOUR + 4
};

/* The pixels of an octave that are needed on every side of some subcells. */
HM_INLINE int hm_octave_halo(int octave)
{
    return (16 >> octave) - 1;
}

/* The pixel of the next octave that covers the 2 x 2 pixels whose first is `at`. */
HM_INLINE float hm_halve(const float *at, ptrdiff_t row)
{
    float columns[4];
    for (int x = -1; x < 3; x++)
        columns[x + 1] = at[x - row] + 3 * (at[x] + at[x + row]) + at[x + 2 * row];
    return (columns[0] + 3 * (columns[1] + columns[2]) + columns[3]) / 64;
}

/* Adds a pixel's terms to sums that are `step` apart. Scharr's gradient has the truest angles. */
HM_INLINE void hm_add_terms(const float *at, ptrdiff_t row, float *sums, size_t step)
{
    const float down = at[row + 1] - at[-row - 1], up = at[-row + 1] - at[row - 1];
    const float x = (3 * (down + up) + 10 * (at[1] - at[-1])) / 16;
    const float y = (3 * (down - up) + 10 * (at[row] - at[-row])) / 16;
    const float power = x * x + y * y, length = sqrtf(power), inverse = 1 / (length + 1e-6f);
    const float cos2 = (x * x - y * y) * inverse, sin2 = 2 * x * y * inverse;
    sums[HM_TERM_GREY * step] += *at;
    sums[HM_TERM_LENGTH * step] += length;
    sums[HM_TERM_POWER * step] += power;
    sums[HM_TERM_COS1 * step] += x;
    sums[HM_TERM_SIN1 * step] += y;
    sums[HM_TERM_COS2 * step] += cos2;
    sums[HM_TERM_SIN2 * step] += sin2;
    sums[HM_TERM_COS4 * step] += (cos2 * cos2 - sin2 * sin2) * inverse;
    sums[HM_TERM_SIN4 * step] += 2 * cos2 * sin2 * inverse;
}

/* Pools along one axis, whose subcells are `step` apart. Coarser octaves reach further. */
HM_INLINE float hm_pool(int octave, const float *at, ptrdiff_t step)
{
    const float near = octave == HM_COARSE ? 0.2f : 0.25f;
    const float far = octave == HM_FINE ? 0 : octave == HM_MEDIUM ? 0.0625f : 0.2f;
    return (1 - 2 * (near + far)) * *at + near * (at[-step] + at[step]) +
           far * (at[-2 * step] + at[2 * step]);
}

/* Below, a subcell's values, and its moments, are each `step` apart. */
HM_INLINE void hm_edge_moments(const float *subcell, int octave, float *moments, size_t step)
{
    const float *term = subcell + (HM_SUBCELL_POOLED + octave * HM_TERMS) * step;
    float *out = moments + (HM_MOMENT_EDGES + octave * HM_EDGE_MOMENTS) * step;
    const float cos1 = term[HM_TERM_COS1 * step], sin1 = term[HM_TERM_SIN1 * step];
    const float cos2 = term[HM_TERM_COS2 * step], sin2 = term[HM_TERM_SIN2 * step];
    const float cos4 = term[HM_TERM_COS4 * step], sin4 = term[HM_TERM_SIN4 * step];
    const float second = sqrtf(cos2 * cos2 + sin2 * sin2),
                fourth = sqrtf(cos4 * cos4 + sin4 * sin4);
    const float length = term[HM_TERM_LENGTH * step],
                own = subcell[(HM_SUBCELL_LENGTH + octave) * step];
    const float inverse = 1 / (length + HM_NOISE);
    const float parallel = second * inverse, square = fourth * inverse;
    const float flat = hm_positive(1 - (own + HM_NOISE) * inverse);

    out[HM_EDGE_LENGTH * step] = 2 * own;
    out[HM_EDGE_ROOT * step] = sqrtf(own);
    out[HM_EDGE_RMS * step] = 2 * sqrtf(term[HM_TERM_POWER * step]);
    out[HM_EDGE_STEP * step] = 2 * (cos1 * cos1 + sin1 * sin1) * inverse;
    out[HM_EDGE_LINE * step] = 2 * second * parallel;
    out[HM_EDGE_STRAIGHT * step] = parallel * parallel * square * square;
    out[HM_EDGE_SQUARE * step] = 2 * fourth * square;
    out[HM_EDGE_CORNER * step] = 2 * hm_positive(fourth - second * parallel) * square;
    out[HM_EDGE_LINE_COS * step] = 2 * cos2 * parallel;
    out[HM_EDGE_LINE_SIN * step] = 2 * sin2 * parallel;
    out[HM_EDGE_SQUARE_COS * step] = 2 * cos4 * square;
    out[HM_EDGE_SQUARE_SIN * step] = 2 * sin4 * square;
    out[HM_EDGE_FLAT * step] = flat * flat;
}

HM_INLINE float hm_edge_moment(const float *moments, int octave, int moment, size_t step)
{
    return moments[(HM_MOMENT_EDGES + octave * HM_EDGE_MOMENTS + moment) * step];
}

HM_INLINE float hm_pooled(const float *subcell, int octave, int term, size_t step)
{
    return subcell[(HM_SUBCELL_POOLED + octave * HM_TERMS + term) * step];
}

HM_INLINE void hm_tone_moments(const float *subcell, float *moments, size_t step)
{
    const float grey = subcell[HM_SUBCELL_GREY * step],
                own = subcell[(HM_SUBCELL_LENGTH + HM_FINE) * step];
    const float around = hm_pooled(subcell, HM_COARSE, HM_TERM_GREY, step);
    const float medium = hm_pooled(subcell, HM_MEDIUM, HM_TERM_LENGTH, step) + HM_NOISE;
    const float coarse = hm_pooled(subcell, HM_COARSE, HM_TERM_LENGTH, step) + HM_NOISE;
    const float contrast = (grey - around) / (grey + around + 1.0f / 16);
    const float shadow = hm_positive(-contrast - 0.1f), highlight = hm_positive(contrast);
    const float line = sqrtf(hm_edge_moment(moments, HM_MEDIUM, HM_EDGE_SQUARE, step));
    const float facet = hm_positive(1 - 1.5f * own / medium) * line;
    const float smooth = hm_positive(1 - 2 * (own + HM_NOISE) / coarse);
    float aligned = 0; /* the two wider octaves agree on the axes of the edges */
    for (int term = HM_TERM_COS4; term <= HM_TERM_SIN4; term++)
        aligned +=
            hm_pooled(subcell, HM_MEDIUM, term, step) * hm_pooled(subcell, HM_COARSE, term, step);

    moments[HM_MOMENT_GREY * step] = grey;
    moments[HM_MOMENT_GREY_SQUARED * step] = grey * grey;
    moments[HM_MOMENT_SHADOW * step] = shadow;
    moments[HM_MOMENT_HIGHLIGHT * step] = highlight;
    moments[HM_MOMENT_SHADOW_LINE * step] = shadow * line;
    moments[HM_MOMENT_HIGHLIGHT_LINE * step] = highlight * line;
    moments[HM_MOMENT_FACET * step] = facet;
    moments[HM_MOMENT_FACET_GREY * step] = facet * contrast;
    moments[HM_MOMENT_SMOOTH * step] = smooth;
    moments[HM_MOMENT_SMOOTH_ALIGNED * step] = smooth * hm_positive(aligned) / (medium * coarse);
    moments[HM_MOMENT_SMOOTH_SHADOW * step] = smooth * shadow;
    moments[HM_MOMENT_SMOOTH_HIGHLIGHT * step] = smooth * highlight;
}

HM_INLINE void hm_colour_moments(const float *subcell, float *moments, size_t step)
{
    const float *colour = subcell + HM_SUBCELL_COLOUR * step;
    const float r = colour[0], g = colour[step], b = colour[2 * step];
    const float inverse = 1 / (r + g + b + 48); /* the hue of a dark subcell is mostly noise */
    const float green = (2 * g - r - b) * inverse * 0.75f, warm = (r - b) * inverse * 1.25f;
    const float line = hm_edge_moment(moments, HM_MEDIUM, HM_EDGE_SQUARE, step);
    const float bare = 1 / (1 + 600 * green * hm_positive(green));
    const float ndvi = colour[3 * step] / 127.5f - 1;

    moments[HM_MOMENT_GREEN * step] = green;
    moments[HM_MOMENT_GREEN_SQUARED * step] = green * green;
    moments[HM_MOMENT_WARM * step] = warm;
    moments[HM_MOMENT_WARM_SQUARED * step] = warm * warm;
    moments[HM_MOMENT_HUES * step] = hm_positive(0.5f * warm - green - 0.05f);
    moments[(HM_MOMENT_HUES + 1) * step] = hm_positive(warm + 0.5f * green - 0.1f);
    moments[(HM_MOMENT_HUES + 2) * step] = hm_positive(green - 0.25f * warm - 0.02f);
    moments[(HM_MOMENT_HUES + 3) * step] = hm_positive(-warm - 0.5f * green - 0.02f);
    moments[HM_MOMENT_NEUTRAL * step] = 1 / (1 + 800 * green * green + 200 * warm * warm);
    moments[HM_MOMENT_LINE_GREEN * step] = line * green / 2;
    moments[HM_MOMENT_LINE_WARM * step] = line * warm / 2;
    moments[HM_MOMENT_FACET_GREEN * step] = moments[HM_MOMENT_FACET * step] * green;
    moments[HM_MOMENT_FACET_WARM * step] = moments[HM_MOMENT_FACET * step] * warm;
    moments[HM_MOMENT_HIGHLIGHT_GREEN * step] = moments[HM_MOMENT_HIGHLIGHT * step] * green;
    moments[HM_MOMENT_HIGHLIGHT_WARM * step] = moments[HM_MOMENT_HIGHLIGHT * step] * warm;
    moments[HM_MOMENT_BARE_SQUARE * step] =
        bare * hm_edge_moment(moments, HM_FINE, HM_EDGE_SQUARE, step);
    moments[HM_MOMENT_BARE_CORNER * step] =
        bare * hm_edge_moment(moments, HM_COARSE, HM_EDGE_CORNER, step);
    moments[HM_MOMENT_NDVI * step] = ndvi;
    moments[HM_MOMENT_NDVI_SQUARED * step] = ndvi * ndvi;
    moments[HM_MOMENT_VEGETATION * step] = hm_positive(ndvi - 0.2f);
}

HM_INLINE void hm_subcell_moments(const float *subcell, float *moments, size_t step)
{
    moments[HM_MOMENT_PIXELS * step] = 1;
    hm_edge_moments(subcell, HM_FINE, moments, step);
    hm_edge_moments(subcell, HM_MEDIUM, moments, step);
    hm_edge_moments(subcell, HM_COARSE, moments, step);
    hm_tone_moments(subcell, moments, step);
    hm_colour_moments(subcell, moments, step);
}

#endif

/* Circular convolution of square tiles by Fourier transforms.
 *
 * A tile or spectrum is `side` / HM_WIDTH strips, each of `side` rows of HM_WIDTH columns, so that
 * a strip is transformed along its length in the first cache, every lane alike. */
#ifndef HAMLET_CPU_KERNELS_FFT_H
#define HAMLET_CPU_KERNELS_FFT_H

#include "cpu/kernels/intrinsics.h"

enum { HM_FFT_SIZES = 3, HM_FFT_MAX_ODD = 13, HM_FFT_MAX_SIDE = 16 * HM_FFT_MAX_ODD };

/* Sides are 16 times these. */
static const int hm_fft_odd_factors[HM_FFT_SIZES] = {7, 11, HM_FFT_MAX_ODD};

typedef struct hm_complex {
    hm_floats re, im;
} hm_complex;

typedef struct hm_fft {
    hm_floats cosines[HM_FFT_MAX_ODD];
    hm_floats sines[2][HM_FFT_MAX_ODD]; /* the second are negated */
    int odd, side;
    uint8_t before[HM_FFT_MAX_SIDE]; /* where a row lies in a strip that is to be transformed */
    uint8_t after[HM_FFT_MAX_SIDE];  /* and in one that has been */
} hm_fft;

/* The top-left part of a tile, which is 0 elsewhere. Its values are (value - offset) scale. */
typedef struct hm_fft_image {
    const float *values;
    int stride, width, height; /* the width is a multiple of HM_WIDTH */
    float offset, scale;
} hm_fft_image;

/* How many hm_complex a tile or spectrum holds. */
static inline size_t hm_fft_length(const hm_fft *fft)
{
    return (size_t)fft->side * fft->side / HM_WIDTH;
}

/* For 0 <= size < HM_FFT_SIZES. */
void HM_AT_LEVEL(hm_fft_prepare)(hm_fft *fft, int size);

/* The spectrum of re + i im. Lane 0 of its first entry is the tile's sum; the order of the rest is
 * the transform's own. `work` is as long as a spectrum. */
void HM_AT_LEVEL(hm_fft_forward)(const hm_fft *fft, hm_fft_image re, hm_fft_image im,
                                 hm_complex *work, hm_complex *spectrum);

/* Multiplies two spectra and transforms the product back along x, keeping `width` columns from
 * `left` on, as strips in `work`. */
void HM_AT_LEVEL(hm_fft_multiply)(const hm_fft *fft, const hm_complex *a, const hm_complex *b,
                                  int left, int width, hm_complex *work);

/* Transforms one of those strips along y. The row y of side^2 times the convolution's complex
 * conjugate is then rows[fft->after[y]]. */
void HM_AT_LEVEL(hm_fft_finish)(const hm_fft *fft, const hm_complex *strip, hm_complex *rows);

#endif

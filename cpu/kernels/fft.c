/* A side is 16 m, with m odd. By the Chinese remainder theorem, a circular convolution of that
 * length is one of 16 x m, with row n at (n mod 16, n mod m). So a strip takes 16 transforms of
 * length m, then m of length 16, with no twiddle factors between them (Good's algorithm). Strips
 * are transposed between the two axes, and the inverse is the same transform of the conjugate. */
#include "cpu/kernels/fft.h"

enum { EVEN = 16, MAX_HALF = HM_FFT_MAX_ODD / 2 };

void HM_AT_LEVEL(hm_fft_prepare)(hm_fft *fft, int size)
{
    const int odd = hm_fft_odd_factors[size];
    fft->odd = odd;
    fft->side = EVEN * odd;
    for (int step = 0; step < odd; step++) {
        fft->cosines[step] = hm_splat((float)cos(2 * M_PI * step / odd));
        fft->sines[0][step] = hm_splat((float)sin(2 * M_PI * step / odd));
        fft->sines[1][step] = -fft->sines[0][step];
    }
    for (int row = 0; row < fft->side; row++) {
        fft->before[row] = row % EVEN * odd + row % odd;
        fft->after[row] = row % odd * EVEN + row % EVEN;
    }
}

HM_INLINE hm_complex add(hm_complex a, hm_complex b)
{
    return (hm_complex){a.re + b.re, a.im + b.im};
}

HM_INLINE hm_complex subtract(hm_complex a, hm_complex b)
{
    return (hm_complex){a.re - b.re, a.im - b.im};
}

HM_INLINE hm_complex conjugate_product(hm_complex a, hm_complex b)
{
    return (hm_complex){a.re * b.re - a.im * b.im, -(a.re * b.im) - a.im * b.re};
}

/* Multiplies by exp(-2 pi i sixteenths / 16). */
HM_INLINE hm_complex rotate(hm_complex a, int sixteenths)
{
    static const float cosines[EVEN] = {
        1,  0.92387953f,  0.70710678f,  0.38268343f,  0, -0.38268343f, -0.70710678f, -0.92387953f,
        -1, -0.92387953f, -0.70710678f, -0.38268343f, 0, 0.38268343f,  0.70710678f,  0.92387953f};
    if (sixteenths == 0)
        return a;
    if (sixteenths == 4)
        return (hm_complex){a.im, -a.re};
    const float cosine = cosines[sixteenths], sine = cosines[(sixteenths + 12) % EVEN];
    /* With the cosine taken out, it fuses into the butterfly that follows. */
    const float tangent = sine / cosine;
    return (hm_complex){(a.re + tangent * a.im) * cosine, (a.im - tangent * a.re) * cosine};
}

HM_INLINE void transform_4(hm_complex a, hm_complex b, hm_complex c, hm_complex d, hm_complex *out,
                           int stride)
{
    const hm_complex even_sum = add(a, c), even_difference = subtract(a, c);
    const hm_complex odd_sum = add(b, d), odd_difference = rotate(subtract(b, d), 4);
    out[0] = add(even_sum, odd_sum);
    out[stride] = add(even_difference, odd_difference);
    out[2 * stride] = subtract(even_sum, odd_sum);
    out[3 * stride] = subtract(even_difference, odd_difference);
}

HM_INLINE void transform_16(hm_complex *rows)
{
    hm_complex parts[4][4];
    HM_UNROLL
    for (int n = 0; n < 4; n++)
        transform_4(rows[n], rows[n + 4], rows[n + 8], rows[n + 12], parts[n], 1);
    HM_UNROLL
    for (int k = 0; k < 4; k++)
        transform_4(parts[0][k], rotate(parts[1][k], k), rotate(parts[2][k], 2 * k),
                    rotate(parts[3][k], 3 * k), rows + k, 4);
}

HM_INLINE hm_floats part_of(const hm_complex *value, int part)
{
    return hm_load((const float *)value + part * HM_WIDTH);
}

/* The real (0) or imaginary (1) part of a transform, into every EVEN-th of `out`. Rows n and
 * odd - n share a cosine and have opposite sines, and so do the outputs k and odd - k. */
HM_INLINE void transform_odd(const hm_fft *fft, int odd, int part, const hm_complex *in,
                             hm_complex *restrict out)
{
    const hm_floats *sines = fft->sines[part];
    float *to = (float *)out + part * HM_WIDTH;
    hm_floats sums[MAX_HALF + 1], differences[MAX_HALF + 1];
    hm_floats total = sums[0] = part_of(in, part);
    HM_UNROLL
    for (int n = 1; n <= odd / 2; n++) {
        sums[n] = part_of(in + n, part) + part_of(in + odd - n, part);
        differences[n] = part_of(in + n, 1 - part) - part_of(in + odd - n, 1 - part);
        total += sums[n];
    }
    hm_store(to, total);
    HM_UNROLL
    for (int k = 1; k <= odd / 2; k++) {
        hm_floats even = sums[0] + fft->cosines[k] * sums[1], skew = sines[k] * differences[1];
        HM_UNROLL
        for (int n = 2; n <= odd / 2; n++) {
            const int step = n * k % odd, mirror = step > odd / 2 ? odd - step : step;
            even += fft->cosines[mirror] * sums[n];
            skew += (step == mirror ? sines[mirror] : -sines[mirror]) * differences[n];
        }
        hm_store(to + k * EVEN * 2 * HM_WIDTH, even + skew);
        hm_store(to + (odd - k) * EVEN * 2 * HM_WIDTH, even - skew);
    }
}

HM_INLINE void odd_pass(const hm_fft *fft, int odd, const hm_complex *strip,
                        const hm_complex *factors, hm_complex *rows)
{
    for (int n = 0; n < EVEN; n++, strip += odd) {
        hm_complex products[HM_FFT_MAX_ODD];
        if (factors) {
            HM_UNROLL
            for (int k = 0; k < odd; k++)
                products[k] = conjugate_product(strip[k], factors[n * odd + k]);
        }
        /* One part at a time fits 16 registers. */
        HM_ROLLED
        for (int part = 0; part < 2; part++)
            transform_odd(fft, odd, part, factors ? products : strip, rows + n);
    }
}

/* Transforms a strip, or the conjugate of its product with `factors`. */
HM_INLINE void transform(const hm_fft *fft, const hm_complex *strip, const hm_complex *factors,
                         hm_complex *rows)
{
    if (fft->odd == hm_fft_odd_factors[0])
        odd_pass(fft, hm_fft_odd_factors[0], strip, factors, rows);
    else if (fft->odd == hm_fft_odd_factors[1])
        odd_pass(fft, hm_fft_odd_factors[1], strip, factors, rows);
    else
        odd_pass(fft, hm_fft_odd_factors[2], strip, factors, rows);
    for (int n = 0; n < fft->odd; n++)
        transform_16(rows + n * EVEN);
}

void HM_AT_LEVEL(hm_fft_finish)(const hm_fft *fft, const hm_complex *strip, hm_complex *rows)
{
    transform(fft, strip, NULL, rows);
}

/* Makes `count` transformed rows, from `first` on, the columns of `strips`. The rows' lanes go to
 * the given places in those strips. */
static void transpose(const hm_fft *fft, const hm_complex *rows, int first, int count,
                      const uint8_t *places, hm_complex *restrict strips)
{
    for (int row = first; row < first + count; row += HM_WIDTH, strips += fft->side) {
        const float *block[HM_WIDTH];
        HM_UNROLL
        for (int lane = 0; lane < HM_WIDTH; lane++)
            block[lane] = (const float *)&rows[fft->after[row + lane]];
        HM_UNROLL
        for (int lane = 0; lane < HM_WIDTH; lane += 4) {
            hm_floats re[4], im[4];
            hm_load_columns(block, lane, re);
            hm_load_columns(block, HM_WIDTH + lane, im);
            HM_UNROLL
            for (int n = 0; n < 4; n++)
                strips[places[lane + n]] = (hm_complex){re[n], im[n]};
        }
    }
}

static hm_floats image_at(hm_fft_image image, int x, int y)
{
    if (x >= image.width || y >= image.height)
        return hm_splat(0);
    return (hm_load(image.values + y * image.stride + x) - image.offset) * image.scale;
}

void HM_AT_LEVEL(hm_fft_forward)(const hm_fft *fft, hm_fft_image re, hm_fft_image im,
                                 hm_complex *work, hm_complex *spectrum)
{
    const int side = fft->side;
    hm_complex rows[HM_FFT_MAX_SIDE];
    for (int x = 0; x < side; x += HM_WIDTH) {
        for (int y = 0; y < side; y++)
            spectrum[fft->before[y]] = (hm_complex){image_at(re, x, y), image_at(im, x, y)};
        HM_AT_LEVEL(hm_fft_finish)(fft, spectrum, rows);
        transpose(fft, rows, 0, side, fft->before + x, work);
    }
    for (int y = 0; y < side; y += HM_WIDTH, work += side, spectrum += side) {
        HM_AT_LEVEL(hm_fft_finish)(fft, work, rows);
        for (int x = 0; x < side; x++)
            spectrum[fft->before[x]] = rows[fft->after[x]];
    }
}

__attribute__((nonnull)) void HM_AT_LEVEL(hm_fft_multiply)(const hm_fft *fft, const hm_complex *a,
                                                           const hm_complex *b, int left, int width,
                                                           hm_complex *work)
{
    hm_complex rows[HM_FFT_MAX_SIDE];
    for (int y = 0; y < fft->side; y += HM_WIDTH, a += fft->side, b += fft->side) {
        transform(fft, a, b, rows);
        transpose(fft, rows, left, width, fft->before + y, work);
    }
}

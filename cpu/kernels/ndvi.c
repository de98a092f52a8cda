/* NDVI goes a run of pixels at a time: the values are widened into buffers that stay in the first
 * cache, so one loop of arithmetic serves every type. The last vector of a run is padded rather
 * than finished by scalar code, so that a pixel's bits do not depend on where it lies. */
#include "kernels/ndvi.h"

#include <math.h>

#include "cpu/kernels/table.h"

enum { RUN = 256, HALF_WIDTH = HM_WIDTH / 2 };

typedef double doubles __attribute__((vector_size(HM_VECTOR_BYTES)));
typedef int64_t longs __attribute__((vector_size(HM_VECTOR_BYTES)));
typedef float half_floats __attribute__((vector_size(HM_VECTOR_BYTES / 2)));

/* Copies `count` values of a type into an array of a wider one. */
#define WIDEN(type, values, count, to)                                                             \
    for (size_t i = 0; i < (count); i++)                                                           \
    (to)[i] = ((const type *)(values))[i]

static void widen_to_floats(hm_value_type type, const void *values, size_t count,
                            float *restrict to)
{
    if (type == HM_UINT8)
        WIDEN(uint8_t, values, count, to);
    else if (type == HM_UINT16)
        WIDEN(uint16_t, values, count, to);
    else
        WIDEN(int16_t, values, count, to);
    for (size_t i = count; i % HM_WIDTH; i++)
        to[i] = 0;
}

static void widen_to_doubles(hm_value_type type, const void *values, size_t count,
                             double *restrict to)
{
    if (type == HM_UINT8)
        WIDEN(uint8_t, values, count, to);
    else if (type == HM_UINT16)
        WIDEN(uint16_t, values, count, to);
    else if (type == HM_INT16)
        WIDEN(int16_t, values, count, to);
    else if (type == HM_FLOAT32)
        WIDEN(float, values, count, to);
    else
        WIDEN(double, values, count, to);
    for (size_t i = count; i % HALF_WIDTH; i++)
        to[i] = 0;
}

static void run_in_floats(const hm_ndvi_input *input, size_t count, float *ndvi)
{
    float reds[RUN], nirs[RUN];
    widen_to_floats(input->type, input->red.values, count, reds);
    widen_to_floats(input->type, input->nir.values, count, nirs);
    const float red_nodata = (float)input->red.nodata, nir_nodata = (float)input->nir.nodata;
    for (size_t i = 0; i < count; i += HM_WIDTH) {
        const hm_floats red = hm_load(reds + i), nir = hm_load(nirs + i), sum = nir + red;
        const hm_ints defined = (red != red_nodata) & (nir != nir_nodata) & (sum != 0);
        hm_store(ndvi + i, hm_blend(defined, (nir - red) / sum, hm_splat(NAN)));
    }
}

static doubles load_doubles(const double *from)
{
    doubles value;
    memcpy(&value, from, sizeof value);
    return value;
}

static doubles magnitude(doubles value)
{
    return (doubles)((longs)value & INT64_MAX);
}

static void run_in_doubles(const hm_ndvi_input *input, size_t count, float *ndvi)
{
    double reds[RUN], nirs[RUN];
    widen_to_doubles(input->type, input->red.values, count, reds);
    widen_to_doubles(input->type, input->nir.values, count, nirs);
    const hm_ndvi_band r = input->red, n = input->nir;
    const double offsets = fabs(r.offset) + fabs(n.offset);
    const longs not_a_number = (longs)((double)NAN - (doubles){0});
    for (size_t i = 0; i < count; i += HALF_WIDTH) {
        const doubles raw_red = load_doubles(reds + i), raw_nir = load_doubles(nirs + i);
        const doubles scaled_red = raw_red * r.scale, scaled_nir = raw_nir * n.scale;
        const doubles red = scaled_red + r.offset, nir = scaled_nir + n.offset, sum = nir + red;
        const doubles terms = magnitude(scaled_red) + magnitude(scaled_nir) + offsets;
        /* A value that is not finite fails the last comparison. */
        const longs defined = (raw_red != r.nodata) & (raw_nir != n.nodata) &
                              (magnitude(sum) > HM_NDVI_LEAST_SUM * terms);
        const longs bits = (defined & (longs)((nir - red) / sum)) | (~defined & not_a_number);
        const half_floats rounded = __builtin_convertvector((doubles)bits, half_floats);
        memcpy(ndvi + i, &rounded, sizeof rounded);
    }
}

static void apply_mask(const uint8_t *restrict valid, size_t count, float *restrict ndvi)
{
    for (size_t i = 0; i < count; i++) {
        const float value = ndvi[i];
        ndvi[i] = valid[i] ? value : NAN;
    }
}

static bool compute(hm_lane *lane, const hm_ndvi_input *input, size_t count, float *ndvi,
                    hm_error *error)
{
    (void)lane;
    (void)error;
    const bool integral = hm_ndvi_is_integral(input);
    for (size_t first = 0; first < count; first += RUN) {
        const hm_ndvi_input run = hm_ndvi_input_from(input, first);
        const size_t length = count - first < RUN ? count - first : RUN;
        float padded[RUN];
        float *to = length == RUN ? ndvi + first : padded;
        (integral ? run_in_floats : run_in_doubles)(&run, length, to);
        if (to == padded)
            memcpy(ndvi + first, padded, length * sizeof *ndvi);
        if (run.valid)
            apply_mask(run.valid, length, ndvi + first);
    }
    return true;
}

const hm_ndvi_kernels HM_AT_LEVEL(hm_ndvi) = {.compute = compute};

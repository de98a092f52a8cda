/* NDVI = (NIR - red) / (NIR + red), of values that are first scaled and offset. */
#ifndef HAMLET_KERNELS_NDVI_H
#define HAMLET_KERNELS_NDVI_H

#include <stdint.h>

#include "kernels/device.h"

HM_BEGIN_C

/* A sum that is at most this share of its four terms' magnitudes (each band's scaled value and
 * its offset) is zero but for rounding. */
#define HM_NDVI_LEAST_SUM 1e-6

/* The types that the kernels read. Callers widen any other to HM_FLOAT64. */
typedef enum hm_value_type { HM_UINT8, HM_UINT16, HM_INT16, HM_FLOAT32, HM_FLOAT64 } hm_value_type;

static inline size_t hm_value_size(hm_value_type type)
{
    static const size_t sizes[] = {1, 2, 2, 4, 8};
    return sizes[type];
}

typedef struct hm_ndvi_band {
    const void *values;
    double nodata;        /* compared before scaling: a value that the type can hold, or NaN */
    double scale, offset; /* finite */
} hm_ndvi_band;

typedef struct hm_ndvi_input {
    hm_value_type type;
    hm_ndvi_band red, nir;
    const uint8_t *valid; /* 0 where invalid; NULL if there is no mask */
} hm_ndvi_input;

/* Whether floats are enough: the scale cancels, and sum and difference are small whole numbers. */
static inline bool hm_ndvi_is_integral(const hm_ndvi_input *input)
{
    return hm_value_size(input->type) <= 2 && input->red.offset == 0 && input->nir.offset == 0 &&
           input->red.scale == input->nir.scale && input->red.scale != 0;
}

/* The same input, from the pixel `first` on. */
static inline hm_ndvi_input hm_ndvi_input_from(const hm_ndvi_input *input, size_t first)
{
    hm_ndvi_input rest = *input;
    rest.red.values = (const char *)input->red.values + first * hm_value_size(input->type);
    rest.nir.values = (const char *)input->nir.values + first * hm_value_size(input->type);
    rest.valid = input->valid ? input->valid + first : NULL;
    return rest;
}

typedef struct hm_ndvi_kernels {
    /* Writes `count` values: the float64 result, rounded to float and not clamped. It is the
     * constant NAN where a pixel is masked, a value is nodata or not finite, or the sum is zero. */
    bool (*compute)(hm_lane *lane, const hm_ndvi_input *input, size_t count, float *ndvi,
                    hm_error *error);
} hm_ndvi_kernels;

HM_END_C
#endif

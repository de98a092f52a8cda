/* A patch is a tile of working pixels as the texture kernels want it. */
#ifndef HAMLET_KERNELS_PATCH_H
#define HAMLET_KERNELS_PATCH_H

#include <stdbool.h>
#include <stdint.h>

enum {
    HM_CELL = 16,  /* working pixels along a cell's side */
    HM_HALO = 24,  /* the reach of the widest filter */
    HM_TILE = 512, /* the side of the patches that the engine makes, away from the edges */
    HM_MAX_PATCH = 4096
};

#define HM_RED_SHARE 0.299f
#define HM_GREEN_SHARE 0.587f
#define HM_BLUE_SHARE 0.114f

static inline float hm_grey(float red, float green, float blue)
{
    return HM_RED_SHARE * red + HM_GREEN_SHARE * green + HM_BLUE_SHARE * blue;
}

enum { HM_NO_NDVI = 128 };

/* Red, green and blue are stretched to 0..255; a one-band image has its grey in all three. */
typedef struct hm_colour {
    uint8_t red, green, blue;
    uint8_t ndvi; /* round(127.5 (NDVI + 1)), clamped; HM_NO_NDVI where there is none */
} hm_colour;

/* All three arrays are dense and row-major. */
typedef struct hm_patch {
    int width, height;       /* multiples of HM_CELL, up to HM_MAX_PATCH */
    const float *grey;       /* with HM_HALO more on every side; all in 0..1, holes filled */
    const uint8_t *valid;    /* width x height, 0 where invalid; NULL if all are valid */
    const hm_colour *colour; /* width x height; NULL if the model has no use for it */
} hm_patch;

/* A patch of valid 8-bit colour, as it was decoded. Its grey is hm_grey() times 1 / 255. */
typedef struct hm_byte_patch {
    int width, height;
    const uint8_t *planes; /* red, green and blue, each with HM_HALO more on every side */
    bool has_colour;       /* or else only its grey counts */
} hm_byte_patch;

#endif

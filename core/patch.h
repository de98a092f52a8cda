/* A patch is a tile of working pixels as the texture kernels want it. */
#ifndef HAMLET_CORE_PATCH_H
#define HAMLET_CORE_PATCH_H

#include <stdint.h>

enum {
    HM_CELL = 16,  /* working pixels along a cell's side */
    HM_HALO = 24,  /* the reach of the widest filter */
    HM_TILE = 512, /* the side of the patches that the engine makes, away from the edges */
    HM_MAX_PATCH = 4096
};

/* Red, green and blue are stretched to 0..255; a one-band image has its grey in all three. */
typedef struct hm_colour {
    uint8_t red, green, blue;
    uint8_t ndvi; /* round(127.5 (NDVI + 1)), clamped; 128 where there is none */
} hm_colour;

/* All three arrays are dense and row-major. */
typedef struct hm_patch {
    int width, height;       /* multiples of HM_CELL, up to HM_MAX_PATCH */
    const float *grey;       /* with HM_HALO more on every side; all in 0..1, holes filled */
    const uint8_t *valid;    /* width x height, 0 where invalid; NULL if all are valid */
    const hm_colour *colour; /* width x height; NULL if the model has no use for it */
} hm_patch;

#endif

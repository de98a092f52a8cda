/* Synthetic patches with their reference vectors, and the checks that the texture tests share. */
#ifndef HAMLET_TESTS_TEXTURE_SAMPLES_H
#define HAMLET_TESTS_TEXTURE_SAMPLES_H

#include "kernels/texture.h"

typedef enum hm_land {
    HM_TOWN,      /* roofs and shadows at all angles */
    HM_WATER,     /* dark, with ripples of a few grey levels */
    HM_SAND,      /* bright, with soft dunes of low contrast */
    HM_FLAT,      /* one grey */
    HM_SATURATED, /* blocks of pure black and white */
    HM_FAINT      /* flat, but for scattered pixels whose gradients barely count in dense SIFT */
} hm_land;

typedef struct hm_sample {
    hm_land land;
    hm_patch patch;
    int count;   /* of the pixels that have references: all, or some in every row and column */
    int *pixels; /* their places in the patch, as y width + x */
    double *vectors[HM_TEXTURES]; /* count x hm_texture_length() */
} hm_sample;

/* Samples are made once, and last as long as the program. */
const hm_sample *hm_test_sample(hm_land land, int width, int height);

/* Codewords found by k-means among town, water and sand. Free its centres with free(). */
hm_codebook hm_test_codebook(hm_texture texture, int words);

/* Sides from one cell to more than a tile, on either side of the kernels' own tile sizes. */
enum { HM_TEST_SIZES = 9 };
extern const int hm_test_sizes[HM_TEST_SIZES][2];

/* A mask with lone invalid pixels, an invalid first cell and a slanted collar. Free it. */
uint8_t *hm_test_mask(int width, int height);

/* Each runs a kernel on poisoned memory, and checks that it wrote all of its output and nothing
 * after it. Free the result. */
float *hm_test_vectors(hm_lane *lane, hm_texture texture, const hm_patch *patch);
uint8_t *hm_test_words(hm_lane *lane, hm_texture texture, const hm_codebook *codebook,
                       const hm_patch *patch);

/* Checks vectors() against the sample's references. On a GPU, a band's RMS error may be 5e-3 of
 * its RMS plus 2e-4; on the CPU, 2e-5 of it plus 2e-7 (1e-5 for faint descriptors). */
void hm_assert_vectors(hm_lane *lane, hm_texture texture, const hm_sample *sample);

#endif

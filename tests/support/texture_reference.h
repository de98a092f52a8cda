/* The textures of one pixel, straight from their definitions, in float64. Nothing here comes from
 * the product: the filters are read from golden/lm, and test_dsift.c checks the descriptor against
 * VLFeat's output in golden/dsift. */
#ifndef HAMLET_TESTS_TEXTURE_REFERENCE_H
#define HAMLET_TESTS_TEXTURE_REFERENCE_H

typedef struct hm_test_image {
    const float *pixels;
    int width, height;
} hm_test_image;

/* One tap of the golden bank. */
double hm_reference_tap(int filter, int row, int column);

/* For a pixel at least 24 from every edge. */
void hm_reference_responses(hm_test_image image, int x, int y, double responses[48]);

/* For a pixel whose bins' centres, up to 6 pixels away, are in the image. */
void hm_reference_descriptor(hm_test_image image, int x, int y, double descriptor[128]);

double hm_reference_distance(const double *vector, const float *centre, int length);

/* The lowest of the nearest of `count` centres. */
int hm_reference_word(const double *vector, const float *centres, int count, int length);

#endif

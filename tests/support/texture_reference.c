#include "tests/support/texture_reference.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/harness.h"

enum { FILTERS = 48, SIDE = 49, BIN = 4, VALUES = 128 };

static const double epsilon = 0x1p-23;

/* Sanitizers are there for the product; these loops would take most of their time. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined", "thread")))

/* The filters of a tap lie together. */
static const double *golden_bank(void)
{
    static double bank[SIDE * SIDE][FILTERS];
    static bool loaded;
    if (!loaded) {
        FILE *file = fopen("golden/lm/lml_48x49x49.f32", "rb");
        assert_non_null(file);
        for (int filter = 0; filter < FILTERS; filter++) {
            float taps[SIDE * SIDE];
            assert_int_equal(fread(taps, sizeof taps, 1, file), 1);
            for (int tap = 0; tap < SIDE * SIDE; tap++)
                bank[tap][filter] = taps[tap];
        }
        fclose(file);
        loaded = true;
    }
    return bank[0];
}

double hm_reference_tap(int filter, int row, int column)
{
    return golden_bank()[(row * SIDE + column) * FILTERS + filter];
}

static double pixel(hm_test_image image, int x, int y)
{
    return image.pixels[(size_t)y * image.width + x];
}

UNCHECKED void hm_reference_responses(hm_test_image image, int x, int y, double responses[48])
{
    const double *taps = golden_bank();
    double sums[FILTERS] = {0};
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++, taps += FILTERS) {
            const double grey = pixel(image, x + SIDE / 2 - column, y + SIDE / 2 - row);
            for (int filter = 0; filter < FILTERS; filter++)
                sums[filter] += taps[filter] * grey;
        }
    memcpy(responses, sums, sizeof sums);
}

static int inside(int position, int size)
{
    return position < 0 ? 0 : position < size ? position : size - 1;
}

static double root(double square)
{
    return square < 1e-8 ? 0 : sqrt(square);
}

/* Adds `weight` times the gradient at a pixel to a histogram of 8 orientations. */
static void add_gradient(hm_test_image image, int x, int y, double weight, double *histogram)
{
    const int left = inside(x - 1, image.width), right = inside(x + 1, image.width);
    const int up = inside(y - 1, image.height), down = inside(y + 1, image.height);
    const double gx = (pixel(image, right, y) - pixel(image, left, y)) / (right - left);
    const double gy = (pixel(image, x, down) - pixel(image, x, up)) / (down - up);

    const double a = fabs(gy) + epsilon;
    const double r = gx >= 0 ? (gx - a) / (gx + a) : (gx + a) / (a - gx);
    const double angle = (gx >= 0 ? 1 : 3) * M_PI / 4 + (0.1821 * r * r - 0.9675) * r;
    const double eighths = 8 + (gy < 0 ? -angle : angle) * 4 / M_PI;
    const int below = (int)eighths;
    const double magnitude = weight * root(gx * gx + gy * gy);
    histogram[below % 8] += (1 - (eighths - below)) * magnitude;
    histogram[(below + 1) % 8] += (eighths - below) * magnitude;
}

static double window_mean(int bin)
{
    double sum = 0;
    for (int d = 1 - BIN; d < BIN; d++)
        sum += exp(-pow(d + BIN * (bin - 1.5), 2) / (8 * BIN * BIN));
    return sum / (2 * BIN - 1);
}

static void normalise(double *descriptor)
{
    double square = 0;
    for (int value = 0; value < VALUES; value++)
        square += descriptor[value] * descriptor[value];
    for (int value = 0; value < VALUES; value++)
        descriptor[value] /= root(square) + epsilon;
}

void hm_reference_descriptor(hm_test_image image, int x, int y, double descriptor[128])
{
    memset(descriptor, 0, VALUES * sizeof *descriptor);
    for (int bin = 0; bin < 16; bin++) {
        const int i = bin % 4, j = bin / 4;
        const double window = window_mean(i) * window_mean(j);
        for (int dy = 1 - BIN; dy < BIN; dy++)
            for (int dx = 1 - BIN; dx < BIN; dx++)
                add_gradient(image, inside(x - 6 + BIN * i + dx, image.width),
                             inside(y - 6 + BIN * j + dy, image.height),
                             window * (BIN - abs(dx)) * (BIN - abs(dy)) / (BIN * BIN),
                             descriptor + 8 * bin);
    }
    normalise(descriptor);
    for (int value = 0; value < VALUES; value++)
        descriptor[value] = fmin(descriptor[value], 0.2);
    normalise(descriptor);
}

UNCHECKED double hm_reference_distance(const double *vector, const float *centre, int length)
{
    double square = 0;
    for (int value = 0; value < length; value++)
        square += (vector[value] - centre[value]) * (vector[value] - centre[value]);
    return sqrt(square);
}

int hm_reference_word(const double *vector, const float *centres, int count, int length)
{
    int nearest = 0;
    double least = INFINITY;
    for (int word = 0; word < count; word++) {
        const double distance = hm_reference_distance(vector, centres + word * length, length);
        if (distance < least) {
            least = distance;
            nearest = word;
        }
    }
    return nearest;
}

/* PSRM's random kernels. They were published as seeds for MATLAB's rand and randn, so this file
 * follows those: a Mersenne Twister, and a ziggurat of 256 layers. */
#include "kernels/psrm.h"

#include <math.h>

enum { TWISTER_WORDS = 624, TWISTER_LAG = 397, LAYERS = 256 };

typedef struct generator {
    uint32_t words[TWISTER_WORDS];
    int next;
    double edges[LAYERS + 1]; /* of the ziggurat's layers, from the top down */
} generator;

static const double tail_start = 3.6541528853610088, layer_area = 0.004928673233974655;

static double bell(double x)
{
    return exp(-0.5 * x * x);
}

static void seed_generator(generator *random, uint32_t seed)
{
    uint32_t *words = random->words;
    words[0] = seed;
    for (uint32_t i = 1; i < TWISTER_WORDS; i++)
        words[i] = 1812433253u * (words[i - 1] ^ words[i - 1] >> 30) + i;
    random->next = 0;

    double *edges = random->edges;
    edges[LAYERS] = layer_area / bell(tail_start);
    edges[LAYERS - 1] = tail_start;
    for (int i = LAYERS - 2; i > 0; i--)
        edges[i] = sqrt(-2 * log(layer_area / edges[i + 1] + bell(edges[i + 1])));
    edges[0] = 0;
}

static uint32_t draw_bits(generator *random)
{
    uint32_t *words = random->words;
    const int at = random->next;
    random->next = (at + 1) % TWISTER_WORDS;
    const uint32_t joined = (words[at] & 0x80000000u) | (words[random->next] & 0x7FFFFFFFu);
    words[at] =
        words[(at + TWISTER_LAG) % TWISTER_WORDS] ^ joined >> 1 ^ (joined & 1 ? 0x9908B0DFu : 0);

    uint32_t bits = words[at];
    bits ^= bits >> 11;
    bits ^= bits << 7 & 0x9D2C5680u;
    bits ^= bits << 15 & 0xEFC60000u;
    return bits ^ bits >> 18;
}

static double draw_uniform(generator *random)
{
    const uint32_t high = draw_bits(random) >> 5, low = draw_bits(random) >> 6;
    return (high * 0x1p26 + low) * 0x1p-53;
}

static double draw_tail(generator *random)
{
    for (;;) {
        const double beyond = log(draw_uniform(random)) / tail_start;
        if (-2 * log(draw_uniform(random)) > beyond * beyond)
            return tail_start - beyond;
    }
}

static double draw_normal(generator *random)
{
    for (;;) {
        const uint32_t high = draw_bits(random), low = draw_bits(random);
        const int layer = (int)(low >> 24) + 1;
        const double inner = random->edges[layer - 1], outer = random->edges[layer];
        const double x = (((high >> 3) * 0x1p24 + (low & 0xFFFFFF)) * 0x1p-52 - 1) * outer;
        if (fabs(x) <= inner)
            return x;
        if (layer == LAYERS)
            return copysign(draw_tail(random), x);
        if (bell(outer) + draw_uniform(random) * (bell(inner) - bell(outer)) < bell(x))
            return x;
    }
}

static int draw_side(generator *random, hm_psrm_variant variant)
{
    return variant == HM_PSRM_SHARED ? HM_PSRM_SHARED_SIDE
                                     : 1 + (int)(HM_PSRM_KERNEL_SIDE * draw_uniform(random));
}

static hm_psrm_kernel draw_kernel(generator *random, hm_psrm_variant variant)
{
    hm_psrm_kernel kernel = {0};
    kernel.rows = draw_side(random, variant);
    kernel.columns = draw_side(random, variant);
    double squares = 0;
    for (int x = 0; x < kernel.columns; x++)
        for (int y = 0; y < kernel.rows; y++) {
            kernel.weights[y][x] = draw_normal(random);
            squares += kernel.weights[y][x] * kernel.weights[y][x];
        }
    for (int y = 0; y < kernel.rows; y++)
        for (int x = 0; x < kernel.columns; x++)
            kernel.weights[y][x] /= sqrt(squares);
    return kernel;
}

void hm_psrm_draw_kernels(hm_psrm_variant variant, int seed, int count, hm_psrm_kernel *kernels)
{
    generator random;
    seed_generator(&random, variant == HM_PSRM_SHARED ? 1 : seed);
    for (int i = 0; i < count; i++)
        kernels[i] = draw_kernel(&random, variant);
}

/* A 1 x 1 kernel is +1 or -1, so its projections are integers and many lie on the edges of bins.
 * A nudge, larger than any rounding, moves them to the side where they belong: upwards, or away
 * from zero for a unit that bins magnitudes. */
static void settle_ties(hm_psrm_kernel *kernel, const hm_psrm_unit *unit)
{
    const double nudge = 0x1p-18;
    if (kernel->rows > 1 || kernel->columns > 1)
        return;
    if (unit->bins == HM_PSRM_BINS)
        kernel->bias = nudge;
    else
        kernel->weights[0][0] *= 1 + nudge;
}

static hm_psrm_kernel transpose(const hm_psrm_kernel *kernel)
{
    hm_psrm_kernel turned = {kernel->columns, kernel->rows, {{0}}, kernel->bias};
    for (int y = 0; y < kernel->rows; y++)
        for (int x = 0; x < kernel->columns; x++)
            turned.weights[x][y] = kernel->weights[y][x];
    return turned;
}

void hm_psrm_unit_kernels(const hm_psrm_tables *tables, int unit,
                          hm_psrm_kernel kernels[2][HM_PSRM_PROJECTIONS])
{
    const int count = tables->settings.projections;
    hm_psrm_draw_kernels(tables->settings.variant, tables->units[unit].seed, count, kernels[0]);
    for (int i = 0; i < count; i++) {
        settle_ties(&kernels[0][i], &tables->units[unit]);
        kernels[1][i] = transpose(&kernels[0][i]);
    }
}

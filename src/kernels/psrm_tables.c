/* The filters, planes and units of PSRM, and the names of its features. */
#include "kernels/psrm.h"

#include <stdio.h>
#include <stdlib.h>

/* A family's filters, as the bits of a set. The edge filters N, S, W and E are halves of Q. */
enum { N = 1, S = 2, W = 4, E = 8, NE = 16, NW = 32, SE = 64, SW = 128 };
enum { H = 1, V = 2, D = 4, A = 8 };
enum { Q = 16 };

typedef struct direction {
    int down, right;
} direction;

static const direction compass[] = {{-1, 0}, {1, 0},   {0, -1}, {0, 1},
                                    {-1, 1}, {-1, -1}, {1, 1},  {1, -1}};
static const direction axes[] = {{0, 1}, {1, 0}, {1, 1}, {-1, 1}};

static const hm_psrm_filter square_3x3 = {{{-1, 2, -1}, {2, -4, 2}, {-1, 2, -1}}};
static const hm_psrm_filter square_5x5 = {{{-1, 2, -2, 2, -1},
                                           {2, -6, 8, -6, 2},
                                           {-2, 8, -12, 8, -2},
                                           {2, -6, 8, -6, 2},
                                           {-1, 2, -2, 2, -1}}};

enum { FIRST_ORDER, SECOND_ORDER, THIRD_ORDER, EDGE_3X3, EDGE_5X5 };

/* A filter is a square or one of its halves, or else four taps along a direction, starting one
 * pixel behind the centre. */
static const struct family {
    const char *name;
    int first_filter, filters;
    int margin, centre_weight, seed_offset;
    int8_t taps[4];
    const direction *directions;
    const hm_psrm_filter *square;
} families[] = {
    [FIRST_ORDER] = {"s1", 0, 8, 1, 1, 0, {0, -1, 1, 0}, compass, NULL},
    [SECOND_ORDER] = {"s2", 8, 4, 1, 2, 0, {1, -2, 1, 0}, axes, NULL},
    [THIRD_ORDER] = {"s3", 12, 8, 2, 3, 19, {1, -3, 3, -1}, compass, NULL},
    [EDGE_3X3] = {"s3x3", 20, 5, 1, 4, 0, {0}, compass, &square_3x3},
    [EDGE_5X5] = {"s5x5", 25, 5, 2, 12, 7, {0}, compass, &square_5x5},
};

/* The planes of `sets` are projected by the unit's kernels, and by its partner's transposed.
 * A set of one filter is one plane (spam); a larger one is two (minmax). */
typedef struct unit_pattern {
    const char *name;
    int seed, partner_seed;
    uint8_t sets[4];
} unit_pattern;

static const unit_pattern compass_units[] = {
    {"minmax22h", 1, 5, {E | W}},
    {"minmax34h", 2, 7, {W | N | E, W | S | E}},
    {"minmax22v", 5, 1, {N | S}},
    {"minmax24", 6, 6, {N | E, S | E, N | W, S | W}},
    {"minmax34v", 7, 2, {N | W | S, N | E | S}},
    {"minmax41", 8, 8, {N | S | E | W}},
    {"minmax34", 9, 9, {N | E | NE, S | E | SE, N | W | NW, S | W | SW}},
    {"minmax48h", 10, 11, {N | E | NE | NW, S | W | SW | SE, S | E | SE | SW, N | W | NW | NE}},
    {"minmax48v", 11, 10, {S | E | SE | NE, N | W | NW | SW, N | E | NE | SE, S | W | SW | NW}},
    {"minmax54",
     12,
     12,
     {N | E | NE | NW | SE, S | E | SE | NE | SW, N | W | NW | NE | SW, S | W | SW | NW | SE}},
    {"spam14hv_h", 3, 4, {E}},
    {"spam14hv_v", 4, 3, {N}},
};

static const unit_pattern axis_units[] = {
    {"minmax21", 15, 15, {H | V}},
    {"minmax41", 16, 16, {H | V | D | A}},
    {"minmax32", 17, 17, {H | V | D, H | V | A}},
    {"minmax24h", 18, 19, {H | D, H | A}},
    {"minmax24v", 19, 18, {V | D, V | A}},
    {"spam12hv_h", 13, 14, {H}},
    {"spam12hv_v", 14, 13, {V}},
};

static const unit_pattern edge_minmax_units[] = {
    {"minmax24", 35, 35, {N | W, S | E, N | E, S | W}},
    {"minmax22h", 36, 37, {N | S}},
    {"minmax22v", 37, 36, {W | E}},
    {"minmax41", 38, 38, {N | S | E | W}},
};

static const unit_pattern edge_spam_units[] = {
    {"spam14hv_h", 34, 33, {N, S}},
    {"spam14hv_v", 33, 34, {W, E}},
};

static const unit_pattern square_unit[] = {{"spam11", 32, 32, {Q}}};

/* The order of the features. */
static const struct {
    int family;
    const unit_pattern *units;
    size_t count;
} runs[] = {
    {FIRST_ORDER, compass_units, HM_COUNT(compass_units)},
    {SECOND_ORDER, axis_units, HM_COUNT(axis_units)},
    {THIRD_ORDER, compass_units, HM_COUNT(compass_units)},
    {EDGE_3X3, edge_minmax_units, HM_COUNT(edge_minmax_units)},
    {EDGE_3X3, edge_spam_units, HM_COUNT(edge_spam_units)},
    {EDGE_5X5, edge_minmax_units, HM_COUNT(edge_minmax_units)},
    {EDGE_3X3, square_unit, 1},
    {EDGE_5X5, square_unit, 1},
    {EDGE_5X5, edge_spam_units, HM_COUNT(edge_spam_units)},
};

static const unit_pattern *find_unit(size_t unit, const struct family **family)
{
    size_t run = 0;
    while (unit >= runs[run].count)
        unit -= runs[run++].count;
    *family = &families[runs[run].family];
    return &runs[run].units[unit];
}

static int bins_of(const unit_pattern *unit)
{
    return __builtin_popcount(unit->sets[0]) == 1 ? HM_PSRM_BINS / 2 : HM_PSRM_BINS;
}

static hm_psrm_filter line_filter(const struct family *family, direction along)
{
    hm_psrm_filter filter = {0};
    const int centre = family->margin;
    for (int step = -1; step <= family->margin; step++)
        filter.weights[centre + step * along.down][centre + step * along.right] =
            family->taps[step + 1];
    return filter;
}

static hm_psrm_filter half_square(const struct family *family, direction kept)
{
    hm_psrm_filter filter = *family->square;
    for (int y = 0; y < HM_PSRM_FILTER_SIDE; y++)
        for (int x = 0; x < HM_PSRM_FILTER_SIDE; x++)
            if ((y - family->margin) * kept.down + (x - family->margin) * kept.right < 0)
                filter.weights[y][x] = 0;
    return filter;
}

static hm_psrm_filter make_filter(const struct family *family, int index)
{
    if (!family->square)
        return line_filter(family, family->directions[index]);
    return 1 << index == Q ? *family->square : half_square(family, family->directions[index]);
}

/* Appends the planes of one set. Negating an image swaps its least and greatest residuals and
 * reverses their histograms, so the two share their bins; a lone residual's bins ignore sign. */
static hm_psrm_plane *add_planes(hm_psrm_plane *planes, const struct family *family, unsigned set,
                                 int unit, int partner)
{
    hm_psrm_plane plane = {.shrink = 2 * family->margin, .units = {unit, partner}};
    const bool spam = __builtin_popcount(set) == 1;
    for (int i = 0; i < HM_PSRM_SET; i++, set &= set - 1)
        plane.filters[i] = set ? family->first_filter + __builtin_ctz(set) : plane.filters[i - 1];

    for (int bin = 0; bin < HM_PSRM_BINS; bin++)
        plane.bins[bin] = spam ? abs(2 * bin + 1 - HM_PSRM_BINS) / 2 : bin;
    *planes++ = plane;
    if (spam)
        return planes;

    plane.least = true;
    for (int bin = 0; bin < HM_PSRM_BINS; bin++)
        plane.bins[bin] = HM_PSRM_BINS - 1 - bin;
    *planes++ = plane;
    return planes;
}

void hm_psrm_make_tables(hm_psrm_settings settings, hm_psrm_tables *tables)
{
    tables->settings = settings;
    for (const struct family *family = families; family < families + HM_COUNT(families); family++)
        for (int i = 0; i < family->filters; i++)
            tables->filters[family->first_filter + i] = make_filter(family, i);

    const struct family *family;
    int unit_of_seed[HM_PSRM_UNITS + 1] = {0};
    for (int unit = 0, first = 0; unit < HM_PSRM_UNITS; unit++) {
        const unit_pattern *pattern = find_unit(unit, &family);
        const int seed = pattern->seed + family->seed_offset;
        tables->units[unit] =
            (hm_psrm_unit){seed, first, bins_of(pattern), settings.step * family->centre_weight};
        unit_of_seed[seed] = unit;
        first += bins_of(pattern) * settings.projections;
    }

    hm_psrm_plane *planes = tables->planes;
    for (int unit = 0; unit < HM_PSRM_UNITS; unit++) {
        const unit_pattern *pattern = find_unit(unit, &family);
        const int partner = unit_of_seed[pattern->partner_seed + family->seed_offset];
        for (size_t i = 0; i < HM_COUNT(pattern->sets) && pattern->sets[i]; i++)
            planes = add_planes(planes, family, pattern->sets[i], unit, partner);
    }
}

void hm_psrm_feature_name(int projections, int feature, char *name, size_t size)
{
    const struct family *family;
    const unit_pattern *pattern = find_unit(0, &family);
    for (int next = 1; feature >= bins_of(pattern) * projections; next++) {
        feature -= bins_of(pattern) * projections;
        pattern = find_unit(next, &family);
    }
    const int kernel = feature / bins_of(pattern) + 1, bin = feature % bins_of(pattern) + 1;
    if (pattern == square_unit) /* the two squares make one submodel */
        snprintf(name, size, "s35_%s_%s_k%d_b%d", pattern->name, family->name + 1, kernel, bin);
    else
        snprintf(name, size, "%s_%s_k%d_b%d", family->name, pattern->name, kernel, bin);
}

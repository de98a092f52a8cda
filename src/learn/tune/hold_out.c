#include "learn/tune/hold_out.h"

#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "learn/random.h"
#include "learn/tune/lessons.h"
#include "tiles/pool.h"

enum { ONE_IN = 4, LEAST_WHOLE_SQUARES = 24 };

typedef struct plot {
    hm_tuning_square *square;
    int quarter; /* or -1 for all four */
    double land, buildings;
} plot;

static plot measure_plot(hm_tuning_square *square, int quarter, hm_witness judge)
{
    enum { HALF = HM_SQUARE_OUTPUTS / 2 };
    plot p = {square, quarter, 0, 0};
    bool outranked = false;
    for (int y = 0; y < HM_SQUARE_OUTPUTS; y++)
        for (int x = 0; x < HM_SQUARE_OUTPUTS; x++)
            if (quarter < 0 || quarter == y / HALF * 2 + x / HALF) {
                const hm_target *target = &square->targets[y][x];
                outranked |= target->witness > judge;
                p.land += target->witness == judge;
                p.buildings += target->witness == judge ? target->values[HM_OUTPUT_DENSITY] : 0;
            }
    return outranked ? (plot){0} : p;
}

static int compare_plots(const void *a, const void *b)
{
    const plot *p = a, *q = b;
    return (p->buildings < q->buildings) - (p->buildings > q->buildings);
}

/* One plot is drawn from each run of plots that have about as many buildings. */
void hm_hold_land_out(const hm_tuning_squares *squares, hm_witness judge, uint64_t seed)
{
    plot plots[4 * HM_MOST_SQUARES];
    int count = 0, whole = 0;
    for (int i = 0; i < squares->count; i++)
        whole += measure_plot(squares->list[i], -1, judge).buildings > 0;
    for (int i = 0; i < squares->count; i++)
        for (int quarter = 0; quarter < (whole < LEAST_WHOLE_SQUARES ? 4 : 1); quarter++) {
            plots[count] =
                measure_plot(squares->list[i], whole < LEAST_WHOLE_SQUARES ? quarter : -1, judge);
            plots[count].buildings += 1e-6 * hm_uniform(&seed); /* so that no two are equal */
            count += plots[count].land > 0;
        }
    qsort(plots, count, sizeof *plots, compare_plots);
    for (int first = 0; first < count; first += ONE_IN) {
        const int chosen = first + (int)(hm_random(&seed) % ONE_IN);
        for (int i = 0; chosen < count && i < 4; i++)
            plots[chosen].square->held_out[i / 2][i % 2] |=
                plots[chosen].quarter < 0 || plots[chosen].quarter == i;
    }
}

typedef struct building {
    int area, x, y; /* the last two are sums */
    int partner;    /* the other side's building that covers most of it... */
    int shared;     /* ...and how much */
} building;

typedef struct scoring {
    hm_exam exam;
    hm_runner runner;
    const hm_thresholds *trials;
    int count;
    hm_tally *of; /* by square, then trial */
} scoring;

typedef struct workspace {
    hm_opinion opinion;
    hm_roof_finder finder;
    hm_roofs drawn;
    uint32_t overlaps[HM_SHEET * HM_SHEET];
    building true_ones[HM_MOST_ROOFS], drawn_ones[HM_MOST_ROOFS];
} workspace;

static int compare_numbers(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

static void describe_buildings(const hm_roofs *roofs, const hm_roofs *others, uint32_t *overlaps,
                               building *buildings)
{
    int count = 0;
    memset(buildings, 0, (roofs->count + 1) * sizeof *buildings);
    for (int y = 0; y < HM_SHEET; y++)
        for (int x = 0; x < HM_SHEET; x++) {
            const uint32_t own = roofs->numbers[y][x], other = others->numbers[y][x];
            building *b = &buildings[own];
            if (own)
                b->area++, b->x += x, b->y += y;
            if (own && other)
                overlaps[count++] = own << 16 | other;
        }
    qsort(overlaps, count, sizeof *overlaps, compare_numbers);
    for (int first = 0, end = 0; first < count; first = end) {
        building *b = &buildings[overlaps[first] >> 16];
        while (end < count && overlaps[end] == overlaps[first])
            end++;
        if (end - first > b->shared)
            b->shared = end - first, b->partner = overlaps[first] & UINT16_MAX;
    }
}

static bool is_judged(const scoring *s, const hm_tuning_square *square, int x, int y)
{
    return hm_min(x, y) >= HM_MARGIN && hm_max(x, y) < HM_MARGIN + HM_SQUARE &&
           square->held_out[(y - HM_MARGIN) / HM_QUARTER][(x - HM_MARGIN) / HM_QUARTER] ==
               s->exam.held_out &&
           square->witnesses[y][x] == s->exam.judge;
}

static bool counts(const scoring *s, const hm_tuning_square *square, const building *b)
{
    return b->area > 0 && is_judged(s, square, b->x / b->area, b->y / b->area);
}

/* A pair counts where its true building is. */
static void match_buildings(const scoring *s, const hm_tuning_square *square, workspace *w,
                            hm_thresholds thresholds, hm_tally *score)
{
    hm_find_roofs(&w->finder, &w->opinion, s->runner.network->pixel_size, thresholds, &w->drawn);
    describe_buildings(&square->truth, &w->drawn, w->overlaps, w->true_ones);
    describe_buildings(&w->drawn, &square->truth, w->overlaps, w->drawn_ones);
    for (int i = 1; i <= square->truth.count; i++)
        score->buildings += counts(s, square, &w->true_ones[i]);
    for (int i = 1; i <= w->drawn.count; i++) {
        const building *drawn = &w->drawn_ones[i], *partner = &w->true_ones[drawn->partner];
        const bool paired = drawn->partner && partner->partner == i;
        const bool here = counts(s, square, paired ? partner : drawn);
        score->drawn += here;
        score->found += here && paired;
        score->close += here && paired && 3 * drawn->shared > drawn->area + partner->area;
    }
}

static void compare_outputs(const scoring *s, const hm_tuning_square *square,
                            const hm_opinion *opinion, hm_tally *score)
{
    enum { PLOT = 14, PLOTS = HM_SQUARE_OUTPUTS / PLOT };
    const hm_network *network = s->runner.network;
    const double area = pow(network->pixel_size * HM_OUTPUT_STEP, 2);
    double excess[PLOTS * PLOTS] = {0};
    for (int row = 0; row < HM_SQUARE_OUTPUTS; row++)
        for (int column = 0; column < HM_SQUARE_OUTPUTS; column++) {
            const int x = hm_pixel_of_output(column), y = hm_pixel_of_output(row);
            const hm_target *target = &square->targets[row][column];
            if (!is_judged(s, square, x, y))
                continue;
            double errors[HM_TUNED_OUTPUTS];
            for (int k = 0; k < HM_TUNED_OUTPUTS; k++)
                errors[k] =
                    opinion->planes[k][y / HM_OUTPUT_STEP][x / HM_OUTPUT_STEP] - target->values[k];
            const double unit = network->density_scale * area;
            score->area += area;
            score->due += target->values[HM_OUTPUT_DENSITY] * unit;
            score->count += (target->values[HM_OUTPUT_DENSITY] + errors[HM_OUTPUT_DENSITY]) * unit;
            excess[row / PLOT * PLOTS + column / PLOT] += errors[HM_OUTPUT_DENSITY] * unit;
            score->squared_error += pow(errors[HM_OUTPUT_NEAR], 2) +
                                    pow(errors[HM_OUTPUT_CORE], 2) +
                                    (target->roof_unknown ? 0 : pow(errors[HM_OUTPUT_ROOF], 2));
        }
    for (size_t i = 0; i < HM_COUNT(excess); i++)
        score->miscount += fabs(excess[i]);
}

static bool score_square(void *context, int64_t index, hm_error *error)
{
    scoring *s = context;
    const hm_tuning_square *square = s->exam.squares->list[index];
    bool any = false;
    for (int at = 0; !any && at < HM_SHEET * HM_SHEET; at++)
        any = is_judged(s, square, at % HM_SHEET, at / HM_SHEET);
    if (!any)
        return true;
    workspace *w = hm_keep_going(error) ? hm_allocate(1, sizeof *w, error) : NULL;
    const bool ok =
        w &&
        (s->exam.trainer ? hm_ask_trainer(&s->runner, s->exam.trainer, square, &w->opinion, error)
                         : hm_ask_network(&s->runner, square, 0, &w->opinion, error));
    hm_tally outputs = {0};
    if (ok)
        compare_outputs(s, square, &w->opinion, &outputs);
    for (int i = 0; ok && i < s->count; i++) {
        s->of[index * s->count + i] = outputs;
        match_buildings(s, square, w, s->trials[i], &s->of[index * s->count + i]);
    }
    free(w);
    return ok;
}

bool hm_score_network(const hm_network *network, hm_exam exam, const hm_thresholds *trials,
                      int count, hm_tally *scores, hm_error *error)
{
    scoring s = {exam, .trials = trials, .count = count};
    const int parts = exam.squares->count * count;
    const bool ok = (s.of = hm_allocate(parts, sizeof *s.of, error)) &&
                    hm_runner_start(&s.runner, network, error) &&
                    hm_parallel_for(exam.squares->count, score_square, &s, error);
    hm_runner_end(&s.runner);
    memset(scores, 0, count * sizeof *scores);
    for (int i = 0; ok && i < parts; i++) {
        const hm_tally *part = &s.of[i];
        hm_tally *score = &scores[i % count];
        score->area += part->area;
        score->buildings += part->buildings;
        score->drawn += part->drawn;
        score->found += part->found;
        score->close += part->close;
        score->due += part->due;
        score->count += part->count;
        score->miscount += part->miscount;
        score->squared_error += part->squared_error;
    }
    free(s.of);
    return ok;
}

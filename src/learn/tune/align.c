#include "learn/tune/align.h"

#include <math.h>
#include <stdlib.h>

#include "tiles/pool.h"

enum { REACH = 6, SHIFTS = 2 * REACH + 1 }; /* in outputs */
/* A square with few roofs follows its image: that counts for this many outputs of roof. */
static const double SHARED = 1000;
static const double CLEARLY = 1.02, DOUBT = 5; /* a fit must be so many times better, and more */

/* For each shift, the roof under the footprints. */
typedef struct fits {
    double list[SHIFTS * SHIFTS];
    double area;
} fits;

typedef struct aligning {
    const hm_tuning_squares *squares;
    fits of[HM_MOST_SQUARES];
} aligning;

static bool is_footprint(uint8_t mark)
{
    return mark != HM_UNMARKED && mark != HM_CLICK;
}

static bool find_fits(void *context, int64_t index, hm_error *error)
{
    (void)error;
    aligning *a = context;
    const hm_tuning_square *square = a->squares->list[index];
    fits *to = &a->of[index];
    for (int y = REACH; y < HM_SHEET_OUTPUTS - REACH; y++)
        for (int x = REACH; x < HM_SHEET_OUTPUTS - REACH; x++) {
            double share = 0;
            for (int i = 0; i < 4; i++)
                share += is_footprint(square->marks[2 * y + i / 2][2 * x + i % 2]) / 4.0;
            to->area += share;
            for (int i = 0; share > 0 && i < SHIFTS * SHIFTS; i++)
                to->list[i] +=
                    share *
                    square->opinion
                        .planes[HM_OUTPUT_ROOF][y + i / SHIFTS - REACH][x + i % SHIFTS - REACH];
        }
    return true;
}

static int choose_shift(const aligning *a, int index)
{
    const int none = SHIFTS * SHIFTS / 2;
    fits pooled = {.area = SHARED};
    for (int other = 0; other < a->squares->count; other++) {
        if (a->squares->list[other]->place.image != a->squares->list[index]->place.image)
            continue;
        pooled.area += a->of[other].area;
        for (int i = 0; i < SHIFTS * SHIFTS; i++)
            pooled.list[i] += a->of[other].list[i];
    }
    int best = 0;
    for (int i = 0; i < SHIFTS * SHIFTS; i++) {
        pooled.list[i] = a->of[index].list[i] + pooled.list[i] * SHARED / pooled.area;
        best = pooled.list[i] > pooled.list[best] ? i : best;
    }
    return pooled.list[best] > CLEARLY * pooled.list[none] + DOUBT ? best : none;
}

/* Clicks stay. */
static void move_footprints(hm_tuning_square *square, int right, int down)
{
    for (int i = 0; i < HM_SHEET * HM_SHEET; i++) {
        /* In an order that reads each pixel before it is written. */
        const int at = down * HM_SHEET + right > 0 ? HM_SHEET * HM_SHEET - 1 - i : i;
        const int x = at % HM_SHEET, y = at / HM_SHEET;
        const uint8_t mark =
            square
                ->marks[hm_clamp(y - down, 0, HM_SHEET - 1)][hm_clamp(x - right, 0, HM_SHEET - 1)];
        const bool inside =
            hm_min(x - right, y - down) >= 0 && hm_max(x - right, y - down) < HM_SHEET;
        if (square->marks[y][x] != HM_CLICK)
            square->marks[y][x] = inside && is_footprint(mark) ? mark : HM_UNMARKED;
    }
}

bool hm_align_footprints(const hm_tuning_squares *squares, double *distance, hm_error *error)
{
    aligning *a = hm_allocate(1, sizeof *a, error);
    if (!a)
        return false;
    a->squares = squares;
    const bool ok = hm_parallel_for(squares->count, find_fits, a, error);
    double area = 0, moved = 0;
    for (int i = 0; ok && i < squares->count; i++) {
        const int shift = choose_shift(a, i);
        const int right = (shift % SHIFTS - REACH) * HM_OUTPUT_STEP;
        const int down = (shift / SHIFTS - REACH) * HM_OUTPUT_STEP;
        move_footprints(squares->list[i], right, down);
        area += a->of[i].area;
        moved += a->of[i].area * hypot(right, down);
    }
    *distance = area > 0 ? moved / area : 0;
    free(a);
    return ok;
}

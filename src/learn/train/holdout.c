#include "learn/train/holdout.h"

#include <stdlib.h>
#include <string.h>

#include "learn/random.h"

enum { LARGEST_SIDE = 32, SMALLEST_SIDE = 4, ENOUGH_SQUARES = 3 };
static const double SHARE = 0.2, MOST_OF_A_CLASS = 0.35;

typedef struct member {
    uint64_t square; /* a random number that the samples of one square share */
    uint32_t sample;
} member;

static int compare_members(const void *left, const void *right)
{
    const member *a = left, *b = right;
    if (a->square != b->square)
        return a->square < b->square ? -1 : 1;
    return (a->sample > b->sample) - (a->sample < b->sample);
}

/* In the largest squares, the rim is as wide as a cell's windows reach. */
static bool is_on_rim(hm_site site, int side)
{
    const int rim = (side + 7) / 8, x = site.x % side, y = site.y % side;
    return hm_min(x, y) < rim || hm_max(x, y) >= side - rim;
}

typedef struct tally {
    int64_t aside[HM_MAX_CLASSES], held[HM_MAX_CLASSES], all_aside;
    int squares;
} tally;

static bool should_hold(const hm_samples *samples, const member *square, size_t count, int side,
                        const tally *so_far)
{
    int64_t cells[HM_MAX_CLASSES] = {0};
    bool wanted = false;
    for (size_t i = 0; i < count; i++) {
        const hm_site site = samples->sites.list[square[i].sample];
        const int k = site.label;
        if (so_far->aside[k] + ++cells[k] > MOST_OF_A_CLASS * samples->cells[k])
            return false;
        wanted |= !is_on_rim(site, side) && (so_far->all_aside < SHARE * samples->sites.count ||
                                             so_far->aside[k] < SHARE / 2 * samples->cells[k]);
    }
    return wanted;
}

static void deal(const hm_samples *samples, const member *square, size_t count, tally *t,
                 hm_holdout *holdout)
{
    const bool hold = should_hold(samples, square, count, holdout->side, t);
    t->squares += hold;
    for (size_t i = 0; i < count; i++) {
        const hm_site site = samples->sites.list[square[i].sample];
        t->aside[site.label] += hold;
        t->all_aside += hold;
        if (!hold) {
            holdout->rest.list[holdout->rest.count++] = square[i].sample;
        } else if (!is_on_rim(site, holdout->side)) {
            holdout->held.list[holdout->held.count++] = square[i].sample;
            t->held[site.label]++;
        }
    }
}

/* Whether squares of the hold-out's side can give a fair test. */
static bool try_side(const hm_samples *samples, uint64_t seed, member *members, hm_holdout *holdout)
{
    const size_t count = samples->sites.count;
    const int side = holdout->side;
    for (size_t i = 0; i < count; i++) {
        const hm_site site = samples->sites.list[i];
        members[i] = (member){hm_random_at(seed + site.image, site.x / side, site.y / side), i};
    }
    qsort(members, count, sizeof *members, compare_members);

    tally t = {0};
    holdout->rest.count = holdout->held.count = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && members[end].square == members[first].square)
            end++;
        deal(samples, members + first, end - first, &t, holdout);
    }
    int present = 0, held = 0;
    for (int k = 0; k < HM_MAX_CLASSES; k++) {
        present += samples->cells[k] > 0;
        held += t.held[k] > 0;
    }
    return side == SMALLEST_SIDE ? held >= 2 : held == present && t.squares >= ENOUGH_SQUARES;
}

bool hm_hold_out(const hm_samples *samples, uint64_t seed, hm_holdout *holdout, hm_error *error)
{
    const size_t count = samples->sites.count;
    uint32_t *lists = hm_allocate(count, 3 * sizeof *lists, error);
    member *members = lists ? hm_allocate(count, sizeof *members, error) : NULL;
    holdout->all = (hm_subset){lists, count};
    if (!members)
        return false;
    holdout->rest.list = lists + count;
    holdout->held.list = lists + 2 * count;
    for (size_t i = 0; i < count; i++)
        lists[i] = i;

    holdout->side = LARGEST_SIDE;
    while (holdout->side >= SMALLEST_SIDE && !try_side(samples, seed, members, holdout))
        holdout->side /= 2;
    if (holdout->side < SMALLEST_SIDE)
        holdout->held.count = 0;
    free(members);
    return true;
}

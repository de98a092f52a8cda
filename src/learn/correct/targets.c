#include "learn/correct/targets.h"

#include <stdlib.h>

enum {
    EXACT_CELLS = 4,     /* a polygon as small as this cannot be rough */
    CELLS_OF_A_ROOF = 64 /* as many as this may all be one missed building */
};
static const double FOUND_SHARE = 0.1, SHARE_OF_A_LARGE_POLYGON = 0.25;
static const float SURE_MARGIN = 2, ALIKE_MARGINS = 3;

typedef struct member {
    int32_t mark;
    float margin;
    size_t sample;
} member;

static int compare_members(const void *left, const void *right)
{
    const member *a = left, *b = right;
    if (a->mark != b->mark)
        return a->mark - b->mark;
    if (a->margin != b->margin)
        return a->margin > b->margin ? -1 : 1;
    return (a->sample > b->sample) - (a->sample < b->sample);
}

/* How many of a polygon's cells, from the likeliest, are taken as settlement. If the model has
 * found some, the polygon only confirms those. If not, it is those that are about as likely as the
 * likeliest: all of a missed roof, but only the farm in a box of fields. */
static size_t count_settled(const member *cells, size_t count)
{
    size_t found = 0, alike = 0;
    while (found < count && cells[found].margin >= 0)
        found++;
    while (alike < count && cells[alike].margin >= cells[0].margin - ALIKE_MARGINS)
        alike++;
    if (count <= EXACT_CELLS)
        return count;
    if ((double)found >= FOUND_SHARE * (double)count || cells[0].margin >= SURE_MARGIN)
        return found;
    return (size_t)fmin((double)alike,
                        fmax(CELLS_OF_A_ROOF, SHARE_OF_A_LARGE_POLYGON * (double)count));
}

bool hm_choose_within_polygons(const hm_examples *examples, hm_target *targets, hm_error *error)
{
    const hm_sites *sites = &examples->samples.sites;
    member *members = hm_allocate(sites->count, sizeof *members, error);
    if (!members)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < sites->count; i++) {
        const int32_t mark = sites->list[i].mark;
        if (targets[i].demand == HM_BE && mark >= 0 && examples->marks[mark].is_rough)
            members[count++] = (member){mark, targets[i].margin, i};
    }
    qsort(members, count, sizeof *members, compare_members);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && members[end].mark == members[first].mark)
            end++;
        for (size_t i = first + count_settled(members + first, end - first); i < end; i++)
            targets[members[i].sample].demand = HM_NO_DEMAND;
    }
    free(members);
    return true;
}

bool hm_weigh_targets(const hm_examples *examples, hm_target *targets, hm_error *error)
{
    const hm_sites *sites = &examples->samples.sites;
    int *cells = hm_allocate(examples->mark_count + 1, sizeof *cells, error);
    if (!cells)
        return false;
    for (size_t i = 0; i < sites->count; i++)
        if (sites->list[i].mark >= 0 && hm_is_demanded(targets[i]))
            cells[sites->list[i].mark]++;
    for (size_t i = 0; i < sites->count; i++) {
        const hm_site site = sites->list[i], before = sites->list[i - (i > 0)];
        targets[i].weight = site.mark >= 0 ? 1 / sqrtf(fmaxf((float)cells[site.mark], 1)) : 1;
        if (i > 0 && site.image == before.image && site.x == before.x && site.y == before.y)
            targets[i].demand = HM_NO_DEMAND;
    }
    free(cells);
    return true;
}

#include "learn/correct/outcome.h"

#include <stdlib.h>

static const float CONFIDENT_MARGIN = 3; /* odds of 20 to 1 */

typedef struct mark_tally {
    int cells, contradicting, unmet;
} mark_tally;

static void name(hm_named_labels *named, hm_mark label)
{
    if (named->count < HM_MOST_NAMED)
        named->first[named->count] = label;
    named->count++;
}

static void note_anchor(hm_target before, hm_target after, hm_correction *c)
{
    c->sampled++;
    c->settled_before += before.margin >= 0;
    c->added += before.margin < 0 && after.margin >= 0;
    c->removed += before.margin >= 0 && after.margin < 0;
}

bool hm_note_changes(const hm_examples *examples, const hm_target *before, const hm_target *after,
                     hm_correction *c, hm_error *error)
{
    const hm_sites *sites = &examples->samples.sites;
    mark_tally *tallies = hm_allocate(examples->mark_count + 1, sizeof *tallies, error);
    if (!tallies)
        return false;
    for (size_t i = 0; i < sites->count; i++) {
        const hm_site site = sites->list[i];
        if (site.mark == HM_EVEN_ANCHOR)
            note_anchor(before[i], after[i], c);
        c->undecided += site.label != HM_NO_CLASS && !hm_is_demanded(before[i]);
        if (!hm_is_demanded(before[i]))
            continue;
        const bool contradicts =
            !hm_is_met(before[i]) && fabsf(before[i].margin) >= CONFIDENT_MARGIN;
        c->cells++;
        c->met_before += hm_is_met(before[i]);
        c->met_after += hm_is_met(after[i]);
        if (site.mark >= 0) {
            tallies[site.mark].cells++;
            tallies[site.mark].contradicting += contradicts;
            tallies[site.mark].unmet += !hm_is_met(after[i]);
        } else if (contradicts) {
            name(&c->contradicting, (hm_mark){site.image, -1, .x = site.x, .y = site.y});
        }
    }
    for (size_t m = 0; m < examples->mark_count; m++) {
        if (10 * tallies[m].contradicting > tallies[m].cells)
            name(&c->contradicting, examples->marks[m]);
        if (2 * tallies[m].unmet > tallies[m].cells)
            name(&c->unmet, examples->marks[m]);
    }
    free(tallies);
    return true;
}

void hm_note_hold_out(const hm_ridge_row *rows, size_t count, float threshold, bool hand_picked,
                      hm_correction *c)
{
    enum { FEWEST_CELLS = 100, FEWEST_OF_A_CLASS = 20, FEWEST_ERRORS = 5 };
    int64_t before[2][2] = {0}, after[2][2] = {0}; /* by label, then by answer */
    unsigned folds = 0;
    for (const hm_ridge_row *row = rows; row < rows + count; row++) {
        if (row->fold == HM_FOLDS)
            continue;
        folds |= 1U << row->fold;
        before[row->target > 0][row->logit >= threshold]++;
        after[row->target > 0][row->logit + row->held_out >= threshold]++;
    }
    const int64_t settled = before[1][0] + before[1][1], other = before[0][0] + before[0][1];
    if (hand_picked)
        c->no_hold_out = "the labels are chosen places, and no random sample";
    else if (settled + other < FEWEST_CELLS || hm_min(settled, other) < FEWEST_OF_A_CLASS ||
             folds != (1U << HM_FOLDS) - 1)
        c->no_hold_out = "the labels are too few or too close together";
    else if (before[0][1] + before[1][0] < FEWEST_ERRORS)
        c->no_hold_out = "the labels are too easy";
    c->f1_before = 2.0 * (double)before[1][1] / (double)(settled + before[0][1] + before[1][1]);
    c->f1_held_out = 2.0 * (double)after[1][1] / (double)(settled + after[0][1] + after[1][1]);
}

/* The table of texture kernels, and what both textures do alike. */
#include "cpu/kernels/texture.h"

#include <stdlib.h>

#include "base/window.h"
#include "cpu/kernels/table.h"

struct hm_texture_plan {
    hm_texture texture;
    hm_texton_plan *textons;
    hm_dsift_plan *dsift;
};

static void free_plan(hm_texture_plan *plan)
{
    if (plan) {
        HM_AT_LEVEL(hm_free_texton_plan)(plan->textons);
        free(plan->dsift);
        free(plan);
    }
}

static bool fill_plan(hm_texture_plan *plan, const hm_codebook *codebook, hm_error *error)
{
    if (!codebook)
        return plan->texture == HM_DSIFT || (plan->textons = HM_AT_LEVEL(hm_plan_responses)(error));
    const hm_candidates candidates = hm_find_candidates(plan->texture, codebook);
    if (plan->texture == HM_TEXTONS)
        plan->textons = HM_AT_LEVEL(hm_plan_textons)(codebook->centres, &candidates, error);
    else
        plan->dsift = HM_AT_LEVEL(hm_plan_dsift)(codebook->centres, &candidates, error);
    return plan->textons || plan->dsift;
}

static hm_texture_plan *make_plan(hm_lane *lane, hm_texture texture, const hm_codebook *codebook,
                                  hm_error *error)
{
    (void)lane;
    hm_texture_plan *plan = hm_allocate(1, sizeof *plan, error);
    if (!plan)
        return NULL;
    plan->texture = texture;
    if (fill_plan(plan, codebook, error))
        return plan;
    free_plan(plan);
    return NULL;
}

static bool find_vectors(hm_lane *lane, const hm_texture_plan *plan, const hm_patch *patch,
                         float *planes, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    return plan->texture == HM_TEXTONS
               ? HM_AT_LEVEL(hm_responses)(lane, plan->textons, patch, planes, error)
               : HM_AT_LEVEL(hm_descriptors)(lane, patch, planes, error);
}

static void apply_mask(const uint8_t *restrict valid, int count, uint8_t *restrict words)
{
    for (int at = 0; at < count; at++)
        words[at] |= valid[at] ? 0 : HM_NO_WORD;
}

static bool find_words(hm_lane *lane, const hm_texture_plan *plan, const hm_patch *patch,
                       uint8_t *words, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    const bool found = plan->texture == HM_TEXTONS
                           ? HM_AT_LEVEL(hm_texton_words)(lane, plan->textons, patch, words, error)
                           : HM_AT_LEVEL(hm_dsift_words)(lane, plan->dsift, patch, words, error);
    if (found && patch->valid)
        apply_mask(patch->valid, patch->width * patch->height, words);
    return found;
}

/* nearest() copies a run of vectors into the first cache, and tries each codeword on all of it. */
enum { RUN_VECTORS = 4, RUN = RUN_VECTORS * HM_WIDTH };

static void nearest_in_run(const hm_codebook *codebook, int length, const hm_floats *run,
                           hm_ints words[RUN_VECTORS])
{
    hm_choice choices[RUN_VECTORS];
    hm_floats poison[RUN_VECTORS] = {0};
    for (int value = 0; value < length; value++)
        for (int at = 0; at < RUN_VECTORS; at++)
            poison[at] += 0 * run[value * RUN_VECTORS + at];
    for (int at = 0; at < RUN_VECTORS; at++)
        choices[at] = hm_offer(hm_splat(INFINITY), 0);

    for (int word = 0; word < codebook->words; word++) {
        const float *centre = codebook->centres + word * length;
        hm_floats squares[RUN_VECTORS] = {0};
        for (int value = 0; value < length; value++) {
            HM_UNROLL
            for (int at = 0; at < RUN_VECTORS; at++) {
                const hm_floats difference = centre[value] - run[value * RUN_VECTORS + at];
                squares[at] += difference * difference;
            }
        }
        for (int at = 0; at < RUN_VECTORS; at++)
            choices[at] = hm_better(choices[at], hm_offer(squares[at], word));
    }
    for (int at = 0; at < RUN_VECTORS; at++)
        words[at] = choices[at].word | ((poison[at] != 0) & HM_NO_WORD);
}

static bool find_nearest(hm_lane *lane, const hm_codebook *codebook, int length,
                         const float *const *planes, size_t count, uint8_t *words, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    const size_t size = sizeof(float[RUN]) * length;
    hm_floats *run = hm_lane_allocate(lane, HM_SCRATCH, size, error);
    if (!run)
        return false;
    memset(run, 0, size);
    for (size_t first = 0; first < count; first += RUN) {
        const int64_t taken = hm_min(RUN, count - first);
        for (int value = 0; value < length; value++)
            memcpy(run + value * RUN_VECTORS, planes[value] + first, taken * sizeof(float));
        hm_ints found[RUN_VECTORS];
        nearest_in_run(codebook, length, run, found);
        for (int at = 0; at < taken; at += HM_WIDTH)
            hm_store_words(words + first + at, found[at / HM_WIDTH], hm_min(HM_WIDTH, taken - at));
    }
    return true;
}

const hm_texture_kernels HM_AT_LEVEL(hm_texture) = {.plan = make_plan,
                                                    .free_plan = free_plan,
                                                    .vectors = find_vectors,
                                                    .words = find_words,
                                                    .nearest = find_nearest};

#include "learn/tune/calibrate.h"

/* Logits that a threshold may move by. Each of the two is tried with the other as it is. */
static const double moves[] = {0, -0.5, 0.5, -1, 1, 1.5};
enum { MOVES = HM_COUNT(moves) };

static double moved(double threshold, int move)
{
    return round(100 / (1 + (1 / threshold - 1) * exp(-moves[move]))) / 100;
}

/* By F1, of pairs and of close outlines. The fewer the buildings, the more a move must gain. */
static int best_move(const hm_tally *scores)
{
    static const double CAUTION = 0.25;
    int best = 0;
    double most = -INFINITY;
    for (int i = 0; i < MOVES; i++) {
        const hm_tally *s = &scores[i];
        const double merit =
            2.0 * (double)(s->found + s->close) / (double)(s->buildings + s->drawn + 1) -
            CAUTION * fabs(moves[i]) / sqrt((double)s->buildings + 1);
        if (merit > most)
            most = merit, best = i;
    }
    return best;
}

bool hm_calibrate_network(hm_network *network, const hm_tuning_squares *squares, hm_witness judge,
                          hm_error *error)
{
    hm_thresholds trials[2 * MOVES];
    hm_tally scores[2 * MOVES];
    for (int i = 0; i < MOVES; i++) {
        trials[i] = (hm_thresholds){moved(network->roof_threshold, i), network->core_threshold};
        trials[MOVES + i] =
            (hm_thresholds){network->roof_threshold, moved(network->core_threshold, i)};
    }
    if (!hm_score_network(network, (hm_exam){squares, judge, false, NULL}, trials, 2 * MOVES,
                          scores, error))
        return false;
    network->roof_threshold = trials[best_move(scores)].roof;
    network->core_threshold = trials[MOVES + best_move(scores + MOVES)].core;

    /* Fitting leaves the count too low where buildings are small or joined, and part of the way to
     * the new weights leaves part of the old error. */
    const double due = judge == HM_BY_LABELS ? (double)scores->buildings : scores->due;
    const double gain = (due + HM_FEW_BUILDINGS) / (scores->count + HM_FEW_BUILDINGS);
    network->density_scale *= fmin(fmax(gain, 0.5), 2);
    return true;
}

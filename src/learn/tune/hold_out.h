/* Land that tuning does not see, and how a network does on it. */
#ifndef HAMLET_LEARN_TUNE_HOLD_OUT_H
#define HAMLET_LEARN_TUNE_HOLD_OUT_H

#include "learn/tune/roofs.h"
#include "learn/tune/views.h"

/* Holds out about a quarter of that witness's land, and of its buildings: whole squares, or if
 * there are few, quarters of them. Land with a higher witness stays in. */
void hm_hold_land_out(const hm_tuning_squares *squares, hm_witness judge, uint64_t seed);

/* Over the judge's land that is held out, or over the rest of it. A building is where its centre
 * is. */
typedef struct hm_tally {
    double area;              /* square metres */
    int64_t buildings, drawn; /* the judge's; the network's */
    int64_t found;            /* pairs of those, of which each is the other's largest overlap */
    int64_t close;            /* pairs with an IoU over 0.5 */
    double due, count;        /* the sums of the judge's density, and of the network's */
    double miscount;          /* the sum of their differences, over plots of about a house */
    double squared_error;     /* of the probabilities */
} hm_tally;

enum { HM_FEW_BUILDINGS = 10 }; /* any fewer prove nothing */

static inline double hm_pair_f1(const hm_tally *score)
{
    return 2.0 * (double)score->found / (double)(score->buildings + score->drawn);
}

/* The land that a score is over. */
typedef struct hm_exam {
    const hm_tuning_squares *squares;
    hm_witness judge;
    bool held_out;
    const hm_trainer *trainer; /* NULL, or floats that stand in for the network's last layers */
} hm_exam;

/* Gives a score for each of the thresholds, in place of the network's own. */
bool hm_score_network(const hm_network *network, hm_exam exam, const hm_thresholds *trials,
                      int count, hm_tally *scores, hm_error *error);

#endif

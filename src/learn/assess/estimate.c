#include "learn/assess/estimate.h"

#include <math.h>

#include "base/context.h"

static const double Z_95 = 1.96;
enum { FEW = 3 }; /* of n points with none of a class, up to 3 / n of the land may be that */

/* The estimated total over all the land of above x `above` + below x `below`, and its margin. */
static hm_interval total_of(const hm_strata *strata, hm_figure figure, int k, hm_terms weights)
{
    double total = 0, variance = 0;
    const hm_sample_point *point = strata->points;
    for (const hm_stratum *h = strata->list; h < strata->list + strata->count; h++) {
        const double n = (double)(h->points + h->unmapped); /* those add nothing */
        double sum = 0, squares = 0;
        for (int64_t i = 0; i < h->points; i++, point++) {
            const hm_terms t = hm_terms_of(point->reference, point->mapped, figure, k);
            const double value = t.above * weights.above + t.below * weights.below;
            sum += value;
            squares += value * value;
        }
        total += h->area * (sum / n);
        if (n > 1)
            variance += h->area * h->area * fmax(squares - sum * sum / n, 0) / (n * (n - 1));
        else /* the most that it can be */
            variance += h->area * h->area * (figure == HM_F1 ? 1 : 0.25);
    }
    return (hm_interval){total, Z_95 * sqrt(variance)};
}

/* Where no point shows that the map has missed any of a class, the formulas call that certain. This
 * is then the area that it may have missed all the same; otherwise 0. */
static double unseen_misses(const hm_strata *strata, int k)
{
    double most = 0;
    const hm_sample_point *point = strata->points;
    for (const hm_stratum *h = strata->list; h < strata->list + strata->count; h++) {
        double others = 0;
        for (int64_t i = 0; i < h->points; i++, point++) {
            if (point->reference == k && point->mapped != k)
                return 0;
            others += point->mapped != k;
        }
        most = fmax(most, h->area * fmin(others, FEW) / (double)(h->points + h->unmapped));
    }
    return most;
}

hm_interval hm_estimate_figure(const hm_strata *strata, hm_figure figure, int class_number)
{
    const bool counts_misses = figure == HM_REFERENCE_AREA || figure == HM_PRODUCERS_ACCURACY ||
                               figure == HM_F1 || figure == HM_IOU;
    const double missed = counts_misses ? unseen_misses(strata, class_number) : 0;
    const hm_interval above = total_of(strata, figure, class_number, (hm_terms){1, 0});
    if (figure == HM_REFERENCE_AREA || figure == HM_MAP_AREA)
        return (hm_interval){above.value, fmax(above.margin, missed)};
    const double below = total_of(strata, figure, class_number, (hm_terms){0, 1}).value;
    if (below == 0)
        return (hm_interval){NAN, NAN};
    const double ratio = above.value / below;
    const double margin =
        total_of(strata, figure, class_number, (hm_terms){1, -ratio}).margin / below;
    return (hm_interval){ratio, fmax(margin, ratio - above.value / (below + missed))};
}

void hm_warn_of_narrow_interval(const hm_strata *strata, int class_number, const char *class_name)
{
    const double margin =
        total_of(strata, HM_REFERENCE_AREA, class_number, (hm_terms){1, 0}).margin;
    const hm_sample_point *point = strata->points;
    for (const hm_stratum *h = strata->list; h < strata->list + strata->count; h++) {
        int found = 0;
        for (int64_t i = 0; i < h->points; i++)
            found += point++->reference == class_number;
        if (found < FEW && h->points > 0 &&
            h->area * FEW / (double)(h->points + h->unmapped) > margin)
            hm_warn_caller(
                "only %d of the %lld points of stratum %s are %s, so the intervals of its "
                "area and producer's accuracy may be too narrow: label more points",
                found, (long long)h->points, h->name, class_name);
    }
}

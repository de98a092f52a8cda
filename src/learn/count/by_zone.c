/* A zone's true count is what the whole map's rates expect there, times a ratio that its own
 * squares measure, with a quasi-Poisson likelihood. The ratio's logarithm is held on a grid.
 *
 * The estimate and the bottom of its interval borrow from the other zones. This is Fay and
 * Herriot's model with a mixture for its prior (Chakraborty, Datta and Mandal): a zone is either
 * usual, and those differ by a spread that is learned from all, or an exception.
 *
 * The top does not borrow. A few squares seldom prove that a zone is an exception, so a top that
 * did would nearly always be too low for the zone where the map is worst. It takes every zone for
 * an exception, and then allows for a pocket of buildings that its squares have missed. */
#include "learn/count/by_zone.h"

#include <math.h>

enum { SPREADS = 12, RATIOS = 401 };
static const double least_log = -4, log_step = 0.025;
static const double least_spread = 0.1, spread_step = 0.06;
static const double usual_spread = 0.35; /* the scale of its half-normal prior */

/* The logarithm of an exception's ratio has Student's t with 4 degrees of freedom, whose tails give
 * way to any squares. This is the ratio at its 97.5% point. */
static const double poor_ratio = 4, student_point = 2.776;
/* Of the buildings that are expected where the map is poor, this share goes by area alone. */
static const double blind_share = 0.1;

typedef struct curve {
    double at[RATIOS];
} curve;

typedef struct model {
    const hm_total *total;
    double dispersion; /* a square's variance, for each building that is expected */
    double clustering; /* that of a true count */
    double pocket;     /* the most that one square has added to the total, beyond the map */
    curve exception, mixture;
} model;

static double expected_if_poor(const hm_total *total, hm_land land)
{
    return (1 - blind_share) * hm_expected(total->rates, land) +
           blind_share * total->count.value * land.area / total->land.area;
}

static double weight_variance(const hm_observation *square)
{
    return square->weight * square->weight * (1 - square->chance);
}

void hm_observe_in_zone(hm_zone_estimate *zone, const hm_total *total, const hm_observation *square)
{
    hm_zone_squares *own = &zone->squares;
    const double found = square->count, expected = expected_if_poor(total, square->land);
    const double variance = weight_variance(square);
    own->found += square->weight * found;
    own->expected += square->weight * hm_expected(total->rates, square->land);
    own->expected_if_poor += square->weight * expected;
    own->sum += variance * (found + expected);
    own->found_squared += variance * found * found;
    own->product += variance * found * expected;
    own->expected_squared += variance * expected * expected;
}

static double log_at(int step)
{
    return least_log + step * log_step;
}

static void normalise(curve *self)
{
    double sum = 0;
    for (int i = 0; i < RATIOS; i++)
        sum += self->at[i];
    for (int i = 0; i < RATIOS; i++)
        self->at[i] /= sum;
}

static double dot(const curve *a, const curve *b)
{
    double sum = 0;
    for (int i = 0; i < RATIOS; i++)
        sum += a->at[i] * b->at[i];
    return sum;
}

static void multiply(curve *self, const curve *other)
{
    for (int i = 0; i < RATIOS; i++)
        self->at[i] *= other->at[i];
    normalise(self);
}

static double quantile(const curve *self, double share)
{
    int i = 0;
    for (; i < RATIOS - 1 && share > self->at[i]; i++)
        share -= self->at[i];
    return exp(log_at(i) + log_step * (share / self->at[i] - 0.5));
}

static double middle_ratio(const curve *self)
{
    double mean = 0;
    for (int i = 0; i < RATIOS; i++)
        mean += self->at[i] * log_at(i);
    return exp(mean);
}

/* `unit` is the variance of `found`, for each building of it. */
static void set_likelihood(curve *out, const model *self, double found, double expected,
                           double unit)
{
    /* A square on a border counts for the zone of its middle, so even a census has an error. And
     * the grid cannot hold a peak that is narrower than its steps. */
    unit = fmax(fmax(unit, self->clustering), fmax(found, 1) * log_step * log_step / 4);
    double most = -INFINITY;
    for (int i = 0; i < RATIOS; i++) {
        out->at[i] = (found * log_at(i) - expected * exp(log_at(i))) / unit;
        most = fmax(most, out->at[i]);
    }
    for (int i = 0; i < RATIOS; i++)
        out->at[i] = exp(out->at[i] - most);
}

static bool has_squares(const hm_zone_squares *own)
{
    return own->expected_if_poor > 0;
}

static double poisson_unit(const hm_zone_squares *own)
{
    return has_squares(own) ? own->sum / (own->found + own->expected_if_poor) : 0;
}

static void set_usual_likelihood(curve *out, const model *self, const hm_zone_squares *own)
{
    set_likelihood(out, self, own->found, own->expected, self->dispersion * poisson_unit(own));
}

/* By the zone's own scatter, which a few squares can understate: so no less than Poisson's. */
static void set_poor_likelihood(curve *out, const model *self, const hm_zone_squares *own)
{
    double unit = poisson_unit(own);
    if (has_squares(own) && own->found > 0) {
        const double ratio = own->found / own->expected_if_poor;
        const double scatter =
            own->found_squared - 2 * ratio * own->product + ratio * ratio * own->expected_squared;
        unit = fmax(unit, scatter / own->found);
    }
    set_likelihood(out, self, own->found, own->expected_if_poor, unit);
}

/* Every spread counts, by its likelihood: the single likeliest one is often 0 where zones are few,
 * and would make them all seem certain. Before its squares are seen, a zone is as likely to be an
 * exception as not. */
static void set_priors(model *self, const hm_zone_estimate *zones, size_t count)
{
    for (int i = 0; i < RATIOS; i++)
        self->exception.at[i] =
            pow(1 + pow(log_at(i) * student_point / log(poor_ratio), 2) / 4, -2.5);
    normalise(&self->exception);

    curve usual[SPREADS], likelihood;
    double logs[SPREADS], most = -INFINITY, sum = 0;
    for (int s = 0; s < SPREADS; s++) {
        const double spread = least_spread + (s + 0.5) * spread_step;
        for (int i = 0; i < RATIOS; i++)
            usual[s].at[i] = exp(-pow(log_at(i) / spread, 2) / 2);
        normalise(&usual[s]);
        logs[s] = -pow(spread / usual_spread, 2) / 2;
    }
    for (const hm_zone_estimate *z = zones; z < zones + count; z++) {
        if (!has_squares(&z->squares))
            continue;
        set_usual_likelihood(&likelihood, self, &z->squares);
        const double as_exception = dot(&likelihood, &self->exception);
        for (int s = 0; s < SPREADS; s++)
            logs[s] += log(dot(&likelihood, &usual[s]) + as_exception);
    }
    for (int s = 0; s < SPREADS; s++)
        most = fmax(most, logs[s]);
    for (int s = 0; s < SPREADS; s++)
        sum += exp(logs[s] - most);
    self->mixture = self->exception;
    for (int s = 0; s < SPREADS; s++) {
        const double share = exp(logs[s] - most) / sum;
        for (int i = 0; i < RATIOS; i++)
            self->mixture.at[i] += share * usual[s].at[i];
    }
}

/* Of the true count to the expected, as the mixture has it and as for an exception. */
typedef struct ratios {
    double middle, low;
    double poor_low, poor_floor, poor_high; /* the floor is a standard error below the middle */
} ratios;

static ratios ratios_of(const model *self, const hm_zone_squares *own)
{
    curve usual, poor;
    set_usual_likelihood(&usual, self, own);
    multiply(&usual, &self->mixture);
    set_poor_likelihood(&poor, self, own);
    multiply(&poor, &self->exception);
    return (ratios){middle_ratio(&usual), quantile(&usual, 0.025), quantile(&poor, 0.025),
                    quantile(&poor, 0.16), quantile(&poor, 0.975)};
}

/* Before the zones are made to add up. As in Fay and Herriot, borrowing may pull it no more than a
 * standard error below its own squares: they may have found buildings where the map has none. */
static hm_estimate predict(const model *self, const hm_zone_estimate *zone, ratios with_no_squares)
{
    const hm_zone_squares *own = &zone->squares;
    const ratios r = has_squares(own) ? ratios_of(self, own) : with_no_squares;
    const double usual = hm_expected(self->total->rates, zone->land);
    const double poor = expected_if_poor(self->total, zone->land);
    if (own->found > own->expected_if_poor && poor * r.poor_floor > usual * r.middle)
        return (hm_estimate){poor * r.poor_floor, poor * r.poor_low, poor * r.poor_high};
    return (hm_estimate){usual * r.middle, usual * r.low, poor * r.poor_high};
}

/* The top gains one more square like the worst that was found anywhere, as Fay and Feuer's does,
 * but no more than a poor map could hide. Then come the chance in a true count, and the total's own
 * error in proportion, which is all that remains for a zone that is the whole map. */
static hm_estimate widen(const model *self, hm_land land, hm_estimate own)
{
    const hm_estimate all = self->total->count;
    const double value = own.value, share = value / all.value, outside = fmax(1 - share, 0);
    const double most = poor_ratio * fmax(value, expected_if_poor(self->total, land));
    const double top = fmax(own.high, value) + fmin(self->pocket, fmax(most - own.high, 0));
    const double variance = self->clustering * value * outside;
    const double below = hypot(fmax(value - own.low, 0) * sqrt(outside),
                               value - hm_gamma_point(value, variance, -1.96));
    const double above = hypot((top - value) * sqrt(outside),
                               fmax(hm_gamma_point(value, variance, 1.96) - value, 0));
    return (hm_estimate){value, fmax(value - hypot(below, share * (all.value - all.low)), 0),
                         value + hypot(above, share * (all.high - all.value))};
}

static model model_of(const hm_total *total, const hm_observation *squares, size_t count)
{
    model self = {.total = total};
    double poisson = 0;
    for (const hm_observation *s = squares; s < squares + count; s++) {
        const double expected = hm_expected(total->rates, s->land), error = s->count - expected;
        poisson += weight_variance(s) * expected;
        self.clustering += s->weight * error * error / total->count.value;
        self.pocket = fmax(self.pocket, s->weight * (1 - s->chance) * error);
    }
    self.dispersion = poisson > 0 ? total->variance / poisson : 0;
    return self;
}

/* The land outside all zones, as one more. */
static hm_zone_estimate rest_of(const hm_total *total, const hm_observation *squares,
                                size_t square_count, const hm_zone_estimate *zones, size_t count)
{
    hm_zone_estimate rest = {.land = total->land};
    hm_zone_squares *left = &rest.squares;
    for (size_t i = 0; i < square_count; i++)
        hm_observe_in_zone(&rest, total, &squares[i]);
    for (const hm_zone_estimate *z = zones; z < zones + count; z++) {
        const hm_zone_squares *own = &z->squares;
        rest.land.mapped -= z->land.mapped, rest.land.area -= z->land.area;
        left->found -= own->found, left->expected -= own->expected;
        left->expected_if_poor -= own->expected_if_poor, left->sum -= own->sum;
        left->found_squared -= own->found_squared, left->product -= own->product;
        left->expected_squared -= own->expected_squared;
    }
    const double rounding = 1e-6 * total->count.value; /* or less, if zones overlap */
    if (left->expected_if_poor < rounding || fmin(left->found, left->expected) < -rounding)
        *left = (hm_zone_squares){0};
    return rest;
}

void hm_estimate_zones(const hm_total *total, const hm_observation *squares, size_t square_count,
                       hm_zone_estimate *zones, size_t count)
{
    const hm_estimate all = total->count;
    if (!(all.value > 0)) { /* a building that all have missed is as likely on any land */
        for (hm_zone_estimate *z = zones; z < zones + count; z++)
            z->count = (hm_estimate){0, 0, all.high * z->land.area / total->land.area};
        return;
    }
    model self = model_of(total, squares, square_count);
    set_priors(&self, zones, count);
    const ratios with_no_squares = ratios_of(&self, &(hm_zone_squares){0});

    double expected = 0, predicted = 0;
    for (hm_zone_estimate *z = zones; z < zones + count; z++) {
        z->count = predict(&self, z, with_no_squares);
        expected += hm_expected(total->rates, z->land), predicted += z->count.value;
    }
    if (expected < all.value) {
        const hm_zone_estimate rest = rest_of(total, squares, square_count, zones, count);
        predicted += predict(&self, &rest, with_no_squares).value;
        expected = all.value;
    }
    const double scale = predicted > 0 ? expected / predicted : 1;
    for (hm_zone_estimate *z = zones; z < zones + count; z++) {
        const hm_estimate e = z->count;
        z->count =
            widen(&self, z->land, (hm_estimate){e.value * scale, e.low * scale, e.high * scale});
    }
}

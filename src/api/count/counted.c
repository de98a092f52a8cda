#include "api/count/counted.h"

#include <stdlib.h>

#include <cpl_string.h>

#include "learn/count/by_zone.h"
#include "learn/count/draw.h"
#include "learn/tuned_land.h"
#include "vector/rounding.h"

static bool is_counted(const hm_sample_square *square)
{
    return !isnan(square->numbers[HM_SQUARE_COUNT]);
}

static bool is_on(OGRGeometryH land, OGRGeometryH square)
{
    OGRGeometryH shared = OGR_G_Intersects(land, square) ? OGR_G_Intersection(land, square) : NULL;
    const bool found =
        shared && OGR_G_GetDimension(shared) == 2 && OGR_G_Area(shared) > 0.1 * OGR_G_Area(square);
    OGR_G_DestroyGeometry(shared);
    return found;
}

/* An independent sample meets the tuned land here and there, by chance. */
static bool leave_out_tuned(hm_count_check *self, const hm_map *density, hm_error *error)
{
    OGRGeometryH land = hm_tuned_land(GDALGetMetadataItem(density->dataset, "tuned_on", NULL),
                                      &density->frame, error);
    if (!land)
        return false;
    hm_sample_square *list = self->squares.list;
    long long left = 0;
    for (hm_sample_square *s = list; s < list + self->squares.count; s++) {
        if (is_counted(s) && is_on(land, s->shape))
            s->numbers[HM_SQUARE_COUNT] = NAN, self->is_tuned[s - list] = true, self->tuned++;
        left += is_counted(s);
    }
    OGR_G_DestroyGeometry(land);
    if (self->tuned > 0 && (left < self->tuned || left < HM_LEAST_COUNTED_SQUARES))
        return hm_fail(error,
                       "%lld of the counted squares of %s tuned this map's model, so they cannot "
                       "also assess it: draw others with another --seed, or use "
                       "the map from before the tuning",
                       (long long)self->tuned, self->name);
    if (self->tuned > 0)
        hm_warn_caller(
            "%lld of the squares of %s lie on land that tuned the model, and are left out",
            (long long)self->tuned, self->name);
    return left >= HM_LEAST_COUNTED_SQUARES ||
           hm_fail(error,
                   "%s has %lld counted squares, and an estimate needs %d: give each a count, or "
                   "click its buildings and set its field done",
                   self->name, left, HM_LEAST_COUNTED_SQUARES);
}

static bool store_shapes(hm_count_check *self, const hm_map *density, hm_error *error)
{
    const hm_box map = hm_box_of_window(hm_map_extent(density));
    const int64_t count = (int64_t)self->squares.count;
    bool ok = true, meets = false;
    for (int64_t i = 0; i < count; i++) {
        OGRGeometryH shape = self->squares.list[i].shape;
        for (int j = 0; ok && j < OGR_G_GetGeometryCount(shape); j++) {
            OGRGeometryH piece = OGR_G_GetGeometryRef(shape, j);
            if (!hm_boxes_meet(map, hm_box_of(piece)))
                continue;
            meets = true;
            ok = hm_shape_store_add(self->shapes, piece, (hm_shape_style){.value = i}, error);
        }
    }
    OGRGeometryH whole = hm_box_polygon(map);
    ok = ok && hm_shape_store_add(self->shapes, whole, (hm_shape_style){.value = count}, error);
    OGR_G_DestroyGeometry(whole);
    return ok && (meets || hm_fail_as(error, HM_ERROR_ELSEWHERE,
                                      "no square of %s lies on the map: check that the files "
                                      "belong together",
                                      self->name));
}

/* Rows that were deleted or filtered out cannot be compared with the rest, as blank ones are below.
 * Only a whole range of ids, which someone else may have, is known to be random. */
static bool check_rows(const hm_count_check *self, hm_error *error)
{
    const hm_sample_square *list = self->squares.list;
    double absent = 0, cutoff = 0; /* the draw's first such id; its highest cutoff so far */
    for (size_t i = 0; i < self->squares.count; i++) {
        const double *n = list[i].numbers;
        const bool follows = i > 0 && list[i - 1].numbers[HM_SQUARE_DRAW] == n[HM_SQUARE_DRAW];
        const double expected = follows ? list[i - 1].numbers[HM_SQUARE_ID] + 1 : 1;
        const double gap = n[HM_SQUARE_ID] - expected;
        absent = follows ? absent : 0;
        cutoff = fmax(follows ? cutoff : 0, n[HM_SQUARE_CUTOFF]);
        if (n[HM_SQUARE_CUTOFF] < cutoff / 2) /* they rise with the ids, however they are rounded */
            return hm_fail(
                error,
                "the squares of %s were renumbered: put back the ids that hamlet sample wrote",
                self->name);
        if (absent == 0 && gap > 0 && gap < HM_LEAST_COUNTED_SQUARES)
            absent = expected;
        if (absent > 0 && is_counted(&list[i]))
            return hm_fail(error,
                           "%s lacks square %.0f, so the estimate would be biased: give every row, "
                           "with no filter or selection. For part of the land, use --area",
                           self->name, absent);
    }
    return true;
}

bool hm_count_check_open(hm_count_check *self, const char *const *names, hm_map *density,
                         hm_error *error)
{
    self->name = names[1] ? "the sample" : names[0];
    for (; *names; names++)
        if (!hm_read_squares(&self->squares, *names, &density->frame, error))
            return false;
    return (self->is_tuned = hm_allocate(self->squares.count, sizeof(bool), error)) &&
           (self->shapes =
                hm_shape_store_create(density->grid.width, density->grid.height, error)) &&
           store_shapes(self, density, error) && check_rows(self, error) &&
           leave_out_tuned(self, density, error) &&
           hm_zone_sums_open(&self->sums, density, self->shapes, (int64_t)self->squares.count + 1,
                             error);
}

void hm_count_check_free(hm_count_check *self)
{
    hm_sample_squares_free(&self->squares);
    hm_zone_sums_free(&self->sums);
    hm_shape_store_free(self->shapes);
    free(self->is_tuned);
    free(self->observations);
}

static hm_land land_of(const hm_count_check *self, size_t square)
{
    const double *counts = self->sums.values[HM_DENSITY_COUNT];
    const double area = self->sums.area[square] - self->sums.unseen_area[square];
    return (hm_land){counts ? counts[square] : 0, area > 1e-3 ? area : 0};
}

/* The share of a square that this map still sees. */
static double seen_share(const hm_count_check *self, size_t square)
{
    const double share =
        land_of(self, square).area / self->squares.list[square].numbers[HM_SQUARE_AREA];
    return share > 0.999 ? 1 : share;
}

/* The squares of a draw up to the last that was counted are a smaller draw, and those that were
 * counted are taken for a random part of that. */
static void observe(hm_count_check *self)
{
    const hm_sample_square *list = self->squares.list;
    double all = 0;
    for (size_t i = 0; i < self->squares.count; i++)
        all += is_counted(&list[i]);
    for (size_t first = 0, end = 0; first < self->squares.count; first = end) {
        double counted = 0;
        const double *last = list[first].numbers;
        for (; end < self->squares.count &&
               list[end].numbers[HM_SQUARE_DRAW] == list[first].numbers[HM_SQUARE_DRAW];
             end++)
            if (is_counted(&list[end]))
                counted++, last = list[end].numbers;
        for (size_t i = first; i < end; i++) {
            if (!is_counted(&list[i]))
                continue;
            const double *n = list[i].numbers;
            const double chance = hm_square_chance(n[HM_SQUARE_SIZE], last[HM_SQUARE_CUTOFF]) *
                                  counted / last[HM_SQUARE_ID];
            self->observations[self->count++] =
                (hm_observation){land_of(self, i), n[HM_SQUARE_COUNT] * seen_share(self, i), chance,
                                 counted / all / chance};
            if (land_of(self, i).area > 0)
                self->seen++, self->buildings += n[HM_SQUARE_COUNT];
        }
    }
}

/* Land that the sample was not drawn from had no chance, and so cannot be vouched for. */
static bool check_reach(const hm_count_check *self, hm_land whole, hm_error *error)
{
    const hm_sample_square *list = self->squares.list;
    double then = 0, now = 0, scatter = 0, frame = INFINITY;
    int on_map = 0;
    for (int turn = 0; turn < 2; turn++) {
        for (size_t i = 0; i < self->squares.count; i++) {
            const double *n = list[i].numbers, share = seen_share(self, i);
            const double area = n[HM_SQUARE_WEIGHT] * n[HM_SQUARE_AREA];
            frame = fmin(frame, n[HM_SQUARE_FRAME]);
            if (turn == 0)
                then += area, now += area * share, on_map += share > 0 && is_counted(&list[i]);
            else
                scatter += pow(area * (share - now / then), 2);
        }
    }
    if (on_map < HM_LEAST_COUNTED_SQUARES)
        return hm_fail(error,
                       "only %d counted squares of %s lie on the map's seen land, and an estimate "
                       "needs %d: draw squares from this map",
                       on_map, self->name, HM_LEAST_COUNTED_SQUARES);
    return whole.area <= 1.05 * frame * fmin((now + 4 * sqrt(scatter)) / then, 1) ||
           hm_fail(error,
                   "the map sees %.2f km2, but the squares of %s were drawn from only about %.2f "
                   "km2 of that: give the same --area, or draw squares from this map",
                   whole.area / 1e6, self->name, frame * now / then / 1e6);
}

/* People who share a sample leave gaps in it, but none by what the squares hold. It is tempting to
 * leave an empty square blank, or a crowded one, so this compares what the map has in the two
 * kinds.
 */
static bool check_skips(const hm_count_check *self, hm_error *error)
{
    const hm_sample_square *list = self->squares.list;
    double count[2] = {0}, sum[2] = {0}, squares = 0, last_draw = NAN, first_skipped = NAN;
    bool has_empty = false;
    for (size_t i = self->squares.count; i-- > 0;) {
        const double *n = list[i].numbers;
        const bool counted = is_counted(&list[i]);
        if (!counted && (n[HM_SQUARE_DRAW] != last_draw || self->is_tuned[i]))
            continue;
        const double value = sqrt(land_of(self, i).mapped);
        last_draw = n[HM_SQUARE_DRAW];
        first_skipped = counted ? first_skipped : n[HM_SQUARE_ID];
        count[counted]++, sum[counted] += value, squares += value * value;
        has_empty |= n[HM_SQUARE_COUNT] == 0;
    }
    if (count[0] == 0)
        return true;
    const double all = count[0] + count[1], mean = (sum[0] + sum[1]) / all;
    const double spread = sqrt((squares / all - mean * mean + 1e-6) * all / count[0] / count[1]);
    if ((!has_empty && sum[0] / count[0] < 1) ||
        fabs(sum[0] / count[0] - sum[1] / count[1]) > (has_empty ? 4.5 : 3) * spread)
        return hm_fail(error,
                       "%.0f squares of %s were skipped, such as square %.0f, and not at random: "
                       "count them too, and give an empty square the count 0",
                       count[0], self->name, first_skipped);
    hm_warn_caller("%.0f squares of %s lie between counted ones but have no count, and are left "
                   "out: if they are empty, give them the count 0",
                   count[0], self->name);
    return true;
}

bool hm_count_check_finish(hm_count_check *self, hm_error *error)
{
    const hm_land whole = land_of(self, self->squares.count);
    if (!check_reach(self, whole, error) || !check_skips(self, error) ||
        !(self->observations = hm_allocate(self->squares.count, sizeof(hm_observation), error)))
        return false;
    observe(self);
    self->total = hm_estimate_total(self->observations, self->count, whole);
    return true;
}

typedef struct sharing {
    const hm_total *total;
    const hm_observation *square;
    hm_zone_estimate *zones;
} sharing;

static void observe_in_zone(void *context, size_t place, int64_t zone)
{
    (void)place;
    const sharing *self = context;
    hm_observe_in_zone(&self->zones[zone], self->total, self->square);
}

static bool add_estimates(hm_zones *zones, const hm_zone_estimate *estimates, hm_error *error)
{
    double *values = hm_zones_add_column(zones, "estimated_count", error);
    double *lows = values ? hm_zones_add_column(zones, "estimated_count_low", error) : NULL;
    double *highs = lows ? hm_zones_add_column(zones, "estimated_count_high", error) : NULL;
    for (int64_t i = 0; highs && i < hm_zones_table(zones)->zones; i++) {
        const hm_estimate e =
            estimates[i].land.area > 0 ? estimates[i].count : (hm_estimate){NAN, NAN, NAN};
        values[i] = e.value, lows[i] = e.low, highs[i] = e.high;
    }
    return highs != NULL;
}

bool hm_count_check_zones(const hm_count_check *self, hm_zones *zones, double mapped,
                          hm_error *error)
{
    const hm_zone_table *table = hm_zones_table(zones);
    const double *counts = hm_zone_values(table, "count");
    const double scale = mapped > 0 ? self->total.land.mapped / mapped : 0;
    sharing shared = {&self->total, self->observations,
                      hm_allocate((size_t)table->zones, sizeof(hm_zone_estimate), error)};
    bool ok = shared.zones != NULL;
    for (int64_t i = 0; ok && i < table->zones; i++)
        shared.zones[i].land = (hm_land){fmax(counts[i], 0) * scale, hm_zone_seen_area(table, i)};
    for (size_t i = 0; ok && i < self->squares.count; i++) {
        if (!is_counted(&self->squares.list[i]))
            continue;
        const hm_box box = hm_box_of(self->squares.list[i].shape);
        const hm_building middle = {.x = (box.minx + box.maxx) / 2, .y = (box.miny + box.maxy) / 2};
        ok = hm_zones_locate(zones, &middle, 1, 1, observe_in_zone, &shared, error);
        shared.square++;
    }
    if (ok)
        hm_estimate_zones(&self->total, self->observations, self->count, shared.zones,
                          (size_t)table->zones);
    ok = ok && add_estimates(zones, shared.zones, error);
    free(shared.zones);
    return ok;
}

void hm_report_count_check(const hm_count_check *self, const char *key, hm_call *call)
{
    const hm_total *total = &self->total;
    fprintf(call->report,
            "%.0f buildings (95%% interval: %.0f to %.0f), from %.0f counted in %lld squares\n",
            total->count.value, hm_round_low(total->count.low), hm_round_high(total->count.high),
            self->buildings, (long long)self->seen);
    if (total->more_needed > 0)
        fprintf(call->report, "About %.0f more squares would halve the interval.\n",
                total->more_needed);
    hm_json_add_number(call->result, key, total->count.value);
    hm_json_add_number(call->result, CPLSPrintf("%s_low", key), total->count.low);
    hm_json_add_number(call->result, CPLSPrintf("%s_high", key), total->count.high);
    hm_json_add_number(call->result, "standard_error", sqrt(total->variance));
    hm_json_add_integer(call->result, "counted_squares", self->seen);
    hm_json_add_integer(call->result, "counted_buildings", (int64_t)self->buildings);
    hm_json_add_integer(call->result, "tuned_squares", self->tuned);
    hm_json_add_integer(call->result, "squares_to_halve", (int64_t)total->more_needed);
}

#include "vector/extents.h"

#include <stdlib.h>

#include "geo/coverage.h"
#include "tiles/pool.h"
#include "vector/extent_outline.h"

const char *const hm_settlement_types[HM_SETTLEMENT_TYPES] = {"hamlet", "small_settlement",
                                                              "built_up_area"};

static const hm_schema schema = {"extents",
                                 wkbMultiPolygon,
                                 {{"id", OFTInteger},
                                  {"type", OFTString},
                                  {"building_count", OFTReal},
                                  {"building_area", OFTReal},
                                  {"area_m2", OFTReal},
                                  {"lon", OFTReal},
                                  {"lat", OFTReal},
                                  {"missing_count", OFTReal}}};
enum { MISSING_FIELD = 7, LEAST_MISSING = 2 };

/* Counts from a density are fractions, so each limit is met by a count that rounds to it. A barn's
 * count is spread thinly, though, and may be split between squares: so a square is settled by part
 * of a building, and a roof of this many square metres is one whatever its count. */
static const double part_of_a_building = 0.4, whole_roof = 25;

/* A square's marks. */
enum { SETTLED = 1, IN_SETTLEMENT = 2, DENSE = 4, IN_DENSE_LAND = 8 };

typedef struct squares {
    hm_square **items;
    size_t count, capacity;
} squares;

typedef struct settlement {
    size_t first, squares; /* of the batch's */
    double count, roof_area, missing, x, y;
    int type;
    OGRGeometryH outline;
} settlement;

enum { BATCH = 1024 }; /* settlements that are outlined together, on all threads */

typedef struct job {
    hm_count_grid *grid;
    const hm_extent_rules *rules;
    OGRCoordinateTransformationH to_degrees;
    hm_writer *writer;
    hm_extent_totals *totals;
    const hm_side_task *task; /* of this batch */
    squares members, dense;
    settlement batch[BATCH];
    int64_t batched;
} job;

static bool holds(double count, int least)
{
    return count >= least - 0.5;
}

static bool holds_a_building(const hm_count_grid *grid, double count, double roof_area,
                             double share)
{
    return !grid->has_haze || count >= 0.5 * share || roof_area >= whole_roof * share;
}

/* The buildings in the hectare around a square's middle, if each square's are spread evenly. */
static double count_in_hectare(const hm_count_grid *grid, const hm_square *middle)
{
    const double half = 50 / grid->side;
    const int reach = (int)ceil(half - 0.5);
    double count = 0;
    for (int v = -reach; v <= reach; v++) {
        for (int u = -reach; u <= reach; u++) {
            const hm_square *s = hm_square_at(grid, middle->column + u, middle->row + v);
            const double across = fmin(u + 0.5, half) - fmax(u - 0.5, -half);
            const double down = fmin(v + 0.5, half) - fmax(v - 0.5, -half);
            count += s ? s->count * across * down : 0;
        }
    }
    return count;
}

static void mark_squares(const hm_count_grid *grid, const hm_extent_rules *rules)
{
    for (size_t i = 0; i < grid->count; i++) {
        hm_square *s = grid->squares[i];
        const bool settled =
            rules->cell_buildings > 1
                ? holds(s->count, rules->cell_buildings)
                : holds_a_building(grid, s->count, s->roof_area, part_of_a_building);
        const bool dense = rules->dense_buildings
                               ? holds(s->count, rules->dense_buildings)
                               : holds(count_in_hectare(grid, s), HM_DENSE_HECTARE);
        s->marks = !settled ? 0 : dense ? SETTLED | DENSE : SETTLED;
    }
}

static bool take(squares *group, hm_square *square, uint8_t kind, uint8_t taken, hm_error *error)
{
    if (!square || (square->marks & (kind | taken)) != kind)
        return true;
    if (!hm_reserve(&group->items, &group->capacity, group->count + 1, sizeof(hm_square *), error))
        return false;
    square->marks |= taken;
    group->items[group->count++] = square;
    return true;
}

/* Adds the squares of a kind that touch the first, and marks them as taken. There are none if
 * the first is taken already. */
static bool gather(const hm_count_grid *grid, hm_square *first, uint8_t kind, uint8_t taken,
                   squares *group, hm_error *error)
{
    size_t done = group->count;
    bool ok = take(group, first, kind, taken, error);
    for (; ok && done < group->count; done++) {
        const hm_square *s = group->items[done];
        for (int i = 0; ok && i < 9; i++)
            ok = take(group, hm_square_at(grid, s->column + i % 3 - 1, s->row + i / 3 - 1), kind,
                      taken, error);
    }
    return ok;
}

static bool find_type(job *self, settlement *own, hm_error *error)
{
    const hm_extent_rules *rules = self->rules;
    own->type = holds(own->count, rules->small_settlement) ? HM_SMALL_SETTLEMENT : HM_HAMLET;
    for (size_t i = own->first; i < self->members.count; i++) {
        self->dense.count = 0;
        if (!gather(self->grid, self->members.items[i], DENSE, IN_DENSE_LAND, &self->dense, error))
            return false;
        const double area = (double)self->dense.count * rules->cell * rules->cell;
        if (area > 0 && area >= rules->built_up_area * (1 - 1e-9))
            own->type = HM_BUILT_UP_AREA;
    }
    return true;
}

/* Adds the settlement of a square to the batch, unless it has been met or is left out. */
static bool add_settlement(job *self, hm_square *square, hm_error *error)
{
    settlement own = {.first = self->members.count};
    if (!gather(self->grid, square, SETTLED, IN_SETTLEMENT, &self->members, error))
        return false;
    double weight = 0;
    bool has_mapped = false;
    for (size_t i = own.first; i < self->members.count; i++, own.squares++) {
        const hm_square *s = self->members.items[i];
        own.count += s->count, own.roof_area += s->roof_area, own.missing += s->missing;
        weight += s->weight, own.x += s->x, own.y += s->y;
        has_mapped |= s->has_mapped;
    }
    if (own.squares == 0 || !holds_a_building(self->grid, own.count, own.roof_area, 1) ||
        (has_mapped && !holds(own.missing, LEAST_MISSING)))
        return true;
    own.x /= weight, own.y /= weight;
    for (size_t i = own.first; i < self->members.count; i++)
        self->members.items[i]->settlement = self->writer->count + self->batched + 1;
    self->batch[self->batched] = own;
    return find_type(self, &self->batch[self->batched++], error);
}

/* If the buildings' middle is not inside the outline, it moves to that of the nearest square's. */
static bool outline(void *context, int64_t index, hm_error *error)
{
    job *self = context;
    settlement *own = &self->batch[index];
    hm_square **members = self->members.items + own->first;
    own->outline =
        hm_outline_squares(self->grid, members, own->squares, SETTLED, self->rules->margin, error);
    const double middle[1][2] = {{own->x, own->y}};
    bool inside = true;
    if (own->outline)
        hm_cover_points(own->outline, 1, middle, &inside);
    double least = INFINITY;
    for (size_t i = 0; !inside && i < own->squares; i++) {
        const double x = members[i]->x / members[i]->weight, y = members[i]->y / members[i]->weight;
        const double distance = hypot(x - middle[0][0], y - middle[0][1]);
        if (distance < least)
            least = distance, own->x = x, own->y = y;
    }
    return own->outline != NULL;
}

/* So that the order in which a count was added up leaves no trace. */
static double rounded(double count)
{
    return round(count * 1e7) / 1e7;
}

static bool write_settlement(job *self, settlement *own, hm_error *error)
{
    const hm_metric *metric = &self->grid->metric;
    const double area = OGR_G_Area(own->outline) * hm_metric_scale(metric, own->x, own->y);
    hm_metric_degrees(metric, self->to_degrees, &own->x, &own->y);
    hm_move_geometry(own->outline, hm_metric_to_source, metric);
    OGRGeometryH valid =
        metric->to_source ? hm_valid_polygons(own->outline) : OGR_G_Clone(own->outline);
    hm_extent_totals *totals = &self->totals[own->type];
    totals->settlements++;
    totals->buildings += own->count, totals->building_area += own->roof_area, totals->area += area;
    const hm_field_value values[] = {{.number = (double)self->writer->count + 1},
                                     {.text = hm_settlement_types[own->type]},
                                     {.number = rounded(own->count)},
                                     {.number = self->grid->has_roof_areas ? own->roof_area : NAN},
                                     {.number = area},
                                     {.number = own->x},
                                     {.number = own->y},
                                     {.number = rounded(own->missing)}};
    return valid ? hm_writer_add(self->writer, valid, values, error)
                 : hm_fail(error, "a settlement has no outline in its source's CRS");
}

static bool outline_or_run_task(void *context, int64_t index, hm_error *error)
{
    job *self = context;
    return index == 0 ? hm_parallel_for(self->batched, outline, self, error)
                      : self->task->run(self->task->context, error);
}

/* With `ok`, writes the batch. It is empty afterwards in any case. */
static bool end_batch(job *self, bool ok, hm_error *error)
{
    ok = ok && hm_parallel_for(self->task ? 2 : 1, outline_or_run_task, self, error);
    for (settlement *own = self->batch; own < self->batch + self->batched; own++) {
        ok = ok && write_settlement(self, own, error);
        OGR_G_DestroyGeometry(own->outline);
    }
    self->batched = 0;
    self->members.count = 0;
    return ok;
}

bool hm_open_extents(hm_writer *writer, const hm_count_grid *grid, const hm_destination *to,
                     hm_error *error)
{
    hm_schema fields = schema;
    if (!grid->mapped)
        fields.fields[MISSING_FIELD].name = NULL;
    return hm_writer_open(writer, to, &fields, grid->source->crs, error);
}

bool hm_write_extents(hm_writer *writer, hm_count_grid *grid, const hm_extent_rules *rules,
                      hm_extent_totals totals[HM_SETTLEMENT_TYPES], const hm_side_task *task,
                      const hm_progress *progress, hm_error *error)
{
    job self = {.grid = grid, .rules = rules, .writer = writer, .totals = totals};
    for (int type = 0; type < HM_SETTLEMENT_TYPES; type++)
        totals[type] = (hm_extent_totals){0};
    hm_sort_squares(grid);
    mark_squares(grid, rules);
    self.to_degrees = hm_transform_to_degrees(grid->metric.frame.crs);
    bool ok = true;
    for (size_t i = 0; ok && i < grid->count; i++)
        ok = hm_report_progress(progress, (double)i / (double)grid->count, error) &&
             add_settlement(&self, grid->squares[i], error) &&
             (self.batched < BATCH || end_batch(&self, true, error));
    self.task = task;
    ok = end_batch(&self, ok && (!task || hm_writer_commit(writer, error)), error);
    free(self.members.items);
    free(self.dense.items);
    if (self.to_degrees)
        OCTDestroyCoordinateTransformation(self.to_degrees);
    return ok;
}

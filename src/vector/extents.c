#include "vector/extents.h"

#include <stdlib.h>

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
                                  {"lat", OFTReal}}};

/* Counts from a density are fractions, so each limit is met by a count that rounds to it. A barn's
 * count is spread thinly, though, and may be split between squares: so a square is settled by part
 * of a building, and a roof of this many square metres is one whatever its count. */
static const double part_of_a_building = 0.4, whole_roof = 25;

/* A square's marks. */
enum { SETTLED = 1, IN_SETTLEMENT = 2, DENSE = 4, IN_PATCH = 8 };

typedef struct squares {
    hm_square **items;
    size_t count, capacity;
} squares;

typedef struct job {
    hm_count_grid *grid;
    const hm_extent_rules *rules;
    hm_shape_store *mapped;
    double to_canvas[6]; /* from the grid's metres to the pixels of `mapped` */
    OGRCoordinateTransformationH to_degrees;
    hm_writer writer;
    hm_extent_totals *totals;
    squares settlement, patch;
} job;

static bool holds(double count, int least)
{
    return count >= least - 0.5;
}

static bool holds_a_building(double count, double roof_area, double share)
{
    return count >= 0.5 * share || roof_area >= whole_roof * share;
}

static void mark_squares(const hm_count_grid *grid, const hm_extent_rules *rules)
{
    for (size_t i = 0; i < grid->count; i++) {
        hm_square *s = grid->squares[i];
        const bool settled = rules->cell_buildings > 1
                                 ? holds(s->count, rules->cell_buildings)
                                 : holds_a_building(s->count, s->roof_area, part_of_a_building);
        s->marks = !settled                                  ? 0
                   : holds(s->count, rules->dense_buildings) ? SETTLED | DENSE
                                                             : SETTLED;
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

/* Gathers the squares of a kind that touch the first, and marks them as taken. There are none if
 * the first is taken already. */
static bool gather(const hm_count_grid *grid, hm_square *first, uint8_t kind, uint8_t taken,
                   squares *group, hm_error *error)
{
    group->count = 0;
    bool ok = take(group, first, kind, taken, error);
    for (size_t done = 0; ok && done < group->count; done++) {
        const hm_square *s = group->items[done];
        for (int i = 0; ok && i < 9; i++)
            ok = take(group, hm_square_at(grid, s->column + i % 3 - 1, s->row + i / 3 - 1), kind,
                      taken, error);
    }
    return ok;
}

static bool find_type(job *self, double count, int *type, hm_error *error)
{
    const hm_extent_rules *rules = self->rules;
    *type = holds(count, rules->small_settlement) ? HM_SMALL_SETTLEMENT : HM_HAMLET;
    for (size_t i = 0; i < self->settlement.count; i++) {
        if (!gather(self->grid, self->settlement.items[i], DENSE, IN_PATCH, &self->patch, error))
            return false;
        const double area = (double)self->patch.count * rules->cell * rules->cell;
        if (area > 0 && area >= rules->built_up_area * (1 - 1e-9))
            *type = HM_BUILT_UP_AREA;
    }
    return true;
}

/* If the buildings' middle is not inside the outline, it moves to that of the nearest square's. */
static void move_inside(const squares *settlement, OGRGeometryH outline, double *x, double *y)
{
    OGRGeometryH point = OGR_G_CreateGeometry(wkbPoint);
    const double from_x = *x, from_y = *y;
    OGR_G_SetPoint_2D(point, 0, from_x, from_y);
    const bool inside = OGR_G_Contains(outline, point);
    OGR_G_DestroyGeometry(point);
    double least = INFINITY;
    for (size_t i = 0; !inside && i < settlement->count; i++) {
        const hm_square *s = settlement->items[i];
        const double distance = hypot(s->x / s->weight - from_x, s->y / s->weight - from_y);
        if (distance < least)
            least = distance, *x = s->x / s->weight, *y = s->y / s->weight;
    }
}

static bool is_mapped(const job *self, OGRGeometryH outline, bool *found, hm_error *error)
{
    OGRGeometryH moved = OGR_G_Clone(outline);
    hm_move_geometry_by(moved, self->to_canvas);
    const bool ok = hm_is_mapped(self->mapped, moved, 0, found, error);
    OGR_G_DestroyGeometry(moved);
    return ok;
}

static bool write_settlement(job *self, hm_error *error)
{
    const hm_count_grid *grid = self->grid;
    const squares *settlement = &self->settlement;
    double count = 0, roof_area = 0, weight = 0, x = 0, y = 0;
    for (size_t i = 0; i < settlement->count; i++) {
        const hm_square *s = settlement->items[i];
        count += s->count, roof_area += s->roof_area;
        weight += s->weight, x += s->x, y += s->y;
    }
    if (!holds_a_building(count, roof_area, 1))
        return true;
    int type;
    bool mapped = false;
    OGRGeometryH outline = hm_outline_squares(grid, settlement->items, settlement->count, SETTLED,
                                              self->rules->margin, error);
    const bool ok = outline && find_type(self, count, &type, error) &&
                    (!self->mapped || is_mapped(self, outline, &mapped, error));
    if (!ok || mapped) {
        OGR_G_DestroyGeometry(outline);
        return ok;
    }

    x /= weight, y /= weight;
    move_inside(settlement, outline, &x, &y);
    const double area = OGR_G_Area(outline) * hm_metric_scale(&grid->metric, x, y);
    hm_metric_degrees(&grid->metric, self->to_degrees, &x, &y);
    hm_move_geometry(outline, hm_metric_to_source, &grid->metric);
    OGRGeometryH valid = hm_valid_polygons(outline);
    hm_extent_totals *totals = &self->totals[type];
    totals->settlements++;
    totals->buildings += count, totals->building_area += roof_area, totals->area += area;
    const hm_field_value values[] = {{.number = (double)self->writer.count + 1},
                                     {.text = hm_settlement_types[type]},
                                     {.number = count},
                                     {.number = grid->has_roof_areas ? roof_area : NAN},
                                     {.number = area},
                                     {.number = x},
                                     {.number = y}};
    OGR_G_DestroyGeometry(outline);
    return valid ? hm_writer_add(&self->writer, valid, values, error)
                 : hm_fail(error, "a settlement has no outline in its source's CRS");
}

/* Mapped buildings go on a canvas of metres that reaches a few squares past all that was counted.
 */
static bool read_mapped(job *self, hm_mapped_file file, hm_error *error)
{
    const hm_count_grid *grid = self->grid;
    hm_box box = HM_NO_BOX;
    for (size_t i = 0; i < grid->count; i++) {
        const double x = (double)grid->squares[i]->column * grid->side;
        const double y = (double)grid->squares[i]->row * grid->side;
        box = hm_box_unite(box, (hm_box){x, y, x, y});
    }
    const double spare = 4 * grid->side + self->rules->margin;
    box = hm_box_grow(box, spare, spare);
    self->to_canvas[0] = -box.minx, self->to_canvas[1] = 1;
    self->to_canvas[3] = box.maxy, self->to_canvas[5] = -1;

    const double *g = grid->metric.frame.forward;
    double geotransform[6] = {box.minx, g[1], -g[2], box.maxy, g[4], -g[5]};
    hm_metric_to_crs(&grid->metric, 1, &geotransform[0], &geotransform[3]);
    hm_frame frame;
    hm_frame_of_grid(&frame, grid->metric.frame.crs, geotransform,
                     (int)fmin(box.maxx - box.minx, INT32_MAX),
                     (int)fmin(box.maxy - box.miny, INT32_MAX), 1);
    self->mapped =
        hm_read_mapped(file, &(hm_canvas){&frame, 1, frame.width, frame.height, 1}, error);
    hm_frame_close(&frame);
    return self->mapped != NULL;
}

bool hm_write_extents(hm_count_grid *grid, const hm_extent_rules *rules, hm_mapped_file mapped,
                      const hm_destination *to, hm_extent_totals totals[HM_SETTLEMENT_TYPES],
                      const hm_progress *progress, hm_error *error)
{
    job self = {.grid = grid, .rules = rules, .totals = totals};
    for (int type = 0; type < HM_SETTLEMENT_TYPES; type++)
        totals[type] = (hm_extent_totals){0};
    mark_squares(grid, rules);
    bool ok = hm_metric_to_degrees(&grid->metric, &self.to_degrees, error) &&
              (!mapped.name || grid->count == 0 || read_mapped(&self, mapped, error)) &&
              hm_writer_open_at(&self.writer, to, &schema, grid->source.crs, error);
    for (size_t i = 0; ok && i < grid->count; i++)
        ok = hm_report_progress(progress, (double)i / (double)grid->count, error) &&
             gather(grid, grid->squares[i], SETTLED, IN_SETTLEMENT, &self.settlement, error) &&
             write_settlement(&self, error);
    free(self.settlement.items);
    free(self.patch.items);
    hm_shape_store_free(self.mapped);
    if (self.to_degrees)
        OCTDestroyCoordinateTransformation(self.to_degrees);
    return hm_writer_close(&self.writer, ok, error);
}

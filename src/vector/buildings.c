/* Roofs are grouped as the rows go by, so no tile or strip cuts one. Each gets a regular shape,
 * less what the buildings before it have taken. Those are kept only while a later one could reach
 * them. */
#include "vector/buildings.h"

#include <stdlib.h>

#include "geo/gdal_error.h"
#include "geo/ground.h"
#include "vector/regular.h"
#include "vector/spool.h"
#include "vector/trace.h"

enum { COLUMN = 128 }; /* pixels across, for finding neighbours */

static const double largest_filled_hole = 10; /* square metres */
static const double mapped_share = 0.2;       /* less is a neighbour's footprint, a little askew */
static const double clearance = 0.1;          /* pixels between two buildings */

static const hm_schema schema = {
    "buildings",
    wkbMultiPolygon,
    {{"id", OFTInteger}, {"area_m2", OFTReal}, {"mean_prob", OFTReal}}};

typedef struct neighbour {
    hm_box box;
    OGRGeometryH shape;
} neighbour;

typedef struct column {
    neighbour *items;
    size_t count, capacity;
} column;

typedef struct job {
    const hm_building_plan *plan;
    hm_frame frame;
    hm_shape_store *mapped;
    hm_writer writer;
    hm_building_totals *totals;
    column *columns;
    int64_t column_count;
} job;

static column *column_at(const job *self, double x)
{
    return &self->columns[hm_clamp((int64_t)floor(x / COLUMN), 0, self->column_count - 1)];
}

static bool remember(job *self, OGRGeometryH shape, hm_error *error)
{
    const hm_box box = hm_box_grow(hm_box_of(shape), clearance, clearance);
    for (column *c = column_at(self, box.minx); c <= column_at(self, box.maxx); c++) {
        if (!hm_reserve(&c->items, &c->capacity, c->count + 1, sizeof *c->items, error))
            return false;
        c->items[c->count++] = (neighbour){box, OGR_G_Clone(shape)};
    }
    return true;
}

static void forget_above(job *self, double y)
{
    for (column *c = self->columns; c < self->columns + self->column_count; c++) {
        size_t kept = 0;
        for (size_t i = 0; i < c->count; i++) {
            if (c->items[i].box.maxy >= y)
                c->items[kept++] = c->items[i];
            else
                OGR_G_DestroyGeometry(c->items[i].shape);
        }
        c->count = kept;
    }
}

/* Takes the geometry. With no polygon in it, the result is empty. */
static OGRGeometryH largest_polygon(OGRGeometryH geometry)
{
    OGRGeometryH parts = OGR_G_CreateGeometry(wkbMultiPolygon), best = NULL;
    hm_add_polygons(parts, geometry);
    for (int i = 0; i < OGR_G_GetGeometryCount(parts); i++)
        if (!best || OGR_G_Area(OGR_G_GetGeometryRef(parts, i)) > OGR_G_Area(best))
            best = OGR_G_GetGeometryRef(parts, i);
    best = best ? OGR_G_Clone(best) : OGR_G_CreateGeometry(wkbPolygon);
    OGR_G_DestroyGeometry(parts);
    OGR_G_DestroyGeometry(geometry);
    return best;
}

/* Takes the shape. NULL if GEOS fails. */
static OGRGeometryH avoid_neighbours(const job *self, OGRGeometryH shape)
{
    const hm_box box = hm_box_of(shape);
    for (const column *c = column_at(self, box.minx); c <= column_at(self, box.maxx); c++) {
        for (const neighbour *n = c->items; n && shape && n < c->items + c->count; n++) {
            if (!hm_boxes_meet(box, n->box) || OGR_G_IsEmpty(shape) ||
                OGR_G_Distance(shape, n->shape) > clearance / 2)
                continue;
            OGRGeometryH grown = OGR_G_Buffer(n->shape, clearance, 1);
            OGRGeometryH rest = grown ? OGR_G_Difference(shape, grown) : NULL;
            OGR_G_DestroyGeometry(grown);
            OGR_G_DestroyGeometry(shape);
            shape = rest ? largest_polygon(rest) : NULL;
        }
    }
    return shape;
}

/* In pixels. `*pixel_area` becomes the square metres of one of them. */
static OGRGeometryH shape_of(const job *self, hm_runs *runs, double *pixel_area, hm_error *error)
{
    OGRGeometryH traced = hm_trace_polygons(runs, error);
    if (!traced)
        return NULL;
    const hm_box box = hm_box_of(traced);
    double to_metres[6];
    OGRGeometryH roof = OGR_G_GetGeometryRef(traced, 0);
    const bool has_size = hm_ground_metres(&self->frame, (box.minx + box.maxx) / 2,
                                           (box.miny + box.maxy) / 2, to_metres);
    *pixel_area = to_metres[1] * to_metres[5];
    hm_drop_holes(roof, largest_filled_hole / *pixel_area);
    OGRGeometryH shape = has_size ? hm_regular_shape(roof, to_metres) : OGR_G_Clone(roof);
    OGR_G_DestroyGeometry(traced);
    shape = avoid_neighbours(self, shape);
    if (!shape)
        hm_set_gdal_error(error, "cannot part two buildings");
    return shape;
}

static void to_crs(const void *frame, int count, double *x, double *y)
{
    hm_frame_to_crs(frame, count, x, y);
}

static double mean_probability(const hm_runs *runs)
{
    double sum = 0, rated = 0;
    for (size_t i = 0; i < runs->count; i++)
        sum += runs->items[i].probability, rated += runs->items[i].rated;
    return rated > 0 ? sum / rated : NAN;
}

static bool write_building(void *context, hm_runs *runs, double roof_area, hm_error *error)
{
    job *self = context;
    if (roof_area < self->plan->min_area * (1 - 1e-6))
        return true;
    double pixel_area;
    OGRGeometryH shape = shape_of(self, runs, &pixel_area, error);
    if (!shape)
        return false;
    bool mapped = false;
    const bool is_left = !OGR_G_IsEmpty(shape);
    bool ok = !is_left ||
              (remember(self, shape, error) &&
               (!self->mapped || hm_is_mapped(self->mapped, shape, mapped_share, &mapped, error)));
    const double area = OGR_G_Area(shape) * pixel_area;
    ok = ok && (hm_move_geometry(shape, to_crs, &self->frame) ||
                hm_fail(error, "the map's GCPs or RPCs cannot place a building: warp it first"));
    self->totals->mapped += mapped;
    if (!ok || !is_left || mapped) {
        OGR_G_DestroyGeometry(shape);
        return ok;
    }
    self->totals->buildings++;
    self->totals->area += area;
    const hm_field_value values[] = {{.number = (double)self->writer.count + 1},
                                     {.number = area},
                                     {.number = mean_probability(runs)}};
    return hm_writer_add(&self->writer, OGR_G_ForceToMultiPolygon(shape), values, error);
}

static bool group_roofs(job *self, hm_spool *spool, const hm_progress *progress, hm_error *error)
{
    static const hm_reach by_sides[] = {{1, 0}, {0, 0}};
    const hm_cell_grid *grid = &self->plan->map->grid;
    const double reach = 10 / grid->pixel_size + 2; /* more than a shape strays from its roof */
    hm_grouper *grouper = hm_grouper_create(1, INFINITY, write_building, self, error);
    hm_runs row = {0};
    bool ok = grouper != NULL;
    for (int64_t y = 0; ok && y < grid->height; y++) {
        if (y % COLUMN == 0)
            forget_above(self, (double)hm_min(hm_grouper_top(grouper), y) - reach);
        ok = hm_report_progress(progress, (double)y / (double)grid->height, error) &&
             hm_spool_next_row(spool, &row, error) &&
             hm_grouper_add_row(grouper, &row, by_sides, error);
    }
    free(row.items);
    return hm_grouper_end(grouper, ok, error);
}

bool hm_write_buildings(const hm_building_plan *plan, const hm_destination *to,
                        hm_building_totals *totals, const hm_progress *progress, hm_error *error)
{
    const hm_cell_grid *grid = &plan->map->grid;
    job self = {.plan = plan, .totals = totals};
    *totals = (hm_building_totals){0};
    self.columns = hm_allocate((size_t)grid->width / COLUMN + 1, sizeof *self.columns, error);
    if (!self.columns)
        return false;
    self.column_count = grid->width / COLUMN + 1;
    const hm_canvas canvas = {&self.frame, 1, grid->width, grid->height, 1};
    const hm_polygon_plan roofs = {.map = plan->map,
                                   .window = {0, 0, grid->width, grid->height},
                                   .value = plan->value,
                                   .probability = plan->probability};
    const double split = hm_map_is_lazy(plan->map) ? 0.95 : 0.5;
    hm_progress_part part;
    hm_spool *spool = NULL;
    if (hm_frame_open(&self.frame, plan->map->dataset, grid->pixel_size, error) &&
        (!plan->mapped.name || (self.mapped = hm_read_mapped(plan->mapped, &canvas, error))) &&
        hm_writer_open_at(&self.writer, to, &schema, self.frame.crs, error))
        spool = hm_spool_map(&roofs, hm_part_of(&part, progress, 0, split), error);
    const bool ok =
        spool && group_roofs(&self, spool, hm_part_of(&part, progress, split, 1), error);

    forget_above(&self, INFINITY);
    for (int64_t i = 0; i < self.column_count; i++)
        free(self.columns[i].items);
    free(self.columns);
    hm_spool_free(spool);
    hm_shape_store_free(self.mapped);
    hm_frame_close(&self.frame);
    return hm_writer_close(&self.writer, ok, error);
}

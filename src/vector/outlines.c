/* Roofs are grouped as the rows go by, so no tile or strip cuts one. Batches of them get their
 * regular shapes on all threads. Then each in turn gives up what the buildings before it have
 * taken. Those are kept only while a later one could reach them. */
#include "vector/outlines.h"

#include <stdlib.h>

#include "geo/gdal_error.h"
#include "geo/ground.h"
#include "tiles/pool.h"
#include "vector/regular.h"
#include "vector/trace.h"

enum { COLUMN = 128 }; /* pixels across, for finding neighbours */
enum { BATCH = 2048 };

static const double largest_filled_hole = 10; /* square metres */
static const double clearance = 0.1;          /* pixels between two buildings */

typedef struct neighbour {
    hm_box box;
    OGRGeometryH shape;
} neighbour;

typedef struct column {
    neighbour *items;
    size_t count, capacity;
} column;

typedef struct roof {
    hm_runs runs;
    double to_metres[6]; /* from pixels, around it */
    bool has_size;
    OGRGeometryH shape; /* in pixels */
} roof;

struct hm_outliner {
    double min_area;
    hm_frame frame;
    hm_outlines *finished;
    column *columns;
    int64_t column_count;
    hm_grouper *grouper;
    roof batch[BATCH];
    int64_t batched;
};

void hm_outlines_free(hm_outlines *outlines)
{
    for (size_t i = 0; i < outlines->count; i++)
        OGR_G_DestroyGeometry(outlines->items[i].shape);
    free(outlines->items);
    *outlines = (hm_outlines){0};
}

static column *column_at(const hm_outliner *self, double x)
{
    return &self->columns[hm_clamp((int64_t)floor(x / COLUMN), 0, self->column_count - 1)];
}

static bool remember(hm_outliner *self, OGRGeometryH shape, hm_error *error)
{
    const hm_box box = hm_box_grow(hm_box_of(shape), clearance, clearance);
    for (column *c = column_at(self, box.minx); c <= column_at(self, box.maxx); c++) {
        if (!hm_reserve(&c->items, &c->capacity, c->count + 1, sizeof *c->items, error))
            return false;
        c->items[c->count++] = (neighbour){box, OGR_G_Clone(shape)};
    }
    return true;
}

static void forget_above(hm_outliner *self, double y)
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
static OGRGeometryH avoid_neighbours(const hm_outliner *self, OGRGeometryH shape)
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

static double pixel_area_of(const roof *r)
{
    return r->to_metres[1] * r->to_metres[5];
}

static bool shape_roof(void *batch, int64_t index, hm_error *error)
{
    roof *r = (roof *)batch + index;
    OGRGeometryH traced = hm_trace_polygons(&r->runs, error);
    if (!traced)
        return false;
    OGRGeometryH outline = OGR_G_GetGeometryRef(traced, 0);
    hm_drop_holes(outline, largest_filled_hole / pixel_area_of(r));
    r->shape = r->has_size ? hm_regular_shape(outline, r->to_metres) : OGR_G_Clone(outline);
    OGR_G_DestroyGeometry(traced);
    return true;
}

static double mean_probability(const hm_runs *runs)
{
    double sum = 0, rated = 0;
    for (size_t i = 0; i < runs->count; i++)
        sum += runs->items[i].probability, rated += runs->items[i].rated;
    return rated > 0 ? sum / rated : NAN;
}

static bool place_roof(hm_outliner *self, roof *r, hm_error *error)
{
    if (!(r->shape = avoid_neighbours(self, r->shape)))
        return hm_fail_gdal(error, "cannot part two buildings");
    if (OGR_G_IsEmpty(r->shape))
        return true;
    hm_outlines *list = self->finished;
    if (!remember(self, r->shape, error) ||
        !hm_reserve(&list->items, &list->capacity, list->count + 1, sizeof *list->items, error))
        return false;
    list->items[list->count++] =
        (hm_outline){r->shape, OGR_G_Area(r->shape) * pixel_area_of(r), mean_probability(&r->runs)};
    r->shape = NULL;
    return true;
}

/* With `ok`, finishes the batch. It is empty afterwards in any case. */
static bool end_batch(hm_outliner *self, bool ok, hm_error *error)
{
    ok = ok && hm_parallel_for(self->batched, shape_roof, self->batch, error);
    for (roof *r = self->batch; r < self->batch + self->batched; r++) {
        ok = ok && place_roof(self, r, error);
        OGR_G_DestroyGeometry(r->shape);
        free(r->runs.items);
    }
    self->batched = 0;
    return ok;
}

static bool take_roof(void *context, hm_runs *runs, double roof_area, hm_error *error)
{
    hm_outliner *self = context;
    if (roof_area < self->min_area * (1 - 1e-6))
        return true;
    hm_box box = HM_NO_BOX;
    for (const hm_run *run = runs->items; run < runs->items + runs->count; run++)
        box = hm_box_unite(box, (hm_box){run->x, run->y, run->end, run->y + 1});
    roof *r = &self->batch[self->batched++];
    *r = (roof){.runs = *runs};
    *runs = (hm_runs){0};
    r->has_size = hm_ground_metres(&self->frame, (box.minx + box.maxx) / 2,
                                   (box.miny + box.maxy) / 2, r->to_metres);
    return self->batched < BATCH || end_batch(self, true, error);
}

hm_outliner *hm_outliner_create(const hm_building_plan *plan, hm_outlines *finished,
                                hm_error *error)
{
    const hm_cell_grid *grid = &plan->map->grid;
    hm_outliner *self = hm_allocate(1, sizeof *self, error);
    if (!self)
        return NULL;
    self->min_area = plan->min_area;
    self->finished = finished;
    self->columns = hm_allocate((size_t)grid->width / COLUMN + 1, sizeof *self->columns, error);
    if (!self->columns) {
        free(self);
        return NULL;
    }
    self->column_count = grid->width / COLUMN + 1;
    if (hm_frame_open(&self->frame, plan->map->dataset, grid->pixel_size, error) &&
        (self->grouper = hm_grouper_create(1, INFINITY, take_roof, self, error)))
        return self;
    hm_outliner_end(self, false, error);
    return NULL;
}

bool hm_outliner_add(hm_outliner *self, const hm_roof_strip *strip, hm_error *error)
{
    static const hm_reach by_sides[] = {{1, 0}, {0, 0}};
    /* More than a shape strays from its roof. */
    const double reach = 10 / self->frame.pixel_size + 2;
    forget_above(self, (double)hm_min(hm_grouper_top(self->grouper), strip->top) - reach);
    bool ok = true;
    for (int64_t y = 0; ok && y < strip->count; y++)
        ok = hm_grouper_add_row(self->grouper, &strip->rows[y], by_sides, error);
    return end_batch(self, ok, error);
}

bool hm_outliner_end(hm_outliner *self, bool ok, hm_error *error)
{
    if (!self)
        return false;
    ok = end_batch(self, hm_grouper_end(self->grouper, ok, error), error);
    forget_above(self, INFINITY);
    for (int64_t i = 0; i < self->column_count; i++)
        free(self->columns[i].items);
    free(self->columns);
    hm_frame_close(&self->frame);
    free(self);
    return ok;
}

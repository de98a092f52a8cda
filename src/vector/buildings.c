/* The workers outline each strip of roofs while the caller's thread, which alone touches datasets,
 * writes the buildings of the strip before and reads the next. */
#include "vector/buildings.h"

#include "tiles/task.h"
#include "vector/outlines.h"

static const double mapped_share = 0.2; /* less is a neighbour's footprint, a little askew */

static const hm_schema schema = {
    "buildings",
    wkbMultiPolygon,
    {{"id", OFTInteger}, {"area_m2", OFTReal}, {"mean_prob", OFTReal}}};

typedef struct job {
    hm_frame frame;
    hm_shape_store *mapped;
    hm_writer writer;
    hm_building_totals *totals;

    hm_task task; /* until it is finished, it has all below */
    hm_outliner *outliner;
    hm_roof_strip strip;
    hm_outlines outlined;
} job;

static void to_crs(const void *frame, int count, double *x, double *y)
{
    hm_frame_to_crs(frame, count, x, y);
}

static bool write_building(job *self, hm_outline *building, hm_error *error)
{
    bool mapped = false;
    if (self->mapped && !hm_is_mapped(self->mapped, building->shape, mapped_share, &mapped, error))
        return false;
    if (!hm_move_geometry(building->shape, to_crs, &self->frame))
        return hm_fail(error, "the map's GCPs or RPCs cannot place a building: warp it first");
    self->totals->mapped += mapped;
    if (mapped)
        return true;
    self->totals->buildings++;
    self->totals->area += building->area;
    const hm_field_value values[] = {{.number = (double)self->writer.count + 1},
                                     {.number = building->area},
                                     {.number = building->probability}};
    OGRGeometryH shape = OGR_G_ForceToMultiPolygon(building->shape);
    building->shape = NULL;
    return hm_writer_add(&self->writer, shape, values, error);
}

/* With `ok`, writes the buildings. They are freed in any case. */
static bool write_buildings(job *self, hm_outlines *buildings, bool ok, hm_error *error)
{
    for (size_t i = 0; ok && i < buildings->count; i++)
        ok = write_building(self, &buildings->items[i], error);
    hm_outlines_free(buildings);
    return ok;
}

static bool outline_strip(void *context, hm_error *error)
{
    job *self = context;
    return hm_outliner_add(self->outliner, &self->strip, error);
}

static bool take_strip(void *context, hm_roof_strip *strip, hm_error *error)
{
    job *self = context;
    if (!hm_task_finish(&self->task, error))
        return false;
    const hm_roof_strip spent = self->strip;
    hm_outlines buildings = self->outlined;
    self->strip = *strip;
    self->outlined = (hm_outlines){0};
    *strip = spent;
    hm_task_start(&self->task, outline_strip, self);
    return write_buildings(self, &buildings, true, error);
}

static bool outline_roofs(job *self, const hm_building_plan *plan, const hm_progress *progress,
                          hm_error *error)
{
    self->outliner = hm_outliner_create(plan, &self->outlined, error);
    bool ok = self->outliner && hm_read_roof_rows(plan, take_strip, self, progress, error);
    hm_error later;
    ok = hm_task_finish(&self->task, ok ? error : &later) && ok;
    hm_roof_strip_free(&self->strip);
    ok = hm_outliner_end(self->outliner, ok, error);
    return write_buildings(self, &self->outlined, ok, error);
}

bool hm_write_buildings(const hm_building_plan *plan, const hm_destination *to,
                        hm_building_totals *totals, const hm_progress *progress, hm_error *error)
{
    const hm_cell_grid *grid = &plan->map->grid;
    job self = {.totals = totals};
    *totals = (hm_building_totals){0};
    const hm_canvas canvas = {&self.frame, 1, grid->width, grid->height, 1};
    const bool ok =
        hm_frame_open(&self.frame, plan->map->dataset, grid->pixel_size, error) &&
        (!plan->mapped.name || (self.mapped = hm_read_mapped(plan->mapped, &canvas, error))) &&
        hm_writer_open_at(&self.writer, to, &schema, self.frame.crs, error) &&
        outline_roofs(&self, plan, progress, error);
    hm_shape_store_free(self.mapped);
    hm_frame_close(&self.frame);
    return hm_writer_close(&self.writer, ok, error);
}

#include "vector/building_layer.h"

static const hm_schema schema = {"buildings",
                                 wkbMultiPolygon,
                                 {{"id", OFTInteger},
                                  {"area_m2", OFTReal},
                                  {"mean_prob", OFTReal},
                                  {"building_count", OFTReal}}};
enum { OWN_FIELDS = 4 };

bool hm_building_layer_open(hm_building_layer *self, const hm_map *roofs, hm_mapped_file mapped,
                            const hm_destination *to, hm_error *error)
{
    const hm_canvas canvas = hm_map_canvas(roofs);
    hm_schema fields = schema;
    int count = OWN_FIELDS;
    for (int i = 0; self->more && self->more->fields[i].name; i++)
        fields.fields[count++] = self->more->fields[i];
    if (self->compares)
        fields.fields[count].name = "status", fields.fields[count].type = OFTString;
    self->roofs = roofs;
    return (!mapped.name || (self->known = hm_read_mapped(mapped, &canvas, error))) &&
           hm_writer_open(&self->writer, to, &fields, roofs->frame.crs, error);
}

bool hm_write_building(hm_building_layer *self, hm_building *building, const hm_field_value *more,
                       hm_error *error)
{
    self->mapped += building->is_mapped;
    if (building->is_mapped)
        return true;
    const double area = OGR_G_Area(building->shape) * building->pixel_area;
    if (!hm_move_geometry(building->shape, hm_frame_mover, &self->roofs->frame))
        return hm_fail(error, "the map's GCPs or RPCs cannot place a building: warp it first");
    self->area += hm_is_former(building->status) ? 0 : area;
    hm_add_to_change_totals(&self->change, building);
    self->count += building->count;
    /* A saved raster of roofs does not tell how many buildings a block holds. */
    hm_field_value values[HM_MOST_FIELDS] = {
        {.number = (double)self->writer.count + 1},
        {.number = area},
        {.number = building->probability},
        {.number = self->roofs->product ? building->count : NAN}};
    for (int i = OWN_FIELDS; more && i < self->writer.field_count; i++)
        values[i] = more[i - OWN_FIELDS];
    if (self->compares)
        values[self->writer.field_count - 1] =
            (hm_field_value){NAN, hm_status_names[building->status]};
    OGRGeometryH shape = OGR_G_ForceToMultiPolygon(building->shape);
    building->shape = NULL;
    return hm_writer_add(&self->writer, shape, values, error);
}

bool hm_building_layer_add(void *context, hm_building *buildings, size_t count, hm_error *error)
{
    hm_building_layer *self = context;
    bool ok = hm_mark_mapped(self->known, &self->roofs->frame, buildings, count, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = hm_write_building(self, &buildings[i], NULL, error);
    return ok;
}

bool hm_building_layer_close(hm_building_layer *self, bool ok, hm_error *error)
{
    hm_shape_store_free(self->known);
    self->known = NULL;
    return hm_writer_close(&self->writer, ok, error);
}

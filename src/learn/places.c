#include "learn/places.h"

#include "geo/features.h"

typedef struct reading {
    hm_shape_value *value;
    const void *context;
    hm_feature_places *places;
    size_t first;
    int current; /* the value of the feature in hand */
} reading;

/* The centroid of a courtyard house is in its yard. */
static void find_middle(OGRGeometryH shape, hm_feature_place *place)
{
    const hm_box box = place->box;
    const bool is_convex = (OGR_G_GetGeometryCount(shape) == 1 &&
                            OGR_G_GetPointCount(OGR_G_GetGeometryRef(shape, 0)) <= 5);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    OGRGeometryH point = is_convex ? NULL : OGR_G_PointOnSurface(shape);
    CPLPopErrorHandler();
    const bool found = point && !OGR_G_IsEmpty(point);
    place->x = found ? OGR_G_GetX(point, 0) : (box.minx + box.maxx) / 2;
    place->y = found ? OGR_G_GetY(point, 0) : (box.miny + box.maxy) / 2;
    OGR_G_DestroyGeometry(point);
}

static bool has_value(void *context, OGRFeatureH feature)
{
    reading *r = context;
    r->current = r->value ? r->value(r->context, feature) : 1;
    return r->current >= 0;
}

static bool add_place(void *context, OGRFeatureH feature, OGRGeometryH shape, double size,
                      hm_error *error)
{
    const reading *r = context;
    hm_feature_places *places = r->places;
    const bool is_polygon = OGR_G_GetDimension(OGR_F_GetGeometryRef(feature)) == 2;
    hm_feature_place place = {.id = OGR_F_GetFID(feature),
                              .value = r->current,
                              .area = is_polygon ? size : 0,
                              .box = hm_box_of(shape)};
    find_middle(shape, &place);

    /* The faces of one building in three dimensions. */
    hm_feature_place *last = places->count > r->first ? &places->list[places->count - 1] : NULL;
    if (last && last->id == place.id && place.area > 0 && hm_boxes_meet(last->box, place.box)) {
        last->box = hm_box_unite(last->box, place.box);
        last->area = fmin(last->area + place.area,
                          (last->box.maxx - last->box.minx) * (last->box.maxy - last->box.miny));
        return true;
    }
    if (!hm_reserve(&places->list, &places->capacity, places->count + 1, sizeof place, error))
        return false;
    places->list[places->count++] = place;
    return true;
}

bool hm_read_places(const hm_label_file *file, const hm_cell_grid *grid, double buffer,
                    hm_shape_value *value, const void *context, hm_feature_places *places,
                    hm_error *error)
{
    hm_frame frame;
    const hm_canvas canvas = {&frame, 1 / grid->dataset_span, grid->width, grid->height, 1};
    reading r = {value, context, places, places->count, 0};
    hm_feature_reader reader = {
        .buffer = buffer, .wants = has_value, .take = add_place, .context = &r};
    const bool ok = hm_frame_open(&frame, grid->dataset, grid->pixel_size, error) &&
                    hm_read_features(file->name, file->layer, &canvas, &reader, error);
    hm_frame_close(&frame);
    return ok;
}

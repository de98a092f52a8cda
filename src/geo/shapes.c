#include "geo/shapes.h"

#include <stdlib.h>

#include "geo/features.h"
#include "geo/shape_store.h"

struct hm_shapes {
    hm_canvas canvas;
    hm_shape_store *store;
    hm_box reach, extent;

    /* While the layer is read. */
    hm_shape_value *value_of;
    const void *context;
    int value;
};

static bool has_value(void *context, OGRFeatureH feature)
{
    hm_shapes *shapes = context;
    shapes->value = shapes->value_of ? shapes->value_of(shapes->context, feature) : 1;
    return shapes->value >= 0 && shapes->value < UINT8_MAX;
}

static bool keep(void *context, OGRFeatureH feature, OGRGeometryH piece, double size,
                 hm_error *error)
{
    hm_shapes *shapes = context;
    /* In single precision, so that rounding does not choose between equal shapes. */
    const hm_shape_style style = {(float)size, feature ? OGR_F_GetFID(feature) : 0, shapes->value};
    shapes->reach = hm_box_unite(shapes->reach, hm_box_of(piece));
    return hm_shape_store_add(shapes->store, piece, style, error);
}

static hm_shapes *create(const hm_canvas *canvas, hm_shape_value *value, const void *context,
                         hm_error *error)
{
    hm_shape_store *store = hm_shape_store_create(canvas->width, canvas->height, error);
    hm_shapes *shapes = store ? hm_allocate(1, sizeof *shapes, error) : NULL;
    if (shapes)
        *shapes = (hm_shapes){*canvas, store, HM_NO_BOX, HM_NO_BOX, value, context, 1};
    else
        hm_shape_store_free(store);
    return shapes;
}

static hm_shapes *finish(hm_shapes *shapes, bool ok, const hm_feature_reader *reader)
{
    if (ok)
        shapes->extent = reader->extent;
    else
        hm_shapes_free(shapes);
    return ok ? shapes : NULL;
}

hm_shapes *hm_shapes_read(const char *name, OGRLayerH layer, const hm_canvas *canvas, double buffer,
                          hm_shape_value *value, const void *context, hm_error *error)
{
    hm_shapes *shapes = create(canvas, value, context, error);
    hm_feature_reader reader = {
        .buffer = buffer, .wants = has_value, .take = keep, .context = shapes};
    return finish(shapes, shapes && hm_read_features(name, layer, canvas, &reader, error), &reader);
}

hm_shapes *hm_shapes_of_box(const char *name, hm_box corners, const hm_canvas *canvas,
                            hm_error *error)
{
    hm_shapes *shapes = create(canvas, NULL, NULL, error);
    hm_feature_reader reader = {.take = keep, .context = shapes};
    return finish(shapes, shapes && hm_read_box(name, corners, canvas, &reader, error), &reader);
}

void hm_shapes_free(hm_shapes *shapes)
{
    if (shapes)
        hm_shape_store_free(shapes->store);
    free(shapes);
}

hm_window hm_shapes_reach(const hm_shapes *shapes)
{
    return hm_canvas_pixels(&shapes->canvas, shapes->reach, 0.5);
}

hm_window hm_shapes_extent(const hm_shapes *shapes)
{
    return hm_canvas_pixels(&shapes->canvas, shapes->extent, 0);
}

bool hm_shapes_meet(const hm_shapes *shapes, hm_window window)
{
    return hm_shape_store_meets(shapes->store, window);
}

bool hm_shapes_draw(hm_shapes *shapes, hm_window window, uint8_t *pixels, hm_error *error)
{
    return hm_shape_store_draw(shapes->store, window, pixels, error);
}

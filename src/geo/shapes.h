/* Vector features laid over a grid, to be drawn window by window. Their outlines wait in a
 * temporary file; memory holds only a box for each. */
#ifndef HAMLET_GEO_SHAPES_H
#define HAMLET_GEO_SHAPES_H

#include "base/window.h"
#include "geo/frame.h"

/* A grid that shares a raster's top-left corner. */
typedef struct hm_canvas {
    const hm_frame *frame; /* the raster's; borrowed */
    double scale;          /* the canvas's pixels along one of the raster's */
    int64_t width, height;
    int64_t cell; /* a point with no buffer fills the square of this many pixels that it is in */
} hm_canvas;

/* For one thread at a time. */
typedef struct hm_shapes hm_shapes;

/* The value that a feature is drawn with, from 0 to 254. With any other it is left out. */
typedef int hm_shape_value(const void *context, OGRFeatureH feature);

/* Reads a layer in any CRS, growing each feature by `buffer` metres. With no `value`, all are drawn
 * as 1. It is an error if none meets the canvas. `name` is for messages. */
hm_shapes *hm_shapes_read(const char *name, OGRLayerH layer, const hm_canvas *canvas, double buffer,
                          hm_shape_value *value, const void *context, hm_error *error);

/* The same for --area: a vector file, or XMIN,YMIN,XMAX,YMAX in the raster's CRS. */
hm_shapes *hm_shapes_of_area(const char *area, const hm_canvas *canvas, hm_error *error);

void hm_shapes_free(hm_shapes *shapes);

/* The pixels of the canvas that can be drawn on. */
hm_window hm_shapes_reach(const hm_shapes *shapes);

/* The pixels of the canvas within the box around all the layer's features, without the buffer. */
hm_window hm_shapes_extent(const hm_shapes *shapes);

/* False if nothing can be drawn in the window. */
bool hm_shapes_meet(const hm_shapes *shapes, hm_window window);

/* Sets each pixel of a dense window whose centre is in a shape. Later features lie on top. */
bool hm_shapes_draw(hm_shapes *shapes, hm_window window, uint8_t *pixels, hm_error *error);

#endif

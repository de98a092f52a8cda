/* How an ONNX model's windows lie: what goes in, what comes out, and how far apart they are. */
#ifndef HAMLET_PRODUCTS_ONNX_GEOMETRY_H
#define HAMLET_PRODUCTS_ONNX_GEOMETRY_H

#include "products/onnx/metadata.h"

typedef struct hm_window_axis {
    int input, output; /* a window's side, in the pixels of each */
    int step;          /* output pixels from one window to the next; the first is at 0 */
} hm_window_axis;

typedef struct hm_onnx_geometry {
    hm_window_axis x, y;
    double stride; /* input pixels along an output pixel: a whole number, or its inverse */
    int margin;    /* input pixels on every side of a window that have no output */
    int bands;
    hm_onnx_shape input;
    bool input_interleaved; /* channels come last */
    int channel_count;      /* of all outputs together */
    struct hm_onnx_output {
        hm_onnx_shape shape;
        int channels;
        bool interleaved;
    } outputs[HM_ONNX_MAX_OUTPUTS];
} hm_onnx_geometry;

/* Runs the model once if it does not declare its outputs' sizes. It refuses one that does not take
 * an image, or does not give one. */
bool hm_onnx_measure(const hm_onnx_session *session, const hm_onnx_description *description,
                     const hm_onnx_options *options, hm_onnx_geometry *geometry, hm_error *error);

#endif

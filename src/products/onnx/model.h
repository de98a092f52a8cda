/* A model whose network is an ONNX file. Its hm_network has thresholds but no layers. */
#ifndef HAMLET_PRODUCTS_ONNX_MODEL_H
#define HAMLET_PRODUCTS_ONNX_MODEL_H

#include "kernels/model.h"
#include "products/onnx/geometry.h"

typedef struct hm_onnx_model {
    char *path;
    hm_onnx_session *session;
    hm_device *device; /* for its lanes, with a name that says where the session runs */
    hm_onnx_description description;
    hm_onnx_geometry geometry;
} hm_onnx_model;

/* Opens any model by its name: a built-in one, a model file or an ONNX file. The options that
 * describe an ONNX model are refused for the other kinds. It never touches CUDA. */
hm_model *hm_open_any_model(const char *name, const hm_options *options, hm_error *error);

/* NULL unless the model, which may be NULL, is of this kind. */
static inline hm_onnx_model *hm_onnx_of(const hm_model *model)
{
    return model && model->network ? model->network->onnx : NULL;
}

/* Moves the model to the GPU, if that is asked for and ONNX Runtime can. Call it before the model
 * is shared with any stage; later calls change nothing. Gives the model's device. */
hm_device *hm_onnx_choose_device(const hm_model *model, hm_device_choice choice, hm_error *error);

/* An error unless the model's first output can be read as the probabilities of classes. */
bool hm_onnx_require_classes(const hm_model *model, hm_error *error);

/* The name of a channel, counted through all outputs. */
void hm_onnx_channel_name(const hm_onnx_model *onnx, int channel, char *name, size_t size);

#endif

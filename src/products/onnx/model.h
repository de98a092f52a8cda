/* A model whose network is an ONNX file. Its hm_network has thresholds but no layers. */
#ifndef HAMLET_PRODUCTS_ONNX_MODEL_H
#define HAMLET_PRODUCTS_ONNX_MODEL_H

#include "kernels/model.h"
#include "products/onnx/geometry.h"

#define HM_PROBABILITY_ROUNDING 1e-3f /* how far a model's probability may stray from 0..1 */

typedef struct hm_onnx_model {
    char *path;
    hm_onnx_session *session;
    hm_device *device; /* for its lanes, with a name that tells the runtime's release */
    hm_onnx_description description;
    hm_onnx_geometry geometry;
    bool gives_numbers; /* its first output is each pixel's class, which is split into channels */
    int roof_number;    /* of such a model with no names for them; -1 unless the user has said */
} hm_onnx_model;

/* Opens any model by its name: a built-in one, a model file or an ONNX file. The options that
 * describe an ONNX model are refused for the other kinds. Unless it finds buildings, an ONNX model
 * has no classes until hm_onnx_settle_classes(). No model may run before hm_model_complete(). */
hm_model *hm_open_any_model(const char *name, const hm_options *options, hm_error *error);

/* NULL unless the model, which may be NULL, is of this kind. */
static inline hm_onnx_model *hm_onnx_of(const hm_model *model)
{
    return model && model->network ? model->network->onnx : NULL;
}

/* The model's device, which is the CPU; an error if the choice is a GPU. */
hm_device *hm_onnx_choose_device(const hm_model *model, hm_device_choice choice, hm_error *error);

/* The name of a channel, counted through all outputs. */
void hm_onnx_channel_name(const hm_onnx_model *onnx, int channel, char *name, size_t size);

#endif

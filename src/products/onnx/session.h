/* A model as ONNX Runtime holds it, for one device. Any number of threads may run it at once; each
 * run stays on its own thread, so the runtime adds none. */
#ifndef HAMLET_PRODUCTS_ONNX_SESSION_H
#define HAMLET_PRODUCTS_ONNX_SESSION_H

#include "products/onnx/file.h"

enum { HM_ONNX_MAX_OUTPUTS = 16, HM_ONNX_MAX_RANK = 8, HM_ONNX_FLOAT = 1 };

typedef struct hm_onnx_shape {
    int type; /* ONNX's number for it; 0 for what is no tensor */
    int rank;
    int64_t sizes[HM_ONNX_MAX_RANK]; /* negative where the model leaves one free */
} hm_onnx_shape;

typedef struct hm_onnx_session {
    const struct hm_onnx_runtime *ort;
    void *handle;
    hm_onnx_shape input, outputs[HM_ONNX_MAX_OUTPUTS]; /* as they are declared */
    int output_count;
    char *input_name, *output_names[HM_ONNX_MAX_OUTPUTS];
} hm_onnx_session;

/* On the GPU of that number, or with -1 on the CPU. The model must have one input. */
hm_onnx_session *hm_onnx_session_create(const hm_onnx_file *file, int gpu, hm_error *error);
void hm_onnx_session_free(hm_onnx_session *session);

/* An item of the model's metadata, for CPLFree(); NULL if it has none. */
char *hm_onnx_metadata(const hm_onnx_session *session, const char *key);

/* Gets each output in turn. Its values last only for the call. */
typedef bool hm_onnx_receiver(void *context, int output, const hm_onnx_shape *shape,
                              const float *values, hm_error *error);

/* The input and all outputs must be Float32. */
bool hm_onnx_run(const hm_onnx_session *session, const hm_onnx_shape *shape, float *input,
                 hm_onnx_receiver *receive, void *context, hm_error *error);

/* Such as "float32 [?, 3, 512, 512]". The text is temporary, as CPLSPrintf()'s is. */
const char *hm_onnx_shape_text(const hm_onnx_shape *shape);

#endif

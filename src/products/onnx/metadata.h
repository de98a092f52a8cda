/* What an ONNX model says of itself, in the keys of Deepness, with the user's options on top. */
#ifndef HAMLET_PRODUCTS_ONNX_METADATA_H
#define HAMLET_PRODUCTS_ONNX_METADATA_H

#include "formats/options.h"
#include "kernels/network.h"
#include "products/onnx/session.h"

typedef struct hm_onnx_description {
    bool is_regression;
    /* It has the outputs of Hamlet's own network, as logits, and sees black where nothing is. */
    bool finds_buildings;
    hm_onnx_options settings;                /* those that are not given are in neither place */
    hm_number overlap;                       /* of neighbouring windows, as a share of one */
    char **class_names[HM_ONNX_MAX_OUTPUTS]; /* string lists; an empty name is none */
} hm_onnx_description;

/* Also sets the thresholds of `network`. It refuses a model that says it is no segmenter. Free the
 * description whether or not this succeeds. */
bool hm_onnx_describe(const hm_onnx_session *session, const hm_onnx_options *options,
                      hm_onnx_description *description, hm_network *network, hm_error *error);
void hm_onnx_description_free(hm_onnx_description *description);

#endif

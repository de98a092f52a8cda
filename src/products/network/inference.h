/* A network at work on a source, and its results brought back to the working grid and cells by
 * area.
 *
 *     source pixels -> input -> records -> estimates or features -> pooled
 *                  `-> validity -> seen (if any can be invalid) ----^
 */
#ifndef HAMLET_PRODUCTS_NETWORK_INFERENCE_H
#define HAMLET_PRODUCTS_NETWORK_INFERENCE_H

#include "products/network/decode.h"
#include "products/network/regrid.h"
#include "products/texture/working_grid.h"

/* It borrows the grid and the model. The stages that it makes may outlive all three. */
typedef struct hm_inference {
    const hm_working_grid *working;
    const hm_model *model; /* one that has a network */
    bool with_features;    /* hm_pool_features() will be wanted */
    bool sparse;           /* only scattered cells will be read, so tiles are small */
    bool drops_slivers;    /* estimates are NaN in a cell of which under half is seen */

    /* hm_inference_start() sets these. */
    hm_regrid grid; /* from the source to the network's input */
    hm_stage *pixels;
    hm_stage *validity; /* NULL if no pixel can be invalid */
    hm_stage *records;  /* or an ONNX model's outputs */
} hm_inference;

/* `pixels` is the stage of working pixels, and is borrowed. End it in any case. */
bool hm_inference_start(hm_inference *self, hm_stage *pixels, hm_device *device, hm_error *error);
void hm_inference_end(hm_inference *self);

/* Both give Float32 planes on the grid of `unit` x `unit` working pixels, with NaN where the source
 * has no valid pixel. Estimates, but for that of cloud, also leave out ground that cloud hides.
 * Probabilities and features become means. HM_BUILDING_COUNT becomes a sum, and so does HM_IS_ROOF,
 * in source pixels; neither may be asked for beside a probability. With a `least`, faint pixels are
 * masked, and unseen ones are left to the caller. */
hm_stage *hm_pool_estimates(const hm_inference *self, hm_estimates estimates, int unit,
                            hm_error *error);
hm_stage *hm_pool_features(const hm_inference *self, int unit, hm_error *error);

#endif

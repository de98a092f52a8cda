#include "products/network/building_product.h"

#include "formats/builtin_models.h"
#include "products/network/cells.h"
#include "products/network/inference.h"
#include "products/network/rejected.h"
#include "products/onnx/classes.h"

bool hm_open_for_buildings(hm_product *product, int unit, hm_error *error)
{
    const hm_working_state *state = product->state;
    const char *name = hm_model_for_maps(product->options.model);
    if (!hm_open_on_working_grid(product, name, unit, error))
        return false;
    if (hm_onnx_of(state->model))
        return product->leader || hm_onnx_settle_classes(state->model, true, error);
    return state->model->network ||
           hm_fail(error,
                   "product=%s needs a model with a network, and %s has none: leave model out, or "
                   "train one with network in --features",
                   product->type->name, name);
}

hm_stage *hm_start_estimates(hm_product *product, hm_estimates estimates, int unit,
                             const hm_progress *progress, hm_error *error)
{
    hm_working_state *state = product->state;
    if (!hm_start_working_grid(product, progress, error))
        return NULL;
    hm_model *model = state->model;
    const bool classifies = model->layer_count > 0;
    /* With the classifier's features, so that the network runs once for both. */
    hm_inference inference = {.working = &state->working,
                              .model = model,
                              .with_features = classifies && hm_model_reads_hidden_layers(model),
                              .drops_slivers = state->output.drops_slivers};
    const bool rejects = classifies && estimates.list[0] != HM_CLOUD_PROBABILITY;
    if (rejects)
        estimates.least = 0;
    hm_stage *stage = hm_inference_start(&inference, state->pixels, product->device, error)
                          ? hm_pool_estimates(&inference, estimates, unit, error)
                          : NULL;
    inference.drops_slivers = false; /* a correction reaches their roofs too */
    const hm_estimates own_answer = {1, .list = {HM_NEAR_PROBABILITY}};
    hm_stage *near =
        stage && rejects ? hm_pool_estimates(&inference, own_answer, HM_CELL, error) : NULL;
    hm_inference_end(&inference);
    if (!stage || !rejects)
        return stage;
    const hm_cell_output output = {.kind = HM_CLASSES_OF_CELLS, .threshold = model->threshold};
    hm_stage *classes = hm_model_cell_stage(hm_stage_retain(state->pixels), &state->working, model,
                                            product->device, &output, NULL, error);
    return hm_empty_rejected_cells(stage, HM_CELL / unit, near, classes, model, error);
}

bool hm_finds_single_buildings(const hm_product *product)
{
    const hm_onnx_model *onnx = hm_onnx_of(((const hm_working_state *)product->state)->model);
    return !onnx || onnx->description.finds_buildings;
}

double hm_working_pixel_size(const hm_product *product)
{
    const hm_working_state *state = product->state;
    const hm_working_grid *working = &state->working;
    return hm_working_grid_suits(working, state->model->network->pixel_size)
               ? working->pixel_size * working->factor.reduce / working->factor.enlarge
               : state->model->pixel_size;
}

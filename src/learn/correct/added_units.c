/* A sum of either sign passes a hidden layer as two units: max(0, sum) - max(0, -sum). */
#include "learn/correct/added_units.h"

#include <stdlib.h>
#include <string.h>

static bool copy_floats(float **to, const float *from, size_t count, hm_error *error)
{
    if (count && !(*to = hm_allocate(count, sizeof *from, error)))
        return false;
    if (count)
        memcpy(*to, from, count * sizeof *from);
    return true;
}

static bool copy_parts(hm_model *copy, const hm_model *model, hm_error *error)
{
    const size_t count = (size_t)model->feature_count;
    if (!hm_model_reserve_features(copy, model->feature_count, error) ||
        !(copy->class_names = hm_allocate(model->class_count + 1, sizeof(char *), error)))
        return false;
    memcpy(copy->features, model->features, count * sizeof *model->features);
    memcpy(copy->centres, model->centres, count * sizeof(float));
    memcpy(copy->scales, model->scales, count * sizeof(float));
    for (int k = 0; k < model->class_count; k++)
        if (!(copy->class_names[k] = strdup(model->class_names[k])))
            return hm_fail_as(error, HM_ERROR_MEMORY, "out of memory");
    if (model->tuned_on && !(copy->tuned_on = strdup(model->tuned_on)))
        return hm_fail_as(error, HM_ERROR_MEMORY, "out of memory");
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++) {
        const hm_codebook *codebook = &model->codebooks[texture];
        copy->codebooks[texture].words = codebook->words;
        if (!copy_floats(&copy->codebooks[texture].centres, codebook->centres,
                         (size_t)codebook->words * hm_texture_length(texture), error))
            return false;
    }
    for (const hm_layer *from = model->layers; from < model->layers + model->layer_count; from++) {
        const hm_layer *to = hm_model_add_layer(copy, from->outputs, error);
        if (!to)
            return false;
        memcpy(to->weights, from->weights, (size_t)from->outputs * from->inputs * sizeof(float));
        memcpy(to->biases, from->biases, from->outputs * sizeof(float));
    }
    return true;
}

hm_model *hm_copy_model(const hm_model *model, hm_number threshold, hm_error *error)
{
    hm_model *copy = hm_model_create(error);
    if (!copy)
        return NULL;
    copy->network = model->network ? hm_network_retain(model->network) : NULL;
    copy->pixel_size = model->pixel_size;
    copy->needs_rgb = model->needs_rgb;
    copy->class_count = model->class_count;
    copy->settlement = model->settlement;
    copy->threshold = threshold.given ? threshold.value : model->threshold;
    memcpy(copy->hash, model->hash, sizeof copy->hash);
    if (!copy_parts(copy, model, error)) {
        hm_model_release(copy);
        return NULL;
    }
    hm_model_derive_needs(copy);
    return copy;
}

bool hm_add_plain_layer(hm_model *model, hm_error *error)
{
    const hm_layer *layer = hm_model_add_layer(model, model->class_count, error);
    if (!layer)
        return false;
    model->centres[HM_NETWORK_LOGIT] = 0;
    model->scales[HM_NETWORK_LOGIT] = 0.25f;
    layer->weights[model->settlement * layer->inputs + HM_NETWORK_LOGIT] = 4;
    return true;
}

int hm_room_for_units(const hm_model *model)
{
    int widest = model->layer_count == 1 ? 2 * model->class_count : 0;
    for (int i = 0; i + 1 < model->layer_count; i++)
        widest = (int)hm_max(widest, model->layers[i].outputs);
    return HM_MAX_UNITS - widest - 1;
}

/* The new weights and biases are zero. */
static bool widen(hm_layer *layer, int more_inputs, int more_outputs, hm_error *error)
{
    hm_layer wide = {.inputs = layer->inputs + more_inputs,
                     .outputs = layer->outputs + more_outputs};
    wide.weights = hm_allocate((size_t)wide.outputs * wide.inputs, sizeof(float), error);
    wide.biases = hm_allocate(wide.outputs, sizeof(float), error);
    const bool ok = wide.weights && wide.biases;
    for (int o = 0; ok && o < layer->outputs; o++) {
        memcpy(wide.weights + (size_t)o * wide.inputs, layer->weights + (size_t)o * layer->inputs,
               layer->inputs * sizeof(float));
        wide.biases[o] = layer->biases[o];
    }
    const hm_layer unused = ok ? *layer : wide;
    *layer = ok ? wide : *layer;
    free(unused.weights);
    free(unused.biases);
    return ok;
}

static float *row_of(const hm_layer *layer, int output)
{
    return layer->weights + (size_t)output * layer->inputs;
}

static void negate(const hm_layer *layer, int from, int to)
{
    for (int i = 0; i < layer->inputs; i++)
        row_of(layer, to)[i] = -row_of(layer, from)[i];
    layer->biases[to] = -layer->biases[from];
}

/* Makes one layer into two that give the same scores. */
static bool add_hidden_layer(hm_model *model, hm_error *error)
{
    const int classes = model->class_count;
    const hm_layer *last =
        widen(model->layers, 0, classes, error) ? hm_model_add_layer(model, classes, error) : NULL;
    for (int k = 0; last && k < classes; k++) {
        negate(model->layers, k, classes + k);
        row_of(last, k)[k] = 1;
        row_of(last, k)[classes + k] = -1;
    }
    return last;
}

/* Its new units are the added rows, and last the first of them negated. */
static bool widen_first_layer(hm_layer *layer, const hm_added_units *units, hm_error *error)
{
    const int first = layer->outputs;
    if (!widen(layer, 0, units->rows + 1, error))
        return false;
    memcpy(row_of(layer, first), units->weights,
           (size_t)units->rows * layer->inputs * sizeof(float));
    memcpy(layer->biases + first, units->biases, units->rows * sizeof(float));
    negate(layer, first, first + units->rows);
    return true;
}

bool hm_add_units(hm_model *model, int class_number, const hm_added_units *units, hm_error *error)
{
    if (model->layer_count == 1 && units->rows == 1) {
        for (int i = 0; i < model->feature_count; i++)
            row_of(model->layers, class_number)[i] += units->weights[i];
        model->layers->biases[class_number] += units->biases[0];
        return true;
    }
    if ((model->layer_count == 1 && !add_hidden_layer(model, error)) ||
        !widen_first_layer(model->layers, units, error))
        return false;
    for (int l = 1; l < model->layer_count; l++) {
        hm_layer *layer = &model->layers[l];
        const bool last = l + 1 == model->layer_count;
        const int first = layer->inputs, added = layer[-1].outputs - first;
        const int sum = last ? class_number : layer->outputs;
        if (!widen(layer, added, last ? 0 : 2, error))
            return false;
        for (int i = 0; i < added; i++)
            row_of(layer, sum)[first + i] = i == 0 ? 1 : i == added - 1 ? -1 : units->gains[i];
        if (!last)
            negate(layer, sum, sum + 1);
    }
    return true;
}

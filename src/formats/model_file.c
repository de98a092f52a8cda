/* Reading model files. docs/reference/model-format.md describes them. */
#include "formats/model_file.h"

#include <stdlib.h>
#include <string.h>

#include <cpl_port.h>

#include "base/sha256.h"
#include "formats/json.h"
#include "formats/json_fields.h"
#include "formats/network_file.h"
#include "kernels/class_names.h"

/* Nothing that training makes comes near it, and it keeps every sum of products finite. */
static const double LARGEST = 1e6;

static bool read_numbers(json_object *list, const char *what, int count, float *numbers,
                         hm_error *error)
{
    if (!hm_json_read_length(list, what, count, count, &count, error))
        return false;
    for (int i = 0; i < count; i++) {
        json_object *item = json_object_array_get_idx(list, i);
        if (!hm_json_is_number(item, -LARGEST, LARGEST))
            return hm_fail(error, "%s must hold numbers from -1e6 to 1e6, and item %d does not",
                           what, i + 1);
        numbers[i] = (float)json_object_get_double(item);
    }
    return true;
}

static bool read_rows(json_object *list, const char *what, int columns, float *numbers,
                      hm_error *error)
{
    for (size_t row = 0; row < json_object_array_length(list); row++)
        if (!read_numbers(json_object_array_get_idx(list, row), what, columns,
                          numbers + row * columns, error))
            return false;
    return true;
}

static bool read_codebook(json_object *root, hm_texture texture, hm_codebook *codebook,
                          hm_error *error)
{
    static const char *const lists[] = {"textons.codebook", "dsift.codebook"};
    static const char *const rows[] = {"a row of textons.codebook", "a row of dsift.codebook"};
    json_object *section = hm_json_member(root, hm_group_names[texture]);
    if (!section)
        return true;
    json_object *list = hm_json_member(section, "codebook");
    const int length = hm_texture_length(texture);
    return hm_json_read_length(list, lists[texture], 1, HM_MAX_WORDS, &codebook->words, error) &&
           (codebook->centres = hm_allocate(codebook->words, length * sizeof(float), error)) &&
           read_rows(list, rows[texture], length, codebook->centres, error);
}

static bool read_classes(json_object *list, hm_model *model, hm_error *error)
{
    if (!hm_json_read_length(list, "classes", 2, HM_MAX_CLASSES, &model->class_count, error) ||
        !(model->class_names = hm_allocate(model->class_count + 1, sizeof(char *), error)))
        return false;
    for (int k = 0; k < model->class_count; k++) {
        const char *name = hm_json_string(json_object_array_get_idx(list, k));
        if (!name || strlen(name) > HM_MAX_CLASS_NAME)
            return hm_fail(error, "the name of class %d must be text of at most %d bytes", k,
                           HM_MAX_CLASS_NAME);
        if (!(model->class_names[k] = strdup(name)))
            return hm_fail(error, "out of memory");
    }
    model->settlement = hm_settlement_class(model->class_names, model->class_count);
    return true;
}

/* Version 1 gave two classes a threshold for class 1, and more classes one that meant nothing. */
static bool read_threshold(json_object *root, hm_model *model, hm_error *error)
{
    const bool two = model->class_count == 2;
    const char *key = two ? "threshold" : "settlement_threshold";
    json_object *threshold = hm_json_member(root, key);
    if (threshold && !hm_json_is_number(threshold, 0, 1))
        return hm_fail(error, "%s must be a number from 0 to 1", key);
    model->threshold = threshold ? json_object_get_double(threshold) : two ? 0.5 : NAN;
    if (two && model->settlement == 0)
        model->threshold = 1 - model->threshold;
    return true;
}

static int count_network_features(const hm_model *model)
{
    return model->network ? HM_NETWORK_STATISTICS + hm_network_feature_count(model->network) : 0;
}

static bool read_features(json_object *list, hm_model *model, hm_error *error)
{
    int count;
    if (!hm_json_read_length(list, "features", 1, HM_MAX_FEATURES, &count, error) ||
        !hm_model_reserve_features(model, count, error))
        return false;
    for (int i = 0; i < count; i++) {
        const char *name = hm_json_string(json_object_array_get_idx(list, i));
        if (!name)
            return hm_fail(error, "feature %d must be a name", i + 1);
        if (!hm_parse_feature(name, model->codebooks, &model->features[i]))
            return hm_fail(error,
                           "the feature \"%.60s\" is neither a word of its codebooks nor a "
                           "statistic that Hamlet " HM_VERSION " knows (a later release may)",
                           name);
        if (model->features[i].group == HM_GROUP_NETWORK &&
            model->features[i].statistic >= count_network_features(model))
            return hm_fail(error, "the feature \"%s\" is none of its network's", name);
    }
    hm_model_derive_needs(model);
    return true;
}

static bool read_layer(json_object *object, bool last, hm_model *model, hm_error *error)
{
    json_object *weights = hm_json_member(object, "weights");
    int outputs;
    if (last ? !hm_json_read_length(weights, "the last layer's weights (a row for each class)",
                                    model->class_count, model->class_count, &outputs, error)
             : !hm_json_read_length(weights, "a layer's weights", 1, HM_MAX_UNITS, &outputs, error))
        return false;
    const hm_layer *layer = hm_model_add_layer(model, outputs, error);
    return layer &&
           read_rows(weights, "a row of a layer's weights", layer->inputs, layer->weights, error) &&
           read_numbers(hm_json_member(object, "biases"), "a layer's biases", outputs,
                        layer->biases, error);
}

static bool read_classifier(json_object *object, hm_model *model, hm_error *error)
{
    json_object *layers = hm_json_member(object, "layers");
    const char *type = hm_json_string(hm_json_member(object, "type"));
    if (!type || (strcmp(type, "svm") != 0 && strcmp(type, "mlp") != 0))
        return hm_fail(error, "classifier.type must be \"svm\" or \"mlp\"");
    int count;
    if (!read_numbers(hm_json_member(object, "centres"), "classifier.centres", model->feature_count,
                      model->centres, error) ||
        !read_numbers(hm_json_member(object, "scales"), "classifier.scales", model->feature_count,
                      model->scales, error) ||
        !hm_json_read_length(layers, "classifier.layers", 1, HM_MAX_LAYERS, &count, error))
        return false;
    for (int i = 0; i < count; i++)
        if (!read_layer(json_object_array_get_idx(layers, i), i + 1 == count, model, error))
            return false;
    return true;
}

static bool read_settings(json_object *root, hm_model *model, hm_error *error)
{
    json_object *size = hm_json_member(root, "pixel_size");
    json_object *needs_rgb = hm_json_member(root, "needs_rgb");
    if (size && !hm_json_is_number(size, 1e-6, LARGEST))
        return hm_fail(error, "pixel_size must be null or from 1e-6 to 1e6 metres");
    if (needs_rgb && !json_object_is_type(needs_rgb, json_type_boolean))
        return hm_fail(error, "needs_rgb must be true or false");
    model->pixel_size = json_object_get_double(size);
    model->needs_rgb = json_object_get_boolean(needs_rgb);
    return true;
}

static bool check_version(json_object *root, const char *path, hm_error *error)
{
    json_object *version = hm_json_member(root, "hamlet_model");
    if (!hm_json_is_number(version, 1, LARGEST))
        return hm_fail(error,
                       "%s is not a Hamlet model (it has no \"hamlet_model\": 1): make one with "
                       "hamlet train",
                       path);
    if (json_object_get_double(version) != hm_min(json_object_get_int(version), 3))
        return hm_fail(error,
                       "the model %s is of version %s, and Hamlet " HM_VERSION
                       " reads versions 1 to 3: use a later release",
                       path, json_object_get_string(version));
    return true;
}

static bool read_tuned_land(json_object *value, hm_model *model, hm_error *error)
{
    const char *text = hm_json_string(value);
    if (value && !(text && STARTS_WITH(text, "MULTIPOLYGON")))
        return hm_fail(error, "tuned_on must be the WKT of a MULTIPOLYGON");
    return !value || (model->tuned_on = strdup(text)) || hm_fail(error, "out of memory");
}

/* Version 1 ignores the keys that it does not know. */
static bool read_network(json_object *root, bool whole, hm_model *model, hm_error *error)
{
    json_object *section = hm_json_member(root, "network");
    const int version = json_object_get_int(hm_json_member(root, "hamlet_model"));
    if (!section || version == 1)
        return true;
    if (!(model->network = hm_read_network(section, version, whole, error)))
        return false;
    if (model->pixel_size == 0)
        model->pixel_size = model->network->pixel_size;
    return read_tuned_land(hm_json_member(root, "tuned_on"), model, error);
}

/* A model with no classifier gives its network's own answer, and offers all its features. */
static bool use_network_alone(json_object *root, hm_model *model, hm_error *error)
{
    if (model->class_count != 2)
        return hm_fail(error, "a model with no classifier must have two classes");
    if (!hm_json_member(root, "threshold"))
        model->threshold = model->network->threshold;
    if (!hm_model_reserve_features(model, count_network_features(model), error))
        return false;
    for (int i = 0; i < model->feature_count; i++)
        model->features[i] = hm_make_feature(HM_GROUP_NETWORK, i, 0, model->codebooks);
    return true;
}

static bool read_decision(json_object *root, hm_model *model, hm_error *error)
{
    json_object *features = hm_json_member(root, "features");
    json_object *classifier = hm_json_member(root, "classifier");
    return model->network && !features && !classifier
               ? use_network_alone(root, model, error)
               : read_features(features, model, error) && read_classifier(classifier, model, error);
}

static bool read_model(json_object *root, const char *path, bool whole, hm_model *model,
                       hm_error *error)
{
    if (read_settings(root, model, error) &&
        read_classes(hm_json_member(root, "classes"), model, error) &&
        read_threshold(root, model, error) &&
        read_codebook(root, HM_TEXTONS, &model->codebooks[HM_TEXTONS], error) &&
        read_codebook(root, HM_DSIFT, &model->codebooks[HM_DSIFT], error) &&
        read_network(root, whole, model, error) && read_decision(root, model, error))
        return true;
    return hm_fail(error, "cannot use the model %s: %s; mend it or train it again", path,
                   error->message);
}

hm_model *hm_model_from_json(json_object *root, const char *path, bool whole, hm_error *error)
{
    hm_model *model = check_version(root, path, error) ? hm_model_create(error) : NULL;
    if (!model || read_model(root, path, whole, model, error))
        return model;
    hm_model_release(model);
    return NULL;
}

hm_model *hm_model_parse(const char *text, size_t size, const char *path, hm_error *error)
{
    json_object *root = hm_parse_json("model", path, text, size, error);
    hm_model *model = root ? hm_model_from_json(root, path, true, error) : NULL;
    json_object_put(root);
    if (model) {
        const hm_digest digest = hm_sha256(text, size);
        hm_digest_to_hex(&digest, model->hash);
    }
    return model;
}

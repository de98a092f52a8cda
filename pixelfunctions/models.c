/* The functions that apply a model: the nearest words, probabilities and classes. */
#include <cpl_string.h>

#include "pixelfunctions/call.h"
#include "pixelfunctions/model_cache.h"

/* `product` is the one whose bands the sources must be. */
static bool check_sources(const hm_call *call, int count, const char *product, hm_error *error)
{
    if (call->source_count != count)
        return hm_fail(error,
                       "it needs %d sources (the bands of the product %s, in order), and the band "
                       "has %d",
                       count, product, call->source_count);
    /* Unless told otherwise, older GDAL rounds the sources to the type that is being read. */
    if (call->source_type != GDT_Float32 && call->source_type != GDT_Float64)
        return hm_fail(error,
                       "its sources arrive as %s: add <SourceTransferType>Float32"
                       "</SourceTransferType> to the band",
                       GDALGetDataTypeName(call->source_type));
    return true;
}

/* The piece's part of each source, as floats. */
static const float *const *float_sources(const hm_piece *piece, hm_error *error)
{
    const int count = piece->call->source_count;
    const bool wide = piece->call->source_type == GDT_Float64;
    const float **planes = hm_lane_allocate(piece->lane, HM_STAGING, count * sizeof *planes, error);
    float *narrow = hm_lane_allocate(piece->lane, HM_STAGING,
                                     wide ? count * piece->count * sizeof *narrow : 0, error);
    if (!planes || !narrow)
        return NULL;
    for (int i = 0; i < count; i++) {
        const void *values = hm_piece_source(piece, i);
        planes[i] = wide ? narrow + i * piece->count : values;
        if (wide)
            GDALCopyWords64(values, GDT_Float64, sizeof(double), narrow + i * piece->count,
                            GDT_Float32, sizeof(float), piece->count);
    }
    return planes;
}

static bool fill_words(const void *codebook, const hm_piece *piece, hm_error *error)
{
    hm_lane *lane = piece->lane;
    const float *const *planes = float_sources(piece, error);
    uint8_t *words = planes ? hm_lane_allocate(lane, HM_STAGING, piece->count, error) : NULL;
    if (!words ||
        !lane->device->kernels->texture->nearest(lane, codebook, piece->call->source_count, planes,
                                                 piece->count, words, error))
        return false;
    hm_target_write(&piece->call->buffer, piece->window, words, GDT_Byte);
    return true;
}

static bool find_words(const hm_call *call, const hm_model *model, hm_texture texture,
                       hm_error *error)
{
    const bool textons = texture == HM_TEXTONS;
    const hm_codebook *codebook = &model->codebooks[texture];
    if (codebook->words == 0)
        return hm_fail(error, "the model has no %s codebook: train one with that in --features",
                       textons ? "textons" : "dsift");
    if (!check_sources(call, hm_texture_length(texture),
                       textons ? "lm_responses" : "dsift_descriptors", error))
        return false;
    /* A pixel's vector takes longer to reach a GPU than to match on the CPU. */
    hm_device *device = hm_choose_device(call->options.device, HM_PREFER_CPU, error);
    return device &&
           hm_call_in_pieces(call, device, textons ? "hamlet_texton_word" : "hamlet_dsift_word",
                             fill_words, codebook, error);
}

typedef struct classification {
    const hm_classifier_plan *plan;
    int class_count, settlement;
    int wanted; /* the class whose probability is wanted, or HM_NO_CLASS for the decision */
    double threshold;
} classification;

static bool fill_classes(const void *context, const hm_piece *piece, hm_error *error)
{
    const classification *task = context;
    hm_lane *lane = piece->lane;
    const size_t values = task->class_count * piece->count;
    const float *const *features = float_sources(piece, error);
    float *planes =
        features ? hm_lane_allocate(lane, HM_STAGING, values * sizeof *planes + piece->count, error)
                 : NULL;
    if (!planes || !lane->device->kernels->classifier->classify(lane, task->plan, features,
                                                                piece->count, planes, error))
        return false;
    if (task->wanted != HM_NO_CLASS) {
        hm_target_write(&piece->call->buffer, piece->window, planes + task->wanted * piece->count,
                        GDT_Float32);
        return true;
    }
    uint8_t *classes = (uint8_t *)(planes + values);
    hm_decide_classes(planes, task->class_count, piece->count, task->settlement, task->threshold,
                      classes);
    hm_target_write(&piece->call->buffer, piece->window, classes, GDT_Byte);
    return true;
}

static bool classify(const hm_call *call, hm_cached_model *cached, int wanted, double threshold,
                     hm_error *error)
{
    const hm_model *model = hm_cached_model_get(cached);
    if (model->layer_count == 0)
        return hm_fail(error, "the model is a network with no classifier of features: read its "
                              "product=settlement or probability, or use builtin:textures");
    if (!check_sources(call, model->feature_count, "features with the same model", error))
        return false;
    /* The products' choice, so that the bits are theirs. */
    hm_device *device = hm_choose_device(call->options.device, HM_PREFER_GPU, error);
    const classification task = {device ? hm_cached_model_plan(cached, device, error) : NULL,
                                 model->class_count, model->settlement, wanted, threshold};
    const char *what = wanted == HM_NO_CLASS ? "hamlet_settlement" : "hamlet_probability";
    return task.plan && hm_call_in_pieces(call, device, what, fill_classes, &task, error);
}

static bool texton_word(const hm_call *call, hm_cached_model *cached, hm_error *error)
{
    return find_words(call, hm_cached_model_get(cached), HM_TEXTONS, error);
}

static bool dsift_word(const hm_call *call, hm_cached_model *cached, hm_error *error)
{
    return find_words(call, hm_cached_model_get(cached), HM_DSIFT, error);
}

static bool probability(const hm_call *call, hm_cached_model *cached, hm_error *error)
{
    const int last = hm_cached_model_get(cached)->class_count - 1;
    if (last > 1 && !CSLFetchNameValue(call->arguments, "class"))
        return hm_fail(error, "the model has %d classes: set class to one from 0 to %d", last + 1,
                       last);
    double wanted = 1;
    return hm_call_number(call, "class", 0, last, true, &wanted, error) &&
           classify(call, cached, (int)wanted, 0, error);
}

static bool settlement(const hm_call *call, hm_cached_model *cached, hm_error *error)
{
    const hm_number given = call->options.threshold;
    return classify(call, cached, HM_NO_CLASS,
                    given.given ? given.value : hm_cached_model_get(cached)->threshold, error);
}

typedef bool model_function(const hm_call *call, hm_cached_model *cached, hm_error *error);

static bool with_model(const hm_call *call, model_function *function, hm_error *error)
{
    hm_cached_model *cached = hm_cached_model_open(call->options.model, error);
    const bool done = cached && function(call, cached, error);
    hm_cached_model_release(cached);
    return done;
}

bool hm_call_texton_word(const hm_call *call, hm_error *error)
{
    return with_model(call, texton_word, error);
}

bool hm_call_dsift_word(const hm_call *call, hm_error *error)
{
    return with_model(call, dsift_word, error);
}

bool hm_call_probability(const hm_call *call, hm_error *error)
{
    return with_model(call, probability, error);
}

bool hm_call_settlement(const hm_call *call, hm_error *error)
{
    return with_model(call, settlement, error);
}

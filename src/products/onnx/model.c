#include "products/onnx/model.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "cpu/device.h"
#include "formats/builtin_models.h"
#include "formats/model_file.h"
#include "kernels/class_names.h"
#include "products/onnx/runtime.h"
#include "source/paths.h"
#include "tiles/work_log.h"

enum { MAX_GPUS = 64 };

static void free_onnx(hm_onnx_model *onnx)
{
    hm_onnx_session_free(onnx->session);
    hm_onnx_description_free(&onnx->description);
    CPLFree(onnx->path);
    free(onnx);
}

static bool check_lists(const hm_onnx_model *onnx, hm_error *error)
{
    const hm_onnx_options *settings = &onnx->description.settings;
    const int bands = onnx->geometry.bands;
    const int counts[] = {settings->mean.count, settings->std.count};
    for (size_t i = 0; i < HM_COUNT(counts); i++)
        if (counts[i] > 1 && counts[i] < bands)
            return hm_fail(error, "it takes %d bands, and %s has %d numbers: give one for each",
                           bands, i ? "std" : "mean", counts[i]);
    return !onnx->description.finds_buildings ||
           (onnx->geometry.outputs[0].channels == HM_OUTPUTS && settings->pixel_size.given) ||
           hm_fail(error, "its metadata has density_scale, so it needs a resolution and the four "
                          "outputs near, roof, core and density");
}

/* One channel is one class against the rest. */
static bool name_classes(const hm_onnx_model *onnx, hm_model *model, hm_error *error)
{
    const bool own = onnx->description.finds_buildings;
    const int channels = own ? 1 : onnx->geometry.outputs[0].channels;
    char **given = onnx->description.class_names[0];
    model->class_count = (int)hm_clamp(channels, 2, HM_MAX_CLASSES);
    if (!(model->class_names = hm_allocate(model->class_count + 1, sizeof(char *), error)))
        return false;
    for (int k = 0; k < model->class_count; k++) {
        /* One channel may come with the names of both classes. */
        const int index = channels == 1 && !*given[1] ? k - 1 : k;
        const char *name = !own && index >= 0 && *given[index] ? given[index]
                           : model->class_count > 2            ? CPLSPrintf("class %d", k)
                           : k                                 ? "settlement"
                                                               : "other";
        if (!(model->class_names[k] = strdup(name)))
            return hm_fail(error, "out of memory");
    }
    model->settlement =
        channels == 1 ? 1 : hm_settlement_class(model->class_names, model->class_count);
    return true;
}

static bool fill_model(const hm_onnx_model *onnx, hm_model *model, hm_error *error)
{
    const bool own = onnx->description.finds_buildings;
    model->pixel_size = model->network->pixel_size = onnx->description.settings.pixel_size.value;
    model->needs_rgb = onnx->geometry.bands > 1 && !own;
    model->needs_one_band = onnx->geometry.bands == 1;
    model->needs_ndvi = onnx->geometry.bands == 4;
    if (!name_classes(onnx, model, error) ||
        !hm_model_reserve_features(model, own ? HM_NETWORK_STATISTICS : 0, error))
        return false;
    for (int i = 0; i < model->feature_count; i++)
        model->features[i] = hm_make_feature(HM_GROUP_NETWORK, i, 0, model->codebooks);
    model->threshold = model->class_count == 2 ? model->network->threshold : NAN;
    return true;
}

static bool load(hm_model *model, const char *path, const hm_onnx_options *options, hm_error *error)
{
    hm_onnx_model *onnx;
    if (!(model->network = hm_network_create(error)) ||
        !(onnx = hm_allocate(1, sizeof *onnx, error)))
        return false;
    model->network->onnx = onnx;
    model->network->free_onnx = free_onnx;
    hm_onnx_file file;
    const bool ok =
        hm_onnx_file_read(path, &file, error) &&
        (onnx->session = hm_onnx_session_create(&file, -1, error)) &&
        hm_onnx_describe(onnx->session, options, &onnx->description, model->network, error) &&
        hm_onnx_measure(onnx->session, &onnx->description, options, &onnx->geometry, error) &&
        check_lists(onnx, error) && fill_model(onnx, model, error);
    onnx->path = hm_resolve_name(path, NULL);
    hm_digest_to_hex(&file.digest, model->hash);
    hm_onnx_file_free(&file);
    return ok;
}

static bool describes_onnx(const hm_onnx_options *options)
{
    return options->pixel_size.given || options->halo.given || options->tile.given ||
           options->mean.count || options->std.count || options->activation != HM_ACTIVATION_AUTO;
}

hm_model *hm_open_any_model(const char *name, const hm_options *options, hm_error *error)
{
    if (!hm_is_onnx_model(name)) {
        if (!describes_onnx(&options->onnx))
            return hm_model_open(name, error);
        hm_set_error_as(error, HM_ERROR_ARGUMENT,
                        "model_pixel_size, halo, tile, mean, std and activation are for ONNX "
                        "models, and %s is none: leave them out",
                        name);
        return NULL;
    }
    char *path = hm_is_builtin_model(name) ? hm_find_large_model(error) : CPLStrdup(name);
    hm_model *model = path ? hm_model_create(error) : NULL;
    if (model && !load(model, path, &options->onnx, error)) {
        hm_set_error_as(error, error->code, "cannot use the model %s: %s", name, error->message);
        hm_model_release(model);
        model = NULL;
    }
    CPLFree(path);
    return model;
}

/* The runtime takes and gives host memory, so on any GPU its lanes are like the CPU's. */
static hm_device *device_for(const hm_onnx_runtime *ort, int gpu)
{
    static hm_device devices[MAX_GPUS + 1];
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const hm_device *cpu = hm_cpu_device(hm_cpu_levels() - 1);
    hm_device *device = &devices[gpu + 1];
    pthread_mutex_lock(&lock);
    if (!device->kernels) {
        *device = (hm_device){.ordinal = gpu,
                              .kernels = cpu->kernels,
                              .allocate = cpu->allocate,
                              .release = cpu->release};
        snprintf(device->name, sizeof device->name, "%.80s, ONNX Runtime %.20s",
                 gpu < 0 ? cpu->name : "cuda", ort->version);
    }
    pthread_mutex_unlock(&lock);
    return device;
}

static bool move_to_gpu(const hm_model *model, int gpu, hm_error *error)
{
    hm_onnx_model *onnx = hm_onnx_of(model);
    if (!onnx->session->ort->has_cuda)
        return hm_fail(error,
                       "this ONNX Runtime has no CUDA provider (pip install onnxruntime-gpu)");
    if (gpu >= MAX_GPUS)
        return hm_fail(error, "there is no GPU %d", gpu);
    hm_onnx_file file;
    char hash[65];
    bool ok = hm_onnx_file_read(onnx->path, &file, error);
    hm_digest_to_hex(&file.digest, hash);
    ok = ok && (strcmp(hash, model->hash) == 0 ||
                hm_fail(error, "%s has changed since it was opened", onnx->path));
    hm_onnx_session *session = ok ? hm_onnx_session_create(&file, gpu, error) : NULL;
    hm_onnx_file_free(&file);
    if (session) {
        hm_onnx_session_free(onnx->session);
        onnx->session = session;
    }
    return session;
}

hm_device *hm_onnx_choose_device(const hm_model *model, hm_device_choice choice, hm_error *error)
{
    hm_onnx_model *onnx = hm_onnx_of(model);
    const hm_onnx_runtime *ort = onnx->session->ort;
    if (onnx->device)
        return onnx->device;
    const bool tries =
        choice.kind == HM_DEVICE_CUDA || (choice.kind == HM_DEVICE_AUTO && ort->has_cuda);
    if (tries && move_to_gpu(model, choice.ordinal, error))
        return onnx->device = device_for(ort, choice.ordinal);
    if (choice.kind == HM_DEVICE_CUDA) {
        hm_set_error(error, "device=cuda cannot be used: %s. Set device=cpu or device=auto",
                     error->message);
        return NULL;
    }
    if (tries)
        hm_log_warning("Hamlet is using the CPU for the model, because %.400s", error->message);
    return onnx->device = device_for(ort, -1);
}

bool hm_onnx_require_classes(const hm_model *model, hm_error *error)
{
    const hm_onnx_model *onnx = hm_onnx_of(model);
    const hm_onnx_geometry *geometry = &onnx->geometry;
    if (onnx->description.is_regression || geometry->stride < 1)
        return hm_fail(error,
                       "the model %s gives values, not classes: read them with product=network",
                       onnx->path);
    return geometry->outputs[0].channels <= HM_MAX_CLASSES ||
           hm_fail(error, "the model %s has %d classes, and the limit is %d: use product=network",
                   onnx->path, geometry->outputs[0].channels, HM_MAX_CLASSES);
}

void hm_onnx_channel_name(const hm_onnx_model *onnx, int channel, char *name, size_t size)
{
    int output = 0;
    for (; channel >= onnx->geometry.outputs[output].channels; output++)
        channel -= onnx->geometry.outputs[output].channels;
    char **given = onnx->description.class_names[output];
    const int channels = onnx->geometry.outputs[output].channels;
    /* Names that are not as many as the channels are of something else. */
    if (channels < HM_MAX_CLASSES && *given[channel] && !*given[channels])
        snprintf(name, size, "%s", given[channel]);
    else
        snprintf(name, size, "%s_%d", onnx->session->output_names[output], channel);
}

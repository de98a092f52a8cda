#include "products/onnx/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "base/threads.h"
#include "cpu/device.h"
#include "formats/builtin_models.h"
#include "formats/model_file.h"
#include "products/onnx/runtime.h"
#include "source/paths.h"

enum { MOST_DEVIATION = 4 };

static void free_onnx(hm_onnx_model *onnx)
{
    hm_onnx_session_free(onnx->session);
    hm_onnx_description_free(&onnx->description);
    CPLFree(onnx->path);
    free(onnx);
}

static bool check_lists(const hm_onnx_model *onnx, const hm_network *network, hm_error *error)
{
    const hm_onnx_options *settings = &onnx->description.settings;
    const int bands = onnx->geometry.bands;
    const int counts[] = {settings->mean.count, settings->std.count};
    for (size_t i = 0; i < HM_COUNT(counts); i++)
        if (counts[i] > 1 && counts[i] < bands)
            return hm_fail(error, "it takes %d bands, and %s has %d numbers: give one for each",
                           bands, i ? "std" : "mean", counts[i]);
    const int outputs = network->cloud_threshold > 0 ? HM_OUTPUTS : HM_OUTPUTS - 1;
    return !onnx->description.finds_buildings ||
           (onnx->geometry.outputs[0].channels == outputs && settings->pixel_size.given) ||
           hm_fail(error, "its metadata has density_scale, so it needs a resolution and the four "
                          "outputs near, roof, core and density, and with cloud_threshold a fifth");
}

/* Means and deviations are often published for pixels from 0 to 255. Taken as they are, they would
 * show the model a blank image. */
static bool check_scaling(const hm_onnx_model *onnx, hm_error *error)
{
    for (int band = 0; band < onnx->geometry.bands; band++) {
        const hm_onnx_scaling by = hm_onnx_scaling_of(&onnx->description, band);
        if (onnx->geometry.input.type == HM_ONNX_BYTE && (by.mean != 0 || by.deviation != 1))
            return hm_fail(error, "it takes bytes, which it scales itself: set mean=0 and std=1");
        if (fabsf(by.mean) > 1 || by.deviation > MOST_DEVIATION)
            return hm_fail(error,
                           "mean %g and std %g cannot be for pixels from 0 to 1: if they are for 0 "
                           "to 255, set mean and std to each of them divided by 255",
                           by.mean, by.deviation);
    }
    return true;
}

static bool fill_model(const hm_onnx_model *onnx, hm_model *model, hm_error *error)
{
    const bool own = onnx->description.finds_buildings;
    model->pixel_size = model->network->pixel_size = onnx->description.settings.pixel_size.value;
    model->needs_rgb = onnx->geometry.bands > 1 && !own;
    model->needs_one_band = onnx->geometry.bands == 1;
    model->needs_ndvi = onnx->geometry.bands == 4;
    if (!hm_model_reserve_features(model, own ? HM_NETWORK_STATISTICS : 0, error))
        return false;
    if (!own)
        return true;
    for (int i = 0; i < model->feature_count; i++)
        model->features[i] = hm_make_feature(HM_GROUP_NETWORK, i, 0, model->codebooks);
    model->class_count = 2;
    model->settlement = 1;
    model->threshold = model->network->threshold;
    return ((model->class_names = hm_allocate(3, sizeof(char *), error)) &&
            (model->class_names[0] = strdup("other")) &&
            (model->class_names[1] = strdup("settlement"))) ||
           hm_fail_as(error, HM_ERROR_MEMORY, "out of memory");
}

/* The CPU, under a name that keeps the tiles of each release of the runtime apart. */
static hm_device *device_for(const hm_onnx_runtime *ort)
{
    static hm_device device;
    static hm_mutex lock = HM_MUTEX_INIT;
    const hm_device *cpu = hm_cpu_device(hm_cpu_levels() - 1);
    hm_mutex_lock(&lock);
    if (!device.kernels) {
        device = (hm_device){.ordinal = -1,
                             .kernels = cpu->kernels,
                             .allocate = cpu->allocate,
                             .release = cpu->release};
        snprintf(device.name, sizeof device.name, "%.80s, ONNX Runtime %.20s", cpu->name,
                 ort->version);
    }
    hm_mutex_unlock(&lock);
    return &device;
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
        (onnx->session = hm_onnx_session_create(&file, error)) &&
        hm_onnx_describe(onnx->session, options, &onnx->description, model->network, error) &&
        hm_onnx_measure(onnx->session, &onnx->description, options, &onnx->geometry, error) &&
        check_lists(onnx, model->network, error) && check_scaling(onnx, error) &&
        fill_model(onnx, model, error);
    onnx->device = ok ? device_for(onnx->session->ort) : NULL;
    onnx->path = hm_resolve_name(path, NULL);
    hm_digest_to_hex(&file.digest, model->hash);
    hm_onnx_file_free(&file);
    return ok;
}

static bool describes_onnx(const hm_onnx_options *options)
{
    return options->pixel_size.given || options->halo.given || options->tile.given ||
           options->mean.count || options->std.count || options->activation != HM_ACTIVATION_AUTO ||
           options->roof_class;
}

hm_model *hm_open_any_model(const char *name, const hm_options *options, hm_error *error)
{
    if (!hm_is_onnx_model(name)) {
        if (!describes_onnx(&options->onnx))
            return hm_model_open_outline(name, error);
        hm_set_error_as(error, HM_ERROR_ARGUMENT,
                        "model_pixel_size, halo, tile, mean, std, activation and roof_class are "
                        "for ONNX models, and %s is none: leave them out",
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

hm_device *hm_onnx_choose_device(const hm_model *model, hm_device_choice choice, hm_error *error)
{
    if (choice.kind != HM_DEVICE_CUDA)
        return hm_onnx_of(model)->device;
    hm_set_error(error, "device=cuda cannot be used: ONNX models run only on the CPU. Set "
                        "device=cpu or device=auto");
    return NULL;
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

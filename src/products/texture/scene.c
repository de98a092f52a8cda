#include "products/texture/scene.h"

#include <limits.h>
#include <math.h>

#include "geo/frame.h"
#include "geo/ground.h"
#include "source/resample.h"
#include "source/stretch.h"

static const double coarsest = 4.001; /* times the model's pixel, with room for rounding */

/* Nearest as a ratio: 1.45 is nearer to 2 than to 1. */
static int nearest_whole(double ratio)
{
    const double below = floor(fmin(ratio, INT_MAX / 2));
    return (int)below + (ratio * ratio > below * (below + 1));
}

static bool choose_factor(hm_scene *scene, double model_size, hm_error *error)
{
    const double size = scene->pixel_size;
    scene->factor = (hm_pixel_factor){1, 1};
    if (size == 0 || model_size == 0)
        return true;
    if (size > model_size * coarsest)
        return hm_fail(
            error,
            "the pixels of %s (%.3g m) are over four times coarser than the model's (%.3g m): "
            "use finer imagery or a model trained at this size, or set pixel_factor to go on "
            "regardless",
            hm_source_name(scene->source), size, model_size);
    if (size > model_size)
        scene->factor.enlarge = nearest_whole(size / model_size);
    else
        scene->factor.reduce = nearest_whole(model_size / size);
    return scene->factor.reduce <= HM_MAX_PIXEL_FACTOR ||
           hm_fail(
               error,
               "the pixels of %s (%.3g m) are over %d times finer than the model's (%.3g m): check "
               "its CRS or pixel_size, or set pixel_factor",
               hm_source_name(scene->source), size, HM_MAX_PIXEL_FACTOR, model_size);
}

static double find_aspect(hm_source *source)
{
    const hm_window extent = hm_source_extent(source);
    hm_frame frame = {0};
    hm_error ignored;
    double m[6];
    const bool known = hm_frame_open(&frame, hm_source_dataset(source), 0, &ignored) &&
                       hm_ground_metres(&frame, extent.width / 2.0, extent.height / 2.0, m);
    hm_frame_close(&frame);
    return known ? hypot(m[1], m[4]) / hypot(m[2], m[5]) : 1;
}

static bool choose_grid(hm_scene *scene, const hm_options *options, const hm_model *model,
                        hm_error *error)
{
    scene->factor = model ? options->pixel_factor : (hm_pixel_factor){1, 1};
    if (model)
        scene->pixel_size = hm_ground_pixel_size(hm_source_dataset(scene->source));
    scene->pixel_aspect = model && model->network ? find_aspect(scene->source) : 1;
    if (model && scene->pixel_size == 0)
        scene->pixel_size = options->pixel_size.value;
    if (model && !scene->factor.reduce && !choose_factor(scene, model->pixel_size, error))
        return false;
    const hm_window extent = hm_source_extent(scene->source);
    scene->width = hm_divide_up(extent.width * scene->factor.enlarge, scene->factor.reduce);
    scene->height = hm_divide_up(extent.height * scene->factor.enlarge, scene->factor.reduce);
    return hm_max(scene->width, scene->height) <= INT_MAX ||
           hm_fail(error, "pixel_factor=1/%d would make %s more than %d pixels a side",
                   scene->factor.enlarge, hm_source_name(scene->source), INT_MAX);
}

static bool is_resampled(const hm_scene *scene)
{
    return scene->factor.reduce > 1 || scene->factor.enlarge > 1;
}

bool hm_scene_describe(hm_scene *scene, hm_source *source, const hm_options *options,
                       const hm_model *model, hm_error *error)
{
    *scene =
        (hm_scene){.source = source,
                   .radiometry = {.range = options->range, .colour = model && model->uses_colour}};
    hm_radiometry *radiometry = &scene->radiometry;
    const int wanted = HM_SELECT_GREY | (model && model->needs_ndvi ? HM_SELECT_NDVI : 0);
    if (!hm_choose_bands(source, &options->imagery, wanted, &radiometry->selection, error) ||
        !choose_grid(scene, options, model, error))
        return false;
    if (model && model->needs_rgb && radiometry->selection.grey_count != 3)
        return hm_fail(
            error,
            "the model needs colour, and one band of %s is being read: set bands= to its red, "
            "green and blue, or use a model for grey imagery",
            hm_source_name(source));

    if (model && model->needs_one_band && radiometry->selection.grey_count != 1)
        return hm_fail(error,
                       "the model takes one band, and three of %s are being read: set bands= to "
                       "the one that it should see",
                       hm_source_name(source));

    GDALRasterBandH first =
        GDALGetRasterBand(hm_source_dataset(source), radiometry->selection.planes[0].band);
    scene->range_of_bytes = !radiometry->range.given && GDALGetRasterDataType(first) == GDT_Byte &&
                            !radiometry->selection.planes[0].signed_bytes;
    if (scene->range_of_bytes)
        radiometry->range = (hm_range){true, 0, (1 << radiometry->selection.planes[0].bits) - 1};
    radiometry->type = is_resampled(scene) ? GDT_Float32 : radiometry->selection.type;
    return true;
}

hm_stage *hm_scene_start(hm_scene *scene, hm_error *error)
{
    hm_radiometry *radiometry = &scene->radiometry;
    hm_stage *pixels = hm_pixel_stage(scene->source, &radiometry->selection, error);
    /* Only now are a mosaic's members opened. */
    if (pixels && scene->range_of_bytes && !radiometry->selection.palette_size)
        radiometry->range.high =
            fmin(radiometry->range.high, (1 << hm_source_layout(scene->source).bits) - 1);
    if (pixels && !radiometry->range.given &&
        !hm_sample_range(scene->source, &radiometry->selection, &radiometry->range, error)) {
        hm_stage_release(pixels);
        return NULL;
    }
    return pixels && is_resampled(scene)
               ? hm_resample_stage(pixels, radiometry->selection.type, scene->factor, error)
               : pixels;
}

hm_stage *hm_scene_source_pixels(const hm_scene *scene, hm_stage *working_pixels)
{
    return is_resampled(scene) ? working_pixels->input : working_pixels;
}

bool hm_scene_suits(const hm_scene *scene, double model_size)
{
    return scene->pixel_size > 0 && scene->pixel_size <= model_size * coarsest &&
           nearest_whole(model_size / scene->pixel_size) <= HM_MAX_PIXEL_FACTOR;
}

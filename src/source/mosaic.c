#include "source/mosaic.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "geo/gdal_error.h"
#include "source/fitness.h"
#include "source/scene_grid.h"

static void drop_unfit(hm_scene_list *list)
{
    size_t kept = 0;
    for (hm_scene_file *file = list->scenes; file < list->scenes + list->count; file++)
        if (file->why_unfit) {
            hm_note_unfit(list, file->name, file->why_unfit);
            hm_free_scene_file(file);
        } else {
            list->scenes[kept++] = *file;
        }
    list->count = kept;
}

static double area_shown(const hm_scene_file *file)
{
    return file->is_covered ? 0 : file->pixel_size * file->pixel_size * file->width * file->height;
}

/* The median by area, so that neither a drone's patch nor one coarse scene sets the grid. */
static size_t median_scene(const hm_scene_list *list)
{
    double half = 0;
    for (size_t i = 0; i < list->count; i++)
        half += area_shown(&list->scenes[i]) / 2;
    size_t place = list->count - 1;
    for (double above = 0; place > 0 && (above += area_shown(&list->scenes[place])) < 0.999 * half;)
        place--;
    return place;
}

typedef struct band_plan {
    int count;
    bool by_colour; /* they are each scene's red, green, blue and perhaps near infrared */
} band_plan;

static band_plan plan_bands(const hm_mosaic *mosaic)
{
    const hm_scene_list *list = &mosaic->list;
    const hm_band_options *options = &mosaic->options;
    const bool numbered = options->bands.count || options->red || options->nir;
    band_plan plan = {INT32_MAX, false};
    bool has_nir = true;
    for (const hm_scene_file *file = list->scenes; file < list->scenes + list->count; file++) {
        plan.by_colour |=
            !numbered && memcmp(&file->layout, &list->scenes->layout, sizeof file->layout) != 0;
        plan.count = (int)hm_min(plan.count, file->band_count);
        has_nir &= file->colours[3] != 0;
    }
    return plan.by_colour ? (band_plan){3 + has_nir, true} : plan;
}

static bool check_bands(const hm_scene_file *file, const hm_band_options *options, band_plan plan,
                        hm_error *error)
{
    int last = (int)hm_max(options->red, options->nir);
    for (int i = 0; i < options->bands.count; i++)
        last = (int)hm_max(last, options->bands.numbers[i]);
    if (last > file->band_count)
        return hm_fail(error,
                       "%s has no band %d: band numbers hold for every scene, so map scenes of "
                       "another kind apart",
                       file->name, last);
    return !plan.by_colour || file->colours[0] ||
           hm_fail(error,
                   "%s does not say which of its %d bands are red, green and blue: set bands= to "
                   "their numbers, or if it is not imagery take it out of the folder",
                   file->name, file->band_count);
}

static bool check_units(const hm_scene_file *file, const hm_scene_file *reference, hm_error *error)
{
    const char *type = GDALGetDataTypeName(reference->type);
    if (file->type != reference->type)
        return hm_fail(error,
                       "%s is %s and %s is %s, so their brightness cannot be matched: map them "
                       "apart, or convert one with gdal_translate -scale -ot %s",
                       file->name, GDALGetDataTypeName(file->type), reference->name, type, type);
    return hm_have_same_units(file, reference) ||
           hm_fail(error,
                   "%s and %s differ in their bands' scale or offset: map them apart, or apply "
                   "those with gdal_translate -unscale -ot Float32",
                   file->name, reference->name);
}

static bool add_member(hm_mosaic *mosaic, size_t number, const hm_scene_grid *grid, band_plan plan,
                       hm_raster_pool *pool, hm_error *error)
{
    const hm_scene_file *file = &mosaic->list.scenes[number];
    hm_mosaic_member *member = &mosaic->members[number];
    member->raster = (hm_raster){pool,
                                 file->name,
                                 file->name,
                                 file->siblings,
                                 .width = file->width,
                                 .height = file->height,
                                 .band_count = file->all_bands};
    member->any_plane = file->any_plane;
    if (!check_bands(file, &mosaic->options, plan, error) ||
        !check_units(file, grid->reference, error) ||
        !(member->bands = hm_allocate(plan.count, sizeof *member->bands, error)))
        return false;
    for (int i = 0; i < plan.count; i++)
        member->bands[i] = plan.by_colour ? file->colours[i] : i + 1;
    return hm_place_scene(grid, mosaic, number, plan.count, error);
}

static CPLRectObj bounds_of(hm_window w)
{
    return (CPLRectObj){(double)w.x, (double)w.y, (double)(w.x + w.width),
                        (double)(w.y + w.height)};
}

/* Gives the box around the scenes, and moves their windows into its pixels. */
static hm_window index_scenes(hm_mosaic *mosaic)
{
    hm_window *const end = mosaic->windows + mosaic->list.count;
    int64_t left = INT64_MAX, top = INT64_MAX, right = INT64_MIN, bottom = INT64_MIN;
    double covered = 0;
    for (const hm_window *w = mosaic->windows; w < end; w++) {
        left = hm_min(left, w->x), right = hm_max(right, w->x + w->width);
        top = hm_min(top, w->y), bottom = hm_max(bottom, w->y + w->height);
        covered += (double)hm_window_area(*w);
    }
    const hm_window box = {left, top, right - left, bottom - top};
    mosaic->has_gaps = covered < 0.9 * (double)hm_window_area(box);
    mosaic->index =
        CPLQuadTreeCreate(&(CPLRectObj){0, 0, (double)box.width, (double)box.height}, NULL);
    for (hm_window *w = mosaic->windows; w < end; w++) {
        w->x -= left, w->y -= top;
        const CPLRectObj bounds = bounds_of(*w);
        CPLQuadTreeInsertWithBounds(mosaic->index, w, &bounds);
    }
    return box;
}

static void describe_band(const hm_mosaic *mosaic, GDALDatasetH reference, band_plan plan,
                          int index)
{
    static const char *const colours[] = {"red", "green", "blue", "nir"};
    const hm_scene_list *list = &mosaic->list;
    GDALRasterBandH model = GDALGetRasterBand(
        reference, plan.by_colour ? list->scenes[mosaic->reference].colours[index] : index + 1);
    GDALAddBand(mosaic->description, GDALGetRasterDataType(model), NULL);
    GDALRasterBandH band = GDALGetRasterBand(mosaic->description, index + 1);
    GDALSetRasterScale(band, GDALGetRasterScale(model, NULL));
    GDALSetRasterOffset(band, GDALGetRasterOffset(model, NULL));
    GDALSetDescription(band, plan.by_colour ? colours[index % HM_COUNT(colours)]
                                            : GDALGetDescription(model));
    if (!plan.by_colour)
        GDALSetRasterColorInterpretation(band, GDALGetRasterColorInterpretation(model));
    if (hm_has_signed_bytes(model))
        GDALSetMetadataItem(band, "PIXELTYPE", "SIGNEDBYTE", "IMAGE_STRUCTURE");
    int bits = 1;
    for (size_t i = 0; i < list->count; i++)
        bits = (int)hm_max(bits, list->scenes[i].bits);
    if (bits < 8)
        GDALSetMetadataItem(band, "NBITS", CPLSPrintf("%d", bits), "IMAGE_STRUCTURE");
}

static bool describe(hm_mosaic *mosaic, const hm_scene_grid *grid, GDALDatasetH reference,
                     band_plan plan, hm_error *error)
{
    const hm_window box = index_scenes(mosaic);
    const double *t = grid->transform;
    mosaic->description = GDALCreate(GDALGetDriverByName("VRT"), "", (int)box.width,
                                     (int)box.height, 0, GDT_Unknown, NULL);
    if (!mosaic->description)
        return hm_fail_gdal(error, "cannot make the mosaic");
    GDALSetProjection(mosaic->description, grid->crs);
    GDALSetGeoTransform(mosaic->description, (double[]){t[0] + (double)box.x * t[1], t[1], 0,
                                                        t[3] + (double)box.y * t[5], 0, t[5]});
    for (int i = 0; i < plan.count; i++)
        describe_band(mosaic, reference, plan, i);
    return true;
}

static bool build(hm_mosaic *mosaic, hm_raster_pool *pool, hm_error *error)
{
    const hm_scene_list *list = &mosaic->list;
    const hm_scene_file *reference = &list->scenes[mosaic->reference = median_scene(list)];
    const band_plan plan = plan_bands(mosaic);
    mosaic->pixel_size = reference->pixel_size;
    GDALDatasetH dataset = hm_open_scene(reference->name, reference->siblings);
    if (!dataset)
        return hm_fail_gdal(error, "cannot open the scene %s", reference->name);
    hm_scene_grid grid = {0};
    bool ok = (mosaic->members = hm_allocate(list->count, sizeof *mosaic->members, error)) &&
              (mosaic->windows = hm_allocate(list->count, sizeof *mosaic->windows, error)) &&
              hm_choose_scene_grid(&grid, reference, dataset, error);
    for (size_t i = 0; ok && i < list->count; i++)
        ok = add_member(mosaic, i, &grid, plan, pool, error);
    ok = ok && describe(mosaic, &grid, dataset, plan, error);
    hm_frame_close(&grid.frame);
    CPLFree(grid.crs);
    GDALClose(dataset);
    return ok;
}

hm_mosaic *hm_mosaic_create(const char *name, const char *title, const hm_band_options *options,
                            hm_raster_pool *pool, hm_error *error)
{
    hm_mosaic *mosaic = hm_allocate(1, sizeof *mosaic, error);
    if (!mosaic)
        return NULL;
    mosaic->options = *options;
    mosaic->options.exclude = NULL;
    hm_scene_list *list = &mosaic->list;
    bool ok = hm_list_scenes(name, options, list, error) &&
              hm_judge_together(list->scenes, list->count, error);
    drop_unfit(list);
    if (ok && list->count == 0 && list->has_results && !list->unfit)
        ok = hm_fail_as(error, HM_ERROR_OPEN,
                        "%s holds Hamlet's results, and no imagery: name the scenes, or if "
                        "a map is wanted, one file in it",
                        title);
    if (ok && list->count == 0)
        ok = hm_fail_as(error, HM_ERROR_OPEN, "there is no georeferenced image in %s%s%s", title,
                        list->left_out ? ": " : "",
                        list->left_out ? list->left_out[CSLCount(list->left_out) - 1] : "");
    hm_guard guard;
    hm_pool_guard(pool, &guard);
    ok = ok && build(mosaic, pool, error);
    hm_guard_end(&guard);
    if (ok)
        return mosaic;
    hm_mosaic_free(mosaic);
    return NULL;
}

void hm_mosaic_free(hm_mosaic *mosaic)
{
    if (!mosaic)
        return;
    for (char **file = mosaic->files; file && *file; file++)
        VSIUnlink(*file);
    for (size_t i = 0; mosaic->members && i < mosaic->list.count; i++)
        free(mosaic->members[i].bands);
    if (mosaic->index)
        CPLQuadTreeDestroy(mosaic->index);
    if (mosaic->description)
        GDALClose(mosaic->description);
    CSLDestroy(mosaic->files);
    hm_free_scene_list(&mosaic->list);
    free(mosaic->members);
    free(mosaic->windows);
    free(mosaic);
}

const hm_window **hm_mosaic_search(const hm_mosaic *mosaic, hm_window window, int *count)
{
    const CPLRectObj bounds = bounds_of(window);
    return (const hm_window **)CPLQuadTreeSearch(mosaic->index, &bounds, count);
}

bool hm_mosaic_meets(const hm_mosaic *mosaic, hm_window window)
{
    int count;
    CPLFree((void *)hm_mosaic_search(mosaic, window, &count));
    return count > 0;
}

hm_layout hm_mosaic_layout(const hm_mosaic *mosaic)
{
    int64_t offsets = 1 << 16;
    for (size_t i = 0; i < mosaic->list.count; i++)
        offsets |= mosaic->windows[i].x | mosaic->windows[i].y | mosaic->members[i].is_warped;
    const hm_scene_file *reference = &mosaic->list.scenes[mosaic->reference];
    GDALDatasetH dataset = hm_open_scene(reference->name, reference->siblings);
    hm_layout layout =
        hm_find_layout_of_scenes(dataset ? dataset : mosaic->description, offsets & -offsets);
    layout.bits = hm_declared_bits(GDALGetRasterBand(mosaic->description, 1));
    if (dataset)
        GDALClose(dataset);
    return layout;
}

bool hm_depend_on_mosaic(hm_dependencies *found, const hm_mosaic *mosaic, hm_error *error)
{
    const hm_band_options *options = &mosaic->options;
    const int *bands = options->bands.numbers;
    const char *shape =
        CPLSPrintf("%d %.17g %d %d %d %d %d", options->nodata.kind, options->nodata.value, bands[0],
                   bands[1], bands[2], options->red, options->nir);
    hm_extend_digest(&found->digest, shape, strlen(shape));
    const bool ok = hm_depend_on_scenes(found, &mosaic->list, error);
    found->vrt_depth += mosaic->files ? 2 : 0; /* a warp, and a mask made a band */
    return ok;
}

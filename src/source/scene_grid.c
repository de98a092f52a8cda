#include "source/scene_grid.h"

#include <math.h>
#include <string.h>

#include <cpl_string.h>
#include <gdal_utils.h>

#include "geo/gdal_error.h"
#include "source/warp.h"

enum { EDGE_STEPS = 32, EDGE_POINTS = 4 * EDGE_STEPS };
static const double slack = 0.01; /* pixels by which a scene may miss the grid and still be on it */

bool hm_choose_scene_grid(hm_scene_grid *grid, const hm_scene_file *reference, GDALDatasetH dataset,
                          hm_error *error)
{
    grid->reference = reference;
    hm_frame *frame = &grid->frame;
    bool ok = hm_frame_open(frame, dataset, 0, error);
    double *t = grid->transform;
    if (ok) {
        OSRExportToWktEx(frame->crs, &grid->crs, (const char *[]){"FORMAT=WKT2", NULL});
        memcpy(t, frame->forward, sizeof frame->forward);
    }
    if (ok && (frame->transformer || t[2] != 0 || t[4] != 0)) {
        void *transformer = GDALCreateGenImgProjTransformer2(dataset, NULL, NULL);
        int width, height;
        ok = (transformer && GDALSuggestedWarpOutput(dataset, GDALGenImgProjTransform, transformer,
                                                     t, &width, &height) == CE_None) ||
             hm_fail_gdal(error, "cannot place %s", grid->reference->name);
        if (transformer)
            GDALDestroyGenImgProjTransformer(transformer);
    }
    return ok;
}

static bool has_same_crs(const hm_scene_grid *grid, const hm_scene_file *file)
{
    return file->has_transform && grid->reference->has_transform &&
           memcmp(&file->crs, &grid->reference->crs, sizeof file->crs) == 0;
}

/* Most scenes are plainly on the grid, and need not be opened again. */
static bool place_plainly(const hm_scene_grid *grid, const hm_scene_file *file, hm_window *window)
{
    const double *own = file->transform, *t = grid->transform;
    const double x = (own[0] - t[0]) / t[1], y = (own[3] - t[3]) / t[5];
    if (!has_same_crs(grid, file) || own[2] != 0 || own[4] != 0 ||
        !(fmax(fabs(x), fabs(y)) < INT32_MAX / 2.0) ||
        (grid->frame.period > 0 && fabs(own[0] - t[0]) > grid->frame.period / 4))
        return false;
    *window = (hm_window){llround(x), llround(y), file->width, file->height};
    return fabs(x - round(x)) + fabs(own[1] / t[1] - 1) * file->width < slack &&
           fabs(y - round(y)) + fabs(own[5] / t[5] - 1) * file->height < slack;
}

/* Finds the scene's window on the grid, and aims the transformer at that window. */
static bool place(const hm_scene_grid *grid, hm_warp *warp, hm_window *window, bool *is_on_grid)
{
    const double width = GDALGetRasterXSize(warp->dataset);
    const double height = GDALGetRasterYSize(warp->dataset);
    double t[6], x[EDGE_POINTS], y[EDGE_POINTS], z[EDGE_POINTS] = {0};
    double columns[EDGE_POINTS], rows[EDGE_POINTS];
    for (int i = 0; i < EDGE_POINTS; i++) {
        const double along = (double)(i % EDGE_STEPS) / EDGE_STEPS;
        const int side = i / EDGE_STEPS;
        x[i] = columns[i] = width * (double[]){along, 1, 1 - along, 0}[side];
        y[i] = rows[i] = height * (double[]){0, along, 1, 1 - along}[side];
    }
    memcpy(t, grid->transform, sizeof t);
    GDALSetGenImgProjTransformerDstGeoTransform(warp->transformer, t);
    int placed[EDGE_POINTS] = {0};
    GDALGenImgProjTransform(warp->transformer, FALSE, EDGE_POINTS, x, y, z, placed);

    /* Across the antimeridian, a scene goes to the reference's side of the world. */
    const double turn = grid->frame.period / fabs(t[1]), first = x[0];
    double left = INFINITY, top = INFINITY, right = -INFINITY, bottom = -INFINITY;
    *is_on_grid = true;
    for (int i = 0; i < EDGE_POINTS; i++) {
        x[i] = turn > 0 ? remainder(x[i], turn) : x[i];
        if (!placed[i] || !(fabs(x[i]) < INT32_MAX / 2.0 && fabs(y[i]) < INT32_MAX / 2.0))
            return false;
        *is_on_grid &= fabs(x[i] - round(x[0]) - columns[i]) < slack &&
                       fabs(y[i] - round(y[0]) - rows[i]) < slack;
        left = fmin(left, x[i]), right = fmax(right, x[i]);
        top = fmin(top, y[i]), bottom = fmax(bottom, y[i]);
    }
    const int second = EDGE_STEPS, fourth = 3 * EDGE_STEPS; /* corners */
    warp->scale[0] = hypot(x[second] - x[0], y[second] - y[0]) / width;
    warp->scale[1] = hypot(x[fourth] - x[0], y[fourth] - y[0]) / height;
    left = floor(left + slack), top = floor(top + slack);
    *window = (hm_window){(int64_t)left, (int64_t)top, (int64_t)fmax(ceil(right - slack) - left, 1),
                          (int64_t)fmax(ceil(bottom - slack) - top, 1)};
    t[0] += (left + first - x[0]) * t[1];
    t[3] += top * t[5];
    GDALSetGenImgProjTransformerDstGeoTransform(warp->transformer, t);
    warp->width = (int)window->width;
    warp->height = (int)window->height;
    return true;
}

static int place_of(int band, const int *bands, int count)
{
    int place = 0;
    while (place < count && bands[place] != band)
        place++;
    return place;
}

/* A band that serves twice, as grey does for red, green and blue, is warped once. */
static int list_distinct(const int *bands, int count, int *distinct)
{
    int found = 0;
    for (int i = 0; i < count; i++)
        if (place_of(bands[i], distinct, found) == found)
            distinct[found++] = bands[i];
    return found;
}

static const char *add_file_in_memory(hm_mosaic *mosaic)
{
    char *path = hm_name_in_memory("vrt");
    mosaic->files = CSLAddString(mosaic->files, path);
    CPLFree(path);
    return mosaic->files[CSLCount(mosaic->files) - 1];
}

/* GDAL's warper ignores a mask if there is nodata too, but it heeds an alpha band. */
static GDALDatasetH with_mask_as_band(GDALDatasetH dataset, const char *path)
{
    char **words = NULL;
    for (int number = 1; number <= GDALGetRasterCount(dataset); number++)
        words = CSLAppendPrintf(CSLAddString(words, "-b"), "%d", number);
    words = CSLAddString(CSLAddString(words, "-b"), "mask");
    GDALTranslateOptions *options = GDALTranslateOptionsNew(words, NULL);
    GDALDatasetH copy = GDALTranslate(path, dataset, options, NULL);
    GDALTranslateOptionsFree(options);
    CSLDestroy(words);
    if (copy)
        GDALFlushCache(copy);
    return copy;
}

/* Tells the warp what makes a pixel invalid. It may get another dataset, for GDALClose(). */
static void find_invalid(hm_mosaic *mosaic, const hm_scene_file *file, hm_warp *warp,
                         double *nodata)
{
    const hm_nodata_option *option = &mosaic->options.nodata;
    if (option->kind == HM_NODATA_NONE)
        return;
    warp->nodata = nodata;
    for (int i = 0, found = TRUE; i < warp->band_count; i++) {
        GDALRasterBandH band = GDALGetRasterBand(warp->dataset, warp->bands[i]);
        nodata[i] = option->kind == HM_NODATA_VALUE ? option->value
                                                    : GDALGetRasterNoDataValue(band, &found);
        warp->nodata = found ? warp->nodata : NULL;
    }
    warp->alpha = file->all_bands > file->band_count ? file->all_bands : 0;
    if (hm_has_shared_mask(GDALGetRasterBand(warp->dataset, warp->bands[0]), *option)) {
        warp->dataset = with_mask_as_band(warp->dataset, add_file_in_memory(mosaic));
        warp->alpha = file->all_bands + 1;
    }
}

/* Takes over the transformer. */
static bool warp_member(hm_mosaic *mosaic, size_t number, int band_count, hm_warp warp,
                        hm_error *error)
{
    const hm_scene_file *file = &mosaic->list.scenes[number];
    hm_mosaic_member *member = &mosaic->members[number];
    GDALDatasetH scene = warp.dataset;
    int *distinct = CPLCalloc(band_count, sizeof *distinct);
    double *nodata = CPLCalloc(band_count, sizeof *nodata);
    warp.bands = distinct;
    warp.band_count = list_distinct(member->bands, band_count, distinct);
    find_invalid(mosaic, file, &warp, nodata);
    member->is_warped = true;
    member->any_plane = (hm_plane){0};
    member->raster =
        (hm_raster){member->raster.pool, add_file_in_memory(mosaic), file->name,
                    .width = warp.width, .height = warp.height,      .band_count = warp.band_count};
    for (int i = 0; i < band_count; i++)
        member->bands[i] = place_of(member->bands[i], distinct, warp.band_count) + 1;
    const bool ok = warp.dataset ? hm_write_warp(&warp, member->raster.name, error)
                                 : hm_fail_gdal(error, "cannot warp %s", file->name);
    if (!warp.dataset)
        GDALDestroyGenImgProjTransformer(warp.transformer);
    else if (warp.dataset != scene)
        GDALClose(warp.dataset);
    CPLFree(nodata);
    CPLFree(distinct);
    return ok;
}

bool hm_place_scene(const hm_scene_grid *grid, hm_mosaic *mosaic, size_t number, int band_count,
                    hm_error *error)
{
    const hm_scene_file *file = &mosaic->list.scenes[number];
    if (place_plainly(grid, file, &mosaic->windows[number]))
        return true;
    char **options = CSLSetNameValue(NULL, "DST_SRS", grid->crs);
    hm_warp warp = {.dataset = hm_open_scene(file->name, file->siblings), .method = GRA_Bilinear};
    if (warp.dataset)
        warp.transformer = GDALCreateGenImgProjTransformer2(warp.dataset, NULL, options);
    CSLDestroy(options);
    bool is_on_grid = false;
    bool ok = (warp.transformer || hm_fail_gdal(error, "cannot place %s", file->name)) &&
              (has_same_crs(grid, file) || hm_check_datum(warp.dataset, grid->frame.crs, error)) &&
              (place(grid, &warp, &mosaic->windows[number], &is_on_grid) ||
               hm_fail(error, "%s lies too far from %s to share its grid: map them apart",
                       file->name, grid->reference->name));
    if (ok && !is_on_grid)
        ok = warp_member(mosaic, number, band_count, warp, error);
    else if (warp.transformer)
        GDALDestroyGenImgProjTransformer(warp.transformer);
    if (warp.dataset)
        GDALClose(warp.dataset);
    return ok;
}

#include "source/mosaic.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "geo/frame.h"
#include "geo/gdal_error.h"
#include "source/mosaic_vrt.h"
#include "source/selection.h"
#include "source/warp.h"

enum { EDGE_STEPS = 32, EDGE_POINTS = 4 * EDGE_STEPS };
static const double slack = 0.01; /* pixels by which a scene may miss the grid and still be on it */

typedef struct builder {
    hm_mosaic *mosaic;
    const hm_band_options *options;
    const hm_scene_file *reference; /* the scene whose grid the mosaic continues */
    bool by_colour; /* the bands are each scene's red, green and blue, and not its first few */
    bool has_nir;   /* and then its near infrared */
    double period;  /* of the CRS */
    hm_mosaic_plan plan;
    hm_error *error;
} builder;

static int by_pixel_size(const void *a, const void *b)
{
    const hm_scene_file *first = a, *second = b;
    /* In steps of 5%, so that the scale of a projection does not order equal scenes. */
    const double finer = round(20 * log(second->pixel_size)) - round(20 * log(first->pixel_size));
    return finer != 0 ? (finer > 0) - (finer < 0) : strcmp(first->name, second->name);
}

/* Colour lies on grey, then fine pixels on coarse ones, then later names on earlier ones. */
static int from_the_bottom(const void *a, const void *b)
{
    const hm_scene_file *first = a, *second = b;
    const int colour = (first->band_count >= 3) - (second->band_count >= 3);
    return colour ? colour : by_pixel_size(a, b);
}

/* The median by area, so that neither a drone's patch nor one coarse scene sets the grid. */
static const char *median_scene(hm_scene_list *list)
{
    qsort(list->scenes, list->count, sizeof *list->scenes, by_pixel_size);
    double half = 0;
    for (size_t i = 0; i < list->count; i++)
        half += list->scenes[i].area / 2;
    size_t place = list->count - 1;
    for (double finer = 0; place > 0 && (finer += list->scenes[place].area) < 0.999 * half;)
        place--;
    return list->scenes[place].name;
}

static bool choose_grid(builder *self, GDALDatasetH dataset)
{
    hm_frame frame;
    bool ok = hm_frame_open(&frame, dataset, 0, self->error);
    double *t = self->plan.transform;
    if (ok) {
        OSRExportToWktEx(frame.crs, &self->plan.crs, (const char *[]){"FORMAT=WKT2", NULL});
        self->period = frame.period;
        memcpy(t, frame.forward, sizeof frame.forward);
    }
    if (ok && (frame.transformer || t[2] != 0 || t[4] != 0)) {
        void *transformer = GDALCreateGenImgProjTransformer2(dataset, NULL, NULL);
        int width, height;
        ok = (transformer && GDALSuggestedWarpOutput(dataset, GDALGenImgProjTransform, transformer,
                                                     t, &width, &height) == CE_None) ||
             hm_fail_gdal(self->error, "cannot place %s", self->reference->name);
        if (transformer)
            GDALDestroyGenImgProjTransformer(transformer);
    }
    hm_frame_close(&frame);
    return ok;
}

static void choose_layout(builder *self)
{
    const hm_scene_list *list = &self->mosaic->list;
    const hm_band_options *options = self->options;
    const bool numbered = options->bands.count || options->red || options->nir;
    self->plan.band_count = self->reference->band_count;
    for (const hm_scene_file *scene = list->scenes; scene < list->scenes + list->count; scene++) {
        self->by_colour |= !numbered && memcmp(&scene->layout, &self->reference->layout,
                                               sizeof scene->layout) != 0;
        self->plan.band_count = (int)hm_min(self->plan.band_count, scene->band_count);
    }
    self->has_nir = self->by_colour;
    if (self->by_colour)
        self->plan.band_count = 4;
}

static bool choose_bands(builder *self, const hm_source *source, const hm_scene_file *scene,
                         int *bands)
{
    const hm_band_options *options = self->options;
    hm_selection selection;
    if (!self->by_colour) {
        int last = (int)hm_max(options->red, options->nir);
        for (int i = 0; i < options->bands.count; i++)
            last = (int)hm_max(last, options->bands.numbers[i]);
        for (int i = 0; i < self->plan.band_count; i++)
            bands[i] = i + 1;
        return last <= scene->band_count ||
               hm_fail(self->error,
                       "%s has no band %d: band numbers hold for every scene, so map scenes of "
                       "another kind apart",
                       scene->name, last);
    }
    hm_error ignored;
    const bool has_nir = hm_choose_bands(source, options, HM_SELECT_NDVI, &selection, &ignored);
    bands[3] = has_nir ? selection.planes[1].band : 1;
    self->has_nir &= has_nir;
    if (!hm_choose_bands(source, options, HM_SELECT_GREY, &selection, self->error))
        return false;
    for (int i = 0; i < 3; i++)
        bands[i] = selection.planes[i % selection.grey_count].band;
    return true;
}

static bool check_values(builder *self, GDALDatasetH dataset, const char *name, const int *bands)
{
    GDALRasterBandH band = GDALGetRasterBand(dataset, bands[0]);
    GDALRasterBandH other = GDALGetRasterBand(self->plan.reference, 1);
    self->plan.bits = (int)hm_max(self->plan.bits, hm_declared_bits(band));
    if (GDALGetRasterDataType(band) != GDALGetRasterDataType(other))
        return hm_fail(self->error,
                       "%s is %s and %s is %s, so their brightness cannot be matched: map them "
                       "apart, or convert one with gdal_translate -scale -ot %s",
                       name, GDALGetDataTypeName(GDALGetRasterDataType(band)),
                       self->reference->name, GDALGetDataTypeName(GDALGetRasterDataType(other)),
                       GDALGetDataTypeName(GDALGetRasterDataType(other)));
    return (GDALGetRasterScale(band, NULL) == GDALGetRasterScale(other, NULL) &&
            GDALGetRasterOffset(band, NULL) == GDALGetRasterOffset(other, NULL)) ||
           hm_fail(self->error,
                   "%s and %s differ in their bands' scale or offset: map them apart, or apply "
                   "those with gdal_translate -unscale -ot Float32",
                   name, self->reference->name);
}

/* Finds the scene's window on the grid, and aims the transformer at that window. */
static bool place(const builder *self, hm_warp *warp, hm_window *window, bool *is_on_grid)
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
    memcpy(t, self->plan.transform, sizeof t);
    GDALSetGenImgProjTransformerDstGeoTransform(warp->transformer, t);
    int placed[EDGE_POINTS] = {0};
    GDALGenImgProjTransform(warp->transformer, FALSE, EDGE_POINTS, x, y, z, placed);

    /* Across the antimeridian, a scene goes to the reference's side of the world. */
    const double turn = self->period / fabs(t[1]), first = x[0];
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

/* Tells the warp what makes a pixel invalid, and gives whether anything can. */
static bool find_gaps(const builder *self, const hm_scene_file *scene, hm_warp *warp,
                      double *nodata)
{
    const hm_nodata_option *option = &self->options->nodata;
    GDALRasterBandH first = GDALGetRasterBand(warp->dataset, warp->bands[0]);
    const bool floats = GDALDataTypeIsFloating(GDALGetRasterDataType(first));
    if (option->kind == HM_NODATA_NONE)
        return floats;
    warp->nodata = nodata;
    for (int i = 0, found = TRUE; i < warp->band_count; i++) {
        GDALRasterBandH band = GDALGetRasterBand(warp->dataset, warp->bands[i]);
        nodata[i] = option->kind == HM_NODATA_VALUE ? option->value
                                                    : GDALGetRasterNoDataValue(band, &found);
        warp->nodata = found ? warp->nodata : NULL;
    }
    if (GDALGetRasterCount(warp->dataset) > scene->band_count)
        warp->alpha = scene->band_count + 1;
    return floats || warp->nodata || warp->alpha || GDALGetMaskFlags(first) == GMF_PER_DATASET;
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

static bool add_member(builder *self, const hm_scene_file *scene, GDALDatasetH dataset,
                       hm_mosaic_member *member)
{
    char **options = CSLSetNameValue(NULL, "DST_SRS", self->plan.crs);
    CPLErrorReset();
    hm_warp warp = {
        .dataset = dataset,
        .transformer = GDALCreateGenImgProjTransformer2(dataset, NULL, options),
    };
    CSLDestroy(options);
    if (!warp.transformer)
        return hm_fail_gdal(self->error, "cannot place %s", scene->name);
    bool is_on_grid = false;
    int *distinct = CPLCalloc(self->plan.band_count, sizeof *distinct);
    warp.bands = distinct;
    warp.band_count = list_distinct(member->bands, self->plan.band_count, distinct);
    double *nodata = CPLCalloc(warp.band_count, sizeof *nodata);
    bool ok = place(self, &warp, &member->window, &is_on_grid) ||
              hm_fail(self->error, "%s lies too far from %s to share its grid: map them apart",
                      scene->name, self->reference->name);
    member->name = scene->name;
    member->is_warped = ok && (find_gaps(self, scene, &warp, nodata) || !is_on_grid);
    if (member->is_warped) {
        char *path = hm_name_in_memory("vrt");
        char **files = self->mosaic->files = CSLAddString(self->mosaic->files, path);
        member->name = files[CSLCount(files) - 1];
        warp.method = is_on_grid ? GRA_NearestNeighbour : GRA_Bilinear;
        ok = hm_write_warp(&warp, path, self->error);
        CPLFree(path);
        for (int i = 0; i < self->plan.band_count; i++)
            member->bands[i] = place_of(member->bands[i], distinct, warp.band_count) + 1;
    } else {
        GDALDestroyGenImgProjTransformer(warp.transformer);
    }
    CPLFree(nodata);
    CPLFree(distinct);
    return ok;
}

static bool add_scene(builder *self, const hm_scene_file *scene, hm_mosaic_member *member)
{
    member->bands = hm_allocate(self->plan.band_count, sizeof *member->bands, self->error);
    hm_source *source = member->bands ? hm_source_open(scene->name, NULL, self->error) : NULL;
    const bool ok = source && choose_bands(self, source, scene, member->bands) &&
                    check_values(self, hm_source_dataset(source), scene->name, member->bands) &&
                    add_member(self, scene, hm_source_dataset(source), member);
    hm_source_release(source);
    return ok;
}

static CPLRectObj bounds_of(hm_window w)
{
    return (CPLRectObj){(double)w.x, (double)w.y, (double)(w.x + w.width),
                        (double)(w.y + w.height)};
}

static void index_scenes(hm_mosaic *mosaic, const hm_mosaic_plan *plan)
{
    const hm_window box = hm_mosaic_box(plan);
    mosaic->index =
        CPLQuadTreeCreate(&(CPLRectObj){0, 0, (double)box.width, (double)box.height}, NULL);
    double covered = 0;
    for (size_t i = 0; i < plan->count; i++) {
        const hm_window w = plan->members[i].window;
        const CPLRectObj bounds =
            bounds_of((hm_window){w.x - box.x, w.y - box.y, w.width, w.height});
        CPLQuadTreeInsertWithBounds(mosaic->index, &mosaic->list.scenes[i], &bounds);
        covered += (double)hm_window_area(w);
    }
    mosaic->has_gaps = covered < 0.9 * (double)hm_window_area(box);
}

bool hm_mosaic_meets(const hm_mosaic *mosaic, hm_window window)
{
    const CPLRectObj bounds = bounds_of(window);
    int count;
    CPLFree((void *)CPLQuadTreeSearch(mosaic->index, &bounds, &count));
    return count > 0;
}

static bool build(builder *self)
{
    hm_scene_list *list = &self->mosaic->list;
    const char *median = median_scene(list);
    qsort(list->scenes, list->count, sizeof *list->scenes, from_the_bottom);
    for (self->reference = list->scenes; self->reference->name != median;)
        self->reference++;
    choose_layout(self);

    hm_mosaic_plan *plan = &self->plan;
    plan->members = hm_allocate(list->count, sizeof *plan->members, self->error);
    hm_source *reference = plan->members ? hm_source_open(median, NULL, self->error) : NULL;
    bool ok = reference && choose_grid(self, plan->reference = hm_source_dataset(reference));
    for (; ok && plan->count < list->count; plan->count++)
        ok = add_scene(self, &list->scenes[plan->count], &plan->members[plan->count]);
    plan->by_colour = self->by_colour;
    if (self->by_colour && !self->has_nir)
        plan->band_count = 3;
    ok = ok && hm_write_mosaic_vrt(plan, self->mosaic->path, self->error);
    if (ok)
        index_scenes(self->mosaic, plan);

    hm_source_release(reference);
    for (size_t i = 0; i < plan->count; i++)
        free(plan->members[i].bands);
    free(plan->members);
    CPLFree(plan->crs);
    return ok;
}

hm_mosaic *hm_mosaic_create(const char *name, const char *title, const hm_band_options *options,
                            hm_error *error)
{
    hm_mosaic *mosaic = hm_allocate(1, sizeof *mosaic, error);
    if (!mosaic)
        return NULL;
    mosaic->path = hm_name_in_memory("vrt");
    mosaic->files = CSLAddString(NULL, mosaic->path);
    const int *bands = options->bands.numbers;
    const char *shape =
        CPLSPrintf("%d %.17g %d %d %d %d %d", options->nodata.kind, options->nodata.value, bands[0],
                   bands[1], bands[2], options->red, options->nir);
    mosaic->digest = hm_sha256(shape, strlen(shape));

    hm_scene_list *list = &mosaic->list;
    bool ok = hm_list_scenes(name, options, list, error);
    if (ok && list->count == 0)
        ok = hm_fail_as(error, HM_ERROR_OPEN, "there is no georeferenced image in %s%s%s", title,
                        list->left_out ? ": " : "", list->left_out ? list->left_out[0] : "");
    if (ok && build(&(builder){.mosaic = mosaic, .options = options, .error = error}))
        return mosaic;
    hm_mosaic_free(mosaic);
    return NULL;
}

void hm_mosaic_free(hm_mosaic *mosaic)
{
    if (!mosaic)
        return;
    for (char **file = mosaic->files; *file; file++)
        VSIUnlink(*file);
    if (mosaic->index)
        CPLQuadTreeDestroy(mosaic->index);
    CSLDestroy(mosaic->files);
    CPLFree(mosaic->path);
    hm_free_scene_list(&mosaic->list);
    free(mosaic);
}

bool hm_depend_on_mosaic(hm_dependencies *found, const hm_mosaic *mosaic, hm_error *error)
{
    hm_extend_digest(&found->digest, &mosaic->digest, sizeof mosaic->digest);
    bool ok = true;
    for (size_t i = 0; ok && i < mosaic->list.count; i++)
        ok = hm_depend_on_name(found, mosaic->list.scenes[i].name, error);
    found->vrt_depth += 2; /* the mosaic, and a warp */
    return ok;
}

#include "source/scene_file.h"

#include <math.h>
#include <string.h>

#include <cpl_string.h>

#include "geo/ground.h"
#include "source/layout.h"

GDALDatasetH hm_open_scene(const char *name, CSLConstList siblings)
{
    CPLErrorReset();
    return GDALOpenEx(name, GDAL_OF_RASTER | GDAL_OF_INTERNAL, NULL, NULL,
                      (const char *const *)siblings);
}

int hm_count_picture_bands(GDALDatasetH dataset, const hm_band_options *options)
{
    const int last = GDALGetRasterCount(dataset);
    GDALRasterBandH band = GDALGetRasterBand(dataset, last);
    const char *description = GDALGetDescription(band);
    bool is_data = last == 1 || GDALGetRasterColorInterpretation(band) != GCI_AlphaBand ||
                   (*description && !EQUAL(description, "alpha")) || options->red == last ||
                   options->nir == last;
    for (int i = 0; i < options->bands.count; i++)
        is_data |= options->bands.numbers[i] == last;
    return is_data ? last : last - 1;
}

static hm_digest digest_layout(GDALDatasetH dataset, int band_count)
{
    hm_digest digest = {0};
    for (int number = 1; number <= band_count; number++) {
        GDALRasterBandH band = GDALGetRasterBand(dataset, number);
        const GDALColorInterp colour = GDALGetRasterColorInterpretation(band);
        hm_extend_digest(&digest, &colour, sizeof colour);
        hm_extend_digest(&digest, GDALGetDescription(band), strlen(GDALGetDescription(band)));
    }
    return digest;
}

static bool has_alpha(GDALDatasetH dataset)
{
    bool found = false;
    for (int i = 1; i <= GDALGetRasterCount(dataset); i++)
        found |= GDALGetRasterColorInterpretation(GDALGetRasterBand(dataset, i)) == GCI_AlphaBand;
    return found;
}

static void describe_bands(hm_scene_file *file, GDALDatasetH dataset, const hm_tiff_header *tiff,
                           const hm_band_options *options)
{
    GDALRasterBandH first = GDALGetRasterBand(dataset, 1);
    file->all_bands = GDALGetRasterCount(dataset);
    file->band_count = hm_count_picture_bands(dataset, options);
    file->layout = digest_layout(dataset, file->band_count);
    hm_selection selection;
    hm_error ignored;
    if (hm_select_bands(dataset, "", options, HM_SELECT_GREY, &selection, &ignored)) {
        for (int i = 0; i < 3; i++)
            file->colours[i] = selection.planes[i % selection.grey_count].band;
        first = GDALGetRasterBand(dataset, file->colours[0]);
        if (tiff->is_known && tiff->has_one_image && !selection.mask_count && !has_alpha(dataset))
            file->any_plane = selection.planes[0];
    }
    if (hm_select_bands(dataset, "", options, HM_SELECT_NDVI, &selection, &ignored))
        file->colours[3] = selection.planes[1].band;
    file->type = GDALGetRasterDataType(first);
    file->bits = hm_declared_bits(first);
    file->scale = GDALGetRasterScale(first, NULL);
    file->offset = GDALGetRasterOffset(first, NULL);
}

static bool has_keys_of(const hm_tiff_header *a, const hm_tiff_header *b)
{
    return a->is_known && b->is_known && memcmp(&a->keys, &b->keys, sizeof a->keys) == 0;
}

static bool has_crs_of(GDALDatasetH dataset, const hm_frame *frame)
{
    OGRSpatialReferenceH crs = GDALGetSpatialRef(dataset);
    return crs && OSRIsSame(crs, frame->crs);
}

/* Gives a frame another grid in the same CRS, if it can. */
static bool move_frame(hm_frame *frame, double t[6], int width, int height)
{
    if (!frame->crs || frame->transformer || (t[0] == 0 && t[3] == 0) ||
        !GDALInvGeoTransform(t, frame->inverse))
        return false;
    memcpy(frame->forward, t, sizeof frame->forward);
    frame->width = width;
    frame->height = height;
    frame->centre_x = t[0] + (t[1] * width + t[2] * height) / 2;
    return true;
}

static hm_digest digest_crs(OGRSpatialReferenceH crs)
{
    char *text = NULL;
    OSRExportToWktEx(crs, &text, (const char *[]){"FORMAT=WKT2", NULL});
    const hm_digest digest = hm_sha256(text, strlen(text));
    CPLFree(text);
    return digest;
}

static CPLRectObj box_in_degrees(const hm_frame *frame)
{
    double x[] = {0, frame->width, 0, frame->width}, y[] = {0, 0, frame->height, frame->height};
    hm_frame_to_crs(frame, 4, x, y);
    OCTTransform(frame->to_angles, 4, x, y, NULL);
    const double degrees = frame->radians * 180 / M_PI, first = x[0] * degrees;
    CPLRectObj box = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int i = 0; i < 4; i++) {
        const double east = first + remainder(x[i] * degrees - first, 360), north = y[i] * degrees;
        box = (CPLRectObj){fmin(box.minx, east), fmin(box.miny, north), fmax(box.maxx, east),
                           fmax(box.maxy, north)};
    }
    return box;
}

static void describe_place(hm_scene_file *file, const hm_frame *frame)
{
    const double area = hm_ground_pixel_area(frame, file->width / 2.0, file->height / 2.0);
    file->pixel_size = area > 0 ? sqrt(area) : 0;
    file->box = box_in_degrees(frame);
    file->has_transform = !frame->transformer;
    memcpy(file->transform, frame->forward, sizeof file->transform);
}

void hm_describe_scene_file(hm_scene_file *file, GDALDatasetH dataset, hm_tiff_header tiff,
                            const hm_band_options *options, hm_last_scene *last)
{
    file->width = GDALGetRasterXSize(dataset);
    file->height = GDALGetRasterYSize(dataset);
    tiff.is_known &= GDALGetDatasetDriver(dataset) == GDALGetDriverByName("GTiff");
    describe_bands(file, dataset, &tiff, options);

    hm_frame *frame = &last->frame;
    hm_error ignored;
    double t[6];
    if (GDALGetGeoTransform(dataset, t) == CE_None &&
        move_frame(frame, t, file->width, file->height) &&
        (has_keys_of(&tiff, &last->tiff) || has_crs_of(dataset, frame))) {
        file->crs = last->file.crs;
    } else {
        hm_frame_close(frame);
        if (!hm_frame_open(frame, dataset, 0, &ignored) || !frame->georeferenced ||
            !frame->to_angles) {
            hm_frame_close(frame);
            return;
        }
        file->crs = digest_crs(frame->crs);
    }
    describe_place(file, frame);
    last->tiff = tiff;
    last->file = *file;
    last->is_pattern =
        file->transform[0] == tiff.tie_point[0] && file->transform[3] == tiff.tie_point[1];
}

bool hm_describe_by_pattern(hm_scene_file *file, hm_tiff_header tiff, hm_last_scene *last)
{
    hm_scene_file copy = last->file;
    copy.name = file->name, copy.siblings = file->siblings;
    copy.transform[0] = tiff.tie_point[0], copy.transform[3] = tiff.tie_point[1];
    if (!last->is_pattern || isnan(tiff.tie_point[0]) || !has_keys_of(&tiff, &last->tiff) ||
        memcmp(&tiff.others, &last->tiff.others, sizeof tiff.others) != 0 ||
        !move_frame(&last->frame, copy.transform, copy.width, copy.height))
        return false;
    describe_place(&copy, &last->frame);
    if (copy.pixel_size > 0)
        *file = copy;
    return copy.pixel_size > 0;
}

void hm_free_scene_file(hm_scene_file *file)
{
    CPLFree(file->name);
    CPLFree(file->why_unfit);
    CSLDestroy(file->siblings);
}

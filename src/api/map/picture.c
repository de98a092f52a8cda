#include "api/map/picture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "base/context.h"

#include "geo/gdal_error.h"
#include "geo/geometry.h"
#include "geo/ground.h"
#include "source/warp.h"

enum {
    OVERVIEW_SIDE = 1200,
    CLOSE_UP_SIDE = 640,
    MOST_PIXELS_READ = 1 << 27, /* a larger overview shows only which land was seen */
    PIXELS_AT_ONCE = 1 << 22,
    SUBPIXELS = 10 /* paths have whole coordinates, which no locale alters */
};
static const uint8_t unseen_colour[3] = {200, 200, 210}, seen_colour[3] = {96, 112, 84};

typedef struct picture {
    FILE *page;
    const hm_district *district;
    hm_frame frame;      /* the imagery's */
    hm_window window;    /* of the imagery */
    double across, down; /* metres along one of its pixels */
    int64_t step;        /* its pixels along one of the picture's */
    int width, height;
    float *sums; /* for each pixel: red, green and blue from 0 to 255, and how many were added */
} picture;

static bool add_strip(picture *self, const hm_selection *selection, hm_window strip,
                      hm_error *error)
{
    const hm_product *product = hm_district_product(self->district);
    const hm_range *range = product->resolved.range;
    const size_t count = hm_window_area(strip), size = GDALGetDataTypeSizeBytes(selection->type);
    float *values = hm_allocate(count, sizeof *values + 1, error);
    if (!values)
        return false;
    char *planes = CPLMalloc(count * size * selection->count);
    uint8_t *valid = (uint8_t *)(values + count);
    const bool ok = hm_selection_read(product->source, selection, strip, planes, valid, error);
    if (ok)
        hm_selection_mark_invalid(selection, planes, count, valid);
    const float gain = (float)(255 / (range->high - range->low));
    for (int colour = 0; ok && colour < 3; colour++) {
        GDALCopyWords64(planes + colour % selection->grey_count * count * size, selection->type,
                        (int)size, values, GDT_Float32, sizeof *values, (GPtrDiff_t)count);
        for (int64_t y = 0, i = 0; y < strip.height; y++) {
            float *sum =
                self->sums + 4 * ((strip.y + y - self->window.y) / self->step * self->width);
            for (int64_t x = 0; x < strip.width; sum += 4)
                for (const int64_t end = hm_min(x + self->step, strip.width); x < end; x++, i++) {
                    sum[colour] += valid[i] ? (values[i] - (float)range->low) * gain : 0;
                    sum[3] += valid[i] && colour == 0 ? 1.f : 0.f;
                }
        }
    }
    CPLFree(planes);
    free(values);
    return ok;
}

static bool add_imagery(picture *self, hm_error *error)
{
    const hm_product *product = hm_district_product(self->district);
    hm_selection selection;
    bool ok = hm_choose_bands(product->source, &product->options.imagery, HM_SELECT_GREY,
                              &selection, error);
    const hm_window w = self->window;
    const int64_t rows = hm_round_up(hm_divide_up(PIXELS_AT_ONCE, w.width), 64);
    for (int64_t y = 0; ok && y < w.height; y += rows)
        ok = hm_keep_going(error) &&
             add_strip(self, &selection,
                       (hm_window){w.x, w.y + y, w.width, hm_min(rows, w.height - y)}, error);
    return ok;
}

static bool add_seen_land(picture *self, hm_error *error)
{
    GDALDatasetH map = self->district->settlement.dataset;
    if (GDALRasterIO(GDALGetMaskBand(GDALGetRasterBand(map, 1)), GF_Read, 0, 0,
                     GDALGetRasterXSize(map), GDALGetRasterYSize(map), self->sums + 3, self->width,
                     self->height, GDT_Float32, 4 * sizeof(float),
                     self->width * 4 * (int)sizeof(float)) != CE_None)
        return hm_fail_gdal(error, "cannot read the map");
    for (int i = 0; i < self->width * self->height; i++)
        for (int colour = 0; colour < 3; colour++)
            self->sums[4 * i + colour] = self->sums[4 * i + 3] * (float)seen_colour[colour];
    return true;
}

static bool write_jpeg(picture *self, hm_error *error)
{
    for (float *sum = self->sums; sum < self->sums + 4 * self->width * self->height; sum += 4)
        for (int colour = 0; colour < 3; colour++)
            sum[colour] = sum[3] > 0 ? sum[colour] / sum[3] : (float)unseen_colour[colour];
    char *path = hm_name_in_memory("jpg");
    CPLErrorReset();
    GDALDatasetH jpeg = NULL, pixels = GDALCreate(GDALGetDriverByName("MEM"), "", self->width,
                                                  self->height, 3, GDT_Byte, NULL);
    if (pixels &&
        GDALDatasetRasterIO(pixels, GF_Write, 0, 0, self->width, self->height, self->sums,
                            self->width, self->height, GDT_Float32, 3, NULL, 4 * sizeof(float),
                            self->width * 4 * (int)sizeof(float), sizeof(float)) == CE_None)
        jpeg = GDALCreateCopy(GDALGetDriverByName("JPEG"), path, pixels, FALSE, NULL, NULL, NULL);
    if (pixels)
        GDALClose(pixels);
    if (jpeg) {
        GDALClose(jpeg);
        vsi_l_offset size;
        const GByte *bytes = VSIGetMemFileBuffer(path, &size, FALSE);
        char *text = CPLBase64Encode((int)size, bytes);
        fprintf(self->page,
                "<image width='%d' height='%d' preserveAspectRatio='none' "
                "href='data:image/jpeg;base64,%s'/>\n",
                self->width * SUBPIXELS, self->height * SUBPIXELS, text);
        CPLFree(text);
    }
    VSIUnlink(path);
    CPLFree(path);
    return jpeg || hm_fail_gdal(error, "cannot draw the report's pictures");
}

/* Opens the <svg>, in the proportions of the ground. */
static bool begin(picture *self, hm_window window, int side, const char *label, hm_error *error)
{
    self->window = window;
    self->step = hm_divide_up(hm_max(window.width, window.height), side);
    self->width = (int)hm_divide_up(window.width, self->step);
    self->height = (int)hm_divide_up(window.height, self->step);
    fprintf(self->page,
            "<svg role='img' aria-label='%s' viewBox='0 0 %d %d' preserveAspectRatio='none' "
            "style='--shape:calc(%ld/1000)'>\n",
            label, self->width * SUBPIXELS, self->height * SUBPIXELS,
            lround(fmax(1000 * self->width * self->across / (self->height * self->down), 1)));
    self->sums = hm_allocate((size_t)self->width * self->height, 4 * sizeof(float), error);
    return self->sums &&
           (hm_window_area(window) > MOST_PIXELS_READ ? add_seen_land(self, error)
                                                      : add_imagery(self, error)) &&
           write_jpeg(self, error);
}

/* A vertex within half a pixel of the last is dropped. What is smaller than that becomes a dot. */
static void write_rings(const picture *self, OGRGeometryH geometry,
                        OGRCoordinateTransformationH transform)
{
    for (int i = 0; i < OGR_G_GetGeometryCount(geometry); i++)
        write_rings(self, OGR_G_GetGeometryRef(geometry, i), transform);
    if (OGR_G_GetDimension(geometry) != 1 || OGR_G_GetGeometryCount(geometry) > 0)
        return;
    const double scale = (double)SUBPIXELS / (double)self->step;
    double last_x = NAN, last_y = NAN;
    for (int i = 0; i < OGR_G_GetPointCount(geometry); i++) {
        double x = OGR_G_GetX(geometry, i), y = OGR_G_GetY(geometry, i);
        if (transform)
            hm_transform_points(transform, 1, &x, &y);
        hm_frame_to_pixels(&self->frame, 1, &x, &y);
        x = (x - (double)self->window.x) * scale;
        y = (y - (double)self->window.y) * scale;
        if (!isfinite(x + y) || hypot(x - last_x, y - last_y) < SUBPIXELS / 2.0)
            continue;
        fprintf(self->page, "%c%.0f %.0f", isnan(last_x) ? 'M' : ' ', x, y);
        last_x = x, last_y = y;
    }
    if (!isnan(last_x))
        fputc('z', self->page);
}

static void filter_by_window(const picture *self, OGRLayerH layer)
{
    const hm_window w = self->window;
    double x[4], y[4];
    for (int i = 0; i < 4; i++) {
        x[i] = (double)(w.x + (i & 1) * w.width);
        y[i] = (double)(w.y + (i >> 1) * w.height);
    }
    hm_frame_to_crs(&self->frame, 4, x, y);
    OGR_L_SetSpatialFilterRect(
        layer, fmin(fmin(x[0], x[1]), fmin(x[2], x[3])), fmin(fmin(y[0], y[1]), fmin(y[2], y[3])),
        fmax(fmax(x[0], x[1]), fmax(x[2], x[3])), fmax(fmax(y[0], y[1]), fmax(y[2], y[3])));
}

/* One path, of the layer's features of that type, or with NULL of all. */
static bool draw_layer(const picture *self, const char *name, const char *type, hm_error *error)
{
    OGRLayerH layer = GDALDatasetGetLayerByName(self->district->layers, name);
    OGRCoordinateTransformationH transform = NULL;
    if (!layer)
        return true;
    if (!hm_crs_transform(hm_known_crs(OGR_L_GetSpatialRef(layer)), self->frame.crs, &transform,
                          error))
        return false;
    if (!transform)
        filter_by_window(self, layer);
    OGR_L_SetAttributeFilter(layer, type ? CPLSPrintf("type = '%s'", type) : NULL);
    OGR_L_ResetReading(layer);
    fprintf(self->page, "<path class='%s' d='", type ? type : name);
    for (OGRFeatureH feature; (feature = OGR_L_GetNextFeature(layer)); OGR_F_Destroy(feature))
        if (OGR_F_GetGeometryRef(feature))
            write_rings(self, OGR_F_GetGeometryRef(feature), transform);
    fputs("'/>\n", self->page);
    OGR_L_SetSpatialFilter(layer, NULL);
    OGR_L_SetAttributeFilter(layer, NULL);
    if (transform)
        OCTDestroyCoordinateTransformation(transform);
    return true;
}

static bool open_picture(picture *self, FILE *page, const hm_district *district, hm_error *error)
{
    const hm_product *product = hm_district_product(district);
    *self = (picture){.page = page, .district = district, .across = 1, .down = 1};
    if (!hm_frame_open(&self->frame, hm_source_dataset(product->source),
                       product->resolved.pixel_size, error))
        return false;
    double m[6];
    if (hm_ground_metres(&self->frame, self->frame.width / 2.0, self->frame.height / 2.0, m)) {
        self->across = hypot(m[1], m[4]);
        self->down = hypot(m[2], m[5]);
    }
    return true;
}

static bool finish(picture *self, bool ok, hm_error *error)
{
    for (int type = 0; ok && type < HM_SETTLEMENT_TYPES; type++)
        ok = draw_layer(self, "extents", hm_settlement_types[type], error);
    fputs("</svg>\n", self->page);
    free(self->sums);
    hm_frame_close(&self->frame);
    return ok;
}

bool hm_draw_overview(FILE *page, const hm_district *district, hm_error *error)
{
    picture self;
    const bool ok = open_picture(&self, page, district, error) &&
                    begin(&self, (hm_window){0, 0, self.frame.width, self.frame.height},
                          OVERVIEW_SIDE, "The whole map", error) &&
                    draw_layer(&self, "zones", NULL, error);
    return finish(&self, ok, error);
}

/* In the imagery's pixels. */
static bool find_centre(const picture *self, OGRFeatureH settlement, double *x, double *y,
                        hm_error *error)
{
    if (hm_is_on_earth(self->frame.crs)) {
        *x = OGR_F_GetFieldAsDouble(settlement, OGR_F_GetFieldIndex(settlement, "lon"));
        *y = OGR_F_GetFieldAsDouble(settlement, OGR_F_GetFieldIndex(settlement, "lat"));
        OGRSpatialReferenceH degrees = hm_longitude_latitude();
        OGRCoordinateTransformationH transform;
        const bool ok = hm_crs_transform(degrees, self->frame.crs, &transform, error);
        OSRRelease(degrees);
        if (!ok)
            return false;
        if (transform) {
            hm_transform_points(transform, 1, x, y);
            OCTDestroyCoordinateTransformation(transform);
        }
    } else {
        const hm_box box = hm_box_of(OGR_F_GetGeometryRef(settlement));
        *x = (box.minx + box.maxx) / 2;
        *y = (box.miny + box.maxy) / 2;
    }
    hm_frame_to_pixels(&self->frame, 1, x, y);
    return true;
}

static void centre_on(double middle, double length, int size, int64_t *start, int64_t *span)
{
    *span = hm_clamp(llround(length), 1, size);
    *start = (int64_t)fmin(fmax(middle - (double)*span / 2, 0), (double)(size - *span));
}

bool hm_draw_close_up(FILE *page, const hm_district *district, OGRFeatureH settlement,
                      hm_error *error)
{
    picture self;
    double x, y;
    hm_window w;
    bool ok =
        open_picture(&self, page, district, error) && find_centre(&self, settlement, &x, &y, error);
    if (ok) {
        centre_on(x, HM_CLOSE_UP_METRES / self.across, self.frame.width, &w.x, &w.width);
        centre_on(y, HM_CLOSE_UP_METRES / self.down, self.frame.height, &w.y, &w.height);
        ok = begin(&self, w, CLOSE_UP_SIDE, "Buildings over the imagery", error) &&
             draw_layer(&self, "buildings", NULL, error);
    }
    return finish(&self, ok, error);
}

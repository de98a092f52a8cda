#include "api/map/picture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "api/map/steps.h"
#include "geo/gdal_error.h"
#include "geo/geometry.h"
#include "geo/ground.h"
#include "source/warp.h"

enum {
    CLOSE_UP_SIDE = 640,
    SUBPIXELS = 10 /* paths have whole coordinates, which no locale alters */
};
static const uint8_t unseen_colour[3] = {200, 200, 210};

typedef struct picture {
    FILE *page;
    const hm_district *district;
    hm_frame frame;      /* the imagery's */
    double across, down; /* metres along one of its pixels */
    hm_thumbnail *image; /* borrowed */
} picture;

/* Gives three bytes for each pixel, for free(). */
static uint8_t *stretch(const picture *self, hm_error *error)
{
    const hm_range *range = hm_district_product(self->district)->resolved.range;
    const size_t count = (size_t)self->image->width * self->image->height;
    uint8_t *bytes = hm_allocate(count, 3, error);
    const float low = (float)range->low, gain = (float)(255 / (range->high - range->low));
    for (size_t i = 0; bytes && i < count; i++) {
        const hm_thumbnail_pixel *pixel = &self->image->pixels[i];
        for (int colour = 0; colour < 3; colour++) {
            const float value = (pixel->colours[colour] - low) * gain + 0.5f;
            bytes[3 * i + colour] = pixel->state != HM_PIXEL_SEEN ? unseen_colour[colour]
                                    : value > 255                 ? 255
                                    : value > 0                   ? (uint8_t)value
                                                                  : 0;
        }
    }
    return bytes;
}

static bool write_jpeg(picture *self, hm_error *error)
{
    const int width = self->image->width, height = self->image->height;
    uint8_t *bytes = stretch(self, error);
    if (!bytes)
        return false;
    char *path = hm_name_in_memory("jpg");
    CPLErrorReset();
    GDALDatasetH jpeg = NULL, pixels = GDALCreate(GDALGetDriverByName("MEM"), "", width, height, 3,
                                                  GDT_Byte, NULL);
    if (pixels && GDALDatasetRasterIO(pixels, GF_Write, 0, 0, width, height, bytes, width, height,
                                      GDT_Byte, 3, NULL, 3, 3 * width, 1) == CE_None)
        jpeg = GDALCreateCopy(GDALGetDriverByName("JPEG"), path, pixels, FALSE, NULL, NULL, NULL);
    free(bytes);
    if (pixels)
        GDALClose(pixels);
    if (jpeg) {
        GDALClose(jpeg);
        vsi_l_offset size;
        const GByte *file = VSIGetMemFileBuffer(path, &size, FALSE);
        char *text = CPLBase64Encode((int)size, file);
        fprintf(self->page,
                "<image width='%d' height='%d' preserveAspectRatio='none' "
                "href='data:image/jpeg;base64,%s'/>\n",
                width * SUBPIXELS, height * SUBPIXELS, text);
        CPLFree(text);
    }
    VSIUnlink(path);
    CPLFree(path);
    return jpeg || hm_fail_gdal(error, "cannot draw the report's pictures");
}

/* Opens the <svg>, in the proportions of the ground. */
static bool begin(picture *self, hm_thumbnail *image, const char *label, hm_error *error)
{
    self->image = image;
    fprintf(self->page,
            "<svg role='img' aria-label='%s' viewBox='0 0 %d %d' preserveAspectRatio='none' "
            "style='--shape:calc(%ld/1000)'>\n",
            label, image->width * SUBPIXELS, image->height * SUBPIXELS,
            lround(fmax(1000 * image->width * self->across / (image->height * self->down), 1)));
    return write_jpeg(self, error);
}

/* A vertex within half a pixel of the last is dropped. What is smaller than that becomes a dot. */
static void write_rings(const picture *self, OGRGeometryH geometry,
                        OGRCoordinateTransformationH transform)
{
    for (int i = 0; i < OGR_G_GetGeometryCount(geometry); i++)
        write_rings(self, OGR_G_GetGeometryRef(geometry, i), transform);
    if (OGR_G_GetDimension(geometry) != 1 || OGR_G_GetGeometryCount(geometry) > 0)
        return;
    const double scale = (double)SUBPIXELS / (double)self->image->step;
    double last_x = NAN, last_y = NAN;
    for (int i = 0; i < OGR_G_GetPointCount(geometry); i++) {
        double x = OGR_G_GetX(geometry, i), y = OGR_G_GetY(geometry, i);
        if (transform)
            hm_transform_points(transform, 1, &x, &y);
        hm_frame_to_pixels(&self->frame, 1, &x, &y);
        x = (x - (double)self->image->window.x) * scale;
        y = (y - (double)self->image->window.y) * scale;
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
    const hm_window w = self->image->window;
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
    hm_frame_close(&self->frame);
    return ok;
}

bool hm_draw_overview(FILE *page, const hm_district *district, hm_error *error)
{
    picture self;
    const bool ok = open_picture(&self, page, district, error) &&
                    begin(&self, district->overview, "The whole map", error) &&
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
    hm_thumbnail *image = NULL;
    bool ok =
        open_picture(&self, page, district, error) && find_centre(&self, settlement, &x, &y, error);
    if (ok) {
        centre_on(x, HM_CLOSE_UP_METRES / self.across, self.frame.width, &w.x, &w.width);
        centre_on(y, HM_CLOSE_UP_METRES / self.down, self.frame.height, &w.y, &w.height);
        ok = (image = hm_thumbnail_create(w, CLOSE_UP_SIDE, error)) &&
             hm_district_complete(district, image, error) &&
             begin(&self, image, "Buildings over the imagery", error) &&
             draw_layer(&self, "buildings", NULL, error);
    }
    ok = finish(&self, ok, error);
    free(image);
    return ok;
}

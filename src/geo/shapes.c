#include "geo/shapes.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_quad_tree.h>
#include <cpl_string.h>
#include <gdal_alg.h>

#include "base/context.h"
#include "formats/inputs.h"
#include "formats/options.h"
#include "geo/gdal_error.h"

enum {
    STRAIGHT_PIXELS = 256, /* an edge this long stays straight in another CRS */
    MOST_PIECES = 1024,
    ARC_STEPS = 8 /* in a buffer's quarter circle */
};

struct hm_shapes {
    hm_canvas canvas;
    FILE *spool;        /* for each shape, a record and its WKB */
    CPLQuadTree *index; /* of the records' offsets */
    CPLRectObj reach, extent;
};

typedef struct record {
    size_t size;
    int value;
} record;

/* How one layer's features get onto the canvas. */
typedef struct importer {
    hm_shapes *shapes;
    const char *name;
    OGRCoordinateTransformationH to_raster_crs;
    bool y_is_negated;
    double buffer;
    int64_t parts, kept, unplaced;
} importer;

static const CPLRectObj no_box = {INFINITY, INFINITY, -INFINITY, -INFINITY};

static CPLRectObj box_of(OGRGeometryH geometry)
{
    OGREnvelope e;
    OGR_G_GetEnvelope(geometry, &e);
    return (CPLRectObj){e.MinX, e.MinY, e.MaxX, e.MaxY};
}

static double longer_side(CPLRectObj box)
{
    return fmax(box.maxx - box.minx, box.maxy - box.miny);
}

static CPLRectObj unite(CPLRectObj a, CPLRectObj b)
{
    return (CPLRectObj){fmin(a.minx, b.minx), fmin(a.miny, b.miny), fmax(a.maxx, b.maxx),
                        fmax(a.maxy, b.maxy)};
}

/* The canvas's pixels whose centres are within `margin` of the box. */
static hm_window pixels_in(const hm_canvas *canvas, CPLRectObj box, double margin)
{
    const double left = fmax(ceil(box.minx - margin - 0.5), 0);
    const double top = fmax(ceil(box.miny - margin - 0.5), 0);
    const double right = fmin(floor(box.maxx + margin + 0.5), (double)canvas->width);
    const double bottom = fmin(floor(box.maxy + margin + 0.5), (double)canvas->height);
    if (right <= left || bottom <= top)
        return (hm_window){0};
    return (hm_window){(int64_t)left, (int64_t)top, (int64_t)(right - left),
                       (int64_t)(bottom - top)};
}

static void to_canvas(const void *context, int count, double *x, double *y)
{
    const importer *in = context;
    const hm_canvas *canvas = &in->shapes->canvas;
    hm_transform_points(in->to_raster_crs, count, x, y);
    hm_frame_to_pixels(canvas->frame, count, x, y);
    for (int i = 0; i < count; i++) {
        x[i] *= canvas->scale;
        y[i] *= in->y_is_negated ? -canvas->scale : canvas->scale;
    }
}

/* A copy in the canvas's pixels, or NULL if it has no place there. */
static OGRGeometryH place(const importer *in, OGRGeometryH part)
{
    OGRGeometryH placed = OGR_G_Clone(part);
    bool ok = hm_move_geometry(placed, to_canvas, in);
    const double pieces = ok ? longer_side(box_of(placed)) / STRAIGHT_PIXELS : 0;
    if (pieces > 1 && (in->to_raster_crs || in->shapes->canvas.frame->transformer)) {
        OGR_G_DestroyGeometry(placed);
        placed = OGR_G_Clone(part);
        OGR_G_Segmentize(placed, longer_side(box_of(part)) / fmin(pieces, MOST_PIECES));
        ok = hm_move_geometry(placed, to_canvas, in);
    }
    if (!ok)
        OGR_G_DestroyGeometry(placed);
    return ok ? placed : NULL;
}

static bool keep(importer *in, OGRGeometryH shape, int value, hm_error *error)
{
    hm_shapes *shapes = in->shapes;
    const CPLRectObj box = box_of(shape);
    if (OGR_G_IsEmpty(shape) || !hm_window_area(pixels_in(&shapes->canvas, box, 0.5)))
        return true;

    record header;
    memset(&header, 0, sizeof header);
    header.size = OGR_G_WkbSizeEx(shape), header.value = value;
    unsigned char *wkb = hm_allocate(header.size, 1, error);
    if (!wkb)
        return false;
    OGR_G_ExportToWkb(shape, wkbNDR, wkb);
    const intptr_t offset = ftello(shapes->spool);
    const bool ok = fwrite(&header, sizeof header, 1, shapes->spool) == 1 &&
                    fwrite(wkb, header.size, 1, shapes->spool) == 1;
    free(wkb);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the tree only hands its items back.
    CPLQuadTreeInsertWithBounds(shapes->index, (void *)offset, &box);
    shapes->reach = unite(shapes->reach, box);
    in->kept++;
    return ok || hm_fail(error, "cannot write a temporary file: %s", strerror(errno));
}

/* Pixels need not be square on the ground, so the buffer is drawn in local metres. */
static bool keep_buffered(importer *in, OGRGeometryH shape, int value, hm_error *error)
{
    const hm_canvas *canvas = &in->shapes->canvas;
    const CPLRectObj box = box_of(shape);
    const double x = fmin(fmax((box.minx + box.maxx) / 2, 0), (double)canvas->width);
    const double y = fmin(fmax((box.miny + box.maxy) / 2, 0), (double)canvas->height);
    double to_metres[6], back[6];
    const bool has_size =
        hm_frame_metres(canvas->frame, x / canvas->scale, y / canvas->scale, to_metres);
    for (int i = 0; i < 6; i++)
        to_metres[i] /= i % 3 ? canvas->scale : 1;
    if (!has_size || !GDALInvGeoTransform(to_metres, back))
        return hm_fail(error, "--buffer needs the size of a pixel, and the raster has no CRS: give "
                              "--pixel-size, such as 0.5m");
    const double margin = in->buffer * fmax(hypot(back[1], back[2]), hypot(back[4], back[5]));
    if (!hm_window_area(pixels_in(canvas, box, margin + 0.5)))
        return true;

    hm_move_geometry_by(shape, to_metres);
    /* The buffer of an outline that crosses itself would lose one of its loops. */
    CPLPushErrorHandler(CPLQuietErrorHandler);
    OGRGeometryH mended = OGR_G_IsValid(shape) ? NULL : OGR_G_MakeValid(shape);
    CPLPopErrorHandler();
    OGRGeometryH grown = OGR_G_Buffer(mended ? mended : shape, in->buffer, ARC_STEPS);
    const bool ok = grown && hm_move_geometry_by(grown, back)
                        ? keep(in, grown, value, error)
                        : hm_fail_gdal(error, "cannot buffer a feature of %s", in->name);
    OGR_G_DestroyGeometry(mended);
    OGR_G_DestroyGeometry(grown);
    return ok;
}

static bool keep_cell_of(importer *in, OGRGeometryH point, int value, hm_error *error)
{
    const double side = (double)in->shapes->canvas.cell;
    const double x = floor(OGR_G_GetX(point, 0) / side) * side;
    const double y = floor(OGR_G_GetY(point, 0) / side) * side;
    OGRGeometryH cell = hm_box(x, y, x + side, y + side);
    const bool ok = keep(in, cell, value, error);
    OGR_G_DestroyGeometry(cell);
    return ok;
}

static bool import_part(importer *in, OGRGeometryH part, int value, hm_error *error)
{
    const int dimension = OGR_G_GetDimension(part);
    if (dimension == 1 && in->buffer == 0)
        return hm_fail(error, "%s has lines, which cover no area: use polygons, or add --buffer",
                       in->name);
    OGRGeometryH shape = place(in, part);
    in->parts++;
    if (!shape) {
        in->unplaced++;
        return true;
    }
    OGR_G_CloseRings(shape);
    in->shapes->extent = unite(in->shapes->extent, box_of(shape));
    const bool ok = in->buffer > 0   ? keep_buffered(in, shape, value, error)
                    : dimension == 0 ? keep_cell_of(in, shape, value, error)
                                     : keep(in, shape, value, error);
    OGR_G_DestroyGeometry(shape);
    return ok;
}

static bool import(importer *in, OGRGeometryH geometry, int value, hm_error *error)
{
    if (!geometry || OGR_G_IsEmpty(geometry))
        return true;
    if (OGR_GT_IsNonLinear(OGR_G_GetGeometryType(geometry))) {
        OGRGeometryH linear = OGR_G_GetLinearGeometry(geometry, 0, NULL);
        const bool ok = import(in, linear, value, error);
        OGR_G_DestroyGeometry(linear);
        return ok;
    }
    const OGRwkbGeometryType type = wkbFlatten(OGR_G_GetGeometryType(geometry));
    if (type <= wkbPolygon || type == wkbTriangle)
        return import_part(in, geometry, value, error);
    for (int i = 0; i < OGR_G_GetGeometryCount(geometry); i++)
        if (!import(in, OGR_G_GetGeometryRef(geometry, i), value, error))
            return false;
    return true;
}

static hm_shapes *create(const hm_canvas *canvas, hm_error *error)
{
    hm_shapes *shapes = hm_allocate(1, sizeof *shapes, error);
    if (!shapes)
        return NULL;
    const CPLRectObj whole = {0, 0, (double)canvas->width, (double)canvas->height};
    *shapes = (hm_shapes){*canvas, tmpfile(), CPLQuadTreeCreate(&whole, NULL), no_box, no_box};
    if (shapes->spool)
        return shapes;
    hm_set_error(error, "cannot make a temporary file: %s", strerror(errno));
    hm_shapes_free(shapes);
    return NULL;
}

void hm_shapes_free(hm_shapes *shapes)
{
    if (!shapes)
        return;
    if (shapes->spool)
        fclose(shapes->spool);
    CPLQuadTreeDestroy(shapes->index);
    free(shapes);
}

static const char *describe_place(OGRSpatialReferenceH crs, CPLRectObj box)
{
    return CPLSPrintf("%.9g,%.9g to %.9g,%.9g in %.200s", box.minx, box.miny, box.maxx, box.maxy,
                      crs ? OSRGetName(crs) : "no CRS");
}

static bool check_overlap(const importer *in, OGRSpatialReferenceH crs, CPLRectObj box,
                          hm_error *error)
{
    const hm_canvas *canvas = &in->shapes->canvas;
    if (in->parts == 0)
        return hm_fail(error, "%s has no features with a geometry and a class", in->name);
    if (in->kept > 0 && in->unplaced > 0)
        hm_warn_caller("%lld features of %s have no place in the raster's CRS, and are left out",
                       (long long)in->unplaced, in->name);
    if (in->kept > 0)
        return fflush(in->shapes->spool) == 0 ||
               hm_fail(error, "cannot write a temporary file: %s", strerror(errno));

    double x[] = {0, (double)canvas->width / canvas->scale};
    double y[] = {(double)canvas->height / canvas->scale, 0};
    hm_frame_to_crs(canvas->frame, 2, x, y);
    return hm_fail(error,
                   "no feature of %s lies inside the image: they span %s, and the image %s; check "
                   "that the files belong together, and their CRS",
                   in->name, describe_place(crs, box),
                   describe_place(canvas->frame->crs, (CPLRectObj){x[0], y[0], x[1], y[1]}));
}

static bool import_layer(importer *in, OGRLayerH layer, hm_shape_value *value, const void *context,
                         hm_error *error)
{
    const hm_frame *frame = in->shapes->canvas.frame;
    OGRSpatialReferenceH crs = OGR_L_GetSpatialRef(layer);
    if (!hm_crs_transform(crs, frame->crs, &in->to_raster_crs, error))
        return false;
    /* QGIS hangs a raster that is not georeferenced below the x axis. */
    OGREnvelope all;
    const bool counts_rows = !frame->crs && frame->forward[3] == 0 && frame->forward[5] > 0;
    in->y_is_negated =
        counts_rows && OGR_L_GetExtent(layer, &all, TRUE) == OGRERR_NONE && all.MinY + all.MaxY < 0;

    CPLRectObj box = no_box;
    OGR_L_ResetReading(layer);
    for (bool ok = true; ok;) {
        CPLErrorReset();
        OGRFeatureH feature = OGR_L_GetNextFeature(layer);
        if (CPLGetLastErrorType() == CE_Failure)
            ok = hm_fail_gdal(error, "cannot read %s", in->name);
        else if (!feature)
            return check_overlap(in, crs, box, error);
        OGRGeometryH geometry = ok ? OGR_F_GetGeometryRef(feature) : NULL;
        const int drawn = geometry && value ? value(context, feature) : 1;
        if (geometry && drawn >= 0 && drawn < UINT8_MAX) {
            box = unite(box, box_of(geometry));
            ok = import(in, geometry, drawn, error) && hm_keep_going(error);
        }
        OGR_F_Destroy(feature);
    }
    return false;
}

hm_shapes *hm_shapes_read(const char *name, OGRLayerH layer, const hm_canvas *canvas, double buffer,
                          hm_shape_value *value, const void *context, hm_error *error)
{
    importer in = {.shapes = create(canvas, error), .name = name, .buffer = buffer};
    const bool ok = in.shapes && import_layer(&in, layer, value, context, error);
    if (in.to_raster_crs)
        OCTDestroyCoordinateTransformation(in.to_raster_crs);
    if (!ok)
        hm_shapes_free(in.shapes);
    return ok ? in.shapes : NULL;
}

static bool parse_box(const char *text, double corners[4])
{
    char **words = CSLTokenizeString2(text, ", ", 0);
    bool ok = CSLCount(words) == 4;
    for (int i = 0; ok && i < 4; i++)
        ok = hm_parse_number(words[i], &corners[i]) && isfinite(corners[i]);
    CSLDestroy(words);
    return ok;
}

hm_shapes *hm_shapes_of_area(const char *area, const hm_canvas *canvas, hm_error *error)
{
    double c[4];
    if (!parse_box(area, c)) {
        GDALDatasetH dataset;
        OGRLayerH layer = hm_open_layer(area, NULL, &dataset, error);
        hm_shapes *shapes =
            layer ? hm_shapes_read(area, layer, canvas, 0, NULL, NULL, error) : NULL;
        if (dataset)
            GDALClose(dataset);
        else
            hm_set_error(error, "--area takes a vector file or XMIN,YMIN,XMAX,YMAX: %s",
                         error->message);
        return shapes;
    }
    importer in = {.shapes = create(canvas, error), .name = "--area"};
    OGRGeometryH box = hm_box(c[0], c[1], c[2], c[3]);
    const bool ok = in.shapes && import(&in, box, 1, error) &&
                    check_overlap(&in, canvas->frame->crs, box_of(box), error);
    OGR_G_DestroyGeometry(box);
    if (!ok)
        hm_shapes_free(in.shapes);
    return ok ? in.shapes : NULL;
}

hm_window hm_shapes_reach(const hm_shapes *shapes)
{
    return pixels_in(&shapes->canvas, shapes->reach, 0.5);
}

hm_window hm_shapes_extent(const hm_shapes *shapes)
{
    return pixels_in(&shapes->canvas, shapes->extent, 0);
}

static void **search(const hm_shapes *shapes, hm_window w, int *count)
{
    const CPLRectObj box = {(double)w.x, (double)w.y, (double)(w.x + w.width),
                            (double)(w.y + w.height)};
    return CPLQuadTreeSearch(shapes->index, &box, count);
}

bool hm_shapes_meet(const hm_shapes *shapes, hm_window window)
{
    int count;
    CPLFree(search(shapes, window, &count));
    return count > 0;
}

static int compare_offsets(const void *a, const void *b)
{
    const intptr_t x = (intptr_t)(*(void *const *)a), y = (intptr_t)(*(void *const *)b);
    return (x > y) - (x < y);
}

static bool load(hm_shapes *shapes, intptr_t offset, OGRGeometryH *shape, double *value,
                 hm_error *error)
{
    record header = {0};
    bool ok = fseeko(shapes->spool, offset, SEEK_SET) == 0 &&
              fread(&header, sizeof header, 1, shapes->spool) == 1;
    void *wkb = ok ? hm_allocate(header.size, 1, error) : NULL;
    ok = wkb && fread(wkb, header.size, 1, shapes->spool) == 1 &&
         OGR_G_CreateFromWkbEx(wkb, NULL, shape, header.size) == OGRERR_NONE;
    free(wkb);
    *value = header.value;
    return ok || hm_fail(error, "cannot read shapes back from a temporary file");
}

static bool burn(int count, OGRGeometryH *outlines, double *values, hm_window window,
                 uint8_t *pixels, hm_error *error)
{
    GDALDatasetH dataset = hm_wrap_pixels(pixels, GDT_Byte, window);
    int band = 1;
    const bool ok = dataset && GDALRasterizeGeometries(dataset, 1, &band, count, outlines, NULL,
                                                       NULL, values, NULL, NULL, NULL) == CE_None;
    if (dataset)
        GDALClose(dataset);
    return ok || hm_fail_gdal(error, "cannot draw shapes");
}

bool hm_shapes_draw(hm_shapes *shapes, hm_window window, uint8_t *pixels, hm_error *error)
{
    int count;
    void **offsets = search(shapes, window, &count);
    if (count == 0) {
        CPLFree(offsets);
        return true;
    }
    qsort(offsets, (size_t)count, sizeof *offsets, compare_offsets);
    OGRGeometryH *outlines = hm_allocate((size_t)count, sizeof *outlines, error);
    double *values = hm_allocate((size_t)count, sizeof *values, error);
    bool ok = outlines && values;
    for (int i = 0; ok && i < count; i++)
        ok = load(shapes, (intptr_t)offsets[i], &outlines[i], &values[i], error);
    ok = ok && burn(count, outlines, values, window, pixels, error);
    for (int i = 0; outlines && i < count; i++)
        OGR_G_DestroyGeometry(outlines[i]);
    free(outlines);
    free(values);
    CPLFree(offsets);
    return ok;
}

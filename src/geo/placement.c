#include "geo/placement.h"

#include "geo/gdal_error.h"
#include "geo/reproject.h"

enum { STEPS = 16, PROBES = (STEPS + 1) * (STEPS + 1) };

static const double straightness = 0.02; /* in pixels */
static const double padding = 0.05;      /* of a region's sides, for what lies between probes */

hm_window hm_canvas_pixels(const hm_canvas *canvas, hm_box box, double margin)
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

static void to_raster_crs(const void *context, int count, double *x, double *y)
{
    const hm_placement *p = context;
    hm_transform_points(p->to_raster_crs, count, x, y);
}

static double y_scale(const hm_placement *p)
{
    return p->y_is_negated ? -p->canvas->scale : p->canvas->scale;
}

static void to_canvas(const void *context, int count, double *x, double *y)
{
    const hm_placement *p = context;
    to_raster_crs(p, count, x, y);
    hm_frame_to_pixels(p->canvas->frame, count, x, y);
    for (int i = 0; i < count; i++)
        x[i] *= p->canvas->scale, y[i] *= y_scale(p);
}

static void from_canvas(const hm_placement *p, int count, double *x, double *y)
{
    for (int i = 0; i < count; i++)
        x[i] /= p->canvas->scale, y[i] /= y_scale(p);
    hm_frame_to_crs(p->canvas->frame, count, x, y);
    hm_transform_points(p->from_raster_crs, count, x, y);
}

/* Far from its home a projection gives nonsense, which the way back shows. */
static bool comes_back(const hm_placement *p, double x, double y, double from_x, double from_y)
{
    const hm_box s = p->surroundings;
    const hm_frame *frame = p->canvas->frame;
    double want_x = from_x / p->canvas->scale, want_y = from_y / y_scale(p);
    hm_frame_to_crs(frame, 1, &want_x, &want_y);
    hm_frame_to_pixels(frame, 1, &want_x, &want_y);
    to_canvas(p, 1, &x, &y);
    return hypot(x - want_x * p->canvas->scale, y - want_y * y_scale(p)) <
           hypot(s.maxx - s.minx, s.maxy - s.miny) / STEPS;
}

static bool holds_pole(const hm_placement *p, double latitude)
{
    double x = 0, y = latitude;
    to_canvas(p, 1, &x, &y);
    return hm_box_holds(p->surroundings, (hm_box){x, y, x, y});
}

static hm_box find_region(const hm_placement *p, bool in_angles)
{
    const hm_box s = p->surroundings;
    double middle = (s.minx + s.maxx) / 2, middle_y = (s.miny + s.maxy) / 2;
    from_canvas(p, 1, &middle, &middle_y);
    hm_box box = HM_NO_BOX;
    for (int i = 0; i < PROBES; i++) {
        const int row = i / (STEPS + 1), column = i % (STEPS + 1);
        const double from_x = s.minx + (s.maxx - s.minx) * column / STEPS;
        const double from_y = s.miny + (s.maxy - s.miny) * row / STEPS;
        double x = from_x, y = from_y;
        from_canvas(p, 1, &x, &y);
        if (!isfinite(middle) || !comes_back(p, x, y, from_x, from_y))
            return HM_WHOLE_PLANE;
        x = p->period ? middle + remainder(x - middle, p->period) : x;
        box = hm_box_unite(box, (hm_box){x, y, x, y});
    }
    box = hm_box_grow(box, padding * (box.maxx - box.minx), padding * (box.maxy - box.miny));

    const double pole = p->period / 4;
    const bool north = in_angles && holds_pole(p, pole), south = in_angles && holds_pole(p, -pole);
    if (in_angles) {
        box.maxy = north ? pole : fmin(box.maxy, pole);
        box.miny = south ? -pole : fmax(box.miny, -pole);
    }
    if (p->period && (north || south || box.maxx - box.minx >= p->period))
        box = hm_all_longitudes(box, p->period);
    return box;
}

bool hm_placement_open(hm_placement *p, const hm_canvas *canvas, OGRSpatialReferenceH crs,
                       bool y_is_negated, double margin, hm_error *error)
{
    const hm_frame *frame = canvas->frame;
    const hm_box whole = {0, 0, (double)canvas->width, (double)canvas->height};
    *p = (hm_placement){.canvas = canvas,
                        .y_is_negated = y_is_negated,
                        .surroundings = hm_box_grow(whole, margin, margin)};
    if (!hm_crs_transform(crs, frame->crs, &p->to_raster_crs, error) ||
        (p->to_raster_crs && !hm_crs_transform(frame->crs, crs, &p->from_raster_crs, error)))
        return false;
    p->period = p->to_raster_crs ? hm_crs_period(crs) : frame->period;
    hm_gdal_error_state state;
    hm_silence_gdal(&state);
    p->region = find_region(p, p->period && OSRIsGeographic(p->to_raster_crs ? crs : frame->crs));
    hm_end_silence(&state);
    return true;
}

void hm_placement_close(hm_placement *p)
{
    if (p->to_raster_crs)
        OCTDestroyCoordinateTransformation(p->to_raster_crs);
    if (p->from_raster_crs)
        OCTDestroyCoordinateTransformation(p->from_raster_crs);
}

int hm_placement_regions(const hm_placement *p, hm_box extent, hm_box regions[HM_MOST_REGIONS])
{
    int count = 0;
    regions[0] = p->region;
    if (!p->period || p->region.maxx - p->region.minx >= p->period)
        return 1;
    for (int turn = -HM_MOST_REGIONS / 2; turn <= HM_MOST_REGIONS / 2; turn++) {
        const hm_box copy = hm_box_shift(p->region, turn * p->period);
        if (copy.minx <= extent.maxx && extent.minx <= copy.maxx)
            regions[count++] = copy;
    }
    return count ? count : 1;
}

typedef struct placing {
    const hm_placement *placement;
    int dimension;
    OGRGeometryH result;
} placing;

/* Takes a shape in the raster's CRS. Where that repeats, the shape may show at both its ends. */
static void add_copies(const placing *self, OGRGeometryH shape)
{
    const hm_placement *p = self->placement;
    const hm_frame *frame = p->canvas->frame;
    const double *g = frame->inverse, sx = p->canvas->scale, sy = y_scale(p);
    hm_move_geometry_by(
        shape, (double[]){g[0] * sx, g[1] * sx, g[2] * sx, g[3] * sy, g[4] * sy, g[5] * sy});
    if (!frame->period) {
        OGR_G_AddGeometryDirectly(self->result, shape);
        return;
    }
    const hm_box box = hm_box_of(shape);
    for (int turn = -HM_MOST_REGIONS / 2; turn <= HM_MOST_REGIONS / 2; turn++) {
        const double x = turn * frame->period * g[1] * sx, y = turn * frame->period * g[4] * sy;
        if (hm_boxes_meet(p->surroundings,
                          (hm_box){box.minx + x, box.miny + y, box.maxx + x, box.maxy + y})) {
            OGRGeometryH copy = OGR_G_Clone(shape);
            hm_move_geometry_by(copy, (double[]){x, 1, 0, y, 0, 1});
            OGR_G_AddGeometryDirectly(self->result, copy);
        }
    }
    OGR_G_DestroyGeometry(shape);
}

static bool place_piece(void *context, OGRGeometryH piece)
{
    const placing *self = context;
    const hm_placement *p = self->placement;
    const hm_frame *frame = p->canvas->frame;
    if (OGR_G_GetDimension(piece) < self->dimension) /* where it only touches the region */
        return true;
    if (frame->transformer) {
        const hm_projection to_pixels = {to_canvas, p, straightness, p->period, 0, 0};
        OGRGeometryH shape = hm_reproject(piece, &to_pixels);
        return shape && OGR_G_AddGeometryDirectly(self->result, shape) == OGRERR_NONE;
    }
    const double *g = frame->forward;
    const double pixel = fmin(hypot(g[1], g[4]), hypot(g[2], g[5])) / p->canvas->scale;
    const double pole =
        frame->period && OSRIsGeographic(frame->crs) ? frame->period / 4 : frame->period;
    const hm_projection to_crs = {to_raster_crs, p,   straightness * pixel, p->period,
                                  frame->period, pole};
    OGRGeometryH shape = p->to_raster_crs ? hm_reproject(piece, &to_crs) : OGR_G_Clone(piece);
    if (shape)
        add_copies(self, shape);
    return shape != NULL;
}

OGRGeometryH hm_place(const hm_placement *p, OGRGeometryH part, hm_box region, double *share)
{
    placing self = {p, OGR_G_GetDimension(part), OGR_G_CreateGeometry(wkbGeometryCollection)};
    OGRGeometryH inside = hm_clip(part, region);
    const bool ok = inside && hm_for_each_part(inside, place_piece, &self);
    if (share) {
        const bool cut = ok && self.dimension == 2 && !hm_box_holds(region, hm_box_of(part));
        *share =
            cut && !OGR_G_IsEmpty(self.result) ? fmin(OGR_G_Area(inside) / OGR_G_Area(part), 1) : 1;
    }
    OGR_G_DestroyGeometry(inside);
    if (!ok)
        OGR_G_DestroyGeometry(self.result);
    return ok ? self.result : NULL;
}

/* The network's pixels need not be square in the source. So shapes are drawn on a finer canvas, and
 * each of those pixels takes the sample at its centre. */
#include "learn/tune/building_labels.h"

#include <stdlib.h>

#include "base/context.h"
#include "formats/inputs.h"
#include "geo/ground.h"
#include "learn/count/square_files.h"

static const double LARGEST_USUAL_ROOF = 2500; /* m2; most outlines of settlements are larger */
static const double AROUND_A_MISSED_ROOF = 8;  /* metres */

struct hm_building_labels {
    const hm_tuning_image *image;
    hm_canvas canvas;
    hm_shapes *buildings; /* NULL if there are none */
    hm_shapes *land;      /* NULL if it is all of `extent` */
    hm_window extent;
};

static bool are_squares(const char *name, const hm_label_options *options)
{
    return !options->field && !options->layer && hm_holds_squares(name);
}

/* By its first features. */
static bool holds_buildings(OGRLayerH layer, bool points_will_do)
{
    enum { MOST_READ = 1000 };
    hm_frame frame;
    hm_frame_of_grid(&frame, hm_known_crs(OGR_L_GetSpatialRef(layer)), (double[]){0, 1, 0, 0, 0, 1},
                     1, 1, 0);
    int votes = 0;
    OGRFeatureH feature;
    OGR_L_ResetReading(layer);
    for (int i = 0; i < MOST_READ && (feature = OGR_L_GetNextFeature(layer)); i++) {
        OGRGeometryH shape = OGR_F_GetGeometryRef(feature);
        const int dimension = shape && !OGR_G_IsEmpty(shape) ? OGR_G_GetDimension(shape) : -1;
        if (dimension == 2) {
            OGRGeometryH polygons = OGR_G_CreateGeometry(wkbMultiPolygon);
            hm_add_polygons(polygons, shape);
            const int parts = OGR_G_GetGeometryCount(polygons);
            const bool large = hm_is_on_earth(frame.crs) &&
                               hm_ground_area(&frame, polygons) > parts * LARGEST_USUAL_ROOF;
            votes += large ? -1 : 1;
            OGR_G_DestroyGeometry(polygons);
        } else if (dimension >= 0) {
            votes += dimension == 0 && points_will_do ? 1 : -1;
        }
        OGR_F_Destroy(feature);
    }
    hm_frame_close(&frame);
    return votes > 0;
}

bool hm_labels_are_buildings(const char *name, const hm_label_options *options, bool missed,
                             bool *they_are, hm_error *error)
{
    hm_label_file file = {0};
    *they_are = are_squares(name, options);
    if (*they_are || options->field)
        return true;
    bool ok = hm_label_file_open(&file, name, options, NULL, error);
    *they_are =
        ok && file.layer && file.field < 0 && holds_buildings(file.layer, options->area || missed);
    hm_label_file_close(&file);
    hm_classes classes = {0}; /* it refuses a field that says that some are no buildings */
    ok = ok && (!*they_are ||
                hm_gather_classes((char *[]){(char *)name, NULL}, options, &classes, error));
    hm_classes_free(&classes);
    return ok;
}

static int mark_of(OGRGeometryH shape, uint64_t number)
{
    const int dimension = shape ? OGR_G_GetDimension(shape) : 1;
    return dimension == 0 ? HM_CLICK : dimension == 2 ? 1 + (int)(number % (HM_CLICK - 1)) : -1;
}

static int mark_of_feature(const void *context, OGRFeatureH feature)
{
    (void)context;
    return mark_of(OGR_F_GetGeometryRef(feature), OGR_F_GetFID(feature));
}

/* A square is of use if its clicks are all of its buildings. */
static bool add_squares(hm_building_labels *self, const char *name,
                        const hm_sample_squares *squares, hm_error *error)
{
    int usable = 0, typed = 0, number = 0;
    bool ok = true;
    for (const hm_sample_square *s = squares->list; ok && s < squares->list + squares->count; s++) {
        const double unclicked = s->numbers[HM_SQUARE_COUNT] - s->clicks;
        typed += fabs(unclicked) > 0;
        if (unclicked != 0)
            continue;
        usable++;
        ok = hm_shapes_add(self->land, s->shape, 1, error);
        for (int i = 0; ok && i < OGR_G_GetGeometryCount(s->buildings); i++) {
            OGRGeometryH building = OGR_G_GetGeometryRef(s->buildings, i);
            ok = hm_shapes_add(self->buildings, building, mark_of(building, number++), error);
        }
    }
    if (ok && !usable)
        return hm_fail(error,
                       "no square of %s has its roofs clicked: put a point on each in the layer "
                       "buildings, and set the square's field done",
                       name);
    if (ok && typed)
        hm_warn_caller(
            "%d of the squares of %s have a count that is not the number of their clicks, and "
            "are left out",
            typed, name);
    return ok && (hm_window_area(hm_shapes_reach(self->land)) > 0 ||
                  hm_fail_as(error, HM_ERROR_ELSEWHERE,
                             "no clicked square of %s lies on the imagery", name));
}

static bool read_squares(hm_building_labels *self, const char *name, hm_error *error)
{
    hm_sample_squares squares = {.are_labels = true};
    const bool ok = hm_read_squares(&squares, name, &self->image->frame, error) &&
                    (self->land = hm_shapes_create(&self->canvas, error)) &&
                    (self->buildings = hm_shapes_create(&self->canvas, error)) &&
                    add_squares(self, name, &squares, error);
    hm_sample_squares_free(&squares);
    return ok;
}

static bool read_labels(hm_building_labels *self, const char *name, const hm_label_options *options,
                        bool missed, hm_error *error)
{
    if (are_squares(name, options))
        return options->area || missed ? hm_fail(error,
                                                 "the squares of %s are its land, and have all "
                                                 "their buildings: leave %s out",
                                                 name, missed ? "--missed" : "--area")
                                       : read_squares(self, name, error);
    hm_label_file file = {0};
    bool ok = hm_label_file_open(&file, name, options, NULL, error) &&
              (self->buildings = hm_shapes_read(name, file.layer, &self->canvas, 0, mark_of_feature,
                                                NULL, error));
    if (ok && missed)
        ok = (self->land = hm_shapes_read(name, file.layer, &self->canvas, AROUND_A_MISSED_ROOF,
                                          NULL, NULL, error));
    else if (ok)
        self->extent = hm_shapes_extent(self->buildings);
    hm_label_file_close(&file);
    return ok;
}

hm_building_labels *hm_open_building_labels(const char *name, const hm_label_options *options,
                                            bool missed, const hm_tuning_image *image,
                                            hm_error *error)
{
    hm_building_labels *self = hm_allocate(1, sizeof *self, error);
    if (!self)
        return NULL;
    const hm_regrid *grid = &image->grid;
    const double scale = 2 / fmin(grid->x.span, grid->y.span);
    self->image = image;
    /* A point fills a square that holds the centre of at least one of the network's pixels. */
    self->canvas = (hm_canvas){&image->frame, scale, (int64_t)ceil(grid->x.extent * scale),
                               (int64_t)ceil(grid->y.extent * scale),
                               (int64_t)ceil(fmax(grid->x.span, grid->y.span) * scale - 1e-6)};
    if ((!name || read_labels(self, name, options, missed, error)) &&
        (self->land || !options->area ||
         (self->land = hm_shapes_of_area(options->area, &self->canvas, error))))
        return self;
    hm_close_building_labels(self);
    return NULL;
}

void hm_close_building_labels(hm_building_labels *labels)
{
    if (!labels)
        return;
    hm_shapes_free(labels->buildings);
    hm_shapes_free(labels->land);
    free(labels);
}

static hm_window samples_of(const hm_building_labels *self, hm_window input)
{
    const hm_box box = hm_source_box(self->image, input);
    const double scale = self->canvas.scale;
    return hm_canvas_pixels(
        &self->canvas,
        (hm_box){box.minx * scale, box.miny * scale, box.maxx * scale, box.maxy * scale}, 0);
}

bool hm_meets_labelled_land(const hm_building_labels *labels, hm_window input)
{
    const hm_window samples = samples_of(labels, input);
    return labels->land ? hm_shapes_meet(labels->land, samples)
                        : hm_window_area(hm_window_intersect(labels->extent, samples)) > 0;
}

bool hm_meets_buildings(const hm_building_labels *labels, hm_window input)
{
    return labels->buildings && hm_shapes_meet(labels->buildings, samples_of(labels, input));
}

static bool holds(hm_window window, int64_t x, int64_t y)
{
    return hm_window_area(hm_window_intersect(window, (hm_window){x, y, 1, 1})) > 0;
}

bool hm_draw_building_labels(hm_building_labels *labels, hm_tuning_square *square, hm_error *error)
{
    const hm_window sheet = {square->place.column * HM_SQUARE - HM_MARGIN,
                             square->place.row * HM_SQUARE - HM_MARGIN, HM_SHEET, HM_SHEET};
    const hm_window w = samples_of(labels, sheet);
    const double across = labels->image->grid.x.span * labels->canvas.scale;
    const double down = labels->image->grid.y.span * labels->canvas.scale;
    uint8_t *marks = hm_allocate(hm_window_area(w) + 1, 2, error);
    uint8_t *land = marks ? marks + hm_window_area(w) : NULL;
    const bool ok = marks &&
                    (!labels->buildings || hm_shapes_draw(labels->buildings, w, marks, error)) &&
                    (!labels->land || hm_shapes_draw(labels->land, w, land, error));
    for (int y = 0; ok && y < HM_SHEET; y++)
        for (int x = 0; x < HM_SHEET; x++) {
            const int64_t column = (int64_t)floor(((double)(sheet.x + x) + 0.5) * across);
            const int64_t row = (int64_t)floor(((double)(sheet.y + y) + 0.5) * down);
            const int64_t at = (row - w.y) * w.width + column - w.x;
            if (!holds(w, column, row))
                continue;
            square->marks[y][x] = marks[at];
            if (labels->land ? land[at] : holds(labels->extent, column, row))
                square->witnesses[y][x] = HM_BY_LABELS;
        }
    free(marks);
    return ok;
}

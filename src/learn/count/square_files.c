#include "learn/count/square_files.h"

#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "base/context.h"
#include "geo/coverage.h"
#include "geo/features.h"
#include "geo/gdal_error.h"
#include "geo/vector_file.h"
#include "learn/label_file.h"

const char *const hm_square_fields[HM_SQUARE_NUMBERS] = {"id",   "weight", "count", "area_m2",
                                                         "size", "cutoff", "draw",  "frame_m2"};

typedef struct reading {
    const char *name;
    const hm_frame *frame;
    OGRCoordinateTransformationH transform; /* from the layer in hand to the frame's CRS */
    double (*clicks)[2];
    size_t click_count, click_capacity;
    OGRGeometryH buildings; /* a collection, of what each click is the middle of */
    bool has_clicks;        /* the file has a layer for them */
    bool *inside;
    int unfinished; /* squares that have clicks, but are not done */
    hm_error *error;
} reading;

/* People add spaces to a heading. */
static int find_field(OGRLayerH layer, const char *name)
{
    OGRFeatureDefnH fields = OGR_L_GetLayerDefn(layer);
    for (int i = 0; i < OGR_FD_GetFieldCount(fields); i++) {
        const char *heading = OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(fields, i));
        heading += strspn(heading, " ");
        if (STARTS_WITH_CI(heading, name) &&
            !heading[strlen(name) + strspn(heading + strlen(name), " ")])
            return i;
    }
    return -1;
}

static bool is_of_squares(OGRLayerH layer)
{
    return (find_field(layer, "weight") >= 0 || EQUAL(OGR_L_GetName(layer), "squares")) &&
           (find_field(layer, "frame_m2") >= 0 || find_field(layer, "done") >= 0);
}

/* GDAL sees no headings above numbers that are stored as text. It reads a sheet at first use. */
static GDALDatasetH open_squares(const char *name, unsigned flags)
{
    char **config = CPLGetThreadLocalConfigOptions();
    CPLSetThreadLocalConfigOption("OGR_XLSX_HEADERS", "FORCE");
    CPLSetThreadLocalConfigOption("OGR_ODS_HEADERS", "FORCE");
    GDALDatasetH dataset = hm_open_vectors(name, flags);
    for (int i = 0; dataset && i < GDALDatasetGetLayerCount(dataset); i++)
        OGR_L_GetLayerDefn(GDALDatasetGetLayer(dataset, i));
    CPLSetThreadLocalConfigOptions((const char *const *)config);
    CSLDestroy(config);
    return dataset;
}

static bool file_holds_squares(const char *name)
{
    hm_gdal_error_state state;
    hm_silence_gdal(&state);
    GDALDatasetH dataset = open_squares(name, 0);
    bool found = false;
    for (int i = 0; dataset && i < GDALDatasetGetLayerCount(dataset); i++)
        found |= is_of_squares(GDALDatasetGetLayer(dataset, i));
    GDALClose(dataset);
    hm_end_silence(&state);
    return found;
}

/* The file itself, or those of a folder that hold squares. For CSLDestroy(). */
static char **list_files(const char *name)
{
    VSIStatBufL status;
    if (VSIStatL(name, &status) != 0 || !VSI_ISDIR(status.st_mode) ||
        EQUAL(CPLGetExtension(name), "gdb"))
        return CSLAddString(NULL, name);
    char **all = VSIReadDir(name), **files = NULL;
    for (char **file = all; file && *file; file++) {
        char *path = CPLStrdup(CPLFormFilename(name, *file, NULL));
        if (**file != '.' && file_holds_squares(path))
            files = CSLAddString(files, path);
        CPLFree(path);
    }
    CSLDestroy(all);
    return files;
}

bool hm_holds_squares(const char *name)
{
    char **files = list_files(name);
    const bool found = files && file_holds_squares(files[0]);
    CSLDestroy(files);
    return found;
}

static void to_pixels(const void *context, int count, double *x, double *y)
{
    const reading *self = context;
    hm_transform_points(self->transform, count, x, y);
    hm_frame_to_pixels(self->frame, count, x, y);
}

/* On the grid that it was drawn on, a square is whole cells, however its corners were rounded. */
static void snap(const void *context, int count, double *x, double *y)
{
    (void)context;
    for (int i = 0; i < count; i++)
        if (hypot(x[i] - round(x[i]), y[i] - round(y[i])) < 0.02)
            x[i] = round(x[i]), y[i] = round(y[i]);
}

static bool add_click(void *context, OGRGeometryH part)
{
    reading *self = context;
    const hm_box box = hm_box_of(part);
    if (!hm_reserve(&self->clicks, &self->click_capacity, self->click_count + 1,
                    sizeof *self->clicks, self->error))
        return false;
    double *click = self->clicks[self->click_count++];
    click[0] = (box.minx + box.maxx) / 2, click[1] = (box.miny + box.maxy) / 2;
    to_pixels(self, 1, &click[0], &click[1]);
    hm_move_geometry(part, to_pixels, self);
    OGR_G_AddGeometry(self->buildings, part);
    return true;
}

static bool begin_layer(reading *self, OGRLayerH layer)
{
    OCTDestroyCoordinateTransformation(self->transform);
    self->transform = NULL;
    OGR_L_ResetReading(layer);
    return hm_crs_transform(hm_known_crs(OGR_L_GetSpatialRef(layer)), self->frame->crs,
                            &self->transform, self->error);
}

static bool read_clicks(reading *self, OGRLayerH layer)
{
    self->has_clicks = true;
    OGRFeatureH feature;
    bool ok = begin_layer(self, layer);
    while (ok && (ok = hm_next_feature(self->name, layer, &feature, self->error)) && feature) {
        ok = hm_for_each_part(OGR_F_GetGeometryRef(feature), add_click, self);
        OGR_F_Destroy(feature);
    }
    return ok && (self->inside = hm_allocate(self->click_count, sizeof(bool), self->error));
}

static const char *cell_text(OGRLayerH layer, OGRFeatureH row, const char *heading)
{
    const int field = find_field(layer, heading);
    return field < 0 ? "" : hm_label_of(row, field);
}

/* NaN unless all of it is a number. A comma is a decimal one. */
static double number_in(const char *text)
{
    char *end;
    const double number = CPLStrtodDelim(text, &end, strchr(text, ',') ? ',' : '.');
    return end > text && !*end && isfinite(number) ? number : NAN;
}

static bool read_numbers(reading *self, OGRLayerH layer, OGRFeatureH row, bool all, double *numbers)
{
    for (int i = 0; i < HM_SQUARE_NUMBERS; i++) {
        const char *heading = hm_square_fields[i], *text = cell_text(layer, row, heading);
        const bool is_key = i == HM_SQUARE_ID && EQUAL(OGR_L_GetFIDColumn(layer), heading);
        const double number = numbers[i] = is_key ? (double)OGR_F_GetFID(row) : number_in(text);
        if (!all && (i != HM_SQUARE_COUNT || !*text))
            continue;
        if (!is_key && find_field(layer, heading) < 0)
            return hm_fail(self->error,
                           "%s has no field %s: keep all the fields that hamlet sample wrote",
                           self->name, heading);
        if (i == HM_SQUARE_COUNT ? *text && !(number >= 0 && number == floor(number))
                                 : !(number > 0))
            return hm_fail(self->error, "row %lld of %s has '%.50s' as its %s: %s",
                           (long long)OGR_F_GetFID(row), self->name, text, heading,
                           i == HM_SQUARE_COUNT
                               ? "type a whole number, or leave it empty if it was not counted"
                               : "put back the plain number that hamlet sample wrote");
    }
    return true;
}

/* A table has no geometry, but it has the square's corners in the map's CRS. */
static bool read_shape(reading *self, OGRLayerH layer, OGRFeatureH row, hm_sample_square *square)
{
    hm_add_polygons(square->shape, OGR_F_GetGeometryRef(row));
    bool ok = hm_move_geometry(square->shape, to_pixels, self);
    char **words = CSLTokenizeString2(cell_text(layer, row, "corners"), "( )", 0);
    if (OGR_G_IsEmpty(square->shape) && CSLCount(words) == 4) {
        double x[] = {number_in(words[0]), number_in(words[2])};
        double y[] = {number_in(words[1]), number_in(words[3])};
        hm_frame_to_pixels(self->frame, 2, x, y);
        ok = isfinite(x[0] + x[1] + y[0] + y[1]);
        OGR_G_AddGeometryDirectly(square->shape, hm_box_polygon((hm_box){x[0], y[0], x[1], y[1]}));
    }
    CSLDestroy(words);
    return (ok && !OGR_G_IsEmpty(square->shape) && hm_move_geometry(square->shape, snap, NULL)) ||
           hm_fail(self->error,
                   "square %.0f of %s has no place on the map: keep its geometry, or its field "
                   "corners as it was",
                   square->numbers[HM_SQUARE_ID], self->name);
}

static bool count_clicks(reading *self, const char *done, hm_sample_square *square)
{
    static const char *const no[] = {"", "0", "false", "f", "no", "n", NULL};
    double *count = &square->numbers[HM_SQUARE_COUNT];
    const hm_box box = hm_box_of(square->shape);
    if (self->click_count > 0)
        hm_cover_points(square->shape, self->click_count, (const double(*)[2])self->clicks,
                        self->inside);
    for (size_t i = 0; i < self->click_count; i++) {
        OGRGeometryH building = OGR_G_GetGeometryRef(self->buildings, (int)i);
        if (self->inside[i] ||
            (OGR_G_GetDimension(building) == 2 && hm_boxes_meet(box, hm_box_of(building))))
            OGR_G_AddGeometry(square->buildings, building);
        square->clicks += self->inside[i];
    }
    if (!isnan(*count))
        return true;
    if (CSLFindString((CSLConstList)no, done) >= 0) {
        self->unfinished += square->clicks > 0;
        return true;
    }
    *count = square->clicks;
    return self->has_clicks ||
           hm_fail(self->error,
                   "square %.0f of %s has no count, but '%.20s' as done, and the file has no layer "
                   "buildings with its clicks: type its count, or give the GeoPackage",
                   square->numbers[HM_SQUARE_ID], self->name, done);
}

static bool read_square(reading *self, OGRLayerH layer, OGRFeatureH row, hm_sample_squares *to)
{
    /* A sheet may end with blank rows, notes or a total. */
    if (!*cell_text(layer, row, "corners") && !OGR_F_GetGeometryRef(row) &&
        isnan(number_in(cell_text(layer, row, "id"))))
        return true;
    if (!hm_reserve(&to->list, &to->capacity, to->count + 1, sizeof *to->list, self->error))
        return false;
    hm_sample_square *square = &to->list[to->count++];
    square->shape = OGR_G_CreateGeometry(wkbMultiPolygon);
    square->clicks = 0;
    square->buildings = OGR_G_CreateGeometry(wkbGeometryCollection);
    const bool ok = read_numbers(self, layer, row, !to->are_labels, square->numbers);
    if (ok && isnan(square->numbers[HM_SQUARE_DRAW] +
                    square->numbers[HM_SQUARE_ID])) { /* no copy of another */
        square->numbers[HM_SQUARE_DRAW] = 0;
        square->numbers[HM_SQUARE_ID] = (double)to->count;
    }
    return ok && read_shape(self, layer, row, square) &&
           count_clicks(self, cell_text(layer, row, "done"), square);
}

static bool read_file(hm_sample_squares *squares, const char *name, const hm_frame *frame,
                      hm_error *error)
{
    CPLErrorReset();
    GDALDatasetH dataset = open_squares(name, GDAL_OF_VERBOSE_ERROR);
    if (!dataset)
        return hm_fail_gdal(error, "cannot open %s", name);
    reading self = {.name = name,
                    .frame = frame,
                    .buildings = OGR_G_CreateGeometry(wkbGeometryCollection),
                    .error = error};
    OGRLayerH clicks = GDALDatasetGetLayerByName(dataset, "buildings");
    const size_t before = squares->count;
    bool ok = !clicks || OGR_L_GetGeomType(clicks) == wkbNone || read_clicks(&self, clicks);
    for (int i = 0; ok && i < GDALDatasetGetLayerCount(dataset); i++) {
        OGRLayerH layer = GDALDatasetGetLayer(dataset, i);
        if (!is_of_squares(layer))
            continue;
        ok = begin_layer(&self, layer);
        for (OGRFeatureH row; ok && (ok = hm_next_feature(name, layer, &row, error)) && row;
             OGR_F_Destroy(row))
            ok = read_square(&self, layer, row, squares);
    }
    if (ok && self.unfinished > 0)
        hm_warn_caller("%d of the squares of %s have clicks but are not done, and are left out",
                       self.unfinished, name);
    OCTDestroyCoordinateTransformation(self.transform);
    free(self.clicks);
    OGR_G_DestroyGeometry(self.buildings);
    free(self.inside);
    GDALClose(dataset);
    return ok && (squares->count > before ||
                  hm_fail(error,
                          "%s has no squares of hamlet sample --squares (a table's first row must "
                          "have the headings that it wrote)",
                          name));
}

/* Of copies, the one with most clicks comes first. */
static int compare_squares(const void *left, const void *right)
{
    const hm_sample_square *a = left, *b = right;
    const int key =
        a->numbers[HM_SQUARE_DRAW] != b->numbers[HM_SQUARE_DRAW] ? HM_SQUARE_DRAW : HM_SQUARE_ID;
    if (a->numbers[key] != b->numbers[key])
        return a->numbers[key] < b->numbers[key] ? -1 : 1;
    return b->clicks - a->clicks;
}

static void free_square(hm_sample_square *square)
{
    OGR_G_DestroyGeometry(square->shape);
    OGR_G_DestroyGeometry(square->buildings);
}

static bool join_copies(hm_sample_squares *squares, hm_error *error)
{
    qsort(squares->list, squares->count, sizeof *squares->list, compare_squares);
    bool ok = true;
    size_t kept = 1;
    for (size_t i = 1; i < squares->count; i++) {
        double *last = squares->list[kept - 1].numbers;
        const double *own = squares->list[i].numbers;
        if (own[HM_SQUARE_DRAW] != last[HM_SQUARE_DRAW] ||
            own[HM_SQUARE_ID] != last[HM_SQUARE_ID]) {
            squares->list[kept++] = squares->list[i];
            continue;
        }
        if (fabs(own[HM_SQUARE_COUNT] - last[HM_SQUARE_COUNT]) > 0)
            ok = hm_fail(error,
                         "square %.0f was counted twice, as %.0f and as %.0f: settle which is "
                         "right, and mend the other",
                         own[HM_SQUARE_ID], last[HM_SQUARE_COUNT], own[HM_SQUARE_COUNT]);
        last[HM_SQUARE_COUNT] = fmax(last[HM_SQUARE_COUNT], own[HM_SQUARE_COUNT]);
        free_square(&squares->list[i]);
    }
    squares->count = kept;
    return ok;
}

bool hm_read_squares(hm_sample_squares *squares, const char *name, const hm_frame *frame,
                     hm_error *error)
{
    char **files = list_files(name);
    bool ok = files || hm_fail(error, "no file in %s has squares of hamlet sample --squares", name);
    for (char **file = files; ok && *file; file++)
        ok = read_file(squares, *file, frame, error);
    CSLDestroy(files);
    return ok && join_copies(squares, error);
}

void hm_sample_squares_free(hm_sample_squares *squares)
{
    for (size_t i = 0; i < squares->count; i++)
        free_square(&squares->list[i]);
    free(squares->list);
}

#include "vector/count_grid.h"

#include <stdlib.h>

#include "geo/features.h"
#include "vector/density.h"

enum { CHUNK_WIDTH = 2048, CHUNK_HEIGHT = 256 };

/* A cell of density is haze unless it and its eight neighbours hold one of these. */
static const double least_count = 0.15, least_roof_area = 10;

static unsigned long hash(const void *item)
{
    const hm_square *square = item;
    return (unsigned long)square->column * 1000003 + (unsigned long)square->row;
}

static int compare_places(const hm_square *a, const hm_square *b)
{
    return a->row != b->row ? (a->row < b->row) - (a->row > b->row)
                            : (a->column > b->column) - (a->column < b->column);
}

static int is_same_place(const void *a, const void *b)
{
    return compare_places(a, b) == 0;
}

static int compare_pointers(const void *a, const void *b)
{
    return compare_places(*(hm_square *const *)a, *(hm_square *const *)b);
}

static bool begin(hm_count_grid *grid, const char *name, double side, hm_error *error)
{
    grid->side = side;
    grid->index = CPLHashSetNew(hash, is_same_place, free);
    for (int i = 0; i < HM_DIRECTIONS; i++) {
        grid->directions[i][0] = cos(2 * M_PI * i / HM_DIRECTIONS);
        grid->directions[i][1] = sin(2 * M_PI * i / HM_DIRECTIONS);
    }
    return hm_metric_open(&grid->metric, &grid->source, name, error);
}

static bool finish(hm_count_grid *grid, bool ok)
{
    if (ok && grid->count > 0)
        qsort(grid->squares, grid->count, sizeof(hm_square *), compare_pointers);
    return ok;
}

void hm_count_grid_free(hm_count_grid *grid)
{
    if (grid->index)
        CPLHashSetDestroy(grid->index);
    free(grid->squares);
    hm_metric_close(&grid->metric);
    hm_frame_close(&grid->source);
}

hm_square *hm_square_at(const hm_count_grid *grid, int64_t column, int64_t row)
{
    return CPLHashSetLookup(grid->index, &(hm_square){.column = column, .row = row});
}

static void extend_reach(const hm_count_grid *grid, hm_square *square, double x, double y)
{
    x -= (double)square->column * grid->side, y -= (double)square->row * grid->side;
    for (int i = 0; i < HM_DIRECTIONS; i++)
        square->reach[i] = fmaxf(square->reach[i],
                                 (float)(x * grid->directions[i][0] + y * grid->directions[i][1]));
}

/* Adds buildings at a point, and gives its square. `name` is for messages. */
static hm_square *add(hm_count_grid *grid, const char *name, double x, double y, double count,
                      double roof_area, hm_error *error)
{
    const double column = floor(x / grid->side), row = floor(y / grid->side);
    if (!(fabs(column) + fabs(row) < 1e15)) {
        hm_set_error(error, "a building of %s has no place on the ground: check its CRS", name);
        return NULL;
    }
    hm_square *square = hm_square_at(grid, (int64_t)column, (int64_t)row);
    if (!square) {
        if (!hm_metric_check(&grid->metric, x, y, name, error) ||
            !hm_reserve(&grid->squares, &grid->capacity, grid->count + 1, sizeof(hm_square *),
                        error) ||
            !(square = hm_allocate(1, sizeof *square, error)))
            return NULL;
        square->column = (int64_t)column, square->row = (int64_t)row;
        for (int i = 0; i < HM_DIRECTIONS; i++)
            square->reach[i] = -INFINITY;
        CPLHashSetInsert(grid->index, grid->squares[grid->count++] = square);
    }
    const double weight = count > 0 ? count : 1e-6; /* a roof with no count has a place too */
    square->count += count, square->roof_area += roof_area;
    square->weight += weight, square->x += weight * x, square->y += weight * y;
    extend_reach(grid, square, x, y);
    return square;
}

/* A cell's buildings are put at the middle of those around it. So a house that is spread over four
 * cells falls into one square, as its footprint would. */
static bool count_cell(hm_count_grid *grid, const float *values, hm_window window, int64_t x,
                       int64_t y, hm_error *error)
{
    const float *roofs = values + hm_window_area(window);
    const int64_t own = (y - window.y) * window.width + x - window.x;
    if (!(values[own] > 0 || roofs[own] > 0))
        return true;
    const hm_window near = hm_window_intersect((hm_window){x - 1, y - 1, 3, 3}, window);
    double count = 0, roof_area = 0, across = 0, down = 0;
    for (int64_t v = near.y - y; v < near.y - y + near.height; v++) {
        for (int64_t u = near.x - x; u < near.x - x + near.width; u++) {
            const double share = fmaxf(values[own + v * window.width + u], 0);
            count += share, across += share * (double)u, down += share * (double)v;
            roof_area += fmaxf(roofs[own + v * window.width + u], 0);
        }
    }
    if (count < least_count && roof_area < least_roof_area)
        return true;

    const double left = (double)x, top = (double)y;
    double xs[] = {left + 0.5 + (count > 0 ? across / count : 0), left, left + 1, left + 1, left};
    double ys[] = {top + 0.5 + (count > 0 ? down / count : 0), top, top, top + 1, top + 1};
    const bool has_roof = values[own] >= least_count / 2 || roofs[own] >= least_roof_area / 2;
    const int points = has_roof ? 5 : 1;
    hm_frame_to_crs(&grid->source, points, xs, ys);
    hm_metric_from_source(&grid->metric, points, xs, ys);
    hm_square *square = add(grid, "the map", xs[0], ys[0], values[own], roofs[own], error);
    for (int i = 1; square && i < points; i++)
        extend_reach(grid, square, xs[i], ys[i]);
    return square != NULL;
}

bool hm_count_density(hm_count_grid *grid, hm_map *density, double side,
                      const hm_progress *progress, hm_error *error)
{
    *grid = (hm_count_grid){.has_roof_areas = true};
    if (density->grid.pixel_size > side / 2)
        return hm_fail(error,
                       "the density's cells are %.3g m wide, too coarse for squares of %g m: use "
                       "it as Hamlet made it, or make --cell at least twice as wide as its cells",
                       density->grid.pixel_size, side);
    if (!hm_frame_open(&grid->source, density->dataset, density->grid.pixel_size, error) ||
        !begin(grid, "the map", side, error))
        return false;
    float *values = hm_allocate((size_t)(CHUNK_WIDTH + 2) * (CHUNK_HEIGHT + 2),
                                HM_DENSITY_BANDS * sizeof *values, error);
    const hm_window whole = {0, 0, density->grid.width, density->grid.height};
    const int64_t across = hm_divide_up(whole.width, CHUNK_WIDTH);
    const int64_t chunks = across * hm_divide_up(whole.height, CHUNK_HEIGHT);
    bool ok = values != NULL;
    for (int64_t i = 0; ok && i < chunks; i++) {
        const hm_window chunk =
            hm_window_intersect((hm_window){i % across * CHUNK_WIDTH, i / across * CHUNK_HEIGHT,
                                            CHUNK_WIDTH, CHUNK_HEIGHT},
                                whole);
        const hm_window window = hm_window_intersect(hm_window_grow(chunk, 1), whole);
        ok = hm_report_progress(progress, (double)i / (double)chunks, error) &&
             hm_read_density(density->dataset, window, values, error);
        for (int64_t y = chunk.y; ok && y < chunk.y + chunk.height; y++)
            for (int64_t x = chunk.x; ok && x < chunk.x + chunk.width; x++)
                ok = count_cell(grid, values, window, x, y, error);
    }
    free(values);
    return finish(grid, ok);
}

/* The frame of a layer is one small pixel in its middle. */
static void frame_layer(hm_frame *frame, OGRLayerH layer, hm_box extent, double unit)
{
    OGRSpatialReferenceH crs = hm_known_crs(OGR_L_GetSpatialRef(layer));
    if (!crs) {
        hm_frame_of_grid(frame, NULL, (double[]){0, 1, 0, 0, 0, -1}, 1, 1, unit);
        return;
    }
    const double period = hm_is_on_earth(crs) ? hm_crs_period(crs) : 0;
    const bool at_both_ends = period && extent.maxx - extent.minx > period / 2;
    const double x = at_both_ends ? extent.maxx : (extent.minx + extent.maxx) / 2;
    const double y = (extent.miny + extent.maxy) / 2, size = OSRIsGeographic(crs) ? 1e-5 : 1;
    hm_frame_of_grid(frame, crs, (double[]){x - size / 2, size, 0, y + size / 2, 0, -size}, 1, 1,
                     0);
}

/* The points and polygons of one feature, in the grid's metres. */
typedef struct footprint {
    hm_count_grid *grid;
    OGRGeometryH parts;
    double area;
} footprint;

static bool add_part(void *context, OGRGeometryH part)
{
    footprint *f = context;
    if (OGR_G_GetDimension(part) == 1)
        return true;
    OGRGeometryH moved = OGR_G_Clone(part);
    const bool placed = hm_move_geometry(moved, hm_metric_from_source, &f->grid->metric);
    f->area += OGR_G_GetDimension(moved) == 2 ? OGR_G_Area(moved) : 0;
    OGR_G_AddGeometryDirectly(f->parts, moved);
    return placed;
}

static void extend_by_parts(const hm_count_grid *grid, hm_square *square, OGRGeometryH parts)
{
    for (int i = 0; i < OGR_G_GetGeometryCount(parts); i++) {
        OGRGeometryH part = OGR_G_GetGeometryRef(parts, i);
        OGRGeometryH line = OGR_G_GetDimension(part) == 2 ? OGR_G_GetGeometryRef(part, 0) : part;
        for (int j = 0; j < OGR_G_GetPointCount(line); j++)
            extend_reach(grid, square, OGR_G_GetX(line, j), OGR_G_GetY(line, j));
    }
}

static bool count_footprint(hm_count_grid *grid, const char *name, OGRGeometryH geometry,
                            int64_t *skipped, hm_error *error)
{
    footprint f = {grid, OGR_G_CreateGeometry(wkbGeometryCollection), 0};
    OGRGeometryH centre = OGR_G_CreateGeometry(wkbPoint);
    const bool placed = hm_for_each_part(geometry, add_part, &f);
    bool ok = true;
    if (OGR_G_IsEmpty(f.parts)) {
        ++*skipped;
    } else {
        const hm_box box = hm_box_of(f.parts);
        double x = placed ? (box.minx + box.maxx) / 2 : NAN, y = (box.miny + box.maxy) / 2;
        if (placed && f.area > 0 && OGR_G_Centroid(f.parts, centre) == OGRERR_NONE &&
            hm_box_holds(box, hm_box_of(centre)))
            x = OGR_G_GetX(centre, 0), y = OGR_G_GetY(centre, 0);
        hm_square *square =
            add(grid, name, x, y, 1, f.area * hm_metric_scale(&grid->metric, x, y), error);
        if (square)
            extend_by_parts(grid, square, f.parts);
        grid->has_roof_areas |= f.area > 0;
        ok = square != NULL;
    }
    OGR_G_DestroyGeometry(centre);
    OGR_G_DestroyGeometry(f.parts);
    return ok;
}

bool hm_count_footprints(hm_count_grid *grid, const char *name, OGRLayerH layer, double unit,
                         double side, const hm_progress *progress, hm_error *error)
{
    *grid = (hm_count_grid){0};
    const hm_box extent = hm_extent_of_layer(layer);
    if (extent.minx > extent.maxx)
        return hm_fail(error, "%s has no footprints", name);
    frame_layer(&grid->source, layer, extent, unit);
    if (!grid->source.crs && !(unit > 0))
        return hm_fail(error,
                       "%s has no CRS: assign one with ogr2ogr -a_srs, or give the size of its "
                       "unit, such as --pixel-size 1m",
                       name);
    if (!begin(grid, name, side, error))
        return false;
    const double total = (double)OGR_L_GetFeatureCount(layer, FALSE);
    int64_t skipped = 0;
    bool ok = true;
    OGR_L_ResetReading(layer);
    for (int64_t done = 0; ok; done++) {
        OGRFeatureH feature;
        ok = hm_next_feature(name, layer, &feature, error);
        if (!feature)
            break;
        ok = count_footprint(grid, name, OGR_F_GetGeometryRef(feature), &skipped, error) &&
             hm_report_progress(progress, total > 0 ? fmin((double)done / total, 1) : 0, error);
        OGR_F_Destroy(feature);
    }
    if (ok && grid->count == 0)
        return hm_fail(error, "%s has no footprints: they must be polygons or points", name);
    if (ok && skipped > 0)
        hm_warn_caller("%lld features of %s are neither polygons nor points, and are left out",
                       (long long)skipped, name);
    return finish(grid, ok);
}

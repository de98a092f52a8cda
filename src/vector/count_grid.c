#include "vector/count_grid.h"

#include <stdlib.h>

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

bool hm_count_grid_open(hm_count_grid *grid, const hm_frame *source, const char *name, double side,
                        hm_mapped_file mapped, hm_error *error)
{
    const hm_canvas canvas = {source, 1, source->width, source->height, 1};
    grid->name = name;
    grid->source = source;
    grid->has_roof_areas = true;
    grid->side = side;
    grid->index = CPLHashSetNew(hash, is_same_place, free);
    for (int i = 0; i < HM_DIRECTIONS; i++) {
        grid->directions[i][0] = cos(2 * M_PI * i / HM_DIRECTIONS);
        grid->directions[i][1] = sin(2 * M_PI * i / HM_DIRECTIONS);
    }
    return hm_metric_open(&grid->metric, source, name, error) &&
           (!mapped.name || (grid->mapped = hm_read_mapped(mapped, &canvas, error)));
}

void hm_sort_squares(hm_count_grid *grid)
{
    if (grid->count > 0)
        qsort(grid->squares, grid->count, sizeof(hm_square *), compare_pointers);
}

void hm_count_grid_free(hm_count_grid *grid)
{
    if (grid->index)
        CPLHashSetDestroy(grid->index);
    free(grid->squares);
    free(grid->vertices.x);
    free(grid->vertices.y);
    hm_metric_close(&grid->metric);
    hm_shape_store_free(grid->mapped);
    hm_frame_close(&grid->own_frame);
}

hm_square *hm_square_at(const hm_count_grid *grid, int64_t column, int64_t row)
{
    return CPLHashSetLookup(grid->index, &(hm_square){.column = column, .row = row});
}

static void extend_reach(const hm_count_grid *grid, hm_square *square, double x, double y)
{
    x -= (double)square->column * grid->side, y -= (double)square->row * grid->side;
    for (int i = 0; i < HM_DIRECTIONS; i++) {
        const float reach = (float)(x * grid->directions[i][0] + y * grid->directions[i][1]);
        square->reach[i] = reach > square->reach[i] ? reach : square->reach[i];
    }
}

/* The scale is slow to measure, and hardly changes in a kilometre. */
static bool check_scale(hm_count_grid *grid, double x, double y, hm_error *error)
{
    if (grid->count > 0 && fabs(x - grid->checked[0]) + fabs(y - grid->checked[1]) < 1000)
        return true;
    grid->checked[0] = x, grid->checked[1] = y;
    return hm_metric_check(&grid->metric, x, y, grid->name, error);
}

static hm_square *square_of(hm_count_grid *grid, double x, double y, hm_error *error)
{
    const double column = floor(x / grid->side), row = floor(y / grid->side);
    if (!(fabs(column) + fabs(row) < 1e15)) {
        hm_set_error(error, "a building of %s has no place on the ground: check its CRS",
                     grid->name);
        return NULL;
    }
    hm_square *square = hm_square_at(grid, (int64_t)column, (int64_t)row);
    if (!square) {
        if (!check_scale(grid, x, y, error) ||
            !hm_reserve(&grid->squares, &grid->capacity, grid->count + 1, sizeof(hm_square *),
                        error) ||
            !(square = hm_allocate(1, sizeof *square, error)))
            return NULL;
        square->column = (int64_t)column, square->row = (int64_t)row;
        for (int i = 0; i < HM_DIRECTIONS; i++)
            square->reach[i] = -INFINITY;
        CPLHashSetInsert(grid->index, grid->squares[grid->count++] = square);
    }
    return square;
}

hm_square *hm_count_on_map(hm_count_grid *grid, const hm_counted *counted, hm_error *error)
{
    const hm_points p = counted->points;
    hm_frame_to_crs(grid->source, p.count, p.x, p.y);
    hm_metric_from_source(&grid->metric, p.count, p.x, p.y);
    hm_square *square = square_of(grid, p.x[0], p.y[0], error);
    if (!square)
        return NULL;
    const double count = counted->count;
    const double weight = count > 0 ? count : 1e-6; /* a roof with no count has a place too */
    square->count += count, square->roof_area += counted->roof_area;
    square->missing += counted->is_mapped ? 0 : count, square->has_mapped |= counted->is_mapped;
    square->weight += weight, square->x += weight * p.x[0], square->y += weight * p.y[0];
    for (int i = 0; i < p.count; i++)
        extend_reach(grid, square, p.x[i], p.y[i]);
    return square;
}

static bool make_room(hm_vertices *v, size_t more, hm_error *error)
{
    return hm_reserve(&v->x, &v->x_capacity, v->count + more, sizeof(double), error) &&
           hm_reserve(&v->y, &v->y_capacity, v->count + more, sizeof(double), error);
}

static bool add_vertices(hm_vertices *v, OGRGeometryH shape, hm_error *error)
{
    const int parts = OGR_G_GetGeometryCount(shape);
    for (int i = 0; i < parts; i++)
        if (!add_vertices(v, OGR_G_GetGeometryRef(shape, i), error))
            return false;
    const size_t count = parts ? 0 : (size_t)OGR_G_GetPointCount(shape);
    if (!make_room(v, count, error))
        return false;
    if (count > 0)
        OGR_G_GetPoints(shape, v->x + v->count, sizeof(double), v->y + v->count, sizeof(double),
                        NULL, 0);
    v->count += count;
    return true;
}

hm_square *hm_count_building(hm_count_grid *grid, const hm_building *building, hm_error *error)
{
    hm_vertices *v = &grid->vertices;
    hm_counted counted = {.count = building->count,
                          .roof_area = building->roof_area,
                          .is_mapped = building->is_mapped};
    v->count = 0;
    if (!make_room(v, 1, error))
        return NULL;
    v->x[0] = building->x, v->y[0] = building->y, v->count = 1;
    if (!add_vertices(v, building->shape, error))
        return NULL;
    counted.points = (hm_points){(int)v->count, v->x, v->y};
    return hm_count_on_map(grid, &counted, error);
}

bool hm_count_buildings(void *context, hm_building *buildings, size_t count, hm_error *error)
{
    hm_count_grid *grid = context;
    bool ok = hm_mark_mapped(grid->mapped, grid->source, buildings, count, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = hm_count_building(grid, &buildings[i], error) != NULL;
    return ok;
}

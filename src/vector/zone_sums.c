#include "vector/zone_sums.h"

#include <stdlib.h>
#include <string.h>

#include "geo/coverage.h"

/* A partial result is the part's hm_codes, and then one of these for each polygon. It is followed
 * by a value for each code, or for each band of a density. */
typedef struct zone_sum {
    int64_t zone;
    double area, unseen_area;
} zone_sum;

/* One part, on a worker. Its arrays are dense over the window. */
typedef struct work {
    hm_window window;
    int values;
    uint8_t *indices; /* HM_NO_CLASS where unseen; all else is 0 in a density */
    float *density;   /* or NULL */
    double *areas, *shares;
    hm_buffer *partial;
} work;

/* Fills in the shares, and gives their window. */
static hm_window cover(OGRGeometryH polygon, hm_window part, double *shares)
{
    const hm_box box = hm_box_intersect(hm_box_of(polygon), hm_box_of_window(part));
    const int64_t x = (int64_t)box.minx, y = (int64_t)box.miny;
    const hm_window window = {x, y, (int64_t)ceil(box.maxx) - x, (int64_t)ceil(box.maxy) - y};
    if (window.width <= 0 || window.height <= 0)
        return (hm_window){0};
    hm_cover(polygon, window, shares);
    return window;
}

static bool add_up(void *context, OGRGeometryH polygon, hm_shape_style style, hm_error *error)
{
    const work *self = context;
    const hm_window part = self->window, w = cover(polygon, part, self->shares);
    const double *share = self->shares;
    double areas[HM_NO_CLASS + 1] = {0}, bands[HM_DENSITY_BANDS] = {0};
    zone_sum sum = {.zone = style.value};
    for (int64_t y = w.y; y < w.y + w.height; y++) {
        const int64_t first = (y - part.y) * part.width + w.x - part.x;
        for (int64_t i = first; i < first + w.width; i++, share++) {
            if (*share == 0)
                continue;
            sum.area += *share * self->areas[i];
            areas[self->indices[i]] += *share * self->areas[i];
            for (int b = 0; self->density && !self->indices[i] && b < HM_DENSITY_BANDS; b++)
                bands[b] += *share * self->density[b * hm_window_area(part) + i];
        }
    }
    sum.unseen_area = areas[HM_NO_CLASS];
    return hm_buffer_add(self->partial, &sum, sizeof sum, error) &&
           hm_buffer_add(self->partial, self->density ? bands : areas, self->values * sizeof *areas,
                         error);
}

static bool reduce(const hm_reducer *reducer, const hm_part *part, const hm_region *inputs,
                   hm_lane *lane, hm_buffer *partial, hm_error *error)
{
    const hm_map *map = reducer->inputs[0].map;
    const hm_window w = hm_part_window(part, map);
    const int64_t count = hm_window_area(w);
    hm_codes codes = {0};
    work own = {.window = w, .partial = partial};
    if (!(own.indices = hm_scratch(lane, count, 2, error)) ||
        !(own.areas = hm_scratch(lane, count, 3 * sizeof(double), error)))
        return false;
    own.shares = own.areas + count;
    own.density = map->is_density ? (float *)(own.shares + count) : NULL;
    if (!hm_map_inside(map, w, own.indices + count, error) ||
        !(own.density ? hm_map_density(map, inputs, w, own.density, error)
                      : hm_map_codes(map, inputs, w, &codes, own.indices, error)))
        return false;
    for (int64_t i = 0; i < count; i++) {
        if (own.density)
            own.indices[i] = isnan(own.density[i]) ? HM_NO_CLASS : 0;
        if (!own.indices[count + i])
            own.indices[i] = HM_NO_CLASS;
    }
    hm_map_cell_areas(map, w, own.areas);
    own.values = own.density ? HM_DENSITY_BANDS : codes.count;
    return hm_buffer_add(partial, &codes, sizeof codes, error) &&
           hm_shape_store_visit(((const hm_zone_sums *)reducer)->shapes, hm_box_of_window(w),
                                add_up, &own, error);
}

static bool merge(hm_reducer *reducer, const hm_part *part, hm_cursor partial, hm_error *error)
{
    (void)part;
    hm_zone_sums *self = (hm_zone_sums *)reducer;
    const hm_map *map = reducer->inputs[0].map;
    const hm_codes *codes = hm_take(&partial, sizeof *codes);
    const int count = map->is_density ? HM_DENSITY_BANDS : codes->count;
    uint8_t columns[HM_MAX_CLASSES] = {HM_DENSITY_COUNT, HM_DENSITY_ROOF_AREA};
    for (int i = 0; i < codes->count; i++)
        if (!hm_add_code(map->name, &self->codes, codes->list[i], &columns[i], error))
            return false;
    for (const zone_sum *sum; (sum = hm_take(&partial, sizeof *sum));) {
        const double *values = hm_take(&partial, count * sizeof *values);
        self->area[sum->zone] += sum->area;
        self->unseen_area[sum->zone] += sum->unseen_area;
        for (int i = 0; i < count; i++) {
            double **column = &self->values[columns[i]];
            if (values[i] == 0)
                continue;
            if (!*column && !(*column = hm_allocate((size_t)self->zones, sizeof **column, error)))
                return false;
            (*column)[sum->zone] += values[i];
        }
    }
    return true;
}

bool hm_zone_sums_open(hm_zone_sums *self, hm_map *map, hm_shape_store *shapes, int64_t zones,
                       hm_error *error)
{
    self->reducer = (hm_reducer){
        "zones", {{.map = map}}, *hm_shape_store_digest(shapes), .reduce = reduce, .merge = merge};
    self->shapes = shapes;
    self->zones = zones;
    return (self->area = hm_allocate((size_t)zones, sizeof(double), error)) &&
           (self->unseen_area = hm_allocate((size_t)zones, sizeof(double), error));
}

void hm_zone_sums_free(hm_zone_sums *self)
{
    free(self->area);
    free(self->unseen_area);
    for (int i = 0; i < HM_MAX_CLASSES; i++)
        free(self->values[i]);
}

/* It stops the visit at the first polygon that covers any of the part. */
static bool misses(void *context, OGRGeometryH polygon, hm_shape_style style, hm_error *error)
{
    (void)style, (void)error;
    const work *self = context;
    const hm_window w = cover(polygon, self->window, self->shares);
    bool missed = true;
    for (int64_t i = 0; i < hm_window_area(w); i++)
        missed &= self->shares[i] == 0;
    return missed;
}

static bool wants(const hm_pass *pass, hm_window part)
{
    const hm_zone_sums *self = (const hm_zone_sums *)pass->reducers[0];
    if (!hm_shape_store_meets(self->shapes, part))
        return false;
    hm_error ignored; /* the part itself will meet the same */
    work own = {.window = part, .shares = malloc(hm_window_area(part) * sizeof(double))};
    const bool missed = own.shares && hm_shape_store_visit(self->shapes, hm_box_of_window(part),
                                                           misses, &own, &ignored);
    free(own.shares);
    return !missed;
}

hm_pass hm_zone_pass(hm_zone_sums *self)
{
    return (hm_pass){
        .grid = self->reducer.inputs[0].map, .reducers = {&self->reducer}, .wants = wants};
}

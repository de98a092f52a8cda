/* A worker finishes the buildings inside its part, each giving way to those before it. Only the
 * pieces on the part's border wait for the merge, which also parts the buildings near a border from
 * those of earlier parts. Meanwhile the sink gets the buildings of the part before. */
#include "vector/buildings.h"

#include <stdlib.h>
#include <string.h>

#include "products/change/dates.h"
#include "products/network/building_product.h"
#include "products/network/byte_runs.h"
#include "products/network/parting.h"
#include "products/open.h"
#include "products/table.h"
#include "tiles/pool.h"
#include "vector/groups.h"
#include "vector/locate.h"
#include "vector/shares.h"

enum { ROOFS, PROBABILITY, DENSITY };
enum { PART_SIDE = 1024, AREA_MARGIN = 128 }; /* pixels; the latter keeps buildings whole */

/* A partial result is an hm_wanted_class, and then these, each followed by its WKB or its runs. */
typedef struct item {
    hm_building building; /* with no shape */
    size_t wkb_size, run_count;
    bool is_exposed;
} item;

typedef struct hm_building_batch batch;

typedef struct boxed {
    hm_building building; /* of a piece, with no shape */
    hm_box box;
} boxed;

/* One part, on a worker. */
typedef struct work {
    const hm_buildings *job;
    const hm_part *part;
    const double *to_metres;
    hm_buffer *partial;
    boxed *found;
    size_t count, capacity;
} work;

static bool is_large_enough(const hm_buildings *self, double area)
{
    return area >= self->min_area * (1 - 1e-6);
}

/* Whether they are the roofs of a buildings product, which has no other class. */
static bool outlines_own_roofs(const hm_buildings *self)
{
    const hm_product *product = self->roofs.product;
    return product && product->type == &hm_buildings_product && self->wanted.value == HM_ROOF &&
           !self->change.name;
}

static bool take_group(void *context, hm_runs *runs, double area, hm_error *error)
{
    work *self = context;
    const hm_box box = hm_box_of_runs(runs->items, runs->count);
    const bool is_piece = hm_is_on_border(box, self->part->window, self->part);
    if (!is_piece && !is_large_enough(self->job, area))
        return true;
    if (!hm_reserve(&self->found, &self->capacity, self->count + 1, sizeof *self->found, error))
        return false;
    boxed *own = &self->found[self->count++];
    *own = (boxed){.box = box};
    if (is_piece)
        return hm_buffer_add(self->partial, &(item){.run_count = runs->count}, sizeof(item),
                             error) &&
               hm_buffer_add(self->partial, runs->items, runs->count * sizeof(hm_run), error);
    if (!hm_outline_roof(runs, self->to_metres, &own->building, error))
        return false;
    own->box = hm_clear_box(own->building.shape);
    for (const boxed *other = self->found; other < own; other++)
        if (other->building.shape && hm_boxes_meet(own->box, other->box) &&
            !hm_give_way(&own->building, other->building.shape, error))
            return false;
    return true;
}

static bool is_exposed(const work *self, hm_box box)
{
    const hm_window w = self->part->window;
    const double reach = hm_outline_reach(self->job->roofs.grid.pixel_size);
    box = hm_box_grow(box, reach, reach);
    bool exposed = !hm_box_holds(hm_box_of_window(w), box);
    for (const boxed *other = self->found; !exposed && other < self->found + self->count; other++)
        exposed = !other->building.shape && hm_boxes_meet(box, other->box);
    return exposed;
}

static bool add_finished(const work *self, const boxed *own, hm_error *error)
{
    OGRGeometryH shape = own->building.shape;
    item made = {own->building, OGR_G_WkbSizeEx(shape), 0, is_exposed(self, own->box)};
    made.building.shape = NULL;
    unsigned char *wkb = hm_buffer_add(self->partial, &made, sizeof made, error)
                             ? hm_buffer_add(self->partial, NULL, made.wkb_size, error)
                             : NULL;
    return wkb && OGR_G_ExportToWkb(shape, wkbNDR, wkb) == OGRERR_NONE;
}

/* Gives a run its count and, beside an earlier date, how far off that lay. */
static void count_run(const hm_region *change, const hm_shares *shares, hm_run *run)
{
    enum { PIECE = 64 };
    uint8_t details[PIECE];
    if (!hm_is_former(run->status)) {
        run->count = shares ? hm_share_of_run(shares, run) : 0;
        details[0] = 0;
        if (run->status == HM_STANDING)
            hm_region_copy(change, HM_CHANGE_DETAILS, (hm_window){run->x, run->y, 1, 1}, details);
        run->apart = details[0];
        return;
    }
    for (int64_t x = run->x; x < run->end; x += PIECE) {
        const hm_window piece = {x, run->y, hm_min(PIECE, run->end - x), 1};
        hm_region_copy(change, HM_CHANGE_DETAILS, piece, details);
        for (int64_t i = 0; i < piece.width; i++)
            run->count += hm_count_of_code(details[i]) * run->area / (run->end - run->x);
    }
}

/* The runs are in order of rows, and may reach past the part. */
static bool outline_part(work *self, const hm_runs *runs, const hm_region *inputs,
                         const hm_shares *shares, hm_error *error)
{
    static const hm_reach by_sides[] = {{1, 0}, {0, 0}};
    const hm_window w = self->part->window;
    hm_grouper *grouper = hm_grouper_create(1, INFINITY, take_group, self, error);
    hm_runs row = {0};
    bool ok = grouper != NULL;
    const hm_run *next = runs->items, *end = next + runs->count;
    for (int64_t y = w.y; ok && y < w.y + w.height; y++) {
        for (row.count = 0; ok && next < end && next->y <= y; next++) {
            hm_run run = {.y = next->y,
                          .x = (int32_t)hm_max(next->x, w.x),
                          .end = (int32_t)hm_min(next->end, w.x + w.width),
                          .status = next->status};
            if (run.y < y || run.x >= run.end)
                continue;
            hm_measure_run(&self->job->reducer, inputs, &run);
            count_run(&inputs[ROOFS], shares, &run);
            ok = hm_runs_add(&row, &run, 1, error);
        }
        ok = ok && hm_grouper_add_row(grouper, &row, by_sides, error);
    }
    free(row.items);
    ok = hm_grouper_end(grouper, ok, error);
    for (size_t i = 0; ok && i < self->count; i++)
        ok = !self->found[i].building.shape || add_finished(self, &self->found[i], error);
    for (size_t i = 0; i < self->count; i++)
        OGR_G_DestroyGeometry(self->found[i].building.shape);
    free(self->found);
    return ok;
}

typedef struct finder {
    hm_runs *runs;
    int least, most; /* the values of roofs */
    bool are_statuses;
    hm_error *error;
} finder;

static inline bool add_roof(void *context, int64_t y, int64_t x, int64_t end, uint8_t value)
{
    const finder *self = context;
    const hm_run run = {(int32_t)y, (int32_t)x, (int32_t)end,
                        .status = self->are_statuses ? value : 0};
    return value < self->least || value > self->most ||
           hm_runs_extend(self->runs, run, self->error);
}

/* The runs of all the roofs in the region, in order of rows, and the classes that it shows. */
static bool find_roofs(const hm_buildings *self, hm_region region, hm_lane *lane,
                       hm_wanted_class *shown, hm_runs *runs, hm_error *error)
{
    const bool compares = self->change.name != NULL;
    finder find = {runs, compares ? HM_NO_STATUS + 1 : HM_ROOF,
                   compares ? HM_STATUSES - 1 : HM_ROOF, compares, error};
    hm_view indices = {region.window, 1, NULL, NULL};
    if (!compares && !outlines_own_roofs(self)) {
        hm_codes codes = {.only = {true, self->wanted.value}};
        if (!(indices.data = hm_scratch(lane, hm_window_area(region.window), 1, error)) ||
            !hm_map_codes(&self->roofs, &region, region.window, &codes, (uint8_t *)indices.data,
                          error))
            return false;
        *shown = hm_class_in_codes(self->wanted, &codes);
        find.least = find.most = hm_code_index(&codes, shown->value);
        region = (hm_region){region.window, 1, &indices};
    }
    const bool ok = hm_visit_byte_runs(&region, compares ? HM_CHANGE_STATUSES : 0, add_roof, &find);
    shown->found |= runs->count > 0;
    return ok;
}

static const double *metres_at(const hm_buildings *self, hm_box box, double to_metres[6])
{
    return hm_areas_metres(self->roofs.areas, (box.minx + box.maxx) / 2, (box.miny + box.maxy) / 2,
                           to_metres)
               ? to_metres
               : NULL;
}

static bool reduce(const hm_reducer *reducer, const hm_part *part, const hm_region *inputs,
                   hm_lane *lane, hm_buffer *partial, hm_error *error)
{
    const hm_buildings *self = (const hm_buildings *)reducer;
    hm_wanted_class shown = self->wanted;
    hm_runs runs = {0};
    bool ok = find_roofs(self, inputs[ROOFS], lane, &shown, &runs, error) &&
              hm_buffer_add(partial, &shown, sizeof shown, error);
    if (ok && runs.count > 0) {
        double to_metres[6];
        work own = {self, part, metres_at(self, hm_box_of_window(part->window), to_metres),
                    .partial = partial};
        const hm_map *density = reducer->inputs[DENSITY].map;
        hm_shares shares;
        ok = (!density || hm_find_shares(&shares, hm_part_window(part, density), &runs, density,
                                         &inputs[DENSITY], lane, error)) &&
             outline_part(&own, &runs, inputs, density ? &shares : NULL, error);
    }
    free(runs.items);
    return ok;
}

static bool give_way(void *building, OGRGeometryH other, hm_shape_style style, hm_error *error)
{
    (void)style;
    return hm_give_way(building, other, error);
}

/* Takes the building's shape, and adds it to the batch. */
static bool place(hm_buildings *self, hm_building building, bool exposed, hm_error *error)
{
    batch *placed = &self->placed;
    if (!hm_reserve(&placed->items, &placed->capacity, placed->count + 1, sizeof building, error)) {
        OGR_G_DestroyGeometry(building.shape);
        return false;
    }
    hm_building *own = &placed->items[placed->count++];
    *own = building;
    if (hm_is_former(own->status))
        own->former_count = self->density.name ? own->former_count : 1;
    else
        own->count = self->density.name ? own->count : 1;
    if (!exposed || OGR_G_IsEmpty(own->shape))
        return true;
    if (!self->exposed && !(self->exposed = hm_shape_store_create(self->roofs.grid.width,
                                                                  self->roofs.grid.height, error)))
        return false;
    return hm_shape_store_visit(self->exposed, hm_clear_box(own->shape), give_way, own, error) &&
           hm_shape_store_add(self->exposed, own->shape, (hm_shape_style){0}, error);
}

static bool place_whole_roofs(hm_buildings *self, int64_t part, hm_error *error)
{
    hm_runs runs;
    bool ok = true;
    for (size_t from = 0; ok && hm_take_whole_roof(&self->waiting, part, &from, &runs);) {
        double area = 0, to_metres[6];
        for (size_t i = 0; i < runs.count; i++)
            area += runs.items[i].area;
        hm_building building;
        ok = !is_large_enough(self, area) ||
             (hm_outline_roof(&runs,
                              metres_at(self, hm_box_of_runs(runs.items, runs.count), to_metres),
                              &building, error) &&
              place(self, building, true, error));
        free(runs.items);
    }
    return ok;
}

static void mark_inside(void *context, size_t building, int64_t value)
{
    (void)value;
    ((bool *)context)[building] = true;
}

/* Furrows and shadows leave faint outlines, to which the density gives next to no count. They would
 * join villages across their fields. */
static bool is_building(const hm_buildings *self, const hm_building *found)
{
    static const double faint = 0.7, least_count = 0.1;
    const bool is_faint = found->status != HM_GONE && found->probability < faint &&
                          found->count + found->former_count < least_count;
    return !OGR_G_IsEmpty(found->shape) && (self->keeps_faint || !is_faint);
}

static bool keep_buildings(hm_buildings *self, hm_error *error)
{
    const hm_shapes *area = self->roofs.area;
    hm_building *items = self->placed.items;
    bool *inside = hm_allocate(self->placed.count, sizeof *inside, error);
    const bool ok =
        inside && (!area || hm_locate_buildings(hm_shapes_store(area), 1, items, self->placed.count,
                                                mark_inside, inside, error));
    size_t kept = 0;
    for (size_t i = 0; i < self->placed.count; i++) {
        if (ok && (!area || inside[i]) && is_building(self, &items[i]))
            items[kept++] = items[i];
        else
            OGR_G_DestroyGeometry(items[i].shape);
    }
    self->placed.count = kept;
    free(inside);
    return ok;
}

static bool place_part(hm_buildings *self, const hm_part *part, hm_cursor partial, hm_error *error)
{
    bool ok = true;
    for (const item *next; ok && (next = hm_take(&partial, sizeof *next));) {
        hm_building building = next->building;
        if (next->run_count > 0)
            ok = hm_add_border_roof(&self->waiting,
                                    hm_take(&partial, next->run_count * sizeof(hm_run)),
                                    next->run_count, part->window, part, error);
        else if (OGR_G_CreateFromWkbEx(hm_take(&partial, next->wkb_size), NULL, &building.shape,
                                       next->wkb_size) == OGRERR_NONE)
            ok = place(self, building, next->is_exposed, error);
        else
            ok = hm_fail_as(error, HM_ERROR_MEMORY, "out of memory for a building");
    }
    return ok && place_whole_roofs(self, part->number, error) && keep_buildings(self, error);
}

static void empty(batch *buildings)
{
    while (buildings->count > 0)
        OGR_G_DestroyGeometry(buildings->items[--buildings->count].shape);
}

static bool sink(const hm_buildings *self, batch *buildings, hm_error *error)
{
    const bool ok = buildings->count == 0 ||
                    self->sink(self->context, buildings->items, buildings->count, error);
    empty(buildings);
    return ok;
}

typedef struct merging {
    hm_buildings *job;
    const hm_part *part;
    hm_cursor partial;
} merging;

static bool sink_or_place(void *context, int64_t index, hm_error *error)
{
    const merging *self = context;
    return index == 0 ? sink(self->job, &self->job->ready, error)
                      : place_part(self->job, self->part, self->partial, error);
}

static bool merge(hm_reducer *reducer, const hm_part *part, hm_cursor partial, hm_error *error)
{
    hm_buildings *self = (hm_buildings *)reducer;
    hm_merge_wanted_class(&self->shown, hm_take(&partial, sizeof(hm_wanted_class)));
    const bool ok = hm_parallel_for(2, sink_or_place, &(merging){self, part, partial}, error);
    const batch emptied = self->ready;
    self->ready = self->placed, self->placed = emptied;
    return ok;
}

bool hm_buildings_of_product(hm_buildings *self, hm_product *product, const char *name,
                             hm_error *error)
{
    self->wanted = (hm_wanted_class){.value = 1};
    if (!hm_map_of_product(&self->roofs, product, name, 0, error) ||
        !hm_map_check_counts(&self->roofs, error) ||
        !hm_map_open_probability(&self->probability, &self->roofs, NULL, 1, error))
        return false;
    self->keeps_faint = product->options.threshold.given;
    if (!hm_finds_single_buildings(product))
        return true;
    if (!hm_map_open_beside(&self->density, &self->roofs, "density", NULL, error))
        return false;
    hm_keep_slivers(self->density.product); /* a roof that is seen there counts */
    return true;
}

bool hm_compare_buildings(hm_buildings *self, const char *since, hm_error *error)
{
    return !since || hm_map_of_product(&self->change,
                                       hm_product_open_change(self->roofs.product, since, error),
                                       self->roofs.name, 0, error);
}

hm_pass hm_building_pass(hm_buildings *self)
{
    hm_map *density = self->density.name ? &self->density : NULL;
    self->shown = self->wanted;
    if (outlines_own_roofs(self) && self->probability.product && self->probability.product->leader)
        hm_keep_only_roofs(self->probability.product, self->roofs.product);
    self->reducer = (hm_reducer){
        .name = self->change.name ? "compared buildings" : "buildings",
        .inputs = {[ROOFS] = {self->change.name ? &self->change : &self->roofs,
                              density ? HM_SHARED_PIXELS : 0},
                   [PROBABILITY] = {self->probability.name ? &self->probability : NULL, 0},
                   [DENSITY] = {density, HM_SHARED_CELLS}},
        .key = hm_sha256((double[]){self->wanted.value, self->min_area, sizeof(item)},
                         3 * sizeof(double)),
        .reduce = reduce,
        .merge = merge};
    return (hm_pass){.grid = &self->roofs,
                     .reducers = {&self->reducer},
                     .side = PART_SIDE,
                     .margin = AREA_MARGIN,
                     .skips_gaps = true};
}

bool hm_buildings_finish(hm_buildings *self, hm_error *error)
{
    return sink(self, &self->ready, error) &&
           place_part(self, &(hm_part){.number = INT64_MAX}, (hm_cursor){0}, error) &&
           sink(self, &self->placed, error) && hm_check_class_found(&self->shown, error);
}

bool hm_outline_buildings(hm_buildings *self, const hm_progress *progress, hm_error *error)
{
    const hm_pass pass = hm_building_pass(self);
    return hm_run_pass(&pass, progress, error) && hm_buildings_finish(self, error);
}

void hm_buildings_free(hm_buildings *self)
{
    hm_border_roofs_free(&self->waiting);
    hm_shape_store_free(self->exposed);
    empty(&self->placed);
    empty(&self->ready);
    free(self->placed.items);
    free(self->ready.items);
    hm_map_close(&self->change);
    hm_map_close(&self->density);
    hm_map_close(&self->probability);
    hm_map_close(&self->roofs);
}

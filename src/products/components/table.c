/* The workers measure each tile's own components, run by run. The caller adds those parts up in the
 * tiles' order, so the sums do not depend on the threads. */
#include "products/components/table.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "geo/areas.h"
#include "products/components/components.h"
#include "products/components/foreground.h"
#include "tiles/pool.h"

enum { MOST_THREADS = 16, MOST_PARTS = HM_MASK_TILE * HM_MASK_TILE / 2 };

/* Only the first `count` parts are ever touched. Part 0 is the background's, and stays empty. */
typedef struct tile_parts {
    uint32_t count;
    struct part {
        uint32_t label; /* in the raster */
        int32_t pixels, x_min, y_min, x_max, y_max;
        int32_t twice_x_sum, y_sum; /* like the box, from the tile's corner */
        double area;
    } parts[MOST_PARTS + 1];
} tile_parts;

/* Its input is the foreground. */
typedef struct parts_stage {
    hm_stage stage;
    hm_stage *labels;
    hm_areas *areas[MOST_THREADS];
    atomic_bool taken[MOST_THREADS];
} parts_stage;

static void add_run(struct part *part, int x, int end, int y, double area)
{
    const int length = end - x;
    part->pixels += length;
    part->x_min = x < part->x_min ? x : part->x_min;
    part->y_min = y < part->y_min ? y : part->y_min;
    part->x_max = end > part->x_max ? end - 1 : part->x_max;
    part->y_max = y;
    part->twice_x_sum += length * (x + end - 1);
    part->y_sum += length * y;
    part->area += area;
}

static void measure_runs(const hm_view *foreground, hm_window w, const uint32_t *labels,
                         hm_areas *areas, struct part *parts)
{
    for (int y = 0; y < w.height; y++, labels += w.width) {
        int edges[HM_MASK_TILE + 1];
        double run_areas[HM_MASK_TILE / 2];
        const int runs = hm_foreground_runs(foreground, (int)w.width, y, edges);
        hm_areas_of_runs(areas, w.x, w.y + y, edges, runs, run_areas);
        for (int i = 0; i < runs; i++)
            add_run(&parts[labels[edges[2 * i]]], edges[2 * i], edges[2 * i + 1], y, run_areas[i]);
    }
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *item, hm_error *error)
{
    parts_stage *self = (parts_stage *)stage;
    const hm_window w = hm_foreground_window(stage->input, item->window.x, item->window.y);
    uint32_t *labels =
        hm_lane_allocate(lane, HM_STAGING, hm_window_area(w) * sizeof *labels, error);
    hm_renaming renaming = {0};
    const bool ok =
        labels && hm_label_tile(self->labels, lane, input, false, &renaming, labels, error);
    if (ok) {
        tile_parts *found = (tile_parts *)item->data;
        found->count = renaming.count + 1;
        for (uint32_t i = 0; i < found->count; i++)
            found->parts[i] =
                (struct part){renaming.names[i], .x_min = INT32_MAX, .y_min = INT32_MAX};
        int own = 0; /* one is free, since no more tiles run at once than there are */
        while (atomic_exchange(&self->taken[own], true))
            own = (own + 1) % stage->most_running;
        measure_runs(input->tiles, w, labels, self->areas[own], found->parts);
        self->taken[own] = false;
    }
    free(renaming.names);
    return ok;
}

static void destroy(hm_stage *stage)
{
    parts_stage *self = (parts_stage *)stage;
    hm_stage_release(self->labels);
    for (int i = 0; i < MOST_THREADS; i++)
        hm_areas_free(self->areas[i]);
}

static hm_stage *make_parts_stage(hm_stage *labels, GDALDatasetH source, hm_error *error)
{
    static const hm_stage_type type = {
        .name = "component parts", .compute = compute, .destroy = destroy, .cheap = true};
    parts_stage *self = hm_stage_create(&type, sizeof *self, hm_stage_retain(labels->input), error);
    if (!self)
        return NULL;
    hm_stage *stage = &self->stage;
    self->labels = hm_stage_retain(labels);
    stage->device = labels->device;
    stage->item_size = sizeof(tile_parts);
    stage->most_running = (int)hm_min(hm_thread_count(), MOST_THREADS);
    hm_extend_digest(&stage->key, &labels->key, sizeof labels->key);
    for (int i = 0; i < stage->most_running; i++)
        if (!(self->areas[i] = hm_areas_create(source, 0, error))) {
            hm_stage_release(stage);
            return NULL;
        }
    return stage;
}

static bool add_parts(void *components, const hm_view *item, hm_error *error)
{
    (void)error;
    const tile_parts *found = (const tile_parts *)item->data;
    const int64_t x = item->window.x * HM_MASK_TILE, y = item->window.y * HM_MASK_TILE;
    for (const struct part *part = found->parts + 1; part < found->parts + found->count; part++) {
        hm_component *whole = (hm_component *)components + part->label - 1;
        whole->x_min = (int32_t)hm_min(whole->x_min, x + part->x_min);
        whole->y_min = (int32_t)hm_min(whole->y_min, y + part->y_min);
        whole->x_max = (int32_t)hm_max(whole->x_max, x + part->x_max);
        whole->y_max = (int32_t)hm_max(whole->y_max, y + part->y_max);
        whole->pixels += part->pixels;
        whole->x_sum += (double)(x * part->pixels) + part->twice_x_sum / 2.0;
        whole->y_sum += (double)(y * part->pixels + part->y_sum);
        whole->area += part->area;
    }
    return true;
}

hm_component *hm_measure_components(hm_product *product, const hm_progress *progress,
                                    hm_error *error)
{
    hm_stage *labels = hm_product_start(product, progress, error);
    hm_stage *parts =
        labels ? make_parts_stage(labels, hm_source_dataset(product->source), error) : NULL;
    if (!parts)
        return NULL;
    const uint32_t count = hm_component_count(labels);
    hm_component *components = hm_allocate(count, sizeof *components, error);
    for (uint32_t i = 0; components && i < count; i++)
        components[i].x_min = components[i].y_min = INT32_MAX;
    const bool ok = components &&
                    hm_scan(parts, hm_stage_extent(parts), add_parts, components, progress, error);
    hm_tiles_settle(parts);
    hm_stage_release(parts);
    if (ok)
        return components;
    free(components);
    return NULL;
}

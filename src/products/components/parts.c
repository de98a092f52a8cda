#include "products/components/parts.h"

#include <stdatomic.h>
#include <string.h>

#include "geo/areas.h"
#include "products/components/components.h"
#include "tiles/pool.h"

enum { MOST_THREADS = 16 };

typedef struct parts_stage {
    hm_labeller_stage labeller;
    hm_areas *areas[MOST_THREADS];
    atomic_bool taken[MOST_THREADS];
} parts_stage;

static void add_run(hm_part *part, int x, int end, int y, double area)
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
                         hm_areas *areas, hm_tile_parts *found)
{
    hm_part *const first = found->parts + 1, *const end = first + found->count;
    for (hm_part *part = first; part < end; part++)
        *part = (hm_part){.x_min = INT32_MAX, .y_min = INT32_MAX};
    for (int y = 0; y < w.height; y++, labels += w.width) {
        int edges[HM_MASK_TILE + 1];
        double run_areas[HM_MASK_TILE / 2];
        const int runs = hm_foreground_runs(foreground, (int)w.width, y, edges);
        hm_areas_of_runs(areas, w.x, w.y + y, edges, runs, run_areas);
        for (int i = 0; i < runs; i++)
            add_run(&found->parts[labels[edges[2 * i]]], edges[2 * i], edges[2 * i + 1], y,
                    run_areas[i]);
    }
    for (hm_part *part = first; part < end; part++) {
        part->x_min += (int32_t)w.x, part->x_max += (int32_t)w.x;
        part->y_min += (int32_t)w.y, part->y_max += (int32_t)w.y;
    }
}

/* This spares labelling the tile again, as the kernel for borders would. */
static void find_border(hm_window w, const uint32_t *labels, hm_tile_parts *found)
{
    const hm_border_layout layout = hm_border_layout_for((int)w.width, (int)w.height);
    uint32_t *border = found->border, begun = 0;
    memcpy(border + layout.top, labels, w.width * sizeof *labels);
    memcpy(border + layout.bottom, labels + (w.height - 1) * w.width, w.width * sizeof *labels);
    for (int y = 0; y < w.height; y++, labels += w.width) {
        while (begun < found->count && found->parts[begun + 1].y_min == w.y + y)
            begun++;
        border[layout.left + y] = labels[0];
        border[layout.right + y] = labels[w.width - 1];
        border[layout.begun + y] = begun;
    }
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *item, hm_error *error)
{
    parts_stage *self = (parts_stage *)stage;
    hm_tile_parts *found = (hm_tile_parts *)item->data;
    const hm_window w = hm_foreground_window(stage->input, item->window.x, item->window.y);
    uint32_t *labels =
        hm_lane_allocate(lane, HM_STAGING, hm_window_area(w) * sizeof *labels, error);
    if (!labels || !hm_label_tile(&self->labeller, lane, input, NULL, labels, &found->count, error))
        return false;
    int own = 0; /* one is free, since no more tiles run at once than there are */
    while (atomic_exchange(&self->taken[own], true))
        own = (own + 1) % stage->most_running;
    measure_runs(input->tiles, w, labels, self->areas[own], found);
    self->taken[own] = false;
    find_border(w, labels, found);
    return true;
}

static void destroy(hm_stage *stage)
{
    for (int i = 0; i < MOST_THREADS; i++)
        hm_areas_free(((parts_stage *)stage)->areas[i]);
}

hm_stage *hm_parts_stage(const hm_product *product, hm_stage *foreground, hm_error *error)
{
    static const hm_stage_type type = {
        .name = "component parts", .compute = compute, .destroy = destroy, .cheap = true};
    parts_stage *self = hm_labeller_stage_create(product, &type, sizeof *self, foreground, error);
    if (!self)
        return NULL;
    hm_stage *stage = &self->labeller.stage;
    stage->item_size = sizeof(hm_tile_parts);
    stage->most_running = (int)hm_min(hm_thread_count(), MOST_THREADS);
    for (int i = 0; i < stage->most_running; i++)
        if (!(self->areas[i] = hm_areas_create(hm_source_dataset(product->source), 0, error))) {
            hm_stage_release(stage);
            return NULL;
        }
    return stage;
}

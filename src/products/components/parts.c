#include "products/components/parts.h"

#include <string.h>

#include "geo/areas.h"
#include "products/components/components.h"

typedef struct parts_stage {
    hm_labeller_stage labeller;
    hm_areas *areas;
} parts_stage;

/* One tile while it is measured. */
typedef struct measuring {
    hm_window window;
    hm_areas *areas;
    hm_tile_parts *found;
} measuring;

static void add_run(hm_component_part *part, int x, int end, int y, double area)
{
    const int length = end - x;
    part->x_min = x < part->x_min ? x : part->x_min;
    part->x_end = (int16_t)(end > part->x_end ? end : part->x_end);
    part->y_max = (int16_t)y;
    part->pixels += length;
    part->twice_x_sum += length * (x + end - 1);
    part->y_sum += length * y;
    part->area += area;
}

static void paint_runs(const hm_run_row *row, int width, uint32_t *labels)
{
    memset(labels, 0, width * sizeof *labels);
    for (int i = 0; i < row->count; i++)
        for (int x = row->edges[2 * i]; x < row->edges[2 * i + 1]; x++)
            labels[x] = row->labels[i];
}

/* This spares labelling the tile again, as the kernel for borders would. */
static void add_to_border(const hm_run_row *row, int width, int height, uint32_t *border)
{
    const hm_border_layout layout = hm_border_layout_for(width, height);
    const int y = row->y, last = row->count - 1;
    if (y == 0)
        paint_runs(row, width, border + layout.top);
    if (y == height - 1)
        paint_runs(row, width, border + layout.bottom);
    border[layout.left + y] = last >= 0 && row->edges[0] == 0 ? row->labels[0] : 0;
    border[layout.right + y] =
        last >= 0 && row->edges[2 * last + 1] == width ? row->labels[last] : 0;
    border[layout.begun + y] = row->begun;
}

static void measure_row(void *context, const hm_run_row *given)
{
    const measuring *self = context;
    const hm_run_row row = *given;
    const hm_window w = self->window;
    hm_tile_parts *found = self->found;
    while (found->count < row.begun)
        found->parts[++found->count] =
            (hm_component_part){.x_min = HM_MASK_TILE, .y_min = (int32_t)(w.y + row.y)};
    double areas[HM_MASK_TILE / 2];
    hm_areas_of_runs(self->areas, w.x, w.y + row.y, row.edges, row.count, areas);
    for (int i = 0; i < row.count; i++)
        add_run(&found->parts[row.labels[i]], row.edges[2 * i], row.edges[2 * i + 1], row.y,
                areas[i]);
    add_to_border(&row, (int)w.width, (int)w.height, found->border);
}

static bool measure_tile(hm_lane *lane, const hm_binary_image *mask, measuring *self,
                         hm_error *error)
{
    hm_tile_parts *found = self->found;
    found->count = 0;
    if (!hm_visit_runs(lane, mask, measure_row, self, error))
        return false;
    for (uint32_t label = 1; label <= found->count; label++)
        found->parts[label].x_min += (int32_t)self->window.x;
    return true;
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *item, hm_error *error)
{
    const parts_stage *self = (const parts_stage *)stage;
    hm_binary_image mask;
    if (!hm_mask_of_tile(&self->labeller, lane, input, &mask, error))
        return false;
    measuring tile = {hm_foreground_window(stage->input, item->window.x, item->window.y),
                      self->areas, (hm_tile_parts *)item->data};
    return measure_tile(lane, &mask, &tile, error);
}

static void destroy(hm_stage *stage)
{
    hm_areas_free(((parts_stage *)stage)->areas);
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
    if ((self->areas = hm_areas_create(hm_source_dataset(product->source), 0, error)))
        return stage;
    hm_stage_release(stage);
    return NULL;
}

/* Components are measured run by run. */
#include "products/components/table.h"

#include <stdlib.h>

#include "geo/areas.h"
#include "products/components/components.h"

typedef struct survey {
    hm_component *components;
    hm_areas *areas;
} survey;

static void add_run(hm_component *component, int64_t x, int64_t y, int64_t length, double area)
{
    if (component->pixels == 0)
        *component = (hm_component){.x_min = INT32_MAX, .y_min = INT32_MAX};
    component->pixels += length;
    component->x_min = hm_min(component->x_min, x);
    component->y_min = hm_min(component->y_min, y);
    component->x_max = hm_max(component->x_max, x + length - 1);
    component->y_max = hm_max(component->y_max, y);
    component->x_sum += (double)(length * (2 * x + length - 1)) / 2;
    component->y_sum += (double)(length * y);
    component->area += area;
}

static bool measure_tile(void *context, const hm_view *tile, hm_error *error)
{
    (void)error;
    const survey *self = context;
    const hm_window w = tile->window;
    for (int64_t y = w.y; y < w.y + w.height; y++) {
        const uint32_t *labels = hm_view_at(tile, 0, w.x, y);
        for (int64_t x = 0, end; x < w.width; x = end) {
            for (end = x + 1; end < w.width && labels[end] == labels[x];)
                end++;
            if (labels[x] != 0)
                add_run(&self->components[labels[x] - 1], w.x + x, y, end - x,
                        hm_area_of_run(self->areas, w.x + x, w.x + end, y));
        }
    }
    return true;
}

hm_component *hm_measure_components(hm_product *product, const hm_progress *progress,
                                    hm_error *error)
{
    hm_stage *labels = hm_product_start(product, progress, error);
    hm_component *components =
        labels ? hm_allocate(hm_component_count(labels), sizeof *components, error) : NULL;
    if (!components)
        return NULL;
    survey self = {components, hm_areas_create(hm_source_dataset(product->source), 0, error)};
    const bool ok = self.areas &&
                    hm_scan(labels, hm_stage_extent(labels), measure_tile, &self, progress, error);
    hm_areas_free(self.areas);
    if (ok)
        return components;
    free(components);
    return NULL;
}

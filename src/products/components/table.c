/* Components are measured run by run. A pixel's area changes slowly across a raster, so it is
 * interpolated over windows that are halved until PROJ confirms the interpolation. */
#include "products/components/table.h"

#include <math.h>
#include <stdlib.h>

#include "geo/ground.h"
#include "products/components/components.h"

static const double area_tolerance = 1e-5; /* as a share of the area */

typedef struct survey {
    hm_component *components;
    hm_ground *ground; /* NULL if the raster has no size on the ground */
} survey;

/* The areas of a window's corner pixels: top left, top right, bottom left, bottom right. */
typedef struct areas {
    hm_window window;
    double corners[4];
} areas;

/* `across` and `down` go from 0 at the window's first pixel to 1 at its last. */
static double true_area(hm_ground *ground, hm_window w, double across, double down)
{
    return hm_ground_pixel_area(ground, (double)w.x + 0.5 + across * (double)(w.width - 1),
                                (double)w.y + 0.5 + down * (double)(w.height - 1));
}

static double interpolate(const areas *known, double across, double down)
{
    const double *c = known->corners;
    const double left = c[0] + down * (c[2] - c[0]), right = c[1] + down * (c[3] - c[1]);
    return left + across * (right - left);
}

static bool fits(hm_ground *ground, const areas *known, double across, double down)
{
    const double area = true_area(ground, known->window, across, down);
    return fabs(interpolate(known, across, down) - area) <= area_tolerance * area;
}

typedef enum cut { WHOLE, LEFT_FROM_RIGHT, TOP_FROM_BOTTOM } cut;

/* Probes the thirds of the edges, then the middle. What has no area is cut down to pixels. */
static cut find_cut(hm_ground *ground, const areas *known)
{
    const hm_window w = known->window;
    if (hm_window_area(w) == 1)
        return WHOLE;
    bool fits_across = true, fits_down = true;
    for (int third = 1; third <= 2; third++)
        for (int edge = 0; edge <= 1; edge++) {
            fits_across = fits_across && fits(ground, known, third / 3.0, edge);
            fits_down = fits_down && fits(ground, known, edge, third / 3.0);
        }
    if (fits_across != fits_down && (fits_across ? w.height : w.width) > 1)
        return fits_across ? TOP_FROM_BOTTOM : LEFT_FROM_RIGHT;
    if (fits_across && fits_down && fits(ground, known, 0.5, 0.5))
        return WHOLE;
    return w.width > w.height ? LEFT_FROM_RIGHT : TOP_FROM_BOTTOM;
}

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

static void add_runs(const survey *self, const hm_view *tile, const areas *known)
{
    const hm_window w = known->window;
    const double column_step = 1 / (double)hm_max(w.width - 1, 1);
    for (int64_t y = 0; y < w.height; y++) {
        const uint32_t *labels = hm_view_at(tile, 0, w.x, w.y + y);
        const double down = (double)y / (double)hm_max(w.height - 1, 1);
        for (int64_t x = 0, end; x < w.width; x = end) {
            for (end = x + 1; end < w.width && labels[end] == labels[x];)
                end++;
            if (labels[x] == 0)
                continue;
            const double middle = (double)(x + end - 1) / 2 * column_step;
            add_run(&self->components[labels[x] - 1], w.x + x, w.y + y, end - x,
                    (double)(end - x) * interpolate(known, middle, down));
        }
    }
}

static bool has_foreground(const hm_view *tile, hm_window w)
{
    uint32_t any = 0;
    for (int64_t y = w.y; !any && y < w.y + w.height; y++) {
        const uint32_t *labels = hm_view_at(tile, 0, w.x, y);
        for (int64_t x = 0; x < w.width; x++)
            any |= labels[x];
    }
    return any;
}

static void measure(const survey *self, const hm_view *tile, hm_window w)
{
    if (!has_foreground(tile, w))
        return;
    areas known = {w, {NAN, NAN, NAN, NAN}};
    for (int i = 0; self->ground && i < 4; i++)
        known.corners[i] = true_area(self->ground, w, i & 1, i >> 1);

    const int64_t left = w.width / 2, top = w.height / 2;
    switch (self->ground ? find_cut(self->ground, &known) : WHOLE) {
    case WHOLE:
        add_runs(self, tile, &known);
        break;
    case LEFT_FROM_RIGHT:
        measure(self, tile, (hm_window){w.x, w.y, left, w.height});
        measure(self, tile, (hm_window){w.x + left, w.y, w.width - left, w.height});
        break;
    case TOP_FROM_BOTTOM:
        measure(self, tile, (hm_window){w.x, w.y, w.width, top});
        measure(self, tile, (hm_window){w.x, w.y + top, w.width, w.height - top});
        break;
    }
}

static bool measure_tile(void *context, const hm_view *tile, hm_error *error)
{
    (void)error;
    measure(context, tile, tile->window);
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
    survey self = {components, hm_ground_create(hm_source_dataset(product->source))};
    const bool ok = hm_scan(labels, hm_stage_extent(labels), measure_tile, &self, progress, error);
    hm_ground_free(self.ground);
    if (ok)
        return components;
    free(components);
    return NULL;
}

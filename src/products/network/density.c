#include <math.h>
#include <stdio.h>

#include "products/network/building_product.h"
#include "products/table.h"

enum { COUNT = 0, ROOF_AREA = 1, BANDS = 2 };

/* It turns roof areas from source pixels into square metres. */
typedef struct density_stage {
    hm_stage stage;
    double pixel_area;
} density_stage;

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *tile, hm_error *error)
{
    (void)lane, (void)error;
    const density_stage *self = (const density_stage *)stage;
    const hm_window w = tile->window;
    float *areas = hm_view_at(tile, ROOF_AREA, w.x, w.y);
    hm_region_copy(input, COUNT, w, hm_view_at(tile, COUNT, w.x, w.y));
    hm_region_copy(input, ROOF_AREA, w, areas);
    for (int64_t i = 0; i < hm_window_area(w); i++)
        areas[i] = (float)(areas[i] * self->pixel_area);
    return true;
}

static bool open_density(hm_product *product, hm_error *error)
{
    product->band_count = BANDS;
    return hm_open_for_buildings(product, HM_CELL, error);
}

static hm_stage *start(hm_product *product, const hm_progress *progress, hm_error *error)
{
    static const hm_stage_type type = {.name = "density", .compute = compute, .costly = true};
    const hm_estimates estimates = {BANDS, {[COUNT] = HM_BUILDING_COUNT, [ROOF_AREA] = HM_IS_ROOF}};
    hm_stage *sums = hm_start_estimates(product, estimates, HM_CELL, progress, error);
    density_stage *self = sums ? hm_stage_create(&type, sizeof *self, sums, error) : NULL;
    if (!self)
        return NULL;
    self->pixel_area = pow(hm_working_pixel_size(product) * HM_CELL / product->pixel_span, 2);
    self->stage.planes = BANDS;
    self->stage.item_size = sizeof(float);
    hm_stage_add_to_key(&self->stage, "%a", self->pixel_area);
    return &self->stage;
}

static void name_band(const hm_product *product, int band, char *name, size_t size)
{
    (void)product;
    snprintf(name, size, "%s", band == COUNT ? "count" : "roof_area");
}

const hm_product_type hm_density_product = {
    .name = "density",
    .options = HM_BUILDING_OPTIONS,
    .summary = "the buildings and the roof area in each cell",
    .state_size = sizeof(hm_scene_state),
    .open = open_density,
    .start = start,
    .band_name = name_band,
    .close = hm_close_scene,
};

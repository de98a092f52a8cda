#include "products/network/building_product.h"
#include "products/network/parting.h"
#include "products/network/seen.h"
#include "products/table.h"

static bool open_buildings(hm_product *product, hm_error *error)
{
    static char *class_names[] = {"other", "building", NULL};
    const hm_working_state *state = product->state;
    if (!hm_open_for_buildings(product, 1, error))
        return false;
    const hm_number threshold = product->options.threshold;
    product->resolved.threshold =
        threshold.given ? threshold : (hm_number){true, state->model->network->roof_threshold};
    product->data_type = GDT_Byte;
    product->nodata.value = HM_UNSEEN_ROOF;
    product->categorical = true;
    product->class_names = class_names;
    product->known = (hm_range){true, 0, HM_ROOF};
    return true;
}

static hm_stage *start(hm_product *product, const hm_progress *progress, hm_error *error)
{
    const hm_working_state *state = product->state;
    const hm_estimates estimates = {2, .list = {HM_ROOF_PROBABILITY, HM_CORE_PROBABILITY},
                                    .for_halo = true, .least = product->resolved.threshold.value};
    const hm_parting parting = {
        product->resolved.threshold.value, state->model->network->core_threshold,
        hm_finds_single_buildings(product) ? hm_working_pixel_size(product) : 0};
    hm_stage *probabilities = hm_start_estimates(product, estimates, 1, progress, error);
    if (!probabilities)
        return NULL;
    hm_stage *pixels = hm_source_pixels_of(&state->working, state->pixels);
    hm_stage *seen = pixels->masked ? hm_validity_stage(hm_stage_retain(pixels), error) : NULL;
    if (seen && pixels != state->pixels)
        seen =
            hm_seen_stage(seen, &state->working, 1, false, (int)probabilities->tile_width, error);
    if (seen || !pixels->masked)
        return hm_parting_stage(probabilities, seen, &parting, error);
    hm_stage_release(probabilities);
    return NULL;
}

const hm_product_type hm_buildings_product = {
    .name = "buildings",
    .options = HM_BUILDING_OPTIONS "threshold",
    .summary = "roofs, with touching buildings parted",
    .state_size = sizeof(hm_working_state),
    .open = open_buildings,
    .start = start,
    .close = hm_close_working_grid,
};

#include "products/network/building_product.h"
#include "products/table.h"

static bool open_probability(hm_product *product, hm_error *error)
{
    product->known = (hm_range){true, 0, 1};
    return hm_open_for_buildings(product, 1, error);
}

void hm_keep_only_roofs(hm_product *probability, const hm_product *buildings)
{
    ((hm_working_state *)probability->state)->output.threshold =
        buildings->resolved.threshold.value;
}

static hm_stage *start(hm_product *product, const hm_progress *progress, hm_error *error)
{
    const hm_working_state *state = product->state;
    const hm_estimates estimates = {1, .list = {HM_ROOF_PROBABILITY},
                                    .least = state->output.threshold};
    return hm_start_estimates(product, estimates, 1, progress, error);
}

const hm_product_type hm_building_probability_product = {
    .name = "building_probability",
    .options = HM_BUILDING_OPTIONS,
    .summary = "the probability that each pixel is a roof",
    .ramp_top = 1,
    .state_size = sizeof(hm_working_state),
    .open = open_probability,
    .start = start,
    .close = hm_close_working_grid,
};

/* psrm: the projected spatial rich features of each square of the source. */
#include "products/psrm/counts.h"

#include "products/table.h"

/* Eight planes, each under two kernels and their mirror images, can vote for one bin. */
enum { MOST_VOTES_OF_PIXEL = 8 * 2 * HM_PSRM_MIRRORS };

static bool open_psrm(hm_product *product, hm_error *error)
{
    const hm_options *options = &product->options;
    if (!hm_psrm_select(product->source, options, product->state, error))
        return false;

    const int64_t side = options->psrm_size;
    const double pixels = (double)(hm_min(side, product->width) * hm_min(side, product->height));
    product->known = (hm_range){true, 0, MOST_VOTES_OF_PIXEL * pixels};
    product->sampling_is_slow = true;
    product->width = hm_divide_up(product->width, side);
    product->height = hm_divide_up(product->height, side);
    product->pixel_span = (double)side;
    product->block_width = product->block_height = hm_psrm_tile_side(side);
    product->band_count = HM_PSRM_FEATURES * options->projections;
    product->data_type = GDT_Float64;
    return true;
}

static hm_stage *start_psrm(hm_product *product, const hm_progress *progress, hm_error *error)
{
    (void)progress;
    const hm_selection *selection = product->state;
    if (!hm_product_choose_device(product, HM_PREFER_GPU, NULL, error))
        return NULL;
    hm_psrm_counter *counter = hm_psrm_counter_create(product->device, &product->options, error);
    if (!counter)
        return NULL;
    hm_stage *pixels = hm_pixel_stage(product->source, selection, error);
    hm_stage *parts = hm_psrm_part_stage(pixels, selection, &product->options, counter, error);
    hm_psrm_counter_release(counter);
    return hm_psrm_square_stage(parts, error);
}

static void name_band(const hm_product *product, int band, char *name, size_t size)
{
    hm_psrm_feature_name(product->options.projections, band, name, size);
}

const hm_product_type hm_psrm_product = {
    .name = "psrm",
    .options = HM_IMAGE_OPTIONS "psrm_size projections variant step",
    .summary = "Projected spatial rich features of each square's noise",
    .state_size = sizeof(hm_selection),
    .open = open_psrm,
    .start = start_psrm,
    .band_name = name_band,
};

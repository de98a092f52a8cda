/* ndvi: the smallest whole product, and the one to copy. A product is a descriptor, an open() that
 * checks the options against the source, and a start() that builds a stage. direct.c is an optional
 * shortcut for large reads and previews. */
#include "products/ndvi/buffer.h"
#include "products/ndvi/direct.h"
#include "products/table.h"

typedef struct ndvi_stage {
    hm_stage stage;
    hm_selection selection;
} ndvi_stage;

/* The stage has its input's grid, so a tile needs one tile. */
static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *tile, hm_error *error)
{
    const ndvi_stage *self = (const ndvi_stage *)stage;
    const hm_window window = {0, 0, tile->window.width, tile->window.height};
    const hm_target buffer = {tile->data, GDT_Float32, sizeof(float), window.width * sizeof(float)};
    const uint8_t *valid = self->selection.mask_count ? input->tiles->valid : NULL;
    return hm_ndvi_of_planes(lane, &self->selection, input->tiles->data, valid, &buffer, window,
                             error);
}

static const hm_stage_type stage_type = {.name = "ndvi", .compute = compute};

static hm_stage *start(hm_product *product, const hm_progress *progress, hm_error *error)
{
    (void)progress;
    const hm_selection *selection = product->state;
    if (!hm_product_choose_device(product, HM_NDVI_PREFERENCE, NULL, error))
        return NULL;
    hm_stage *pixels = hm_pixel_stage(product->source, selection, error);
    ndvi_stage *self = pixels ? hm_stage_create(&stage_type, sizeof *self, pixels, error) : NULL;
    if (!self)
        return NULL;
    self->selection = *selection;
    self->stage.device = product->device;
    self->stage.shift = pixels->shift;
    self->stage.item_size = sizeof(float);
    const hm_plane *red = &selection->planes[0], *nir = &selection->planes[1];
    hm_stage_add_to_key(&self->stage, "%a %a %a %a on %s", red->scale, red->offset, nir->scale,
                        nir->offset, product->device->name);
    return &self->stage;
}

static bool open_ndvi(hm_product *product, hm_error *error)
{
    hm_selection *selection = product->state;
    if (!hm_choose_bands(product->source, &product->options.imagery, HM_SELECT_NDVI, selection,
                         error))
        return false;
    product->resolved.red = &selection->planes[0];
    product->resolved.nir = &selection->planes[1];
    product->resolved.calibrated = true;
    return true;
}

const hm_product_type hm_ndvi_product = {
    .name = "ndvi",
    .options = HM_COMMON_OPTIONS "red nir band_scale band_offset preview",
    .summary = "Normalised difference vegetation index",
    .state_size = sizeof(hm_selection),
    .open = open_ndvi,
    .start = start,
    .read = hm_read_ndvi_directly,
};

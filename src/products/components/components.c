/* Connected components. The first read labels the border of every tile of the foreground and joins
 * the borders; after that any tile can be labelled on its own, and renamed to fit the whole. */
#include "products/components/components.h"

#include <stdlib.h>
#include <string.h>

#include "products/components/foreground.h"
#include "products/components/pass.h"
#include "products/table.h"
#include "tiles/tile.h"

typedef struct components {
    hm_selection selection;
    hm_number value;
} components;

typedef struct label_stage {
    hm_labeller_stage labeller;
    const hm_seams *seams;
} label_stage;

bool hm_mask_of_tile(const hm_labeller_stage *self, hm_lane *lane, const hm_region *input,
                     hm_binary_image *mask, hm_error *error)
{
    const hm_window window =
        hm_foreground_window(self->stage.input, input->window.x, input->window.y);
    *mask = (hm_binary_image){.bits = (const uint64_t *)input->tiles[0].data,
                              .width = (int)window.width,
                              .height = (int)window.height,
                              .connectivity = self->connectivity,
                              .labeller = self->labeller};
    hm_log_work(self->stage.device, self->stage.type->name, hm_window_area(window));
    return hm_provide_pixels(lane, mask, error);
}

static bool compute_border(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                           const hm_view *item, hm_error *error)
{
    uint32_t *border = memset(item->data, 0, stage->item_size); /* edge tiles use less */
    hm_binary_image mask;
    return hm_mask_of_tile((const hm_labeller_stage *)stage, lane, input, &mask, error) &&
           stage->device->kernels->components->border(lane, &mask, border, error);
}

static bool compute_labels(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                           const hm_view *tile, hm_error *error)
{
    const label_stage *self = (const label_stage *)stage;
    uint32_t *labels = (uint32_t *)tile->data, count;
    hm_renaming renaming = {0};
    hm_binary_image mask;
    const bool ok =
        hm_seams_rename(self->seams, input->window.x, input->window.y, &renaming, error) &&
        hm_mask_of_tile(&self->labeller, lane, input, &mask, error) &&
        stage->device->kernels->components->label(lane, &mask, &renaming, labels, &count, error) &&
        (count == renaming.count ||
         hm_fail(error, "the source has changed since its components were counted: open it again"));
    free(renaming.names);
    return ok;
}

static void destroy_labels(hm_stage *stage)
{
    hm_release_seams(((label_stage *)stage)->seams);
}

static const hm_stage_type border_type = {
    .name = "borders", .compute = compute_border, .costly = true};
static const hm_stage_type label_type = {.name = "components",
                                         .needs = hm_stage_tiles_in,
                                         .compute = compute_labels,
                                         .destroy = destroy_labels,
                                         .cheap = true};

void *hm_labeller_stage_create(const hm_product *product, const hm_stage_type *type, size_t size,
                               hm_stage *foreground, hm_error *error)
{
    hm_labeller_stage *self = hm_stage_create(type, size, foreground, error);
    if (!self)
        return NULL;
    self->stage.device = product->device;
    self->connectivity = product->options.connectivity;
    self->labeller = product->options.algorithm;
    hm_stage_add_to_key(&self->stage, "%d-connected by %d on %s", self->connectivity,
                        self->labeller, self->stage.device->name);
    return self;
}

static const hm_seams *join_tiles(const hm_product *product, hm_stage *foreground,
                                  const hm_progress *progress, hm_error *error)
{
    hm_labeller_stage *borders = hm_labeller_stage_create(product, &border_type, sizeof *borders,
                                                          hm_stage_retain(foreground), error);
    if (!borders)
        return NULL;
    const hm_window largest = hm_foreground_window(foreground, 0, 0);
    borders->stage.item_size =
        hm_border_layout_for(largest.width, largest.height).length * sizeof(uint32_t);
    const hm_seams *seams = hm_take_seams(&borders->stage, hm_foreground_extent(foreground),
                                          borders->connectivity, progress, error);
    hm_tiles_settle(&borders->stage);
    hm_stage_release(&borders->stage);
    return seams;
}

hm_stage *hm_components_foreground(hm_product *product, bool once, hm_error *error)
{
    const components *self = product->state;
    /* One core labels faster than it could hand the pixels to a GPU and take the labels back. */
    if (!hm_product_choose_device(product, HM_PREFER_CPU, NULL, error))
        return NULL;
    hm_stage *pixels = hm_pixel_stage(product->source, &self->selection, error);
    return pixels ? hm_foreground_stage(pixels, self->selection.type, self->value, once, error)
                  : NULL;
}

static hm_stage *start(hm_product *product, const hm_progress *progress, hm_error *error)
{
    hm_stage *foreground = hm_components_foreground(product, false, error);
    label_stage *self =
        foreground ? hm_labeller_stage_create(product, &label_type, sizeof *self, foreground, error)
                   : NULL;
    if (!self)
        return NULL;
    hm_stage *stage = &self->labeller.stage;
    stage->width = product->width;
    stage->height = product->height;
    stage->tile_width = stage->tile_height = HM_MASK_TILE;
    stage->item_size = sizeof(uint32_t);
    if (!(self->seams = join_tiles(product, foreground, progress, error))) {
        hm_stage_release(stage);
        return NULL;
    }
    product->resolved.component_count = (hm_number){true, hm_seams_count(self->seams)};
    return stage;
}

static bool open_components(hm_product *product, hm_error *error)
{
    components *self = product->state;
    const hm_options *options = &product->options;
    if (options->connectivity == 4 &&
        (options->algorithm == HM_BBDT || options->algorithm == HM_DRAG))
        return hm_fail(error,
                       "algorithm=%s is for connectivity=8 only: with connectivity=4, use auto or "
                       "sauf",
                       options->algorithm == HM_BBDT ? "bbdt" : "drag");
    self->value = options->value;
    if (!hm_choose_bands(product->source, &options->imagery, HM_SELECT_BAND, &self->selection,
                         error) ||
        !hm_foreground_value(&self->selection, &self->value, error))
        return false;
    product->resolved.bands = (hm_band_list){1, {self->selection.planes[0].band}};
    product->block_width = product->block_height = HM_MASK_TILE;
    product->data_type = GDT_UInt32;
    product->nodata.given = false;
    product->categorical = true;
    product->sampling_is_slow = true;
    return true;
}

const hm_product_type hm_components_product = {
    .name = "components",
    .options = HM_COMMON_OPTIONS "bands connectivity value algorithm",
    .summary = "connected components, numbered in raster order",
    .state_size = sizeof(components),
    .open = open_components,
    .start = start,
};

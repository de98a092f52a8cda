#include "products/texture/working_product.h"

#include <stdlib.h>

#include "formats/builtin_models.h"
#include "formats/model_file.h"
#include "products/network/cells.h"
#include "products/onnx/classes.h"
#include "products/reader.h"
#include "products/texture/texture_stage.h"
#include "tiles/pool.h"

enum { LATTICE_CELLS = 48 }; /* at least, along each side of a previewed view */

void hm_resolve_working_grid(hm_product *product, const hm_working_grid *working)
{
    hm_resolved *resolved = &product->resolved;
    const hm_selection *selection = &working->radiometry.selection;
    const hm_plane *planes = selection->planes;
    resolved->bands.count = selection->palette_size ? 1 : selection->grey_count;
    for (int i = 0; i < resolved->bands.count; i++)
        resolved->bands.numbers[i] = planes[i].band;
    if (selection->count > selection->grey_count) {
        resolved->red = &planes[selection->grey_count];
        resolved->nir = &planes[selection->grey_count + 1];
    }
    resolved->nodata = (hm_number){planes[0].has_nodata, planes[0].nodata};
    resolved->range = &working->radiometry.range;
}

bool hm_open_on_source_grid(hm_product *product, hm_error *error)
{
    hm_working_state *state = product->state;
    if (!hm_describe_working_grid(&state->working, product->source, &product->options, state->model,
                                  error))
        return false;
    hm_resolve_working_grid(product, &state->working);
    return true;
}

bool hm_open_on_working_grid(hm_product *product, const char *model, int unit, hm_error *error)
{
    hm_working_state *state = product->state;
    const hm_options *options = &product->options;
    const hm_working_state *shared = product->leader ? product->leader->state : NULL;
    state->model =
        shared ? hm_model_retain(shared->model) : hm_open_any_model(model, options, error);
    if (!state->model || !hm_open_on_source_grid(product, error))
        return false;
    if ((options->imagery.band_scale.given || options->imagery.band_offset.given) &&
        !state->model->needs_ndvi)
        return hm_fail(error,
                       "band_scale and band_offset are for NDVI, which the model %s does not use: "
                       "to stretch the image, set range=lo,hi",
                       model);

    const hm_working_grid *working = &state->working;
    product->width = hm_divide_up(working->width, unit);
    product->height = hm_divide_up(working->height, unit);
    product->pixel_span = (double)working->factor.reduce / working->factor.enlarge * unit;
    product->block_width = product->block_height = HM_TILE / unit;
    product->has_large_tiles = state->model->network;
    product->resolved.pixel_factor = working->factor;
    product->resolved.model_hash = state->model->hash;
    product->resolved.tuned_on = state->model->tuned_on;
    return hm_product_resolve_pixel_size(
        product, !options->pixel_factor.reduce && state->model->pixel_size > 0, error);
}

bool hm_open_on_cells(hm_product *product, hm_cell_output output, hm_error *error)
{
    hm_working_state *state = product->state;
    const bool maps =
        output.kind == HM_PROBABILITIES_OF_CELLS || output.kind == HM_CLASSES_OF_CELLS;
    const char *model = maps ? hm_model_for_maps(product->options.model) : product->options.model;
    if (!hm_open_on_working_grid(product, model, HM_CELL, error))
        return false;
    if (hm_onnx_of(state->model) && !product->leader &&
        !hm_onnx_settle_classes(state->model, false, error))
        return false;
    if (output.kind == HM_FEATURES_OF_CELLS && state->model->feature_count == 0)
        return hm_fail(error, "the model %s has no features: use product=network", model);
    state->output = output;
    state->output.drops_slivers = maps;
    product->band_count = hm_cell_output_bands(&output, state->model);
    return true;
}

bool hm_require_codebook(hm_product *product, hm_texture texture, hm_error *error)
{
    hm_working_state *state = product->state;
    const char *name = texture == HM_TEXTONS ? "textons" : "dsift";
    state->texture = texture;
    return state->model->codebooks[texture].words > 0 ||
           hm_fail(error, "the model %s has no %s codebook: train one with %s in --features",
                   product->options.model, name, name);
}

static void release_stages(hm_working_state *state)
{
    hm_stage_release(state->preview);
    hm_stage_release(state->pixels);
    state->preview = state->pixels = NULL;
}

typedef struct start {
    hm_product *product;
    hm_stage *first_read;
} start;

/* The caller's thread starts the device, while another parses the model. */
static bool start_half(void *context, int64_t half, hm_error *error)
{
    const start *self = context;
    hm_working_state *state = self->product->state;
    return half == 0
               ? hm_product_choose_device(self->product, HM_PREFER_GPU, self->first_read, error)
               : hm_model_complete(&state->model, error);
}

bool hm_start_working_grid(hm_product *product, const hm_progress *progress, hm_error *error)
{
    (void)progress;
    hm_working_state *state = product->state;
    release_stages(state);
    if (product->leader) {
        const hm_working_state *shared = product->leader->state;
        state->working.radiometry = shared->working.radiometry;
        state->pixels = hm_stage_retain(shared->pixels);
        product->device = product->leader->device;
        return hm_model_complete(&state->model, error);
    }
    if (!(state->pixels = hm_working_pixel_stage(&state->working, error)))
        return false;
    const bool has_network = state->model && state->model->network;
    hm_stage *first_read =
        has_network ? hm_source_pixels_of(&state->working, state->pixels) : state->pixels;
    if (has_network && !product->options.preview)
        hm_expect_large_reads(first_read);
    if (hm_onnx_of(state->model))
        return (product->device =
                    hm_onnx_choose_device(state->model, product->options.device, error));
    start both = {product, first_read};
    return hm_model_is_outline(state->model) ? hm_parallel_for(2, start_half, &both, error)
                                             : start_half(&both, 0, error);
}

hm_stage *hm_start_texture(hm_product *product, const hm_progress *progress, hm_error *error)
{
    hm_working_state *state = product->state;
    return hm_start_working_grid(product, progress, error)
               ? hm_texture_stage(hm_stage_retain(state->pixels), &state->working.radiometry,
                                  state->texture, state->model, product->device, error)
               : NULL;
}

static hm_stage *make_cells(hm_product *product, const hm_lattice *lattice, hm_error *error)
{
    hm_working_state *state = product->state;
    return hm_model_cell_stage(hm_stage_retain(state->pixels), &state->working, state->model,
                               product->device, &state->output, lattice, error);
}

hm_stage *hm_start_cells(hm_product *product, const hm_progress *progress, hm_error *error)
{
    return hm_start_working_grid(product, progress, error) ? make_cells(product, NULL, error)
                                                           : NULL;
}

/* Steps come from a short list (1, 2, 3, 4, 6, 8, 12 ...), so that panning reuses the cells. */
static int64_t lattice_step(int64_t cells)
{
    int64_t step = 1;
    while (2 * step * LATTICE_CELLS <= cells)
        step *= 2;
    return (step + step / 2) * LATTICE_CELLS <= cells ? step + step / 2 : step;
}

static bool use_lattice(hm_product *product, hm_lattice lattice, hm_error *error)
{
    hm_working_state *state = product->state;
    if (state->preview && state->lattice.step_x == lattice.step_x &&
        state->lattice.step_y == lattice.step_y)
        return true;
    hm_stage_release(state->preview);
    state->lattice = lattice;
    state->preview = make_cells(product, &lattice, error);
    return state->preview != NULL;
}

bool hm_read_preview(hm_product *product, const hm_request *request, bool *done, hm_error *error)
{
    hm_working_state *state = product->state;
    const hm_window view = request->window;
    const hm_lattice lattice = {lattice_step(view.width), lattice_step(view.height),
                                hm_cell_halo(state->model)};
    const bool zoomed_out = request->columns && (request->buffer_width < view.width ||
                                                 request->buffer_height < view.height);
    /* Where the lattice's surroundings would cover the view, the exact result costs no more. */
    const int64_t side = 2 * lattice.halo + 1;
    if (!product->options.preview || !zoomed_out || lattice.step_x * lattice.step_y <= side * side)
        return true;

    int64_t *places =
        hm_allocate(request->buffer_width + request->buffer_height, sizeof *places, error);
    if (!places)
        return false;
    hm_request sparse = *request;
    sparse.columns = places;
    sparse.rows = places + request->buffer_width;
    for (int64_t x = 0; x < request->buffer_width; x++)
        places[x] = request->columns[x] / lattice.step_x;
    for (int64_t y = 0; y < request->buffer_height; y++)
        places[request->buffer_width + y] = request->rows[y] / lattice.step_y;
    *done = use_lattice(product, lattice, error) &&
            hm_read_stage(state->preview, product->data_type, &sparse, error);
    free(places);
    return *done;
}

void hm_close_working_grid(hm_product *product)
{
    hm_working_state *state = product->state;
    release_stages(state);
    hm_model_release(state->model);
}

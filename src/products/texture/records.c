#include "products/texture/records.h"

#include <string.h>

#include "kernels/cells.h"
#include "tiles/work_log.h"

typedef struct record_stage {
    hm_stage stage;
    hm_radiometry radiometry;
    hm_model *model;
    hm_texture_plan *plans[HM_TEXTURES];
    hm_lattice lattice; /* zero for all cells */
} record_stage;

static hm_window all_cells(const hm_stage *pixels)
{
    return (hm_window){0, 0, hm_divide_up(pixels->width, HM_CELL),
                       hm_divide_up(pixels->height, HM_CELL)};
}

/* The cells that a tile holds. Around a lattice's cell, some may lie beyond the edge. */
static hm_window cells_of(const record_stage *self, hm_window tile)
{
    const hm_lattice *lattice = &self->lattice;
    if (!lattice->step_x)
        return tile;
    const hm_window all = all_cells(self->stage.input);
    const hm_window cell = {hm_lattice_cell(tile.x / tile.width, lattice->step_x, all.width),
                            hm_lattice_cell(tile.y / tile.height, lattice->step_y, all.height), 1,
                            1};
    return hm_window_grow(cell, lattice->halo);
}

static hm_window pixels_of(const record_stage *self, hm_window tile)
{
    return hm_window_intersect(hm_window_scale(cells_of(self, tile), HM_CELL),
                               hm_stage_extent(self->stage.input));
}

static hm_window needs(const hm_stage *stage, hm_window tile)
{
    return hm_patch_needs(pixels_of((const record_stage *)stage, tile));
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *tile, hm_error *error)
{
    const record_stage *self = (const record_stage *)stage;
    const hm_window window = pixels_of(self, tile->window), cells = cells_of(self, tile->window);
    const hm_cell_kernels *kernels = self->stage.device->kernels->cells;
    const hm_stage *pixels = self->stage.input;
    const bool as_bytes =
        kernels->count_bytes && hm_has_byte_patch(&self->radiometry, pixels, input, window);
    hm_patch patch;
    hm_byte_patch bytes;
    bool empty = false;
    if (as_bytes
            ? !hm_make_byte_patch(&self->radiometry, input, window, lane, &bytes, error)
            : !hm_make_patch(&self->radiometry, pixels, input, window, lane, &patch, &empty, error))
        return false;
    hm_view counted = {hm_window_intersect(cells, all_cells(pixels)), tile->item_size, NULL, NULL};
    if (empty || hm_window_area(counted.window) < hm_window_area(cells))
        memset(tile->data, 0, hm_window_area(cells) * tile->item_size);
    if (empty)
        return true;

    const size_t size = self->stage.tile_width * self->stage.tile_height * tile->item_size;
    const hm_texture_plan *const plans[] = {self->plans[HM_TEXTONS], self->plans[HM_DSIFT]};
    const hm_record_layout layout = hm_record_layout_for(self->model->codebooks);
    uint32_t *records = hm_lane_allocate(lane, HM_STAGING, size, error);
    if (!records || (as_bytes ? !kernels->count_bytes(lane, plans, &bytes, layout, records, error)
                              : !kernels->count(lane, plans, &patch, layout, records, error)))
        return false;
    counted.data = (char *)records;
    hm_region_copy(&(hm_region){counted.window, 1, &counted}, 0, cells, tile->data);
    hm_log_work(self->stage.device, "records", hm_window_area(window));
    return true;
}

static void destroy(hm_stage *stage)
{
    record_stage *self = (record_stage *)stage;
    for (int texture = 0; texture < HM_TEXTURES; texture++)
        if (self->plans[texture])
            self->stage.device->kernels->texture->free_plan(self->plans[texture]);
    hm_model_release(self->model);
}

static const hm_stage_type record_type = {
    .name = "records", .needs = needs, .compute = compute, .destroy = destroy, .costly = true};

static bool make_plans(record_stage *self, const bool wanted[HM_TEXTURES], hm_error *error)
{
    hm_lane *lane = hm_lane_take(self->stage.device, error);
    bool ok = lane != NULL;
    for (hm_texture texture = 0; ok && texture < HM_TEXTURES; texture++) {
        const hm_codebook *codebook = &self->model->codebooks[texture];
        if (wanted[texture] && codebook->words > 0)
            ok = (self->plans[texture] = self->stage.device->kernels->texture->plan(
                      lane, texture, codebook, error)) != NULL;
    }
    hm_lane_give_back(lane);
    return ok;
}

static void lay_out(record_stage *self, const hm_lattice *lattice)
{
    hm_stage *stage = &self->stage;
    const hm_window all = all_cells(stage->input);
    stage->item_size = hm_record_layout_for(self->model->codebooks).length * sizeof(uint32_t);
    if (lattice) {
        self->lattice = *lattice;
        stage->tile_width = stage->tile_height = 2 * lattice->halo + 1;
        stage->width = hm_divide_up(all.width, lattice->step_x) * stage->tile_width;
        stage->height = hm_divide_up(all.height, lattice->step_y) * stage->tile_height;
        hm_stage_add_to_key(stage, "lattice %lld %lld", (long long)lattice->step_x,
                            (long long)lattice->step_y);
    } else {
        stage->width = all.width;
        stage->height = all.height;
        stage->tile_width = stage->tile_height = HM_TILE / HM_CELL;
        stage->shift = HM_PATCH_SHIFT / HM_CELL;
    }
}

hm_stage *hm_partial_record_stage(hm_stage *pixels, const hm_radiometry *radiometry,
                                  hm_model *model, hm_device *device,
                                  const bool wanted[HM_TEXTURES], const hm_lattice *lattice,
                                  hm_error *error)
{
    record_stage *self = hm_stage_create(&record_type, sizeof *self, pixels, error);
    if (!self)
        return NULL;
    self->radiometry = *radiometry;
    self->model = hm_model_retain(model);
    self->stage.device = device;
    lay_out(self, lattice);
    hm_radiometry_add_to_key(radiometry, &self->stage);
    hm_stage_add_to_key(&self->stage, "%s %d %d on %s", model->hash, wanted[HM_TEXTONS],
                        wanted[HM_DSIFT], device->name);
    if (make_plans(self, wanted, error))
        return &self->stage;
    hm_stage_release(&self->stage);
    return NULL;
}

hm_stage *hm_record_stage(hm_stage *pixels, const hm_radiometry *radiometry, hm_model *model,
                          hm_device *device, hm_error *error)
{
    return hm_partial_record_stage(pixels, radiometry, model, device, (bool[]){true, true}, NULL,
                                   error);
}

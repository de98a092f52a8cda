#include "products/texture/texture_stage.h"

#include <math.h>
#include <string.h>

#include "tiles/work_log.h"

typedef struct texture_stage {
    hm_stage stage;
    hm_radiometry radiometry;
    hm_texture_plan *plan;
} texture_stage;

static bool gives_words(const hm_stage *stage)
{
    return stage->item_size == 1;
}

/* `valid` is the patch's, or NULL where nothing is valid. */
static void blank_invalid(const hm_view *tile, int planes, const uint8_t *valid, int64_t stride)
{
    const hm_window w = tile->window;
    float *value = (float *)tile->data;
    for (int plane = 0; plane < planes; plane++)
        for (int64_t y = 0; y < w.height; y++)
            for (int64_t x = 0; x < w.width; x++, value++)
                if (!valid || !valid[y * stride + x])
                    *value = NAN;
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *tile, hm_error *error)
{
    const texture_stage *self = (const texture_stage *)stage;
    const hm_window w = tile->window;
    hm_patch patch;
    bool empty;
    if (!hm_make_patch(&self->radiometry, stage->input, input, w, lane, &patch, &empty, error))
        return false;
    if (empty) {
        if (gives_words(stage))
            memset(tile->data, HM_NO_WORD, hm_window_area(w));
        else
            blank_invalid(tile, stage->planes, NULL, 0);
        return true;
    }

    hm_view padded = {{w.x, w.y, patch.width, patch.height}, tile->item_size, NULL, NULL};
    padded.data = hm_lane_allocate(lane, HM_STAGING,
                                   hm_stage_bytes(stage, hm_window_area(padded.window)), error);
    const hm_texture_kernels *kernels = self->stage.device->kernels->texture;
    if (!padded.data ||
        !(gives_words(stage)
              ? kernels->words(lane, self->plan, &patch, (uint8_t *)padded.data, error)
              : kernels->vectors(lane, self->plan, &patch, (float *)padded.data, error)))
        return false;
    for (int plane = 0; plane < stage->planes; plane++)
        hm_region_copy(&(hm_region){w, 1, &padded}, plane, w, hm_view_at(tile, plane, w.x, w.y));
    if (patch.valid && !gives_words(stage))
        blank_invalid(tile, stage->planes, patch.valid, patch.width);
    hm_log_work(self->stage.device, stage->type->name, hm_window_area(w));
    return true;
}

static void destroy(hm_stage *stage)
{
    texture_stage *self = (texture_stage *)stage;
    if (self->plan)
        self->stage.device->kernels->texture->free_plan(self->plan);
}

/* Vectors are quicker to compute than to read from a disk. */
static const hm_stage_type vector_type = {
    .name = "vectors", .compute = compute, .destroy = destroy};
static const hm_stage_type word_type = {
    .name = "words", .compute = compute, .destroy = destroy, .costly = true};

hm_stage *hm_texture_stage(hm_stage *pixels, const hm_radiometry *radiometry, hm_texture texture,
                           const hm_model *model, hm_device *device, hm_error *error)
{
    texture_stage *self =
        hm_stage_create(model ? &word_type : &vector_type, sizeof *self, pixels, error);
    if (!self)
        return NULL;
    hm_stage *stage = &self->stage;
    self->radiometry = *radiometry;
    self->radiometry.colour = false;
    self->stage.device = device;
    /* Words come from the very patches that the records count. */
    stage->tile_width = stage->tile_height = model ? HM_TILE : hm_vector_tile_side(texture);
    stage->halo = HM_PATCH_REACH;
    stage->shift = model ? HM_PATCH_SHIFT : 0;
    stage->planes = model ? 1 : hm_texture_length(texture);
    stage->item_size = model ? 1 : sizeof(float);
    hm_radiometry_add_to_key(&self->radiometry, stage);
    hm_stage_add_to_key(stage, "%d %s on %s", texture, model ? model->hash : "", device->name);

    hm_lane *lane = hm_lane_take(device, error);
    if (lane)
        self->plan = device->kernels->texture->plan(
            lane, texture, model ? &model->codebooks[texture] : NULL, error);
    hm_lane_give_back(lane);
    if (self->plan)
        return stage;
    hm_stage_release(stage);
    return NULL;
}

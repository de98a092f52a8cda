#include "learn/train/samples.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/classifier.h"
#include "tiles/tile.h"

enum { MOST_BYTES = 512 << 20, MOST_SAMPLES = 500000, LEAST_OF_A_CLASS = 1000 };

/* A tile is the features of a square of cells, of which only those at sites are right. */
typedef struct feature_stage {
    hm_stage base;
    const hm_model *model;
    hm_classifier_plan *plan;
    const hm_site *sites;
    size_t count;
} feature_stage;

static hm_tile_index tile_of(hm_site site)
{
    return (hm_tile_index){site.x / HM_TILE_CELLS, site.y / HM_TILE_CELLS};
}

static int64_t order_of(hm_tile_index tile)
{
    return tile.row << 32 | tile.column;
}

/* The run of sites that lie in a tile. */
static const hm_site *find_sites(const feature_stage *self, hm_window tile, size_t *count)
{
    const int64_t wanted = order_of(tile_of((hm_site){.x = tile.x, .y = tile.y}));
    size_t first = 0, end = self->count;
    while (first < end) {
        const size_t middle = (first + end) / 2;
        if (order_of(tile_of(self->sites[middle])) < wanted)
            first = middle + 1;
        else
            end = middle;
    }
    while (end < self->count && order_of(tile_of(self->sites[end])) == wanted)
        end++;
    *count = end - first;
    return self->sites + first;
}

static hm_window features_need(const hm_stage *stage, hm_window tile)
{
    const feature_stage *self = (const feature_stage *)stage;
    size_t count;
    const hm_site *sites = find_sites(self, tile, &count);
    if (count == 0)
        return (hm_window){tile.x, tile.y, 0, 0};
    int64_t left = sites[0].x, right = left;
    for (size_t i = 0; i < count; i++) {
        left = hm_min(left, sites[i].x);
        right = hm_max(right, sites[i].x);
    }
    const hm_window box = {left, sites[0].y, right - left + 1, sites[count - 1].y - sites[0].y + 1};
    return hm_window_grow(box, self->model->context);
}

static bool compute_features(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                             const hm_view *tile, hm_error *error)
{
    const feature_stage *self = (const feature_stage *)stage;
    const hm_window around = hm_window_grow(tile->window, HM_MAX_CONTEXT);
    const size_t size = hm_window_area(around) * stage->input->item_size;
    uint32_t *records = hm_lane_allocate(lane, HM_STAGING, size, error);
    if (records) {
        memset(records, 0, size);
        hm_region_copy(input, 0, around, records);
    }
    const hm_cell_patch cells = {tile->window.width, tile->window.height, HM_MAX_CONTEXT, records};
    const bool ok = records && lane->device->kernels->classifier->features(
                                   lane, self->plan, &cells, (float *)tile->data, error);
    return ok;
}

static const hm_stage_type feature_stage_type = {
    .name = "samples", .needs = features_need, .compute = compute_features, .transient = true};

typedef struct sampling {
    hm_model *model;
    hm_device *device;
    hm_classifier_plan *plan;
    hm_samples *samples;
    const feature_stage *stage; /* of the image at hand */
} sampling;

static bool store_tile(void *context, const hm_view *tile, hm_error *error)
{
    (void)error;
    const sampling *s = context;
    const size_t plane = hm_window_area(tile->window), length = s->model->feature_count;
    size_t count;
    const size_t first = find_sites(s->stage, tile->window, &count) - s->samples->sites.list;
    for (size_t i = first; i < first + count; i++) {
        hm_site *site = &s->samples->sites.list[i];
        const float *from = hm_view_at(tile, 0, site->x, site->y);
        if (isnan(*from)) {
            site->label = HM_NO_CLASS;
            continue;
        }
        for (size_t f = 0; f < length; f++)
            s->samples->values[i * length + f] =
                (int16_t)hm_clamp(lrintf(from[f * plane] * HM_SAMPLE_UNIT), INT16_MIN, INT16_MAX);
    }
    return true;
}

static feature_stage *make_stage(const sampling *s, const hm_visit *visit, hm_error *error)
{
    hm_stage *records = hm_record_stage(hm_stage_retain(visit->pixels), visit->radiometry, s->model,
                                        s->device, error);
    feature_stage *self =
        records ? hm_stage_create(&feature_stage_type, sizeof *self, records, error) : NULL;
    if (!self)
        return NULL;
    self->base.device = s->device;
    *self =
        (feature_stage){self->base, s->model, s->plan, visit->sites + visit->first, visit->count};
    self->base.tile_width = self->base.tile_height = HM_TILE_CELLS;
    self->base.planes = s->model->feature_count;
    self->base.item_size = sizeof(float);
    hm_stage_add_to_key(&self->base, "%zu", visit->first); /* an image may be given twice */
    return self;
}

static bool sample_image(void *context, const hm_visit *visit, hm_error *error)
{
    sampling *s = context;
    hm_tile_index *tiles = hm_allocate(visit->count, sizeof *tiles, error);
    feature_stage *stage = tiles ? make_stage(s, visit, error) : NULL;
    bool ok = stage;
    if (ok) {
        size_t count = 0;
        for (size_t i = 0; i < visit->count; i++)
            if (!count || order_of(tiles[count - 1]) != order_of(tile_of(stage->sites[i])))
                tiles[count++] = tile_of(stage->sites[i]);
        s->stage = stage;
        ok = hm_scan_tiles(&stage->base, tiles, count, store_tile, s, visit->progress, error);
        hm_tiles_settle(&stage->base); /* after a failure, workers may still be using the plan */
        hm_stage_release(&stage->base);
    }
    free(tiles);
    return ok;
}

static void drop_invalid(hm_samples *samples, size_t length)
{
    size_t kept = 0;
    for (size_t i = 0; i < samples->sites.count; i++) {
        const hm_site site = samples->sites.list[i];
        if (site.label == HM_NO_CLASS)
            continue;
        memmove(samples->values + kept * length, samples->values + i * length,
                length * sizeof *samples->values);
        samples->sites.list[kept++] = site;
        samples->cells[site.label]++;
    }
    samples->sites.count = kept;
}

/* A feature that hardly varied in training is not allowed to matter much where it does vary. */
static void standardise(const hm_samples *samples, hm_model *model)
{
    int64_t sums[HM_MAX_FEATURES] = {0}, squares[HM_MAX_FEATURES] = {0};
    const int16_t *row = samples->values;
    for (size_t i = 0; i < samples->sites.count; i++, row += model->feature_count)
        for (int f = 0; f < model->feature_count; f++) {
            sums[f] += row[f];
            squares[f] += row[f] * row[f];
        }
    const double count = samples->sites.count;
    for (int f = 0; f < model->feature_count; f++) {
        const double mean = sums[f] / count;
        const double spread = sqrt(fmax(squares[f] / count - mean * mean, 0)) / HM_SAMPLE_UNIT;
        model->centres[f] = mean / HM_SAMPLE_UNIT;
        model->scales[f] = spread < 1e-4 ? 0 : 1 / fmax(spread, 0.01);
    }
}

/* The engine keys a model's tiles by the hash of its file, which does not exist yet. */
static void hash_codebooks(hm_model *model)
{
    hm_digest digests[HM_TEXTURES] = {0};
    for (hm_texture texture = 0; texture < HM_TEXTURES; texture++) {
        const hm_codebook *codebook = &model->codebooks[texture];
        if (codebook->words)
            digests[texture] = hm_sha256(codebook->centres, codebook->words * sizeof(float) *
                                                                hm_texture_length(texture));
    }
    const hm_digest both = hm_sha256(digests, sizeof digests);
    hm_digest_to_hex(&both, model->hash);
}

static hm_classifier_plan *make_plan(hm_device *device, const hm_model *model, hm_error *error)
{
    hm_lane *lane = hm_lane_take(device, error);
    if (!lane)
        return NULL;
    hm_classifier_plan *plan = device->kernels->classifier->plan(lane, model, error);
    hm_lane_give_back(lane);
    return plan;
}

bool hm_take_samples(hm_survey *survey, hm_model *model, hm_device *device, hm_samples *samples,
                     const hm_progress *progress, hm_error *error)
{
    const size_t row_size = model->feature_count * sizeof *samples->values;
    const size_t most = hm_min(MOST_BYTES / row_size, MOST_SAMPLES);
    sampling s = {model, device, NULL, samples, NULL};
    hash_codebooks(model);
    const bool ok =
        hm_draw_sites(survey, most, LEAST_OF_A_CLASS, &samples->sites, error) &&
        (samples->values = hm_allocate(samples->sites.count, row_size, error)) &&
        (s.plan = make_plan(device, model, error)) &&
        hm_visit_images(survey, model, &samples->sites, sample_image, &s, progress, error);
    if (s.plan)
        device->kernels->classifier->free_plan(s.plan);
    if (!ok)
        return false;
    drop_invalid(samples, model->feature_count);
    if (!hm_check_class_counts(samples->cells, &survey->classes, error))
        return hm_fail(error, "once cells of nodata are left out, %s", error->message);
    standardise(samples, model);
    return true;
}

void hm_samples_free(hm_samples *samples)
{
    free(samples->sites.list);
    free(samples->values);
}

void hm_standard_features(const hm_samples *samples, size_t index, const hm_model *model,
                          float *restrict features)
{
    const int16_t *row = samples->values + index * model->feature_count;
    for (int f = 0; f < model->feature_count; f++)
        features[f] = (row[f] * (1.0f / HM_SAMPLE_UNIT) - model->centres[f]) * model->scales[f];
}

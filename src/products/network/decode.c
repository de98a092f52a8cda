#include "products/network/decode.h"

#include <math.h>
#include <string.h>

enum { CODES = 256 };

/* Where an estimate's codes come from. */
typedef struct decoder {
    hm_network_output output;
    int least_near; /* its code is 0 where `near` has a lower one than this */
} decoder;

typedef struct estimate_stage {
    hm_stage stage;
    decoder decoders[HM_COUNT((hm_estimates){0}.list)];
    int least_hidden;    /* the lowest code of cloud that hides the ground; CODES for none */
    uint8_t least_clear; /* the lowest code of the first plane that is not faint */
} estimate_stage;

static double odds(int code)
{
    return code ? exp((double)(code - HM_ZERO_CODE) / HM_CODES_PER_LOGIT) : 0;
}

static double probability(int code)
{
    return odds(code) / (1 + odds(code));
}

hm_network_output hm_output_behind(hm_estimate estimate)
{
    static const hm_network_output outputs[] = {
        [HM_NEAR_PROBABILITY] = HM_OUTPUT_NEAR,  [HM_ROOF_PROBABILITY] = HM_OUTPUT_ROOF,
        [HM_CORE_PROBABILITY] = HM_OUTPUT_CORE,  [HM_CLOUD_PROBABILITY] = HM_OUTPUT_CLOUD,
        [HM_BUILDING_COUNT] = HM_OUTPUT_DENSITY, [HM_IS_ROOF] = HM_OUTPUT_ROOF};
    return outputs[estimate];
}

void hm_find_meanings(const hm_network *network, hm_estimate estimate, hm_code_meanings meanings)
{
    const double side = network->pixel_size * HM_NETWORK_CELL / HM_RECORD_SIDE;
    for (int code = 0; code < CODES; code++) {
        double value = probability(code);
        if (estimate == HM_BUILDING_COUNT)
            value = network->density_scale * odds(code) * side * side;
        else if (estimate == HM_IS_ROOF)
            value = value >= network->roof_threshold;
        meanings[code] = (float)value;
    }
}

static int least_code_from(double threshold)
{
    int code = 0;
    while (code < CODES && probability(code) < threshold)
        code++;
    return code;
}

static decoder make_decoder(const hm_network *network, hm_estimate estimate)
{
    return (decoder){hm_output_behind(estimate),
                     estimate == HM_BUILDING_COUNT ? least_code_from(network->density_gate) : 0};
}

static hm_window records_of(const hm_stage *stage, hm_window tile)
{
    (void)stage;
    return (hm_window){tile.x / HM_RECORD_SIDE, tile.y / HM_RECORD_SIDE,
                       tile.width / HM_RECORD_SIDE, tile.height / HM_RECORD_SIDE};
}

enum { RECORD = HM_RECORD_SIDE * HM_RECORD_SIDE };

static uint8_t highest(const uint8_t codes[RECORD])
{
    uint8_t most = 0;
    for (int i = 0; i < RECORD; i++)
        most = codes[i] > most ? codes[i] : most;
    return most;
}

static void put_square(const uint8_t square[RECORD], uint8_t *to, int64_t width)
{
    for (ptrdiff_t row = 0; row < HM_RECORD_SIDE; row++)
        memcpy(to + row * width, square + row * HM_RECORD_SIDE, HM_RECORD_SIDE);
}

static void flag_record(const estimate_stage *self, const hm_network_record *record, uint8_t *to,
                        int64_t width)
{
    static const uint8_t all_seen[HM_RECORD_SIDE] = {255, 255, 255, 255, 255, 255, 255, 255};
    const uint8_t *cloud = (const uint8_t *)&record->codes[HM_OUTPUT_CLOUD];
    const uint8_t *first = (const uint8_t *)&record->codes[self->decoders->output];
    uint8_t flags[RECORD];
    for (int i = 0; i < RECORD; i++)
        flags[i] = first[i] < self->least_clear ? HM_FAINT : 1;
    if (highest(cloud) >= self->least_hidden ||
        memcmp(record->seen, all_seen, sizeof all_seen) != 0)
        for (int i = 0; i < RECORD; i++)
            if (!(record->seen[i / HM_RECORD_SIDE] >> i % HM_RECORD_SIDE & 1) ||
                cloud[i] >= self->least_hidden)
                flags[i] = 0;
    put_square(flags, to, width);
}

static void decode_record(decoder by, const hm_network_record *record, uint8_t *to, int64_t width)
{
    const uint8_t *own = (const uint8_t *)&record->codes[by.output];
    const uint8_t *near = (const uint8_t *)&record->codes[HM_OUTPUT_NEAR];
    uint8_t codes[RECORD];
    for (int i = 0; by.least_near > 0 && i < RECORD; i++)
        codes[i] = near[i] < by.least_near ? 0 : own[i];
    put_square(by.least_near > 0 ? codes : own, to, width);
}

/* Both stages have the tiles of the records, so a tile needs one tile. */
static bool decode(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                   const hm_view *tile, hm_error *error)
{
    (void)lane, (void)error;
    const hm_window w = input->window;
    const estimate_stage *self = (const estimate_stage *)stage;
    const int64_t width = tile->window.width;
    for (int64_t y = w.y; y < w.y + w.height; y++)
        for (int64_t x = w.x; x < w.x + w.width; x++) {
            const hm_network_record *record = hm_view_at(input->tiles, 0, x, y);
            const int64_t left = x * HM_RECORD_SIDE, top = y * HM_RECORD_SIDE;
            flag_record(self, record, hm_view_valid_at(tile, left, top), width);
            for (int plane = 0; plane < stage->planes; plane++)
                decode_record(self->decoders[plane], record, hm_view_at(tile, plane, left, top),
                              width);
        }
    return true;
}

hm_stage *hm_estimate_stage(hm_stage *records, const hm_network *network, hm_estimates estimates,
                            double hidden_from, hm_error *error)
{
    static const hm_stage_type type = {
        .name = "estimates", .needs = records_of, .compute = decode, .transient = true};
    estimate_stage *self = hm_stage_create(&type, sizeof *self, records, error);
    if (!self)
        return NULL;
    hm_stage *stage = &self->stage;
    stage->width *= HM_RECORD_SIDE;
    stage->height *= HM_RECORD_SIDE;
    stage->tile_width *= HM_RECORD_SIDE;
    stage->tile_height *= HM_RECORD_SIDE;
    stage->planes = estimates.count;
    stage->item_size = 1;
    stage->masked = true;
    for (int i = 0; i < estimates.count; i++)
        self->decoders[i] = make_decoder(network, estimates.list[i]);
    hm_extend_digest(&stage->key, self->decoders, estimates.count * sizeof *self->decoders);
    self->least_hidden = hidden_from > 0 ? least_code_from(hidden_from) : CODES;
    /* A mean of floats may round up. */
    self->least_clear =
        (uint8_t)hm_min(least_code_from((float)estimates.least * 0.9999), UINT8_MAX);
    hm_stage_add_to_key(stage, "hidden from %d", self->least_hidden);
    hm_extend_digest(&stage->key, &self->least_clear, sizeof self->least_clear);
    return stage;
}

static bool unpack(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                   const hm_view *tile, hm_error *error)
{
    (void)lane, (void)error;
    static const uint8_t nothing_seen[HM_RECORD_SIDE];
    const int64_t count = hm_window_area(tile->window);
    for (int64_t i = 0; i < count; i++) {
        const char *item = input->tiles->data + i * input->tiles->item_size;
        const hm_network_record *record = (const hm_network_record *)item;
        tile->valid[i] = memcmp(record->seen, nothing_seen, sizeof nothing_seen) != 0;
        for (int plane = 0; plane < stage->planes; plane++)
            tile->data[plane * count + i] = item[sizeof *record + plane];
    }
    return true;
}

hm_stage *hm_network_feature_stage(hm_stage *records, hm_error *error)
{
    static const hm_stage_type type = {
        .name = "network features", .compute = unpack, .transient = true};
    hm_stage *stage = hm_stage_create(&type, sizeof *stage, records, error);
    if (stage) {
        stage->planes = (int)(records->item_size - sizeof(hm_network_record));
        stage->item_size = 1;
        stage->masked = true;
    }
    return stage;
}

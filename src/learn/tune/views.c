#include "learn/tune/views.h"

#include <stdlib.h>
#include <string.h>

#include "base/wide_loops.h"
#include "cpu/fold.h"
#include "kernels/tensor.h"
#include "learn/train/matrix.h"
#include "products/network/decode.h"

bool hm_runner_start(hm_runner *runner, const hm_network *network, hm_error *error)
{
    hm_lane *lane = hm_lane_take(hm_best_cpu(), error);
    runner->network = network;
    runner->plan = lane ? lane->device->kernels->network->plan(lane, network, error) : NULL;
    hm_lane_give_back(lane);
    return runner->plan;
}

void hm_runner_end(hm_runner *runner)
{
    hm_best_cpu()->kernels->network->free_plan(runner->plan);
    runner->plan = NULL;
}

/* Makes tensor 0. What lies beyond the square's surroundings is unseen. */
static uint8_t *fold_view(hm_lane *lane, const hm_tuning_square *square, hm_pose pose, int side,
                          hm_window window, hm_error *error)
{
    enum { SIDE = HM_SURROUNDINGS, AREA = SIDE * SIDE };
    uint8_t *planes = hm_lane_allocate(lane, HM_STAGING, 4 * AREA, error),
            brighter[3][UINT8_MAX + 1];
    if (!planes)
        return NULL;
    for (int band = 0; band < 3; band++)
        for (int i = 0; i <= UINT8_MAX; i++)
            brighter[band][i] = (uint8_t)fminf(roundf((float)i * pose.gains[band]), UINT8_MAX);
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++) {
            int x = column, y = row;
            uint8_t *to = planes + row * SIDE + column;
            hm_unpose(pose, SIDE, HM_OUTPUT_STEP, &x, &y);
            to[3 * AREA] = hm_min(x, y) >= 0 && hm_max(x, y) < SIDE && square->pixels[3][y][x];
            for (int band = 0; band < 3; band++)
                to[band * AREA] = to[3 * AREA] ? brighter[band][square->pixels[band][y][x]] : 0;
        }
    const int corner = (side - SIDE) / 2;
    const hm_view view = {{corner, corner, SIDE, SIDE}, 1, (char *)planes, planes + 3 * AREA};
    const hm_region region = {hm_window_intersect(view.window, window), 1, &view};
    return hm_fold(lane, &(hm_network_input){&region, window, square->colour}, error);
}

/* Gives the end of what it wrote. */
static uint8_t *copy_tensor(const hm_tensor *tensor, hm_tensor_place place, uint8_t *to)
{
    for (int y = place.y; y < place.y + place.height; y++)
        for (int x = place.x; x < place.x + place.width; x++)
            for (int plane = 0; plane < tensor->planes; plane++, to += HM_PLANE_CHANNELS)
                memcpy(to, hm_tensor_at(tensor, plane, x, y), HM_PLANE_CHANNELS);
    return to;
}

static size_t size_of(const hm_network *network, const hm_network_layout *layout, int tensor)
{
    const hm_tensor_place *place = &layout->places[tensor];
    return (size_t)place->width * place->height * network->tensors[tensor].channels;
}

uint8_t *hm_freeze(const hm_runner *runner, int first, const hm_tuning_square *square, hm_pose pose,
                   int side, hm_error *error)
{
    const hm_network *network = runner->network;
    const int records = side / HM_NETWORK_CELL;
    const hm_network_layout layout = hm_lay_out_network(network, records, records, false);
    const hm_network_layout wanted = hm_lay_out_last_layers(network, first, records);
    size_t size = 0;
    for (int i = 0; i <= first; i++)
        size += size_of(network, &wanted, i);

    hm_lane *lane = hm_lane_take(hm_best_cpu(), error);
    const uint8_t *input =
        lane ? fold_view(lane, square, pose, side, hm_input_window(&layout, 0, 0), error) : NULL;
    uint8_t *memory = input ? hm_lane_allocate(lane, HM_SCRATCH, layout.memory, error) : NULL;
    uint8_t *frozen = memory && lane->device->kernels->training->run_layers(
                                    lane, runner->plan, &layout, first, input, memory, error)
                          ? hm_allocate(size, 1, error)
                          : NULL;
    uint8_t *next = frozen;
    for (int i = 0; frozen && i <= first; i++) {
        const hm_tensor tensor = hm_find_tensor(network, &layout, input, memory, i);
        next = copy_tensor(&tensor, wanted.places[i], next);
    }
    hm_lane_give_back(lane);
    return frozen;
}

HM_WIDE_LOOPS static void to_floats(const uint8_t *from, int count, float *restrict to)
{
    for (int i = 0; i < count; i++)
        to[i] = (float)from[i] / HM_BYTES_PER_UNIT;
}

void hm_thaw(const hm_network *network, int first, const uint8_t *frozen, int side, int x, int y,
             const hm_example *example)
{
    const hm_network_layout whole = hm_lay_out_last_layers(network, first, side / HM_NETWORK_CELL);
    for (int i = 0; i <= first; frozen += size_of(network, &whole, i++)) {
        const hm_float_tensor *to = &example->tensors[i],
                              from = {whole.places[i], to->channels, NULL, NULL};
        const hm_tensor_place *place = &to->place;
        const int stride = network->tensors[i].stride;
        for (int row = place->y; row < place->y + place->height; row++)
            to_floats(frozen + hm_offset_in(&from, place->x + x / stride, row + y / stride),
                      place->width * to->channels, to->values + hm_offset_in(to, place->x, row));
    }
}

void hm_decode_opinion(const hm_network *network, const uint8_t *codes, double cloud,
                       hm_opinion *opinion)
{
    hm_code_meanings probabilities;
    hm_find_meanings(network, HM_ROOF_PROBABILITY, probabilities);
    const int channels = network->tensors[network->layer_count].channels;
    for (int y = 0; y < HM_SHEET_OUTPUTS; y++)
        for (int x = 0; x < HM_SHEET_OUTPUTS; x++) {
            const hm_tensor pixel = {.data = (uint8_t *)codes +
                                             (y / 2 * (HM_SHEET_OUTPUTS / 2) + x / 2) * channels};
            float values[HM_TUNED_OUTPUTS];
            for (int i = 0; i < HM_TUNED_OUTPUTS; i++)
                values[i] = probabilities[hm_output_code(&pixel, i, x % 2, y % 2)];
            float *density = &values[HM_OUTPUT_DENSITY];
            *density =
                values[HM_OUTPUT_NEAR] >= network->density_gate ? *density / (1 - *density) : 0;
            const bool hidden =
                cloud > 0 &&
                probabilities[hm_output_code(&pixel, HM_OUTPUT_CLOUD, x % 2, y % 2)] >= cloud;
            for (int i = 0; i < HM_TUNED_OUTPUTS; i++)
                opinion->planes[i][y][x] = hidden ? NAN : values[i];
        }
}

bool hm_ask_network(const hm_runner *runner, const hm_tuning_square *square, double cloud,
                    hm_opinion *opinion, hm_error *error)
{
    uint8_t *codes =
        hm_freeze(runner, runner->network->layer_count, square, HM_AS_IT_IS, HM_SHEET, error);
    if (codes)
        hm_decode_opinion(runner->network, codes, cloud, opinion);
    free(codes);
    return codes != NULL;
}

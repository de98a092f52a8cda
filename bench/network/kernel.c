/* The built-in network's CPU kernel, for run.py to load. */
#include <string.h>

#include "bench/cpu/bench.h"
#include "cpu/device.h"
#include "formats/builtin_models.h"

/* Gives the name of the SIMD level, or NULL if this processor lacks it or the work fails. `input`
 * is tensor 0 of a square of `side` records with `margin` of its pixels around, in planes. The
 * seconds are those of making the plan, and of one run once its memory is warm. */
EXPORTED const char *bench_network(int level, const uint8_t *input, int side, int margin,
                                   uint8_t *records, double seconds[2]);

static uint8_t *cut_input(hm_lane *lane, const uint8_t *input, int side, int margin,
                          hm_tensor_place place, hm_error *error)
{
    const size_t row = (size_t)place.width * HM_PLANE_CHANNELS;
    const size_t span = side * HM_NETWORK_CELL / HM_NETWORK_FOLD + 2 * margin;
    uint8_t *cut = hm_lane_allocate(lane, HM_STAGING, HM_INPUT_PLANES * place.height * row, error);
    for (int i = 0; cut && i < HM_INPUT_PLANES * place.height; i++) {
        const size_t y = i / place.height * span + i % place.height + margin + place.y;
        memcpy(cut + i * row, input + (y * span + margin + place.x) * HM_PLANE_CHANNELS, row);
    }
    return cut;
}

const char *bench_network(int level, const uint8_t *input, int side, int margin, uint8_t *records,
                          double seconds[2])
{
    hm_error error;
    hm_model *model = hm_open_builtin_model(HM_BUILTIN_NETWORK, &error);
    hm_lane *lane = level < hm_cpu_levels() ? hm_lane_take(hm_cpu_device(level), &error) : NULL;
    bool ok = model && lane;
    if (ok) {
        const hm_network_kernels *kernels = lane->device->kernels->network;
        const hm_network_layout layout = hm_lay_out_network(model->network, side, side, false);
        double start = thread_seconds();
        hm_network_plan *plan = kernels->plan(lane, model->network, &error);
        seconds[0] = thread_seconds() - start;
        ok = plan && (input = cut_input(lane, input, side, margin, layout.places[0], &error));
        for (int turn = 0; ok && turn < 2; turn++) {
            start = thread_seconds();
            ok = kernels->run(lane, plan, &layout, input, records, &error);
            seconds[1] = thread_seconds() - start;
        }
        kernels->free_plan(plan);
    }
    hm_lane_give_back(lane);
    hm_model_release(model);
    return ok ? hm_cpu_device(level)->name : NULL;
}

/* libFuzzer target: model files. One that is accepted must be safe to run. */
#include <stdlib.h>
#include <string.h>

#include "cpu/device.h"
#include "formats/model_file.h"
#include "kernels/classifier.h"
#include "tests/fuzz/target.h"

enum { SIDE = 2 * HM_MAX_CONTEXT + 1 };

static void classify_one_cell(const hm_model *model)
{
    hm_error error;
    const size_t count = (size_t)SIDE * SIDE * hm_record_layout_for(model->codebooks).length;
    uint32_t *records = hm_allocate(count, sizeof *records, &error);
    hm_lane *lane = hm_lane_take(hm_cpu_device(0), &error);
    if (!records || !lane)
        abort();
    for (size_t i = 0; i < count; i++)
        records[i] = 1 + i % 7;

    const hm_classifier_kernels *kernels = lane->device->kernels->classifier;
    hm_classifier_plan *plan = kernels->plan(lane, model, &error);
    float probabilities[HM_MAX_CLASSES];
    if (!plan ||
        !kernels->probabilities(lane, plan, &(hm_cell_patch){1, 1, HM_MAX_CONTEXT, records},
                                probabilities, &error))
        abort();
    kernels->free_plan(plan);
    hm_lane_give_back(lane);
    free(records);
}

static void run_one_record(const hm_network *network)
{
    hm_error error;
    const hm_network_layout layout = hm_lay_out_network(network, 1, 1, true);
    const hm_window window = hm_input_window(&layout, 0, 0);
    char *input = hm_allocate(hm_window_area(window), 1, &error);
    uint8_t *record = hm_allocate(1, hm_network_record_size(network, true), &error);
    hm_lane *lane = hm_lane_take(hm_cpu_device(0), &error);
    if (!input || !record || !lane)
        abort();
    memset(input, UINT8_MAX, hm_window_area(window));
    const hm_view view = {window, 1, input, NULL};
    const hm_network_input white = {&(hm_region){window, 1, &view}, window, false};
    const hm_network_kernels *kernels = lane->device->kernels->network;
    hm_network_plan *plan = kernels->plan(lane, network, &error);
    if (!plan || !kernels->run(lane, plan, &layout, &white, record, &error))
        abort();
    kernels->free_plan(plan);
    hm_lane_give_back(lane);
    free(input);
    free(record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    hm_error error;
    hm_model *model = hm_model_parse((const char *)data, size, "model.json", &error);
    for (int feature = 0; model && feature < model->feature_count; feature++) {
        char name[64];
        hm_model_feature_name(model, feature, name, sizeof name);
    }
    if (model && model->network)
        run_one_record(model->network);
    if (model && model->layer_count > 0)
        classify_one_cell(model);
    hm_model_release(model);
    return 0;
}

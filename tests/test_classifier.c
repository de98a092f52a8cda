/* Histograms, features and probabilities, against plain loops in float64. */
#include <stdlib.h>
#include <string.h>

#include "kernels/classifier.h"
#include "tests/support/harness.h"

typedef struct shape {
    int textons, dsift, classes, hidden[HM_MAX_LAYERS - 1];
    int width, height, halo;
} shape;

static const shape shapes[] = {{32, 32, 2, {64, 32}, 35, 7, 4},
                               {32, 0, 2, {0}, 1, 1, 4},
                               {0, 5, 3, {7}, 1, 19, 6},
                               {255, 33, 255, {0}, 5, 3, 5},
                               {0, 0, 5, {300, 1, 9}, 17, 2, 4}};

typedef struct fixture {
    hm_lane *lane;
    const hm_classifier_kernels *kernels;
    hm_model *model;
    hm_classifier_plan *plan;
    hm_cell_patch cells;
    int length, count;
    uint64_t seed;
} fixture;

static void randomise(float *values, int count, double size, uint64_t *seed)
{
    for (int i = 0; i < count; i++)
        values[i] = size * (2 * hm_test_uniform(seed) - 1);
}

/* A model with every feature there is. */
/* The network's features do not come from records. */
static int count_statistics(hm_feature_group group, const hm_model *model)
{
    return group == HM_GROUP_NETWORK ? 0 : hm_group_size(group, model->codebooks);
}

static hm_model *make_model(shape s, uint64_t *seed)
{
    hm_model *model = hm_model_create(&hm_test_error);
    assert_succeeds(model);
    model->codebooks[HM_TEXTONS].words = s.textons;
    model->codebooks[HM_DSIFT].words = s.dsift;
    model->class_count = s.classes;
    int count = 0;
    for (hm_feature_group group = 0; group < HM_GROUPS; group++)
        count += HM_SCALES * count_statistics(group, model);
    assert_succeeds(hm_model_reserve_features(model, count, &hm_test_error));
    hm_feature *next = model->features;
    for (hm_feature_group group = 0; group < HM_GROUPS; group++)
        for (int i = 0; i < HM_SCALES * count_statistics(group, model); i++)
            *next++ = hm_make_feature(group, i / HM_SCALES, i % HM_SCALES, model->codebooks);
    randomise(model->centres, count, 1, seed);
    randomise(model->scales, count, 2, seed);
    for (int i = 0, last = 0; !last; i++) {
        last = i == HM_MAX_LAYERS - 1 || !s.hidden[i];
        hm_layer *layer = hm_model_add_layer(model, last ? s.classes : s.hidden[i], &hm_test_error);
        assert_succeeds(layer);
        randomise(layer->weights, layer->inputs * layer->outputs, 2 / sqrt(layer->inputs), seed);
        randomise(layer->biases, layer->outputs, 1, seed);
    }
    return model;
}

/* One cell in seven is empty. Moments are near their limit, and those that may be are negative. */
static uint32_t *make_records(const fixture *f, uint64_t *seed)
{
    const int count = (f->cells.width + 2 * f->cells.halo) * (f->cells.height + 2 * f->cells.halo);
    uint32_t *records = hm_test_allocate(count, f->length * sizeof *records);
    for (int cell = 0; cell < count; cell++) {
        const int pixels = cell % 7 == 3 ? 0
                           : cell % 5    ? 256
                                         : 1 + (int)(hm_test_random(seed) % 255);
        for (int entry = 0; entry < f->length; entry++) {
            const bool negative = entry == HM_MOMENT_GREEN || entry == HM_MOMENT_FACET_WARM ||
                                  entry == HM_MOMENT_EDGES + HM_EDGE_LINE_SIN;
            const double draw = hm_test_uniform(seed),
                         moment = (negative ? -32768 : 32768) * (2 + draw);
            records[cell * f->length + entry] =
                (int32_t)(pixels * (entry == 0           ? 1
                                    : entry < HM_MOMENTS ? moment
                                                         : draw / 8));
        }
    }
    return records;
}

static fixture set_up(hm_lane *lane, shape s)
{
    fixture f = {.lane = lane, .kernels = lane->device->kernels->classifier, .seed = 1};
    f.model = make_model(s, &f.seed);
    f.length = HM_MOMENTS + s.textons + s.dsift;
    f.count = s.width * s.height;
    f.cells = (hm_cell_patch){s.width, s.height, s.halo, NULL};
    f.cells.records = make_records(&f, &f.seed);
    assert_succeeds(f.plan = f.kernels->plan(lane, f.model, &hm_test_error));
    return f;
}

static void tear_down(fixture *f)
{
    f->kernels->free_plan(f->plan);
    hm_model_release(f->model);
    free((void *)f->cells.records);
}

static double window_sum(const fixture *f, int cell, int entry, int scale)
{
    const hm_cell_patch *c = &f->cells;
    double sum = 0;
    for (int y = cell / c->width - scale; y <= cell / c->width + scale; y++)
        for (int x = cell % c->width - scale; x <= cell % c->width + scale; x++)
            sum +=
                (int32_t)c
                    ->records[((y + c->halo) * (c->width + 2 * c->halo) + x + c->halo) * f->length +
                              entry];
    return sum;
}

static double window_mean(const fixture *f, int cell, int entry, int scale)
{
    if (window_sum(f, cell, HM_MOMENT_PIXELS, 0) == 0)
        return NAN;
    return window_sum(f, cell, entry, scale) / window_sum(f, cell, HM_MOMENT_PIXELS, scale) /
           (entry < HM_MOMENTS ? 32768 : 1);
}

static double expected_feature(const fixture *f, int cell, hm_feature feature)
{
    const hm_formula formula = feature.formula;
    const double a = window_mean(f, cell, formula.a, feature.scale), least = formula.floor;
    const double b = window_mean(f, cell, formula.b, feature.scale);
    const double c = window_mean(f, cell, formula.c, feature.scale);
    const double forms[] = {[HM_MEAN] = a,
                            [HM_ROOT] = sqrt(a),
                            [HM_AMOUNT] = 8 * pow(a + least, 0.125) - 8,
                            [HM_SPREAD] = 8 * pow(fmax(b - a * a, 0) + least * least, 0.0625) - 8,
                            [HM_RATIO] = a / (b + least),
                            [HM_RESULTANT] = hypot(a, c) / (b + least)};
    return isnan(a) ? NAN : forms[formula.form];
}

static void assert_near(double value, double expected, double tolerance)
{
    if (isnan(expected) ? !isnan(value) : !(fabs(value - expected) <= tolerance))
        fail_msg("%.9g is not %.9g", value, expected);
}

/* One more float follows the planes, to show a write past their end. */
static float *make_planes(int planes, size_t count)
{
    return hm_test_allocate(planes * count + 1, sizeof(float));
}

static void free_planes(float *values, int planes, size_t count)
{
    assert_memory_equal(values + planes * count, "\xA5\xA5\xA5\xA5", 4);
    free(values);
}

static void histograms_are_shares_of_valid_pixels(void **state)
{
    for (size_t s = 0; s < HM_COUNT(shapes); s++) {
        fixture f = set_up(*state, shapes[s]);
        for (hm_texture texture = 0; texture < HM_TEXTURES; texture++) {
            const int words = f.model->codebooks[texture].words;
            const int first = HM_MOMENTS + (texture == HM_DSIFT ? shapes[s].textons : 0);
            if (!words)
                continue;
            float *planes = make_planes(HM_SCALES * words, f.count);
            assert_succeeds(
                f.kernels->histograms(f.lane, f.plan, texture, &f.cells, planes, &hm_test_error));
            for (int band = 0; band < HM_SCALES * words; band++)
                for (int cell = 0; cell < f.count; cell++)
                    assert_near(planes[band * f.count + cell],
                                window_mean(&f, cell, first + band % words, band / words), 1e-7);
            free_planes(planes, HM_SCALES * words, f.count);
        }
        tear_down(&f);
    }
}

static float *compute_features(const fixture *f)
{
    float *planes = make_planes(f->model->feature_count, f->count);
    assert_succeeds(f->kernels->features(f->lane, f->plan, &f->cells, planes, &hm_test_error));
    return planes;
}

static void features_follow_their_formulas(void **state)
{
    for (size_t s = 0; s < HM_COUNT(shapes); s++) {
        fixture f = set_up(*state, shapes[s]);
        float *planes = compute_features(&f);
        for (int band = 0; band < f.model->feature_count; band++)
            for (int cell = 0; cell < f.count; cell++)
                assert_near(planes[band * f.count + cell],
                            expected_feature(&f, cell, f.model->features[band]), 1e-5);
        free_planes(planes, f.model->feature_count, f.count);
        tear_down(&f);
    }
}

static void spread_is_a_standard_deviation(void **state)
{
    fixture f = set_up(*state, (shape){0, 0, 2, {0}, 1, 1, 4});
    uint32_t *records = memset((void *)f.cells.records, 0, 81 * f.length * sizeof(uint32_t));
    uint32_t *centre = records + 40 * f.length; /* half its pixels are black, and half white */
    centre[HM_MOMENT_PIXELS] = 256;
    centre[HM_MOMENT_GREY] = centre[HM_MOMENT_GREY_SQUARED] = 128 * HM_MOMENT_UNIT;
    assert_true(hm_parse_feature("brightness_spread_3x3", f.model->codebooks, f.model->features));
    f.kernels->free_plan(f.plan);
    assert_succeeds(f.plan = f.kernels->plan(f.lane, f.model, &hm_test_error));
    float *planes = compute_features(&f);
    assert_near(pow(planes[0] / 8 + 1, 8), 0.5, 1e-4);
    free(planes);
    tear_down(&f);
}

static void assert_probabilities(const hm_model *model, const float *features, size_t count,
                                 const float *planes)
{
    double in[HM_MAX_FEATURES] = {0}, out[HM_MAX_UNITS] = {0}, total = 0;
    bool finite = true;
    for (int i = 0; i < model->feature_count; i++) {
        finite &= isfinite(features[i * count]) != 0;
        in[i] = ((double)features[i * count] - model->centres[i]) * model->scales[i];
    }
    for (const hm_layer *l = model->layers; l < model->layers + model->layer_count; l++) {
        for (int o = 0; o < l->outputs; o++) {
            out[o] = l->biases[o];
            for (int i = 0; i < l->inputs; i++)
                out[o] += l->weights[o * l->inputs + i] * in[i];
        }
        for (int o = 0; o < l->outputs; o++)
            in[o] = fmax(out[o], 0);
    }
    for (int k = 0; k < model->class_count; k++)
        total += exp(out[k]);
    for (int k = 0; k < model->class_count; k++)
        assert_near(planes[k * count], finite ? exp(out[k]) / total : NAN, 2e-5);
}

/* Classifies the cells from `first` on, of planes that hold `count`. */
static float *classify(const fixture *f, const float *features, size_t first, size_t count)
{
    const float *from[HM_MAX_FEATURES];
    for (int i = 0; i < f->model->feature_count; i++)
        from[i] = features + i * count + first;
    float *planes = make_planes(f->model->class_count, count - first);
    assert_succeeds(
        f->kernels->classify(f->lane, f->plan, from, count - first, planes, &hm_test_error));
    return planes;
}

static void probabilities_are_the_features_classified(void **state)
{
    for (size_t s = 0; s < HM_COUNT(shapes); s++) {
        fixture f = set_up(*state, shapes[s]);
        const int classes = f.model->class_count;
        float *features = compute_features(&f), *expected = classify(&f, features, 0, f.count);
        float *planes = make_planes(classes, f.count);
        assert_succeeds(f.kernels->probabilities(f.lane, f.plan, &f.cells, planes, &hm_test_error));
        assert_memory_equal(planes, expected, sizeof(float) * classes * f.count);
        for (int cell = 0; cell < f.count; cell++)
            assert_probabilities(f.model, features + cell, f.count, planes + cell);
        free_planes(planes, classes, f.count);
        free_planes(expected, classes, f.count);
        free(features);
        tear_down(&f);
    }
}

/* So many cells that a GPU takes them in two batches. */
static void a_cell_does_not_depend_on_its_place(void **state)
{
    enum { COUNT = 3500, SHIFT = 13 };
    fixture f = set_up(*state, shapes[0]);
    float *features = make_planes(f.model->feature_count, COUNT);
    randomise(features, f.model->feature_count * COUNT, 1, &f.seed);
    features[20] = INFINITY;
    features[COUNT + 21] = -INFINITY;
    features[f.model->feature_count * COUNT - 1] = NAN;
    float *whole = classify(&f, features, 0, COUNT), *part = classify(&f, features, SHIFT, COUNT);
    for (int k = 0; k < 2; k++)
        assert_memory_equal(whole + k * COUNT + SHIFT, part + k * (COUNT - SHIFT),
                            (COUNT - SHIFT) * sizeof(float));
    for (int cell = 0; cell < COUNT; cell += cell == 40 ? COUNT - 80 : 1)
        assert_probabilities(f.model, features + cell, COUNT, whole + cell);
    free_planes(part, 2, COUNT - SHIFT);
    free_planes(whole, 2, COUNT);
    free(features);
    tear_down(&f);
}

static void classes_follow_the_threshold_or_the_highest(void **state)
{
    (void)state;
    uint8_t classes[4];
    const float two[] = {0.75f, 0.76f, 0, NAN, 0.25f, 0.24f, 1, NAN};
    hm_decide_classes(two, 2, 4, 1, 0.25, classes);
    assert_memory_equal(classes, ((uint8_t[]){1, 0, 1, HM_NO_CLASS}), 4);
    const float three[] = {0.4f, 0.2f, 0.1f, NAN, 0.4f, 0.4f, 0.3f, NAN, 0.2f, 0.4f, 0.6f, NAN};
    hm_decide_classes(three, 3, 4, 1, NAN, classes);
    assert_memory_equal(classes, ((uint8_t[]){0, 1, 2, HM_NO_CLASS}), 4);
    hm_decide_classes(three, 3, 4, 1, 0.45, classes);
    assert_memory_equal(classes, ((uint8_t[]){0, 2, 2, HM_NO_CLASS}), 4);
    hm_decide_classes(three, 3, 4, 0, 0.15, classes);
    assert_memory_equal(classes, ((uint8_t[]){0, 0, 2, HM_NO_CLASS}), 4);
}

static void names_are_read_back_and_no_others(void **state)
{
    fixture f = set_up(*state, shapes[0]);
    hm_feature parsed;
    for (int i = 0; i < f.model->feature_count; i++) {
        char name[HM_FEATURE_NAME_SIZE];
        hm_model_feature_name(f.model, i, name, sizeof name);
        assert_true(hm_parse_feature(name, f.model->codebooks, &parsed));
        assert_memory_equal(&parsed, &f.model->features[i], sizeof parsed);
    }
    static const char *const wrong[] = {
        "",           "_",          "texton32_1x1", "texton01_1x1", "texton-1_1x1", "texton_1x1",
        "dsift1_2x2", "ndvi_11x11", "ndvi_1x3",     "ndvi_1x1 ",    "ndvi",         "roofs_1x1"};
    for (size_t i = 0; i < HM_COUNT(wrong); i++)
        assert_false(hm_parse_feature(wrong[i], f.model->codebooks, &parsed));
    tear_down(&f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(histograms_are_shares_of_valid_pixels),
        cmocka_unit_test(features_follow_their_formulas),
        cmocka_unit_test(spread_is_a_standard_deviation),
        cmocka_unit_test(probabilities_are_the_features_classified),
        cmocka_unit_test(a_cell_does_not_depend_on_its_place),
        cmocka_unit_test(classes_follow_the_threshold_or_the_highest),
        cmocka_unit_test(names_are_read_back_and_no_others)};
    return hm_test_every_device(tests, HM_COUNT(tests));
}

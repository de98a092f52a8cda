#include "tests/support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/device.h"
#include "cuda/device.h"

hm_error hm_test_error;
static hm_device *device_under_test;

static int take_lane(void **state)
{
    *state = hm_lane_take(device_under_test, &hm_test_error);
    return *state ? 0 : -1;
}

static int give_lane_back(void **state)
{
    hm_lane_give_back(*state);
    return 0;
}

static int run_on(hm_device *device, const struct CMUnitTest *tests, size_t count)
{
    printf("On %s:\n", device->name);
    device_under_test = device;
    return _cmocka_run_group_tests(device->name, tests, count, take_lane, give_lane_back);
}

int hm_test_every_device(const struct CMUnitTest *tests, size_t count)
{
    const char *only = getenv("HAMLET_TEST_DEVICE");
    const bool gpu_only = only && strcmp(only, "cuda") == 0;
    const bool cpu_only = only && strcmp(only, "cpu") == 0;
    int failures = 0;
    for (int level = 0; level < hm_cpu_levels() && !gpu_only; level++)
        failures += run_on(hm_cpu_device(level), tests, count);
    if (!cpu_only) {
        bool present;
        hm_device *gpu = hm_cuda_device(0, &present, &hm_test_error);
        if (gpu) {
            failures += run_on(gpu, tests, count);
        } else {
            printf("Skipped on the GPU: %s\n", hm_test_error.message);
            failures += gpu_only;
        }
    }
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

void *hm_test_allocate(size_t count, size_t size)
{
    void *data = hm_allocate(count, size, &hm_test_error);
    assert_succeeds(data);
    return memset(data, 0xA5, count * size);
}

uint32_t hm_test_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    const uint64_t mixed = (*seed ^ *seed >> 29) * 0xbf58476d1ce4e5b9u;
    return (uint32_t)(mixed >> 32);
}

double hm_test_uniform(uint64_t *seed)
{
    return hm_test_random(seed) / 4294967296.0;
}

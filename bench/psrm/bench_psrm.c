/* Times PSRM on one lane, from pixels in host memory to counts in host memory.
 *
 *     bench_psrm cpu|cuda shared|reference PROJECTIONS SIDE REPEATS < pixels
 *
 * Reads SIDE x SIDE bytes, and prints JSON: the device, each repeat's seconds and the counts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/window.h"
#include "cpu/device.h"
#include "cuda/device.h"
#include "kernels/psrm.h"

enum { MAX_FEATURES = HM_PSRM_FEATURES * HM_PSRM_PROJECTIONS };
enum { PART = HM_PSRM_LARGEST_PART, PADDED = PART + HM_PSRM_HALO };

/* The CPU is timed by its thread's clock, which a busy machine disturbs less. */
static double now(const hm_device *device)
{
    struct timespec time;
    clock_gettime(device->ordinal < 0 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static bool count_image(hm_lane *lane, const hm_psrm_plan *plan, const uint8_t *image, int side,
                        int features, uint64_t *sums, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    uint8_t *pixels = hm_lane_allocate(lane, HM_STAGING, (size_t)PADDED * PADDED, error);
    uint32_t *counts = hm_lane_allocate(lane, HM_STAGING, features * sizeof *counts, error);
    if (!pixels || !counts)
        return false;
    memset(sums, 0, features * sizeof *sums);
    for (int y = 0; y < side; y += PART)
        for (int x = 0; x < side; x += PART) {
            const hm_psrm_part part = {hm_min(PART, side - x), hm_min(PART, side - y),
                                       hm_min(PADDED, side - x), hm_min(PADDED, side - y), pixels};
            for (size_t row = 0; row < (size_t)part.height; row++)
                memcpy(pixels + row * part.width, image + (y + row) * side + x, part.width);
            if (!lane->device->kernels->psrm->count(lane, plan, &part, counts, error))
                return false;
            for (int i = 0; i < features; i++)
                sums[i] += counts[i];
        }
    return true;
}

static bool measure(hm_device *device, hm_psrm_settings settings, const uint8_t *image, int side,
                    int repeats, hm_error *error)
{
    static uint64_t sums[MAX_FEATURES];
    const int features = HM_PSRM_FEATURES * settings.projections;
    hm_lane *lane = hm_lane_take(device, error);
    hm_psrm_plan *plan = lane ? device->kernels->psrm->plan(lane, settings, error) : NULL;
    bool counted = plan != NULL;
    printf("{\"device\": \"%s\", \"seconds\": [", device->name);
    for (int i = 0; counted && i < repeats; i++) {
        const double start = now(device);
        counted = count_image(lane, plan, image, side, features, sums, error);
        printf("%s%.6f", i ? ", " : "", now(device) - start);
    }
    printf("],\n\"counts\": [");
    for (int i = 0; i < features; i++)
        printf("%s%llu", i ? ", " : "", (unsigned long long)sums[i]);
    printf("]}\n");
    device->kernels->psrm->free_plan(plan);
    hm_lane_give_back(lane);
    return counted;
}

static bool run(int argc, char **argv, hm_error *error)
{
    if (argc != 6)
        return hm_fail(error, "give cpu|cuda shared|reference PROJECTIONS SIDE REPEATS");
    const hm_psrm_settings settings = {strcmp(argv[2], "shared") == 0 ? HM_PSRM_SHARED
                                                                      : HM_PSRM_REFERENCE,
                                       hm_clamp(atoi(argv[3]), 1, HM_PSRM_PROJECTIONS), 1};
    const size_t side = hm_max(atoi(argv[4]), 1);
    bool present;
    hm_device *device = strcmp(argv[1], "cuda") == 0 ? hm_cuda_device(0, &present, error)
                                                     : hm_cpu_device(hm_cpu_levels() - 1);
    uint8_t *image = device ? hm_allocate(side, side, error) : NULL;
    if (!image)
        return false;
    const bool measured = fread(image, side, side, stdin) == side
                              ? measure(device, settings, image, side, atoi(argv[5]), error)
                              : hm_fail(error, "the input has too few pixels");
    free(image);
    return measured;
}

int main(int argc, char **argv)
{
    hm_error error;
    if (run(argc, argv, &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "bench_psrm: %s\n", error.message);
    return EXIT_FAILURE;
}

#include "tiles/devices.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_conv.h>
#include <cpl_string.h>

#include "cpu/device.h"
#include "cuda/device.h"
#include "tiles/jobs.h"
#include "tiles/pool.h"

bool hm_parse_device(const char *text, hm_device_choice *choice, hm_error *error)
{
    const char *key = text ? "device" : "HAMLET_DEVICE";
    if (!text && !*(text = CPLGetConfigOption(key, "")))
        text = "auto";
    *choice = (hm_device_choice){HM_DEVICE_CUDA, 0};
    if (EQUAL(text, "auto") || EQUAL(text, "cpu")) {
        choice->kind = EQUAL(text, "cpu") ? HM_DEVICE_CPU : HM_DEVICE_AUTO;
        return true;
    }
    if (STARTS_WITH_CI(text, "cuda:")) {
        const char *number = text + strlen("cuda:");
        const size_t digits = strspn(number, "0123456789");
        if (digits > 0 && digits <= 4 && !number[digits]) {
            choice->ordinal = (int)strtol(number, NULL, 10);
            return true;
        }
    }
    return EQUAL(text, "cuda") ||
           hm_fail(error, "%s=%.200s is not valid: it must be auto, cpu, cuda or cuda:N", key,
                   text);
}

hm_device *hm_choose_device(hm_device_choice choice, hm_preference preference, hm_error *error)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT, started = ATOMIC_FLAG_INIT;
    hm_device *cpu = hm_cpu_device(hm_cpu_levels() - 1);
    if (!hm_may_start_gpu(choice, preference))
        return cpu;

    bool present;
    hm_device *gpu = hm_cuda_device(choice.ordinal, &present, error);
    if (gpu) {
        if (!atomic_flag_test_and_set(&started))
            hm_pool_stop_at_exit(); /* before CUDA takes itself down */
        return gpu;
    }
    if (choice.kind == HM_DEVICE_CUDA) {
        hm_set_error(error, "device=cuda cannot be used: %s. Set device=cpu or device=auto",
                     error->message);
        return NULL;
    }
    if (present && !atomic_flag_test_and_set(&warned))
        CPLError(CE_Warning, CPLE_AppDefined, "Hamlet is using the CPU, because %s",
                 error->message);
    else
        CPLDebug("HAMLET", "not using a GPU: %s", error->message);
    return cpu;
}

bool hm_may_start_gpu(hm_device_choice choice, hm_preference preference)
{
    return choice.kind == HM_DEVICE_CUDA ||
           (choice.kind == HM_DEVICE_AUTO && preference == HM_PREFER_GPU);
}

/* Work that the pool has done and no reader has yet reported. Guarded by the pool's lock. */
typedef struct tally {
    const hm_device *device;
    char what[32];
    long long pixels;
} tally;
static tally tallies[32];
static size_t tally_count;

static void print(const hm_device *device, const char *what, long long pixels)
{
    if (device)
        CPLDebug("HAMLET", "computed %lld pixels of %s on %s", pixels, what, device->name);
    else
        CPLDebug("HAMLET", "decoded %lld pixels of the %s", pixels, what);
}

static bool add_to_tally(const hm_device *device, const char *what, long long pixels)
{
    size_t i = 0;
    while (i < tally_count && (tallies[i].device != device || strcmp(tallies[i].what, what) != 0))
        i++;
    if (i >= HM_COUNT(tallies))
        return false;
    if (i == tally_count) {
        tallies[tally_count++] = (tally){.device = device};
        CPLStrlcpy(tallies[i].what, what, sizeof tallies[i].what);
    }
    tallies[i].pixels += pixels;
    return true;
}

void hm_log_work(const hm_device *device, const char *what, long long pixels)
{
    hm_lock();
    const bool tallied = hm_is_in_job() && add_to_tally(device, what, pixels);
    hm_unlock();
    if (!tallied)
        print(device, what, pixels);
}

void hm_flush_work_log(void)
{
    if (hm_is_in_job())
        return;
    tally taken[HM_COUNT(tallies)];
    hm_lock();
    const size_t count = tally_count;
    memcpy(taken, tallies, count * sizeof *taken);
    tally_count = 0;
    hm_unlock();
    for (size_t i = 0; i < count; i++)
        print(taken[i].device, taken[i].what, taken[i].pixels);
}

#include "tiles/devices.h"

#include <stdatomic.h>

#include "cpu/device.h"
#include "cuda/device.h"
#include "tiles/host.h"
#include "tiles/work_log.h"
#include "tiles/workers.h"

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
            hm_stop_workers_at_exit(); /* before CUDA takes itself down */
        return gpu;
    }
    if (choice.kind == HM_DEVICE_CUDA) {
        hm_set_error(error, "device=cuda cannot be used: %s. Set device=cpu or device=auto",
                     error->message);
        return NULL;
    }
    if (present && !atomic_flag_test_and_set(&warned)) {
        hm_log_warning("Hamlet is using the CPU, because %s", error->message);
    } else {
        hm_set_error(error, "not using a GPU: %s", error->message);
        hm_current_host->debug(error->message);
    }
    return cpu;
}

bool hm_may_start_gpu(hm_device_choice choice, hm_preference preference)
{
    return choice.kind == HM_DEVICE_CUDA ||
           (choice.kind == HM_DEVICE_AUTO && preference == HM_PREFER_GPU);
}

/* Turning the `device` option into a device. */
#ifndef HAMLET_TILES_DEVICES_H
#define HAMLET_TILES_DEVICES_H

#include "kernels/device.h"

HM_BEGIN_C

typedef struct hm_device_choice {
    enum { HM_DEVICE_AUTO, HM_DEVICE_CPU, HM_DEVICE_CUDA } kind;
    int ordinal;
} hm_device_choice;

/* What `auto` means for a kind of work. It is fixed, never timed. */
typedef enum hm_preference { HM_PREFER_CPU, HM_PREFER_GPU } hm_preference;

bool hm_may_start_gpu(hm_device_choice choice, hm_preference preference);

/* May start CUDA, which takes a fifth of a second. `cuda` never falls back. */
hm_device *hm_choose_device(hm_device_choice choice, hm_preference preference, hm_error *error);

HM_END_C
#endif

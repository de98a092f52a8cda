/* Turning the `device` option into a device. */
#ifndef HAMLET_TILES_DEVICES_H
#define HAMLET_TILES_DEVICES_H

#include "kernels/device.h"

HM_BEGIN_C

typedef struct hm_device_choice {
    enum { HM_DEVICE_AUTO, HM_DEVICE_CPU, HM_DEVICE_CUDA } kind;
    int ordinal;
} hm_device_choice;

/* Reads auto, cpu, cuda or cuda:N. NULL means the config option HAMLET_DEVICE, else auto. */
bool hm_parse_device(const char *text, hm_device_choice *choice, hm_error *error);

/* What `auto` means for a kind of work. It is fixed, never timed. */
typedef enum hm_preference { HM_PREFER_CPU, HM_PREFER_GPU } hm_preference;

bool hm_may_start_gpu(hm_device_choice choice, hm_preference preference);

/* May start CUDA, which takes a fifth of a second. `cuda` never falls back. */
hm_device *hm_choose_device(hm_device_choice choice, hm_preference preference, hm_error *error);

/* Counts work for the CPL_DEBUG=HAMLET line "computed N pixels of WHAT on DEVICE"; or with no
 * device, for "decoded N pixels of the WHAT". */
void hm_log_work(const hm_device *device, const char *what, long long pixels);

/* Prints what the pool has counted. GDAL's error handlers are per thread, so this is left to the
 * reader's thread. */
void hm_flush_work_log(void);

HM_END_C
#endif

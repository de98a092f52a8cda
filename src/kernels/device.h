/* A device is a back end's table of kernels; a lane is one thread's use of a device.
 *
 * Every kernel reads and writes host memory, runs on the calling thread or on its lane's stream,
 * and has finished when it returns. Equal inputs give equal bits on one device. Threads come from
 * the engine, which runs one lane on each. */
#ifndef HAMLET_KERNELS_DEVICE_H
#define HAMLET_KERNELS_DEVICE_H

#include "base/error.h"

HM_BEGIN_C

typedef struct hm_device hm_device;
typedef struct hm_lane hm_lane;

/* The table that a back end fills. Each family is declared in the header of its name. */
typedef struct hm_kernels {
    const struct hm_texture_kernels *texture;
    const struct hm_cell_kernels *cells;
    const struct hm_classifier_kernels *classifier;
    const struct hm_ndvi_kernels *ndvi;
    const struct hm_component_kernels *components;
    const struct hm_psrm_kernels *psrm;
} hm_kernels;

typedef enum hm_memory {
    HM_STAGING, /* the caller's, for a kernel's input and output; pinned on a GPU */
    HM_HOST,    /* a kernel's own host scratch; pinned on a GPU */
    HM_SCRATCH, /* a kernel's own scratch, in the device's memory */
    HM_MEMORY_KINDS
} hm_memory;

enum { HM_LANE_SLOTS = 12 }; /* the last HM_HOST slot is the back end's own */

struct hm_lane {
    hm_device *device;
    void *stream; /* a cudaStream_t, or NULL on the CPU */
    struct {
        void *data;
        size_t size;
    } buffers[HM_MEMORY_KINDS][HM_LANE_SLOTS];
    hm_lane *next;
};

/* Devices belong to their back end and last as long as the process. */
struct hm_device {
    char name[128]; /* "cpu (avx2)", "cuda (NVIDIA H100)": devices of one name give equal bits */
    int ordinal;    /* the GPU's number, or -1 for the CPU */
    const hm_kernels *kernels;

    bool (*enter)(hm_lane *lane, hm_error *error); /* binds the thread to the device; may be NULL */
    void *(*allocate)(hm_memory kind, size_t size, hm_error *error);
    void (*release)(hm_memory kind, void *data);
    hm_lane *idle_lanes;
};

/* Takes an idle lane or makes one. Any thread may call; the same thread gives it back. */
hm_lane *hm_lane_take(hm_device *device, hm_error *error);
void hm_lane_give_back(hm_lane *lane);

/* At least `size` bytes, aligned to 64, kept from call to call. What it holds is undefined, and
 * asking a slot for more than before moves it. */
void *hm_lane_buffer(hm_lane *lane, hm_memory kind, int slot, size_t size, hm_error *error);

HM_END_C
#endif

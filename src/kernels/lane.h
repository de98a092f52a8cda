/* A lane is one thread's use of a device: a stream, and memory that is kept from use to use. */
#ifndef HAMLET_KERNELS_LANE_H
#define HAMLET_KERNELS_LANE_H

#include "base/error.h"

HM_BEGIN_C

typedef struct hm_device hm_device;

typedef enum hm_memory {
    HM_STAGING, /* on the host, for a kernel's input and output; pinned if the device is a GPU */
    HM_SCRATCH, /* in the device's own memory */
    HM_MEMORY_KINDS
} hm_memory;

/* How far an arena is in use: all chunks before `chunk`, and `used` bytes of that one. */
typedef struct hm_arena_level {
    struct hm_chunk *chunk; /* NULL if nothing is in use */
    size_t used;
} hm_arena_level;

typedef struct hm_lane {
    hm_device *device;
    void *stream, *event, *callers_context; /* CUDA's; NULL on the CPU */
    struct hm_chunk *chunks[HM_MEMORY_KINDS];
    hm_arena_level levels[HM_MEMORY_KINDS];
    struct hm_lane *next;
} hm_lane;

/* Takes an idle lane or makes one, and waits its turn if the device has as many as it should.
 * Any thread may call. The same thread gives it back, the last taken first; NULL does nothing. */
hm_lane *hm_lane_take(hm_device *device, hm_error *error);
void hm_lane_give_back(hm_lane *lane);

/* Memory from the lane's arena, aligned to 64 bytes, with anything in it. It is the caller's until
 * the lane is given back, or until the end of the HM_LANE_SCOPE that it was taken in. */
void *hm_lane_allocate(hm_lane *lane, hm_memory kind, size_t size, hm_error *error);

/* Whether the address is in the lane's staging memory. */
bool hm_lane_is_staging(const hm_lane *lane, const void *address);

typedef struct hm_lane_mark {
    hm_lane *lane;
    hm_arena_level levels[HM_MEMORY_KINDS];
} hm_lane_mark;

hm_lane_mark hm_lane_set_mark(hm_lane *lane);
void hm_lane_rewind(const hm_lane_mark *mark);

/* Frees, at the end of the enclosing block, all that is allocated from the lane after this. Every
 * kernel starts with one, so that it can be called in a loop. */
#define HM_LANE_SCOPE(lane)                                                                        \
    __attribute__((cleanup(hm_lane_rewind), unused)) const hm_lane_mark lane_mark =                \
        hm_lane_set_mark(lane)

HM_END_C
#endif

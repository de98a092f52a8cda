#include "kernels/device.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lanes_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_lanes(void)
{
    pthread_mutex_lock(&lanes_lock);
}

static void unlock_lanes(void)
{
    pthread_mutex_unlock(&lanes_lock);
}

/* Registered at load, so that it runs after the engine's handler has let the workers finish. */
__attribute__((constructor)) static void keep_lock_across_fork(void)
{
    pthread_atfork(lock_lanes, unlock_lanes, unlock_lanes);
}

hm_lane *hm_lane_take(hm_device *device, hm_error *error)
{
    lock_lanes();
    hm_lane *lane = device->idle_lanes;
    if (lane)
        device->idle_lanes = lane->next;
    unlock_lanes();

    if (!lane && !(lane = hm_allocate(1, sizeof *lane, error)))
        return NULL;
    lane->device = device;
    if (device->enter && !device->enter(lane, error)) {
        hm_lane_give_back(lane);
        return NULL;
    }
    return lane;
}

void hm_lane_give_back(hm_lane *lane)
{
    if (!lane)
        return;
    lock_lanes();
    lane->next = lane->device->idle_lanes;
    lane->device->idle_lanes = lane;
    unlock_lanes();
}

void *hm_lane_buffer(hm_lane *lane, hm_memory kind, int slot, size_t size, hm_error *error)
{
    void **data = &lane->buffers[kind][slot].data;
    size_t *held = &lane->buffers[kind][slot].size;
    if (*data && *held >= size)
        return *data;
    if (*data)
        lane->device->release(kind, *data);
    *held = size / 64 * 64 + 64;
    *data = lane->device->allocate(kind, *held, error);
    return *data;
}

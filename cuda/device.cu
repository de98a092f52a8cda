/* Starting GPUs, and their lanes' streams and memory. */
#include "cuda/device.h"

#include <atomic>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <unistd.h>

#include "cuda/table.cuh"

namespace
{

constexpr int max_devices = 64;
constexpr size_t least_free_memory = size_t(512) << 20;
constexpr size_t largest_bounce = size_t(4) << 20;

const hm_kernels kernels = {&hm_texture_cuda, &hm_cells_cuda,      &hm_classifier_cuda,
                            &hm_ndvi_cuda,    &hm_components_cuda, &hm_psrm_cuda};

std::mutex devices_lock;
hm_device devices[max_devices];
std::atomic<pid_t> started_by;

/* CUDA's state does not survive fork(), and calls into it may then hang. */
bool is_forked_child()
{
    const pid_t starter = started_by;
    return starter != 0 && starter != getpid();
}

bool refuse_forked_child(hm_error *error)
{
    return hm_fail(error, "this process was forked from one that had used CUDA, which does not "
                          "survive a fork (start workers with 'spawn')");
}

bool enter(hm_lane *lane, hm_error *error)
{
    if (is_forked_child())
        return refuse_forked_child(error);
    if (!hm_cuda_ok(cudaSetDevice(lane->device->ordinal), "start", error))
        return false;
    if (lane->stream)
        return true;
    cudaStream_t stream;
    if (!hm_cuda_ok(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream",
                    error))
        return false;
    lane->stream = stream;
    return true;
}

void *allocate(hm_memory kind, size_t size, hm_error *error)
{
    void *data = nullptr;
    const bool allocated = kind == HM_SCRATCH
                               ? hm_cuda_ok(cudaMalloc(&data, size), "allocate memory", error)
                               : hm_cuda_ok(cudaMallocHost(&data, size), "pin host memory", error);
    return allocated ? data : nullptr;
}

void release(hm_memory kind, void *data)
{
    if (kind == HM_SCRATCH)
        cudaFree(data);
    else
        cudaFreeHost(data);
}

bool is_pinned(const hm_lane *lane, const void *data)
{
    for (const hm_memory kind : {HM_STAGING, HM_HOST})
        for (const auto &buffer : lane->buffers[kind])
            if (buffer.data && uintptr_t(data) - uintptr_t(buffer.data) < buffer.size)
                return true;
    return false;
}

bool find(int ordinal, hm_error *error)
{
    int driver = 0, count = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        return hm_fail(error, "no NVIDIA driver is installed");
    started_by = getpid();
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess)
        return hm_fail(error, "CUDA found no GPU (%s)", cudaGetErrorString(status));
    if (ordinal < 0 || ordinal >= count || ordinal >= max_devices)
        return hm_fail(error, "there is no GPU %d (CUDA sees %d, numbered from 0)", ordinal, count);
    return true;
}

bool start(hm_device *device, int ordinal, hm_error *error)
{
    cudaDeviceProp properties;
    size_t free_memory, total_memory;
    if (!hm_cuda_ok(cudaGetDeviceProperties(&properties, ordinal), "describe itself", error))
        return false;
    if (properties.major * 10 + properties.minor < 75)
        return hm_fail(error, "the %s has compute capability %d.%d, and 7.5 is needed",
                       properties.name, properties.major, properties.minor);
    if (!hm_cuda_ok(cudaSetDevice(ordinal), "start", error) ||
        !hm_cuda_ok(cudaMemGetInfo(&free_memory, &total_memory), "start", error))
        return false;
    if (free_memory < least_free_memory)
        return hm_fail(error, "the %s is out of memory: %zu MiB are free, and %zu are needed",
                       properties.name, free_memory >> 20, least_free_memory >> 20);

    snprintf(device->name, sizeof device->name, "cuda (%.100s)", properties.name);
    device->ordinal = ordinal;
    device->enter = enter;
    device->allocate = allocate;
    device->release = release;
    device->kernels = &kernels;
    return true;
}

} // namespace

bool hm_cuda_is_built(void)
{
    return true;
}

hm_device *hm_cuda_device(int ordinal, bool *present, hm_error *error)
{
    *present = false;
    if (is_forked_child()) {
        refuse_forked_child(error);
        return nullptr;
    }
    const std::lock_guard<std::mutex> hold(devices_lock);
    if (!find(ordinal, error))
        return nullptr;
    *present = true;
    hm_device *device = &devices[ordinal];
    return device->kernels || start(device, ordinal, error) ? device : nullptr;
}

bool hm_cuda_ok(cudaError_t status, const char *action, hm_error *error)
{
    if (status == cudaSuccess)
        return true;
    cudaGetLastError(); /* or the thread's next launch would report it again */
    return hm_fail(error, "the GPU failed to %s: %s", action, cudaGetErrorString(status));
}

void hm_cuda_free(void *data)
{
    if (data && !is_forked_child())
        cudaFree(data);
}

bool hm_download(hm_lane *lane, void *to, const void *from, size_t size, hm_error *error)
{
    if (!hm_cuda_ok(cudaGetLastError(), "launch a kernel", error))
        return false;
    /* A copy to pageable memory holds up the other lanes, so small results bounce through the
     * lane's own pinned buffer. */
    void *landing = to;
    if (size <= largest_bounce && !is_pinned(lane, to) &&
        !(landing = hm_lane_buffer(lane, HM_HOST, HM_LANE_SLOTS - 1, size, error)))
        return false;
    if (!hm_cuda_ok(cudaMemcpyAsync(landing, from, size, cudaMemcpyDeviceToHost, hm_stream(lane)),
                    "return a tile", error) ||
        !hm_cuda_ok(cudaStreamSynchronize(hm_stream(lane)), "compute a tile", error))
        return false;
    if (landing != to)
        memcpy(to, landing, size);
    return true;
}

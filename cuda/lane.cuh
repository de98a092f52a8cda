/* What the kernel files share: errors, a lane's stream and buffers, and copies. */
#ifndef HAMLET_CUDA_LANE_CUH
#define HAMLET_CUDA_LANE_CUH

#include <cuda_runtime.h>

#include "kernels/device.h"

/* True on success; else fills in the error, which reads "the GPU failed to <action>: ...". */
bool hm_cuda_ok(cudaError_t status, const char *action, hm_error *error);

/* Frees memory from cudaMalloc on any thread. In a forked child it does nothing. */
void hm_cuda_free(void *data);

inline cudaStream_t hm_stream(const hm_lane *lane)
{
    return static_cast<cudaStream_t>(lane->stream);
}

template <typename T> T *hm_scratch(hm_lane *lane, int slot, size_t count, hm_error *error)
{
    return static_cast<T *>(hm_lane_buffer(lane, HM_SCRATCH, slot, count * sizeof(T), error));
}

/* Queues a copy into a scratch slot and gives its address. `from` is best staging memory. */
template <typename T>
T *hm_upload(hm_lane *lane, int slot, const T *from, size_t count, hm_error *error)
{
    T *to = hm_scratch<T>(lane, slot, count, error);
    if (!to)
        return nullptr;
    const cudaError_t status =
        cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyHostToDevice, hm_stream(lane));
    return hm_cuda_ok(status, "take a tile", error) ? to : nullptr;
}

/* Checks the launches before it, copies their result to any host memory and waits for it. */
bool hm_download(hm_lane *lane, void *to, const void *from, size_t size, hm_error *error);

#endif

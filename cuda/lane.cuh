/* What the kernel files share: errors, a lane's stream and memory, and copies. */
#ifndef HAMLET_CUDA_LANE_CUH
#define HAMLET_CUDA_LANE_CUH

#include <cuda_runtime.h>

#include "kernels/device.h"

/* Gives a GPU the functions that its lanes need. */
void hm_cuda_offer_lanes(hm_device *device);

/* Once a process has noted its start of CUDA, the second fails in its forked children. */
void hm_cuda_note_start();
bool hm_cuda_refuse_after_fork(hm_error *error);

/* True on success; else fills in the error, which reads "the GPU failed to <action>: ...". */
bool hm_cuda_ok(cudaError_t status, const char *action, hm_error *error);

/* Device memory that outlives a tile. Any thread may free it; in a forked child that does nothing.
 */
void *hm_cuda_allocate(size_t size, hm_error *error);
void hm_cuda_free(void *data);

inline cudaStream_t hm_stream(const hm_lane *lane)
{
    return static_cast<cudaStream_t>(lane->stream);
}

template <typename T> T *hm_scratch(hm_lane *lane, size_t count, hm_error *error)
{
    return static_cast<T *>(hm_lane_allocate(lane, HM_SCRATCH, count * sizeof(T), error));
}

/* Queues a copy to the device. `from` is best staging memory. */
template <typename T>
bool hm_upload_to(hm_lane *lane, T *to, const T *from, size_t count, hm_error *error)
{
    const cudaError_t status =
        cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyHostToDevice, hm_stream(lane));
    return hm_cuda_ok(status, "take a tile", error);
}

/* The same into new scratch memory, whose address it gives. */
template <typename T> T *hm_upload(hm_lane *lane, const T *from, size_t count, hm_error *error)
{
    T *to = hm_scratch<T>(lane, count, error);
    return to && hm_upload_to(lane, to, from, count, error) ? to : nullptr;
}

/* Waits for all that the lane has queued, without keeping a core busy. */
bool hm_wait_for_lane(hm_lane *lane, const char *action, hm_error *error);

/* Checks the launches before it, copies their result to any host memory and waits for it. */
bool hm_download(hm_lane *lane, void *to, const void *from, size_t size, hm_error *error);

#endif

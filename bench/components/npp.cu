#include <nppi_filtering_functions.h>

#include "bench/components/baselines.cuh"

namespace
{

NppStreamContext context_for(const hm_lane *lane)
{
    static cudaDeviceProp gpu;
    if (!gpu.major)
        cudaGetDeviceProperties(&gpu, lane->device->ordinal);
    return {hm_stream(lane),
            lane->device->ordinal,
            gpu.multiProcessorCount,
            gpu.maxThreadsPerMultiProcessor,
            gpu.maxThreadsPerBlock,
            gpu.sharedMemPerBlock,
            gpu.major,
            gpu.minor,
            cudaStreamNonBlocking,
            0};
}

bool npp_ok(NppStatus status, hm_error *error)
{
    return status == NPP_SUCCESS || hm_fail(error, "NPP failed with status %d", status);
}

} // namespace

bool label_npp(hm_lane *lane, const hm_labelling &labelling, hm_error *error)
{
    const NppiSize size = {labelling.mask.width, labelling.mask.height};
    int bytes;
    Npp8u *buffer;
    return npp_ok(nppiLabelMarkersUFGetBufferSize_32u_C1R(size, &bytes), error) &&
           (buffer = hm_scratch<Npp8u>(lane, bytes, error)) &&
           npp_ok(nppiLabelMarkersUF_8u32u_C1R_Ctx(const_cast<Npp8u *>(labelling.mask.pixels),
                                                   32 * labelling.mask.segments(), labelling.labels,
                                                   size.width * sizeof(Npp32u), size, nppiNormInf,
                                                   buffer, context_for(lane)),
                  error);
}

bool label_and_compress_npp(hm_lane *lane, const hm_labelling &labelling, hm_error *error)
{
    const NppiSize size = {labelling.mask.width, labelling.mask.height};
    const int pixels = size.width * size.height;
    int bytes, count;
    Npp8u *buffer;
    return label_npp(lane, labelling, error) &&
           npp_ok(nppiCompressMarkerLabelsGetBufferSize_32u_C1R(pixels, &bytes), error) &&
           (buffer = hm_scratch<Npp8u>(lane, bytes, error)) &&
           npp_ok(nppiCompressMarkerLabelsUF_32u_C1IR_Ctx(labelling.labels,
                                                          size.width * sizeof(Npp32u), size, pixels,
                                                          &count, buffer, context_for(lane)),
                  error);
}

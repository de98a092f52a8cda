/* What cuda/texture/texture.cu needs of each texture. All patches and results are in device memory.
 */
#ifndef HAMLET_CUDA_TEXTURE_TEXTURE_CUH
#define HAMLET_CUDA_TEXTURE_TEXTURE_CUH

#include "cuda/lane.cuh"
#include "cuda/texture/words.cuh"

/* Vectors come back this many planes at a time, which bounds a lane's device memory. */
constexpr int hm_planes_at_once = 16;

/* Textons are scored from differences of grey times this, so that fp16 keeps the faintest. */
constexpr float hm_texton_gain = 4096;

/* One way to find words, and how it wants a scorer's tables. Sizes count uint4. */
struct hm_word_kernel {
    int basis_size, group_size;
    void (*pack_basis)(uint4 *to);                                             /* may be NULL */
    void (*pack_group)(const float *weights, const float *offsets, uint4 *to); /* both by word */
    cudaError_t (*prepare)(); /* for the current GPU; may be NULL */
    void (*queue)(cudaStream_t stream, const hm_scorer &scorer, const hm_patch &patch,
                  const hm_word_outputs &outputs);
};

extern const hm_word_kernel hm_texton_kernel, hm_hopper_texton_kernel;
extern const hm_word_kernel hm_dsift_kernel, hm_hopper_dsift_kernel;

/* The planes from `first` on. `bank` is by pixel, from the top left, and then by filter. */
void hm_queue_responses(cudaStream_t stream, const float *bank, const hm_patch &patch, int first,
                        float *planes);

/* hm_queue_bins() fills hm_bin_values() floats, from which descriptors are then gathered. */
size_t hm_bin_values(const hm_patch &patch);
void hm_queue_bins(cudaStream_t stream, const hm_patch &patch, float *bins);
void hm_queue_descriptors(cudaStream_t stream, const float *bins, const hm_patch &patch, int first,
                          float *planes);

/* hm_texture_kernels.nearest */
bool hm_cuda_nearest(hm_lane *lane, const hm_codebook *codebook, int length,
                     const float *const *planes, size_t count, uint8_t *words, hm_error *error);

#endif

/* Texture plans, and the entries of hm_texture_kernels that run them. */
#include "cuda/texture/texture.cuh"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "cuda/probe.cuh"
#include "cuda/table.cuh"
#include "kernels/candidates.h"
#include "kernels/lm_factors.h"

struct hm_texture_plan {
    hm_texture texture;
    void *memory; /* on the device: the scorer's tables, or the bank for vectors() */
    hm_scorer scorer;
    const hm_word_kernel *kernel; /* NULL in a plan for vectors() */
};

namespace
{

constexpr int most_groups = (HM_MAX_WORDS + hm_group_words - 1) / hm_group_words;
constexpr int largest_weight_exponent = 14;

/* A scorer's tables, as they go to the device. The basis follows, and then the groups' weights. */
struct alignas(uint4) scorer_tables {
    float offsets[most_groups * hm_group_words];
};

template <typename T> using host_array = std::unique_ptr<T[], decltype(&free)>;

template <typename T> host_array<T> allocate(size_t count, hm_error *error)
{
    return {static_cast<T *>(hm_allocate(count, sizeof(T), error)), free};
}

bool upload(hm_lane *lane, hm_texture_plan *plan, const void *from, size_t size, hm_error *error)
{
    const char *action = "take a texture's tables";
    return (plan->memory = hm_cuda_allocate(size, error)) &&
           hm_cuda_ok(
               cudaMemcpyAsync(plan->memory, from, size, cudaMemcpyHostToDevice, hm_stream(lane)),
               action, error) &&
           hm_wait_for_lane(lane, action, error);
}

bool upload_bank(hm_lane *lane, hm_texture_plan *plan, hm_error *error)
{
    constexpr size_t count = size_t(HM_LM_TAPS) * HM_LM_FILTERS;
    const auto bank = allocate<float>(count, error);
    if (!bank)
        return false;
    for (int filter = 0; filter < HM_LM_FILTERS; filter++) {
        double taps[HM_LM_TAPS];
        hm_lm_filter(filter, taps);
        for (int pixel = 0; pixel < HM_LM_TAPS; pixel++)
            bank[pixel * HM_LM_FILTERS + filter] = float(taps[HM_LM_TAPS - 1 - pixel]);
    }
    return upload(lane, plan, bank.get(), count * sizeof(float), error);
}

int weight_count(hm_texture texture)
{
    return texture == HM_TEXTONS ? int(HM_LM_WEIGHTS) : int(HM_DSIFT_VALUES);
}

/* Taking one codeword from all lowers every score alike. It saves fp16's digits when the codewords
 * crowd together, and if it is the shortest it never costs more than a bit. */
void find_weights(hm_texture texture, const float *centre, const float *shortest, float *weights)
{
    if (texture == HM_DSIFT) {
        for (int i = 0; i < HM_DSIFT_VALUES; i++)
            weights[i] = centre[i] - shortest[i];
        return;
    }
    const hm_lm_factors *factors = hm_lm_factorise();
    for (int filter = 0; filter < HM_LM_FILTERS; filter++) {
        const float share = (centre[filter] - shortest[filter]) / hm_texton_gain;
        for (int i = 0; i < HM_LM_WEIGHTS; i++)
            weights[i] += share * factors->weights[filter][i];
    }
}

/* The power of two that brings the largest weight to the top of fp16's range. */
float gain_for(const float *weights, size_t count)
{
    float largest = 0x1p-60f;
    for (size_t i = 0; i < count; i++)
        largest = std::max(largest, std::fabs(weights[i]));
    return std::ldexp(1.0f, largest_weight_exponent - std::ilogb(largest));
}

/* `weights` is zeroed room for whole groups of words. */
void fill_tables(const hm_texture_plan &plan, const hm_codebook &codebook, int groups,
                 float *weights, scorer_tables *tables)
{
    const hm_texture texture = plan.texture;
    const int length = hm_texture_length(texture), count = weight_count(texture);
    const hm_candidates candidates = hm_find_candidates(texture, &codebook);
    const float *squares = candidates.half_squares;
    const int shortest =
        candidates.words[std::min_element(squares, squares + candidates.count) - squares];
    for (int i = 0; i < candidates.count; i++)
        find_weights(texture, &codebook.centres[candidates.words[i] * length],
                     &codebook.centres[shortest * length], &weights[candidates.words[i] * count]);

    const float gain = gain_for(weights, size_t(codebook.words) * count);
    std::fill_n(tables->offsets, HM_COUNT(tables->offsets), -INFINITY);
    for (int i = 0; i < candidates.count; i++)
        tables->offsets[candidates.words[i]] = 0 - gain * squares[i]; /* never -0 */
    std::for_each(weights, weights + codebook.words * count,
                  [=](float &weight) { weight *= gain; });

    const hm_word_kernel &kernel = *plan.kernel;
    auto *packed = reinterpret_cast<uint4 *>(tables + 1);
    if (kernel.pack_basis)
        kernel.pack_basis(packed);
    for (int group = 0; group < groups; group++)
        kernel.pack_group(weights + group * hm_group_words * count,
                          tables->offsets + group * hm_group_words,
                          packed + kernel.basis_size + group * kernel.group_size);
}

const hm_word_kernel *choose_kernel(hm_texture texture)
{
    if (texture == HM_DSIFT)
        return hm_cuda_has_wgmma() ? &hm_hopper_dsift_kernel : &hm_dsift_kernel;
    return hm_cuda_has_wgmma() ? &hm_hopper_texton_kernel : &hm_texton_kernel;
}

bool upload_scorer(hm_lane *lane, hm_texture_plan *plan, const hm_codebook &codebook,
                   hm_error *error)
{
    if (codebook.words < 1 || codebook.words > HM_MAX_WORDS)
        return hm_fail(error, "a codebook needs 1 to %d words, and this one has %d", HM_MAX_WORDS,
                       codebook.words);
    const int groups = (codebook.words + hm_group_words - 1) / hm_group_words;
    const size_t count = size_t(groups) * hm_group_words * weight_count(plan->texture);
    const hm_word_kernel *kernel = plan->kernel = choose_kernel(plan->texture);
    const size_t size =
        sizeof(scorer_tables) + (kernel->basis_size + groups * kernel->group_size) * sizeof(uint4);
    const auto weights = allocate<float>(count, error);
    const auto tables = allocate<char>(size, error);
    if (!weights || !tables ||
        (kernel->prepare && !hm_cuda_ok(kernel->prepare(), "load a kernel", error)))
        return false;
    fill_tables(*plan, codebook, groups, weights.get(),
                reinterpret_cast<scorer_tables *>(tables.get()));
    if (!upload(lane, plan, tables.get(), size, error))
        return false;
    const auto *resident = static_cast<const scorer_tables *>(plan->memory);
    const auto *basis = reinterpret_cast<const uint4 *>(resident + 1);
    plan->scorer = {groups, basis + kernel->basis_size, resident->offsets, basis};
    return true;
}

void free_plan(hm_texture_plan *plan)
{
    if (plan)
        hm_cuda_free(plan->memory);
    free(plan);
}

hm_texture_plan *make_plan(hm_lane *lane, hm_texture texture, const hm_codebook *codebook,
                           hm_error *error)
{
    auto *plan = static_cast<hm_texture_plan *>(hm_allocate(1, sizeof(hm_texture_plan), error));
    if (!plan)
        return nullptr;
    plan->texture = texture;
    if (codebook ? upload_scorer(lane, plan, *codebook, error)
                 : texture == HM_DSIFT || upload_bank(lane, plan, error))
        return plan;
    free_plan(plan);
    return nullptr;
}

bool queue_words(hm_lane *lane, const hm_texture_plan *plan, const hm_patch &resident,
                 const hm_word_outputs &outputs, hm_error *error)
{
    plan->kernel->queue(hm_stream(lane), plan->scorer, resident, outputs);
    return hm_cuda_ok(cudaGetLastError(), "launch a kernel", error);
}

bool words(hm_lane *lane, const hm_texture_plan *plan, const hm_patch *patch, uint8_t *words,
           hm_error *error)
{
    HM_LANE_SCOPE(lane);
    const size_t pixels = size_t(patch->width) * patch->height;
    const hm_patch colourless = {patch->width, patch->height, patch->grey, patch->valid, nullptr};
    hm_patch resident;
    uint8_t *found = hm_scratch<uint8_t>(lane, pixels, error);
    return found && hm_cuda_upload_patch(lane, &colourless, &resident, error) &&
           queue_words(lane, plan, resident, {found, nullptr, 0}, error) &&
           hm_download(lane, words, found, pixels, error);
}

bool vectors(hm_lane *lane, const hm_texture_plan *plan, const hm_patch *patch, float *planes,
             hm_error *error)
{
    HM_LANE_SCOPE(lane);
    const size_t pixels = size_t(patch->width) * patch->height, values = hm_planes_at_once * pixels;
    const hm_patch grey = {patch->width, patch->height, patch->grey, nullptr, nullptr};
    hm_patch resident;
    float *some = hm_scratch<float>(lane, values, error);
    if (!some || !hm_cuda_upload_patch(lane, &grey, &resident, error))
        return false;

    auto queue = hm_queue_responses;
    auto *source = static_cast<float *>(plan->memory);
    if (plan->texture == HM_DSIFT) {
        if (!(source = hm_scratch<float>(lane, hm_bin_values(grey), error)))
            return false;
        hm_queue_bins(hm_stream(lane), resident, source);
        queue = hm_queue_descriptors;
    }
    for (int first = 0; first < hm_texture_length(plan->texture); first += hm_planes_at_once) {
        queue(hm_stream(lane), source, resident, first, some);
        if (!hm_download(lane, planes + first * pixels, some, values * sizeof(float), error))
            return false;
    }
    return true;
}

} // namespace

bool hm_cuda_count_words(hm_lane *lane, const hm_texture_plan *plan, const hm_patch *resident,
                         uint32_t *counts, int length, hm_error *error)
{
    return queue_words(lane, plan, *resident, {nullptr, counts, length}, error);
}

const hm_texture_kernels hm_texture_cuda = {make_plan, free_plan, vectors, words, hm_cuda_nearest};

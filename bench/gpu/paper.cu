/* The steps by which Patlolla and others sped up textons, in plain fp32: direct convolution,
 * separable filters, turning the image for oblique filters, and streams. As in the paper, each way
 * writes 48 planes of responses, and another kernel assigns their words. */
#include <cmath>
#include <numeric>

#include "bench/gpu/bench.cuh"
#include "kernels/lm_bank.h"

namespace
{

constexpr int taps_side = HM_LM_SIDE, turns = 6, oriented_filters = 36, most_streams = 4;
constexpr int block_width = 32, block_height = 8, run_length = 8;

/* Filters are kernel arguments, and so lie in constant memory. */
struct line_filter {
    float taps[taps_side];
};

/* The product of two line filters, as weights of pixels from the top left. */
struct term {
    line_filter across, down;
};

struct separable_filter {
    std::vector<term> terms;
    float sum; /* of the terms' taps; the pixel's own weight takes it back to 0 */
};

/* Square, with a halo if it is to be filtered. */
struct plane {
    float *pixels;
    int side;
};

__device__ int2 own_pixel()
{
    return make_int2(blockIdx.x * block_width + threadIdx.x,
                     blockIdx.y * block_height + threadIdx.y);
}

template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), int width, int height, cudaStream_t stream,
            Arguments... arguments)
{
    const dim3 blocks((width + block_width - 1) / block_width,
                      (height + block_height - 1) / block_height);
    kernel<<<blocks, dim3(block_width, block_height), 0, stream>>>(arguments...);
}

__global__ void convolve(plane grey, const float *__restrict__ taps, plane out)
{
    const auto [x, y] = own_pixel();
    if (x >= out.side || y >= out.side)
        return;
    float sum = 0;
    for (int row = 0; row < taps_side; row++)
#pragma unroll
        for (int column = 0; column < taps_side; column++)
            sum += taps[row * taps_side + column] *
                   __ldg(&grey.pixels[(y + row) * grey.side + x + column]);
    out.pixels[y * out.side + x] = sum;
}

/* A thread takes 4 neighbours, which share their loads. Sides are multiples of 4. */
__global__ void filter_rows(plane grey, line_filter filter, float *rows)
{
    const auto [quad, y] = own_pixel();
    const int side = grey.side - 2 * HM_HALO;
    if (4 * quad >= side || y >= grey.side)
        return;
    float4 loaded[(taps_side + 3) / 4];
    for (int i = 0; i < (taps_side + 3) / 4; i++)
        loaded[i] = reinterpret_cast<const float4 *>(grey.pixels + y * grey.side)[quad + i];
    const float *values = &loaded[0].x;
    float sums[4] = {};
#pragma unroll
    for (int tap = 0; tap < taps_side; tap++)
        for (int i = 0; i < 4; i++)
            sums[i] += filter.taps[tap] * values[tap + i];
    reinterpret_cast<float4 *>(rows + y * side)[quad] = {sums[0], sums[1], sums[2], sums[3]};
}

/* A thread takes a run down a column. The first term starts from the pixel's own weight. */
__global__ void filter_columns(const float *__restrict__ rows, line_filter filter, plane grey,
                               bool first, float own_weight, plane out)
{
    const int x = own_pixel().x, top = own_pixel().y * run_length;
    if (x >= out.side || top >= out.side)
        return;
    float values[run_length + taps_side - 1];
#pragma unroll
    for (int i = 0; i < run_length + taps_side - 1; i++)
        values[i] = rows[(top + i) * out.side + x];
#pragma unroll
    for (int i = 0; i < run_length; i++) {
        float &result = out.pixels[(top + i) * out.side + x];
        float sum = first ? own_weight * grey.pixels[(top + i + HM_HALO) * grey.side + x + HM_HALO]
                          : result;
#pragma unroll
        for (int tap = 0; tap < taps_side; tap++)
            sum += filter.taps[tap] * values[i + tap];
        result = sum;
    }
}

/* Turns about the centre, bilinearly. */
__global__ void rotate(plane from, float cosine, float sine, plane to)
{
    const auto [x, y] = own_pixel();
    if (x >= to.side || y >= to.side)
        return;
    const float dx = x - (to.side - 1) / 2.0f, dy = y - (to.side - 1) / 2.0f;
    const float centre = (from.side - 1) / 2.0f, last = from.side - 1.001f;
    const float u = fminf(fmaxf(centre + dx * cosine - dy * sine, 0), last);
    const float v = fminf(fmaxf(centre + dx * sine + dy * cosine, 0), last);
    const float *near = from.pixels + int(v) * from.side + int(u), *far = near + from.side;
    const float across = u - floorf(u), down = v - floorf(v);
    const float upper = near[0] + across * (near[1] - near[0]);
    to.pixels[y * to.side + x] = upper + down * (far[0] + across * (far[1] - far[0]) - upper);
}

__global__ void assign(plane responses, const float *__restrict__ centres, int count,
                       uint8_t *words)
{
    const auto [x, y] = own_pixel();
    if (x >= responses.side || y >= responses.side)
        return;
    float vector[HM_LM_FILTERS], least = INFINITY;
    for (size_t i = 0; i < HM_LM_FILTERS; i++)
        vector[i] = responses.pixels[(i * responses.side + y) * responses.side + x];
    int nearest = 0;
    for (int word = 0; word < count; word++, centres += HM_LM_FILTERS) {
        float distance = 0;
        for (int i = 0; i < HM_LM_FILTERS; i++)
            distance += (vector[i] - centres[i]) * (vector[i] - centres[i]);
        nearest = distance < least ? word : nearest;
        least = fminf(least, distance);
    }
    words[y * responses.side + x] = uint8_t(nearest);
}

/* As weights of pixels from the top left. */
std::vector<double> bank_filter(int index)
{
    std::vector<double> taps(HM_LM_TAPS);
    hm_lm_filter(index, taps.data());
    std::reverse(taps.begin(), taps.end());
    return taps;
}

double length_of(const std::vector<double> &values)
{
    return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

/* Takes the strongest term out of `rest`, by power iteration. */
term take_term(std::vector<double> &rest)
{
    std::vector<double> across(taps_side), down(taps_side);
    std::iota(down.begin(), down.end(), 1);
    for (int step = 0; step < 40; step++) {
        std::fill(across.begin(), across.end(), 0);
        for (int at = 0; at < HM_LM_TAPS; at++)
            across[at % taps_side] += rest[at] * down[at / taps_side];
        const double length = length_of(across);
        for (double &tap : across)
            tap /= length;
        for (int row = 0; row < taps_side; row++)
            down[row] =
                std::inner_product(across.begin(), across.end(), &rest[row * taps_side], 0.);
    }
    for (int at = 0; at < HM_LM_TAPS; at++)
        rest[at] -= down[at / taps_side] * across[at % taps_side];
    term found;
    std::copy(across.begin(), across.end(), found.across.taps);
    std::copy(down.begin(), down.end(), found.down.taps);
    return found;
}

/* Each filter in as many terms as bring it within `tolerance` of its length. */
std::vector<separable_filter> separate_bank(double tolerance)
{
    std::vector<separable_filter> bank(HM_LM_FILTERS);
    for (int index = 0; index < HM_LM_FILTERS; index++) {
        std::vector<double> rest = bank_filter(index);
        const double allowed = tolerance * length_of(rest);
        do
            bank[index].terms.push_back(take_term(rest));
        while (length_of(rest) > allowed);
        bank[index].sum = float(-std::accumulate(rest.begin(), rest.end(), 0.0));
    }
    return bank;
}

class filtering
{
public:
    explicit filtering(const hm_patch &patch)
        : side(patch.width),
          turned_side((int(side * 1.37) / run_length + 1) * run_length), grey{const_cast<float *>(
                                                                                  patch.grey),
                                                                              side + 2 * HM_HALO},
          room(size_t(turned_side + 2 * HM_HALO) * (turned_side + 2 * HM_HALO)),
          responses(size_t(HM_LM_FILTERS) * side * side), scratch(most_streams * room),
          bank(whole_bank())
    {
        for (cudaStream_t &stream : streams)
            check(cudaStreamCreate(&stream));
    }

    plane response(size_t filter) const
    {
        return {responses.get() + filter * side * side, side};
    }

    void directly() const
    {
        for (int filter = 0; filter < HM_LM_FILTERS; filter++)
            launch(convolve, side, side, streams[0], grey, bank.get() + filter * HM_LM_TAPS,
                   response(filter));
    }

    void separably(const std::vector<separable_filter> &filters, int stream_count) const
    {
        for (int filter = 0; filter < HM_LM_FILTERS; filter++)
            apply(filters[filter], grey, response(filter), filter % stream_count);
    }

    /* Level and upright filters are separable, so two turns of the image serve the other four. */
    void by_turning(const std::vector<separable_filter> &filters) const
    {
        for (int filter = 0; filter < HM_LM_FILTERS; filter++)
            if (filter >= oriented_filters || filter % (turns / 2) == 0)
                apply(filters[filter], grey, response(filter), 0);
        const plane turned = {scratch.get() + room, turned_side + 2 * HM_HALO};
        const plane filtered = {scratch.get() + 2 * room, turned_side};
        for (int turn = 1; turn < turns / 2; turn++) {
            const float cosine = std::cos(turn * M_PI / turns),
                        sine = std::sin(turn * M_PI / turns);
            launch(rotate, turned.side, turned.side, streams[0], grey, cosine, sine, turned);
            for (int filter = 0; filter < oriented_filters; filter += turns / 2) {
                apply(filters[filter], turned, filtered, 0);
                launch(rotate, side, side, streams[0], filtered, cosine, -sine,
                       response(filter + turn));
            }
        }
    }

private:
    int side, turned_side;
    plane grey;
    size_t room; /* for one plane of scratch */
    device_array<float> responses, scratch, bank;
    cudaStream_t streams[most_streams];

    static std::vector<float> whole_bank()
    {
        std::vector<float> taps;
        for (int index = 0; index < HM_LM_FILTERS; index++)
            for (const double tap : bank_filter(index))
                taps.push_back(float(tap));
        return taps;
    }

    void apply(const separable_filter &filter, plane from, plane to, int stream) const
    {
        float *rows = scratch.get() + stream * room;
        for (const term &part : filter.terms) {
            launch(filter_rows, to.side / 4, from.side, streams[stream], from, part.across, rows);
            launch(filter_columns, to.side, to.side / run_length, streams[stream], rows, part.down,
                   from, &part == &filter.terms[0], -filter.sum, to);
        }
    }
};

} // namespace

void run_paper_steps(const hm_patch &patch, const std::vector<float> &codebook,
                     const std::string &folder)
{
    const filtering filter(patch);
    const device_array<float> centres(codebook);
    const device_array<uint8_t> words(size_t(patch.width) * patch.height);
    const auto assign_words = [&] {
        launch(assign, patch.width, patch.height, nullptr, filter.response(0), centres.get(),
               int(codebook.size() / HM_LM_FILTERS), words.get());
    };
    const auto step = [&](const std::string &name, int runs, auto work) {
        report(name, time_median(runs, work));
        time_once(assign_words);
        words.save(folder + name + ".u8");
    };
    const auto one_term = separate_bank(1), all_terms = separate_bank(1e-3);
    step("naive", 1, [&] { filter.directly(); });
    step("all_terms", 3, [&] { filter.separably(all_terms, 1); });
    step("rotation", 3, [&] { filter.by_turning(all_terms); });
    for (int streams = 1; streams <= most_streams; streams++)
        step("one_term_" + std::to_string(streams), 5,
             [&] { filter.separably(one_term, streams); });
    report("assign", time_median(5, assign_words));
}

/* The default labeller, which works on bits and runs, and touches each pixel twice: to read it, and
 * to write its label.
 *
 * A strip is one row, or with 8-connectivity two, where the runs of the rows' union are exactly the
 * strip's components. A thread takes a word of a strip, 32 pixels long, and its up to 16 runs are
 * the nodes of a forest. A node's key sorts by the row of its first pixel, then from the left, so
 * the root of a tree holds the first pixel of its component.
 *
 *   label_patches  a block joins the runs of 8 words x 32 strips in shared memory
 *   join_seams     a thread for each word along a patch's top or left joins it to its neighbours
 *   hm_rank_firsts numbers the roots that are left
 *   paint          a warp looks up the labels of 32 words, then writes them 512 bytes at a time */
#include "cuda/components.cuh"

namespace
{

constexpr int max_runs = 16;
constexpr int patch_words = 8, patch_strips = 32, patch_threads = patch_words * patch_strips;
constexpr int seam_threads = 128, paint_warps = 4;

/* A strip of one row has it as both top and bottom. */
struct alignas(8) word {
    uint32_t top, bottom;

    __device__ uint32_t any() const
    {
        return top | bottom;
    }

    __device__ uint32_t starts() const
    {
        return any() & ~(any() << 1);
    }

    __device__ int runs() const
    {
        return __popc(starts());
    }

    /* The last run that starts at or before a pixel. */
    __device__ int run_at(int x) const
    {
        return __popc(starts() << (31 - x)) - 1;
    }
};

/* Lock-free union-find. Only roots are hooked, by compare-and-swap; all other stores replace a
 * parent by an ancestor, so they may race. */
template <class Forest> __device__ uint32_t find(const Forest &forest, uint32_t key)
{
    uint32_t parent = forest.parent(key);
    while (parent != key) {
        const uint32_t grandparent = forest.parent(parent);
        if (grandparent != parent)
            forest.parent(key) = grandparent;
        key = parent;
        parent = grandparent;
    }
    return key;
}

template <class Forest> __device__ void unite(const Forest &forest, uint32_t a, uint32_t b)
{
    while ((a = find(forest, a)) != (b = find(forest, b))) {
        const uint32_t later = max(a, b);
        b = min(a, b);
        a = atomicCAS(const_cast<uint32_t *>(&forest.parent(later)), later, b);
        if (a == later)
            return forest.on_hooked(later);
    }
}

/* The runs of the whole mask. Parents lie run by run, so that a warp's accesses are coalesced and
 * sparse masks touch little memory. */
template <int strip_rows> struct mask_forest {
    word *words;
    uint32_t *parents;
    hm_numbering numbering;
    int columns, strips;

    static constexpr int row_keys = HM_MAX_MASK_SIDE / 32 * max_runs;

    static __device__ uint32_t key(int row, int column, int run)
    {
        return row * row_keys + column * max_runs + run;
    }

    static __device__ int row_of(uint32_t key)
    {
        return key / row_keys;
    }

    static __device__ int column_of(uint32_t key)
    {
        return key % row_keys / max_runs;
    }

    __device__ word word_at(int strip, int column) const
    {
        return strip < 0 || column < 0 ? word{} : words[strip * columns + column];
    }

    __device__ uint32_t &slot(int strip, int column, int run) const
    {
        return parents[(strip * max_runs + run) * columns + column];
    }

    __device__ volatile uint32_t &parent(uint32_t key) const
    {
        return slot(row_of(key) / strip_rows, column_of(key), key % max_runs);
    }

    __device__ void on_hooked(uint32_t key) const
    {
        atomicAnd(&numbering.at(row_of(key), column_of(key)).firsts, ~(1u << key % max_runs));
    }
};

/* The runs of one patch, in shared memory. The low half of a key is its slot. */
struct patch_forest {
    word *words;
    uint32_t *parents;

    static __device__ uint32_t key(int row, int thread, int run)
    {
        return (row * patch_words + thread % patch_words) << 16 | (run * patch_threads + thread);
    }

    __device__ word word_at(int strip, int column) const
    {
        return strip < 0 || column < 0 ? word{} : words[strip * patch_words + column];
    }

    __device__ volatile uint32_t &slot(int strip, int column, int run) const
    {
        return parents[run * patch_threads + strip * patch_words + column];
    }

    __device__ volatile uint32_t &parent(uint32_t key) const
    {
        return parents[key & 0xffff];
    }

    __device__ void on_hooked(uint32_t) const
    {
    }
};

/* One bit for each pair of runs that touch, where the later of the two is under way. */
template <int strip_rows> __device__ uint32_t contacts_between(word above, word own)
{
    const uint32_t upper = above.bottom, lower = own.top;
    if (strip_rows == 1)
        return upper & lower & ~((upper & lower) << 1);
    const uint32_t all = (lower & ~(lower << 1) & (upper | upper << 1)) |
                         (upper & ~(upper << 1) & (lower | lower << 1));
    /* A carry runs from each start to the next contact; the others repeat a pair. */
    const uint32_t starts = above.starts() | own.starts();
    return ((~all + (starts & ~all)) | starts) & all;
}

template <int strip_rows, class Forest>
__device__ void join_above(const Forest &forest, int strip, int column)
{
    const word own = forest.word_at(strip, column), above = forest.word_at(strip - 1, column);
    for (uint32_t left = contacts_between<strip_rows>(above, own); left; left &= left - 1) {
        const int x = __ffs(left) - 1;
        unite(forest, forest.slot(strip, column, own.run_at(x)),
              forest.slot(strip - 1, column, above.run_at(x)));
    }
}

template <class Forest> __device__ void join_left(const Forest &forest, int strip, int column)
{
    const word own = forest.word_at(strip, column), left = forest.word_at(strip, column - 1);
    if (own.any() & left.any() >> 31)
        unite(forest, forest.slot(strip, column, 0),
              forest.slot(strip, column - 1, left.runs() - 1));
}

/* Joins across a word's top-left corner, where only the pixels of one diagonal are set. */
template <class Forest> __device__ void join_corner(const Forest &forest, int strip, int column)
{
    const word west = forest.word_at(strip, column - 1);
    const word north_west = forest.word_at(strip - 1, column - 1);
    const uint32_t falling = (north_west.bottom >> 31) + (forest.word_at(strip, column).top & 1);
    const uint32_t rising = (west.top >> 31) + (forest.word_at(strip - 1, column).bottom & 1);
    if (falling + rising != 2 || falling == 1)
        return;
    const int right_strip = falling ? strip : strip - 1, left_strip = falling ? strip - 1 : strip;
    unite(forest, forest.slot(right_strip, column, 0),
          forest.slot(left_strip, column - 1, (falling ? north_west : west).runs() - 1));
}

/* Bit n: byte n is not 0. */
__device__ uint32_t pack_four(uint32_t bytes)
{
    const uint32_t high_bits = (((bytes & 0x7f7f7f7f) + 0x7f7f7f7f) | bytes) & 0x80808080;
    return high_bits * 0x00204081 >> 28;
}

__device__ uint32_t pack_sixteen(uint4 bytes)
{
    return pack_four(bytes.x) | pack_four(bytes.y) << 4 | pack_four(bytes.z) << 8 |
           pack_four(bytes.w) << 12;
}

template <int strip_rows>
__device__ word read_word(const hm_resident_mask &mask, int strip, int column)
{
    uint4 bytes[strip_rows][2] = {};
    for (int i = 0, y = strip * strip_rows; i < strip_rows; i++, y++)
        if (y < mask.height && column < mask.words())
            for (int half = 0; half < 2; half++)
                bytes[i][half] = __ldg(reinterpret_cast<const uint4 *>(mask.pixels) +
                                       2 * (y * mask.words() + column) + half);
    const uint4 *top = bytes[0], *bottom = bytes[strip_rows - 1];
    return {pack_sixteen(top[0]) | pack_sixteen(top[1]) << 16,
            pack_sixteen(bottom[0]) | pack_sixteen(bottom[1]) << 16};
}

template <int strip_rows>
__global__ void __launch_bounds__(patch_threads)
    label_patches(hm_resident_mask mask, mask_forest<strip_rows> whole)
{
    __shared__ word words[patch_threads];
    __shared__ uint32_t parents[max_runs * patch_threads];
    const patch_forest patch = {words, parents};
    const int thread = threadIdx.x, x = thread % patch_words, y = thread / patch_words;
    const int first_column = blockIdx.x * patch_words, first_strip = blockIdx.y * patch_strips;
    const int column = first_column + x, strip = first_strip + y;

    const word own = words[thread] = read_word<strip_rows>(mask, strip, column);
    for (uint32_t rest = own.any(), run = 0; rest; run++) {
        const uint32_t later = (rest + (rest & -rest)) & rest; /* a carry clears the first run */
        patch.slot(y, x, run) = patch.key(y * strip_rows + !(own.top & rest & ~later), thread, run);
        rest = later;
    }
    __syncthreads();

    join_above<strip_rows>(patch, y, x);
    join_left(patch, y, x);
    if (strip_rows == 2)
        join_corner(patch, y, x);
    __syncthreads();

    if (column >= whole.columns || strip >= whole.strips)
        return;
    uint32_t roots = 0; /* those of the top row, then those of the bottom row */
    for (int run = 0; run < own.runs(); run++) {
        const uint32_t root = find(patch, patch.slot(y, x, run));
        const int row = (root >> 16) / patch_words, slot = root & 0xffff;
        if (slot == run * patch_threads + thread)
            roots |= 1u << (row % strip_rows * max_runs + run);
        whole.slot(strip, column, run) =
            whole.key(first_strip * strip_rows + row, first_column + slot % patch_words,
                      slot / patch_threads);
    }
    whole.words[strip * whole.columns + column] = own;
    for (int row = strip * strip_rows; row < min((strip + 1) * strip_rows, mask.height); row++) {
        whole.numbering.at(row, column) = {roots & 0xffff, 0};
        roots >>= max_runs;
    }
}

/* The first `along_tops` threads take the patches' tops, and the rest their left sides. */
template <int strip_rows> __global__ void join_seams(mask_forest<strip_rows> forest, int along_tops)
{
    const int index = blockIdx.x * seam_threads + threadIdx.x;
    int strip, column;
    if (index < along_tops) {
        strip = (index / forest.columns + 1) * patch_strips;
        column = index % forest.columns;
        join_above<strip_rows>(forest, strip, column);
    } else {
        strip = (index - along_tops) % forest.strips;
        column = ((index - along_tops) / forest.strips + 1) * patch_words;
        if (column >= forest.columns)
            return;
        join_left(forest, strip, column);
    }
    if (strip_rows == 2)
        join_corner(forest, strip, column);
}

/* The label of a patch's root. One that lost its bit at a seam is pointed at the true root, for
 * the patch's other runs. The forest is final, so cached reads will do. */
template <int strip_rows>
__device__ uint32_t label_of(const mask_forest<strip_rows> &forest, uint32_t key)
{
    const auto parent = [&](uint32_t of) -> uint32_t & {
        return const_cast<uint32_t &>(forest.parent(of));
    };
    hm_numbering::word ranks = forest.numbering.at(forest.row_of(key), forest.column_of(key));
    if (!(ranks.firsts >> key % max_runs & 1)) {
        uint32_t root = parent(key);
        for (uint32_t next; (next = parent(root)) != root;)
            parent(key) = root = next;
        key = root;
        ranks = forest.numbering.at(forest.row_of(key), forest.column_of(key));
    }
    return forest.numbering.label(forest.row_of(key), ranks, key % max_runs);
}

/* Writes four labels from x on, where their bits are set, and zeros elsewhere. */
__device__ void write_four(const hm_labelling &job, int x, int y, uint32_t bits,
                           const uint32_t labels[4])
{
    uint32_t values[4];
    for (int i = 0; i < 4; i++)
        values[i] = bits >> i & 1 ? labels[i] : 0;
    const int width = job.mask.width;
    uint32_t *to = job.labels + y * width + x;
    if (x >= width || y >= job.mask.height)
        return;
    if (width % 4 == 0)
        __stcs(reinterpret_cast<uint4 *>(to), uint4{values[0], values[1], values[2], values[3]});
    else
        for (int i = 0; i < 4; i++)
            if (x + i < width)
                to[i] = values[i];
}

template <int strip_rows>
__global__ void __launch_bounds__(32 * paint_warps)
    paint(hm_labelling job, mask_forest<strip_rows> forest)
{
    constexpr int batch = 4; /* loads in flight */
    /* Entry 0 stands for the pixels before a word's first run. */
    __shared__ uint32_t run_labels[paint_warps][32][1 + max_runs];
    const int lane = threadIdx.x, first_column = blockIdx.x * 32, column = first_column + lane;
    const int strip = blockIdx.y * paint_warps + threadIdx.y;
    if (strip >= forest.strips)
        return;
    const word own = column < forest.columns ? forest.word_at(strip, column) : word{};
    uint32_t *own_labels = run_labels[threadIdx.y][lane];
    own_labels[0] = 0;
    uint32_t last_key = 0xffffffff, last_label = 0;
    for (int first = 0; first < own.runs(); first += batch) {
        uint32_t keys[batch];
#pragma unroll
        for (int i = 0; i < batch; i++)
            keys[i] = first + i < own.runs() ? forest.slot(strip, column, first + i) : 0;
#pragma unroll
        for (int i = 0; i < batch && first + i < own.runs(); i++) {
            if (keys[i] != last_key)
                last_label = label_of(forest, last_key = keys[i]);
            own_labels[1 + first + i] = last_label;
        }
    }
    __syncwarp();

    const int bit = lane % 8 * 4;
#pragma unroll
    for (int pass = 0; pass < 8; pass++) {
        const int from = pass * 4 + lane / 8, x = (first_column + from) * 32 + bit;
        const word taken = {__shfl_sync(hm_whole_warp, own.top, from),
                            __shfl_sync(hm_whole_warp, own.bottom, from)};
        uint32_t labels[4];
        for (int i = 0; i < 4; i++)
            labels[i] = run_labels[threadIdx.y][from][1 + taken.run_at(bit + i)];
        write_four(job, x, strip * strip_rows, taken.top >> bit, labels);
        if (strip_rows == 2)
            write_four(job, x, strip * strip_rows + 1, taken.bottom >> bit, labels);
    }
}

int divide_up(int value, int step)
{
    return (value + step - 1) / step;
}

template <int strip_rows> bool label(hm_lane *lane, const hm_labelling &job, hm_error *error)
{
    const int columns = job.mask.words(), strips = divide_up(job.mask.height, strip_rows);
    const size_t count = size_t(columns) * strips;
    mask_forest<strip_rows> forest = {nullptr, nullptr, job.numbering, columns, strips};
    if (!(forest.words = hm_scratch<word>(lane, count, error)) ||
        !(forest.parents = hm_scratch<uint32_t>(lane, count * max_runs, error)))
        return false;

    const cudaStream_t stream = hm_stream(lane);
    const dim3 patches(divide_up(columns, patch_words), divide_up(strips, patch_strips));
    label_patches<<<patches, patch_threads, 0, stream>>>(job.mask, forest);
    const int along_tops = (patches.y - 1) * columns, along_sides = (patches.x - 1) * strips;
    if (const int blocks = divide_up(along_tops + along_sides, seam_threads))
        join_seams<<<blocks, seam_threads, 0, stream>>>(forest, along_tops);
    hm_rank_firsts(lane, job.numbering);
    const dim3 grid(divide_up(columns, 32), divide_up(strips, paint_warps));
    paint<<<grid, dim3(32, paint_warps), 0, stream>>>(job, forest);
    return true;
}

} // namespace

bool hm_label_by_runs(hm_lane *lane, const hm_labelling &job, hm_error *error)
{
    return job.mask.connectivity == 8 ? label<2>(lane, job, error) : label<1>(lane, job, error);
}

/* Labelling by runs, found 64 pixels at a time in rows of bits.
 *
 * A strip is one row, or with 8-connectivity two, where the runs of the rows' union are exactly the
 * strip's components. A run takes its provisional label from the runs that it touches above, or
 * else a new one. New labels are handed out in raster order of the runs' first pixels, so numbering
 * the roots in their own order gives the final labels. */
#include "kernels/components.h"
#include "base/window.h"
#include "cpu/kernels/table.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

enum { SPARE = 8 }; /* entries around the runs' labels, which painting reads and discards */

typedef struct labelling {
    int width, height, words, strip_rows;
    uint64_t *bits;      /* `words` for each row, and a row of zeros to complete the last strip */
    uint32_t *runs;      /* each run's provisional label, strip after strip */
    uint32_t *first_run; /* of each strip; one more entry ends the last */
    uint32_t *parents;   /* of provisional labels, from 1; in the end, their final labels */
    uint32_t *begun;     /* labels handed out up to each row's end */
    uint32_t provisional, count;
} labelling;

/* A strip of one row has it as both top and bottom. */
typedef struct strip {
    const uint64_t *top, *bottom;
    uint32_t *runs;
} strip;

static strip strip_at(const labelling *job, int index)
{
    const uint64_t *top = job->bits + (size_t)index * job->strip_rows * job->words;
    return (strip){top, top + (job->strip_rows - 1) * job->words,
                   job->runs + job->first_run[index]};
}

/* Bit n: pixel n of 64 is not 0. */
static inline uint64_t pack_word(const uint8_t *pixels)
{
    uint64_t zeros = 0;
#if defined(__AVX2__)
    for (int x = 0; x < 64; x += 32) {
        const __m256i bytes = _mm256_loadu_si256((const __m256i *)(pixels + x));
        const uint32_t part = _mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, (__m256i){0}));
        zeros |= (uint64_t)part << x;
    }
#elif defined(__SSE2__)
    for (int x = 0; x < 64; x += 16) {
        const __m128i bytes = _mm_loadu_si128((const __m128i *)(pixels + x));
        zeros |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, (__m128i){0})) << x;
    }
#else
    for (int x = 0; x < 64; x++)
        zeros |= (uint64_t)(pixels[x] == 0) << x;
#endif
    return ~zeros;
}

static void pack_row(const uint8_t *pixels, int width, uint64_t *bits)
{
    for (; width >= 64; width -= 64, pixels += 64)
        *bits++ = pack_word(pixels);
    if (width) {
        uint8_t padded[64] = {0};
        *bits = pack_word(memcpy(padded, pixels, width));
    }
}

/* Bit n: the pixel left of pixel n. */
static inline uint64_t shifted(const uint64_t *row, int word)
{
    return row[word] << 1 | (word ? row[word - 1] >> 63 : 0);
}

static inline uint64_t starts_of(strip of, int word)
{
    return (of.top[word] | of.bottom[word]) & ~(shifted(of.top, word) | shifted(of.bottom, word));
}

/* How many of the bits are set, up to and including x. */
static inline int count_to(uint64_t bits, int x)
{
    return __builtin_popcountll(bits << (63 - x));
}

/* Keeps the first of `bits` at or after each of `starts`, and after the word's start. */
static inline uint64_t first_after(uint64_t starts, uint64_t bits)
{
    starts |= 1;
    return ((~bits + (starts & ~bits)) | starts) & bits;
}

/* Rem's algorithm: a parent is never larger than its child. Gives a label of the united tree. */
static inline uint32_t unite(uint32_t *parents, uint32_t a, uint32_t b)
{
    while (parents[a] != parents[b]) {
        const uint32_t later = parents[a] > parents[b] ? a : b;
        b = a ^ b ^ later;
        a = parents[later];
        parents[later] = parents[b];
    }
    return parents[a];
}

static void join_above(const labelling *job, strip above, strip own)
{
    const uint32_t *upper_runs = above.runs - 1;
    uint32_t *lower_runs = own.runs - 1;
    for (int word = 0; word < job->words; word++) {
        const uint64_t upper = above.bottom[word], upper_left = shifted(above.bottom, word);
        const uint64_t lower = own.top[word], lower_left = shifted(own.top, word);
        const uint64_t upper_starts = starts_of(above, word), lower_starts = starts_of(own, word);
        /* Two runs meet where the later one starts. */
        uint64_t contacts = upper & lower & ~(upper_left & lower_left);
        if (job->strip_rows == 2)
            contacts = first_after(upper_starts | lower_starts,
                                   (lower & ~lower_left & (upper | upper_left)) |
                                       (upper & ~upper_left & (lower | lower_left)));
        for (; contacts; contacts &= contacts - 1) {
            const int x = __builtin_ctzll(contacts);
            const uint32_t touched = upper_runs[count_to(upper_starts, x)];
            uint32_t *run = &lower_runs[count_to(lower_starts, x)];
            *run = unite(job->parents, touched, *run ? *run : touched);
        }
        upper_runs += __builtin_popcountll(upper_starts);
        lower_runs += __builtin_popcountll(lower_starts);
    }
}

/* Gives a run a new label if it has none, without a branch. */
static inline uint32_t offer_label(uint32_t *parents, uint32_t *run, uint32_t next)
{
    const uint32_t is_new = *run == 0;
    parents[next] = next;
    *run |= next & -is_new;
    return next + is_new;
}

static void label_new_runs(labelling *job, strip own, int count, int y)
{
    uint32_t next = job->provisional + 1;
    if (job->strip_rows == 2) {
        uint32_t *runs = own.runs - 1;
        for (int word = 0; word < job->words; word++) {
            const uint64_t starts = starts_of(own, word);
            for (uint64_t tops = first_after(starts, own.top[word]); tops; tops &= tops - 1)
                next =
                    offer_label(job->parents, runs + count_to(starts, __builtin_ctzll(tops)), next);
            runs += __builtin_popcountll(starts);
        }
        job->begun[y++] = next - 1;
    }
    for (int run = 0; run < count; run++)
        next = offer_label(job->parents, own.runs + run, next);
    job->begun[y] = job->provisional = next - 1;
}

static void label_strip(labelling *job, const uint8_t *pixels, int index)
{
    const int first_row = index * job->strip_rows;
    for (int y = first_row; y < first_row + job->strip_rows; y++) {
        uint64_t *bits = job->bits + (size_t)y * job->words;
        if (y < job->height)
            pack_row(pixels + (size_t)y * job->width, job->width, bits);
        else
            memset(bits, 0, job->words * sizeof *bits);
    }
    const strip own = strip_at(job, index);
    int count = 0;
    for (int word = 0; word < job->words; word++)
        count += __builtin_popcountll(starts_of(own, word));
    memset(own.runs, 0, (count + SPARE) * sizeof *own.runs);
    job->first_run[index + 1] = job->first_run[index] + count;

    if (index > 0)
        join_above(job, strip_at(job, index - 1), own);
    label_new_runs(job, own, count, first_row);
}

/* Replaces parents by final labels, and makes `begun` count those. */
static void number_roots(labelling *job, const hm_renaming *renaming)
{
    uint32_t *parents = job->parents, count = 0, label = 1;
    for (int y = 0; y < job->height; y++) {
        for (const uint32_t last = job->begun[y]; label <= last; label++) {
            const uint32_t parent = parents[label];
            count += parent == label;
            parents[label] = count;
            parents[label] = parents[parent];
        }
        job->begun[y] = count;
    }
    job->count = count;
    if (renaming)
        for (label = 1; label <= job->provisional; label++)
            parents[label] =
                renaming->names[parents[label] <= renaming->count ? parents[label] : 0];
}

static bool label_runs(hm_lane *lane, const hm_binary_image *mask, const hm_renaming *renaming,
                       labelling *job, hm_error *error)
{
    *job = (labelling){.width = mask->width,
                       .height = mask->height,
                       .words = hm_divide_up(mask->width, 64),
                       .strip_rows = mask->connectivity == 8 ? 2 : 1};
    const size_t strips = hm_divide_up(job->height, job->strip_rows), rows = job->height + 1;
    const size_t runs = (strips * hm_divide_up(job->width, 2) + 2 * SPARE) * sizeof(uint32_t);
    const size_t bits = rows * job->words * sizeof(uint64_t);
    if (!(job->bits = hm_lane_allocate(lane, HM_SCRATCH, bits, error)) ||
        !(job->runs = hm_lane_allocate(lane, HM_SCRATCH, runs, error)) ||
        !(job->parents = hm_lane_allocate(lane, HM_SCRATCH, runs, error)) ||
        !(job->begun = hm_lane_allocate(lane, HM_SCRATCH, 2 * rows * sizeof(uint32_t), error)))
        return false;
    memset(job->runs, 0, SPARE * sizeof *job->runs);
    job->first_run = job->begun + rows;
    job->first_run[0] = SPARE;

    for (size_t index = 0; index < strips; index++)
        label_strip(job, mask->pixels, index);
    number_roots(job, renaming);
    for (size_t run = SPARE, end = job->first_run[strips]; run < end; run++)
        job->runs[run] = job->parents[job->runs[run]];
    return true;
}

/* Writes the labels of 64 pixels. runs[0] is the label of the last run that started before them. */
static inline void paint_word(const uint32_t *runs, uint64_t starts, uint64_t bits, uint32_t *to)
{
#ifdef __AVX2__
    const __m256i lanes = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
    const uint64_t ones = 0x0101010101010101;
    for (int x = 0; x < 64; x += 8, starts >>= 8, bits >>= 8) {
        /* Byte n: how many runs start among pixels 0 to n. */
        const uint64_t spread = ((starts & 0xff) * ones & 0x8040201008040201) + 0x7f * ones;
        const uint64_t steps = (spread >> 7 & ones) * ones;
        const __m256i labels =
            _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const __m256i *)runs),
                                        _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(steps)));
        const __m256i set = _mm256_cmpeq_epi32(_mm256_set1_epi32(bits) & lanes, lanes);
        _mm256_storeu_si256((__m256i *)(to + x), labels & set);
        runs += steps >> 56;
    }
#else
    for (int x = 0; x < 64; x++, starts >>= 1, bits >>= 1) {
        runs += starts & 1;
        to[x] = *runs & -(uint32_t)(bits & 1);
    }
#endif
}

static void paint_row(const labelling *job, int y, uint32_t *labels)
{
    const strip own = strip_at(job, y / job->strip_rows);
    const uint64_t *bits = job->bits + (size_t)y * job->words;
    const uint32_t *runs = own.runs - 1;
    for (int word = 0; word < job->words; word++, labels += 64) {
        const uint64_t starts = starts_of(own, word);
        const int left = job->width - 64 * word;
        if (left < 64) {
            uint32_t last[64];
            paint_word(runs, starts, bits[word], last);
            memcpy(labels, last, left * sizeof *labels);
        } else if (bits[word]) {
            paint_word(runs, starts, bits[word], labels);
        } else {
            memset(labels, 0, 64 * sizeof *labels);
        }
        runs += __builtin_popcountll(starts);
    }
}

static bool border(hm_lane *lane, const hm_binary_image *mask, uint32_t *result, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    labelling job;
    if (!label_runs(lane, mask, NULL, &job, error))
        return false;
    const hm_border_layout layout = hm_border_layout_for(job.width, job.height);
    paint_row(&job, 0, result + layout.top);
    paint_row(&job, job.height - 1, result + layout.bottom);
    for (int y = 0; y < job.height; y++) {
        const uint8_t *row = mask->pixels + (size_t)y * job.width;
        const uint32_t *first_run = job.first_run + y / job.strip_rows;
        result[layout.left + y] = row[0] ? job.runs[first_run[0]] : 0;
        result[layout.right + y] = row[job.width - 1] ? job.runs[first_run[1] - 1] : 0;
        result[layout.begun + y] = job.begun[y];
    }
    return true;
}

static bool label(hm_lane *lane, const hm_binary_image *mask, const hm_renaming *renaming,
                  uint32_t *labels, uint32_t *count, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    labelling job;
    if (!label_runs(lane, mask, renaming, &job, error))
        return false;
    for (int y = 0; y < job.height; y++)
        paint_row(&job, y, labels + (size_t)y * job.width);
    *count = job.count;
    return true;
}

const hm_component_kernels HM_AT_LEVEL(hm_components) = {.border = border, .label = label};

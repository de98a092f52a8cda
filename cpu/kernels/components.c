/* Labelling by runs, found 64 pixels at a time in rows of bits.
 *
 * A strip is one row, or with 8-connectivity two, where the runs of the rows' union are exactly the
 * strip's components. A run takes its provisional label from the runs that it touches above, or
 * else a new one. New labels are handed out in raster order of the runs' first pixels, so numbering
 * the roots in their own order gives the final labels. */
#include "kernels/components.h"
#include "base/window.h"
#include "cpu/kernels/table.h"
#include "kernels/bit_rows.h"

enum { SPARE = 8 }; /* entries around the runs' labels, which painting reads and discards */

typedef struct labelling {
    int width, height, segments, strip_rows;
    uint64_t *bits; /* `segments` for each row, and a row of zeros to complete the last strip */
    uint32_t *runs; /* each run's provisional label, strip after strip */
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

static strip strip_at(const labelling *self, int index)
{
    const uint64_t *top = self->bits + (size_t)index * self->strip_rows * self->segments;
    return (strip){top, top + (self->strip_rows - 1) * self->segments,
                   self->runs + self->first_run[index]};
}

static const uint64_t *row_at(const labelling *self, int y)
{
    return self->bits + (size_t)y * self->segments;
}

static void load_row(labelling *self, const hm_binary_image *mask, int y)
{
    const size_t first = (size_t)y * self->segments;
    uint64_t *bits = self->bits + first;
    if (y >= self->height) {
        memset(bits, 0, self->segments * sizeof *bits);
    } else if (mask->bits) {
        memcpy(bits, mask->bits + first, self->segments * sizeof *bits);
    } else {
        const uint8_t *pixels = mask->pixels + (size_t)y * self->width;
        for (int x = 0, width = self->width; x < width; x += 64)
            *bits++ = hm_bits_unlike(pixels + x, (int)hm_min(width - x, 64), 0);
    }
}

/* Whether a row is the same as each of so many above it. Its runs then have the same labels. */
static bool repeats(const labelling *self, int y, int rows)
{
    return y >= rows && memcmp(row_at(self, y - rows + 1), row_at(self, y - rows),
                               (size_t)rows * self->segments * sizeof *self->bits) == 0;
}

/* Bit n: the pixel left of pixel n. */
static inline uint64_t shifted(const uint64_t *row, int segment)
{
    return row[segment] << 1 | (segment ? row[segment - 1] >> 63 : 0);
}

static inline uint64_t starts_of(strip of, int segment)
{
    return (of.top[segment] | of.bottom[segment]) &
           ~(shifted(of.top, segment) | shifted(of.bottom, segment));
}

/* How many of the bits are set, up to and including x. */
static inline int count_to(uint64_t bits, int x)
{
    return __builtin_popcountll(bits << (63 - x));
}

/* Keeps the first of `bits` at or after each of `starts`, and after the segment's start. */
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

static void join_above(const labelling *self, strip above, strip own)
{
    const uint32_t *upper_runs = above.runs - 1;
    uint32_t *lower_runs = own.runs - 1;
    for (int segment = 0; segment < self->segments; segment++) {
        const uint64_t upper = above.bottom[segment], upper_left = shifted(above.bottom, segment);
        const uint64_t lower = own.top[segment], lower_left = shifted(own.top, segment);
        const uint64_t upper_starts = starts_of(above, segment),
                       lower_starts = starts_of(own, segment);
        /* Two runs meet where the later one starts. */
        uint64_t contacts = upper & lower & ~(upper_left & lower_left);
        if (self->strip_rows == 2)
            contacts = first_after(upper_starts | lower_starts,
                                   (lower & ~lower_left & (upper | upper_left)) |
                                       (upper & ~upper_left & (lower | lower_left)));
        for (; contacts; contacts &= contacts - 1) {
            const int x = __builtin_ctzll(contacts);
            const uint32_t touched = upper_runs[count_to(upper_starts, x)];
            uint32_t *run = &lower_runs[count_to(lower_starts, x)];
            *run = unite(self->parents, touched, *run ? *run : touched);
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

static void label_new_runs(labelling *self, strip own, int count, int y)
{
    uint32_t next = self->provisional + 1;
    if (self->strip_rows == 2) {
        uint32_t *runs = own.runs - 1;
        for (int segment = 0; segment < self->segments; segment++) {
            const uint64_t starts = starts_of(own, segment);
            for (uint64_t tops = first_after(starts, own.top[segment]); tops; tops &= tops - 1)
                next = offer_label(self->parents, runs + count_to(starts, __builtin_ctzll(tops)),
                                   next);
            runs += __builtin_popcountll(starts);
        }
        self->begun[y++] = next - 1;
    }
    for (int run = 0; run < count; run++)
        next = offer_label(self->parents, own.runs + run, next);
    self->begun[y] = self->provisional = next - 1;
}

static void copy_strip_above(labelling *self, int index)
{
    const uint32_t first = self->first_run[index], count = first - self->first_run[index - 1];
    memcpy(self->runs + first, self->runs + first - count, count * sizeof *self->runs);
    memset(self->runs + first + count, 0, SPARE * sizeof *self->runs);
    self->first_run[index + 1] = first + count;
    for (int row = 0; row < self->strip_rows; row++)
        self->begun[index * self->strip_rows + row] = self->provisional;
}

static void label_strip(labelling *self, const hm_binary_image *mask, int index)
{
    const int first_row = index * self->strip_rows;
    for (int y = first_row; y < first_row + self->strip_rows; y++)
        load_row(self, mask, y);
    if (repeats(self, first_row + self->strip_rows - 1, 2 * self->strip_rows - 1)) {
        copy_strip_above(self, index);
        return;
    }
    const strip own = strip_at(self, index);
    int count = 0;
    for (int segment = 0; segment < self->segments; segment++)
        count += __builtin_popcountll(starts_of(own, segment));
    memset(own.runs, 0, (count + SPARE) * sizeof *own.runs);
    self->first_run[index + 1] = self->first_run[index] + count;

    if (index > 0)
        join_above(self, strip_at(self, index - 1), own);
    label_new_runs(self, own, count, first_row);
}

/* Replaces parents by final labels, and makes `begun` count those. */
static void number_roots(labelling *self, const hm_renaming *renaming)
{
    uint32_t *parents = self->parents, count = 0, label = 1;
    for (int y = 0; y < self->height; y++) {
        for (const uint32_t last = self->begun[y]; label <= last; label++) {
            const uint32_t parent = parents[label];
            count += parent == label;
            parents[label] = count;
            parents[label] = parents[parent];
        }
        self->begun[y] = count;
    }
    self->count = count;
    if (renaming)
        for (label = 1; label <= self->provisional; label++)
            parents[label] =
                renaming->names[parents[label] <= renaming->count ? parents[label] : 0];
}

static bool label_runs(hm_lane *lane, const hm_binary_image *mask, const hm_renaming *renaming,
                       labelling *self, hm_error *error)
{
    *self = (labelling){.width = mask->width,
                        .height = mask->height,
                        .segments = hm_segments_in(mask->width),
                        .strip_rows = mask->connectivity == 8 ? 2 : 1};
    const size_t strips = hm_divide_up(self->height, self->strip_rows), rows = self->height + 1;
    const size_t runs = (strips * hm_divide_up(self->width, 2) + 2 * SPARE) * sizeof(uint32_t);
    const size_t bits = rows * self->segments * sizeof(uint64_t);
    if (!(self->bits = hm_lane_allocate(lane, HM_SCRATCH, bits, error)) ||
        !(self->runs = hm_lane_allocate(lane, HM_SCRATCH, runs, error)) ||
        !(self->parents = hm_lane_allocate(lane, HM_SCRATCH, runs, error)) ||
        !(self->begun = hm_lane_allocate(lane, HM_SCRATCH, 2 * rows * sizeof(uint32_t), error)))
        return false;
    memset(self->runs, 0, SPARE * sizeof *self->runs);
    self->first_run = self->begun + rows;
    self->first_run[0] = SPARE;

    for (size_t index = 0; index < strips; index++)
        label_strip(self, mask, index);
    number_roots(self, renaming);
    for (size_t run = SPARE, end = self->first_run[strips]; run < end; run++)
        self->runs[run] = self->parents[self->runs[run]];
    return true;
}

/* Writes the labels of 64 pixels. runs[0] is the label of the last run that started before them. */
static inline void paint_segment(const uint32_t *runs, uint64_t starts, uint64_t bits, uint32_t *to)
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

static void paint_row(const labelling *self, int y, uint32_t *labels)
{
    const strip own = strip_at(self, y / self->strip_rows);
    const uint64_t *bits = row_at(self, y);
    const uint32_t *runs = own.runs - 1;
    for (int segment = 0; segment < self->segments; segment++, labels += 64) {
        const uint64_t starts = starts_of(own, segment);
        const int left = self->width - 64 * segment;
        if (left < 64) {
            uint32_t last[64];
            paint_segment(runs, starts, bits[segment], last);
            memcpy(labels, last, left * sizeof *labels);
        } else if (bits[segment]) {
            paint_segment(runs, starts, bits[segment], labels);
        } else {
            memset(labels, 0, 64 * sizeof *labels);
        }
        runs += __builtin_popcountll(starts);
    }
}

static bool border(hm_lane *lane, const hm_binary_image *mask, uint32_t *result, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    labelling self;
    if (!label_runs(lane, mask, NULL, &self, error))
        return false;
    const hm_border_layout layout = hm_border_layout_for(self.width, self.height);
    const int last = self.width - 1;
    paint_row(&self, 0, result + layout.top);
    paint_row(&self, self.height - 1, result + layout.bottom);
    for (int y = 0; y < self.height; y++) {
        const uint64_t *row = row_at(&self, y);
        const uint32_t *first_run = self.first_run + y / self.strip_rows;
        result[layout.left + y] = row[0] & 1 ? self.runs[first_run[0]] : 0;
        result[layout.right + y] =
            row[last / 64] >> last % 64 & 1 ? self.runs[first_run[1] - 1] : 0;
        result[layout.begun + y] = self.begun[y];
    }
    return true;
}

static bool label(hm_lane *lane, const hm_binary_image *mask, const hm_renaming *renaming,
                  uint32_t *labels, uint32_t *count, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    labelling self;
    if (!label_runs(lane, mask, renaming, &self, error))
        return false;
    for (int y = 0; y < self.height; y++)
        paint_row(&self, y, labels + (size_t)y * self.width);
    *count = self.count;
    return true;
}

/* Where a strip's runs start in one segment, and the label of the last run that starts earlier. */
typedef struct run_index {
    uint64_t starts;
    const uint32_t *before;
} run_index;

static void index_strip(const labelling *self, strip own, run_index *index)
{
    const uint32_t *before = own.runs - 1;
    for (int segment = 0; segment < self->segments; segment++) {
        index[segment] = (run_index){starts_of(own, segment), before};
        before += __builtin_popcountll(index[segment].starts);
    }
}

static inline uint32_t label_at(const run_index *index, unsigned x)
{
    return index[x / 64].before[count_to(index[x / 64].starts, x % 64)];
}

static bool visit_runs(hm_lane *lane, const hm_binary_image *mask, hm_run_visitor *visit,
                       void *context, hm_error *error)
{
    HM_LANE_SCOPE(lane);
    const size_t room = (size_t)mask->width + HM_SPARE_EDGES;
    labelling self;
    run_index *index;
    int *edges;
    uint32_t *labels;
    if (!label_runs(lane, mask, NULL, &self, error) ||
        !(index = hm_lane_allocate(lane, HM_SCRATCH, self.segments * sizeof *index, error)) ||
        !(edges = hm_lane_allocate(lane, HM_SCRATCH, room * sizeof *edges, error)) ||
        !(labels = hm_lane_allocate(lane, HM_SCRATCH, room * sizeof *labels, error)))
        return false;
    for (int y = 0, count = 0; y < self.height; y++) {
        if (!repeats(&self, y, 1)) {
            index_strip(&self, strip_at(&self, y / self.strip_rows), index);
            count = hm_find_edges(row_at(&self, y), self.width, edges);
            for (int i = 0; i < count; i++)
                labels[i] = label_at(index, edges[2 * i]);
        }
        visit(context, &(hm_run_row){y, count, edges, labels, self.begun[y]});
    }
    return true;
}

const hm_component_kernels HM_AT_LEVEL(hm_components) = {
    .border = border, .label = label, .runs = visit_runs};

/* Rows of a mask at a bit for each pixel. A row is cut into segments of 64 pixels, each with its
 * first pixel in the lowest bit. The bits after the row's end are 0. */
#ifndef HAMLET_KERNELS_BIT_ROWS_H
#define HAMLET_KERNELS_BIT_ROWS_H

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <immintrin.h>
#endif

static inline int hm_segments_in(int width)
{
    return (width + 63) / 64;
}

/* Bit n: byte n of 64 has the value. */
static inline uint64_t hm_match_segment(const uint8_t *bytes, uint8_t value)
{
    uint64_t bits = 0;
#if defined(__AVX2__)
    for (int x = 0; x < 64; x += 32) {
        const __m256i equal = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)(bytes + x)),
                                                _mm256_set1_epi8((char)value));
        bits |= (uint64_t)(uint32_t)_mm256_movemask_epi8(equal) << x;
    }
#elif defined(__SSE2__)
    for (int x = 0; x < 64; x += 16) {
        const __m128i equal = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(bytes + x)),
                                             _mm_set1_epi8((char)value));
        bits |= (uint64_t)_mm_movemask_epi8(equal) << x;
    }
#else
    for (int x = 0; x < 64; x++)
        bits |= (uint64_t)(bytes[x] == value) << x;
#endif
    return bits;
}

/* Bit n: byte n of `count`, which is at most 64, does not have the value. */
static inline uint64_t hm_bits_unlike(const uint8_t *bytes, int count, uint8_t value)
{
    if (count == 64)
        return ~hm_match_segment(bytes, value);
    uint8_t padded[64];
    memset(padded, value, sizeof padded);
    return ~hm_match_segment(memcpy(padded, bytes, count), value);
}

/* hm_find_edges() may write so many entries more than the row has pixels. */
enum { HM_SPARE_EDGES = 8 };

/* Writes the start and the end of each run of a row, and gives the number of runs. */
static inline int hm_find_edges(const uint64_t *row, int width, int *edges)
{
    int count = 0;
    for (int x = 0; x < width; x += 64, row++) {
        uint64_t changes = *row ^ (*row << 1 | (count & 1));
        int *to = edges + count;
        count += __builtin_popcountll(changes);
        /* Writing too many costs less than a branch for each. */
        for (; changes; to += HM_SPARE_EDGES)
            for (int i = 0; i < HM_SPARE_EDGES; i++, changes &= changes - 1)
                to[i] = x + __builtin_ctzll(changes | UINT64_C(1) << 63);
    }
    edges[count] = width;
    return (count + 1) / 2;
}

#endif

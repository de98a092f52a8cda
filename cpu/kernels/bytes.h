/* Vector arithmetic on bytes, with 32-bit sums. */
#ifndef HAMLET_CPU_KERNELS_BYTES_H
#define HAMLET_CPU_KERNELS_BYTES_H

#include "cpu/kernels/intrinsics.h"

#ifdef __ARM_FEATURE_DOTPROD
#include <arm_neon.h>
#endif

/* Given the intrinsics, GCC copies every sum to another register and back. */
#if defined(__AVX512VNNI__)
#define HM_VNNI(name, sum, a, b) __asm__(name " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#elif defined(__AVXVNNI__)
#define HM_VNNI(name, sum, a, b) __asm__("%{vex%} " name " %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b))
#endif

HM_INLINE hm_ints hm_load_ints(const void *from)
{
    hm_ints value;
    memcpy(&value, from, sizeof value);
    return value;
}

/* Four bytes, in every lane. */
HM_INLINE hm_ints hm_splat_quad(const uint8_t *from)
{
    int32_t quad;
    memcpy(&quad, from, sizeof quad);
    return quad + (hm_ints){0};
}

/* The same for the bytes of a tensor, less HM_BYTE_OFFSET: ARM's dot product takes signed bytes. It
 * can also pick one of a register's four quads, so that one load serves for them all. */
#ifdef __ARM_FEATURE_DOTPROD
enum { HM_BYTE_OFFSET = 128, HM_QUADS_LOADED = 4 };
HM_INLINE hm_ints hm_splat_bytes(const uint8_t *from, int quad)
{
    hm_ints quads = (hm_ints)(vld1q_u8(from) ^ HM_BYTE_OFFSET);
    __asm__("" : "+w"(quads)); /* or Clang would load each quad by itself */
    return quads[quad] + (hm_ints){0};
}
#else
enum { HM_BYTE_OFFSET = 0, HM_QUADS_LOADED = 1 };
HM_INLINE hm_ints hm_splat_bytes(const uint8_t *from, int quad)
{
    return hm_splat_quad(from + quad * sizeof(int32_t));
}
#endif

/* Each lane holds four such bytes, and four signed weights within 63 of zero. */
HM_INLINE hm_ints hm_add_quad_products(hm_ints sum, hm_ints bytes, hm_ints weights)
{
#if defined(HM_VNNI)
    HM_VNNI("vpdpbusd", sum, bytes, weights);
    return sum;
#elif defined(__ARM_FEATURE_DOTPROD)
    return (hm_ints)vdotq_s32((int32x4_t)sum, (int8x16_t)weights, (int8x16_t)bytes);
#elif defined(__AVX2__)
    const hm_x86_ints pairs = _mm256_maddubs_epi16((hm_x86_ints)bytes, (hm_x86_ints)weights);
    return sum + (hm_ints)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
#else
    typedef int16_t shorts __attribute__((vector_size(HM_VECTOR_BYTES)));
    typedef uint16_t unsigned_shorts __attribute__((vector_size(HM_VECTOR_BYTES)));
    const shorts even_weights = (shorts)((unsigned_shorts)weights << 8) >> 8;
    sum = hm_add_pair_products(sum, bytes & 0x00FF00FF, (hm_ints)even_weights);
    return hm_add_pair_products(sum, (hm_ints)((unsigned_shorts)bytes >> 8),
                                (hm_ints)((shorts)weights >> 8));
#endif
}

typedef uint32_t hm_words __attribute__((vector_size(HM_VECTOR_BYTES)));

/* hm_add_pair_products(), modulo 2^32. */
HM_INLINE hm_words hm_wrap_pair_products(hm_words sum, hm_ints a, hm_ints b)
{
#ifdef HM_VNNI
    HM_VNNI("vpdpwssd", sum, a, b);
    return sum;
#else
    return sum + (hm_words)hm_add_pair_products((hm_ints){0}, a, b);
#endif
}

/* HM_WIDTH bytes, one in each lane. */
HM_INLINE hm_ints hm_load_bytes(const uint8_t *from)
{
#if HM_VECTOR_BYTES == 64
    return (hm_ints)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from));
#elif HM_VECTOR_BYTES == 32
    return (hm_ints)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from));
#else
    return (hm_ints){from[0], from[1], from[2], from[3]};
#endif
}

/* Twice HM_WIDTH bytes, each widened to 16 bits. */
HM_INLINE hm_ints hm_load_byte_pairs(const uint8_t *from)
{
#if HM_VECTOR_BYTES == 64
    return (hm_ints)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i *)from));
#elif HM_VECTOR_BYTES == 32
    return (hm_ints)_mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)from));
#else
    typedef uint8_t bytes __attribute__((vector_size(HM_VECTOR_BYTES / 2)));
    typedef uint16_t shorts __attribute__((vector_size(HM_VECTOR_BYTES)));
    bytes narrow;
    memcpy(&narrow, from, sizeof narrow);
    return (hm_ints) __builtin_convertvector(narrow, shorts);
#endif
}

#ifdef HM_X86
/* sum * multiplier >> 32. A negative result may come out as 0. */
HM_INLINE hm_x86_ints hm_high_products(hm_ints sum, hm_ints multiplier)
{
#ifndef __AVX2__ /* SSE2 has only the unsigned product */
    sum &= sum > 0;
#define HM_WIDE_PRODUCTS HM_X86(mul_epu32)
#else
#define HM_WIDE_PRODUCTS HM_X86(mul_epi32)
#endif
    typedef uint64_t longs __attribute__((vector_size(HM_VECTOR_BYTES)));
    const hm_x86_ints even = HM_WIDE_PRODUCTS((hm_x86_ints)sum, (hm_x86_ints)multiplier);
    const hm_x86_ints odd =
        HM_WIDE_PRODUCTS((hm_x86_ints)((longs)sum >> 32), (hm_x86_ints)((longs)multiplier >> 32));
#if HM_VECTOR_BYTES == 64
    return _mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_DDBB);
#elif HM_VECTOR_BYTES == 32
    return _mm256_blend_epi32(odd, _mm256_srli_epi64(even, 32), 0x55);
#else
    return (hm_x86_ints)((longs)even >> 32 | ((longs)odd & 0xFFFFFFFF00000000));
#endif
}
#endif

/* Stores clamp(sum * multiplier >> 32, 0, 255) of each lane of two vectors as a byte. No multiplier
 * is negative. */
HM_INLINE void hm_store_scaled(uint8_t *to, const hm_ints sums[2], const hm_ints multipliers[2])
{
#ifdef HM_X86
    const hm_x86_ints shorts = HM_X86(packs_epi32)(hm_high_products(sums[0], multipliers[0]),
                                                   hm_high_products(sums[1], multipliers[1]));
    const hm_x86_ints quads = HM_X86(packus_epi16)(shorts, shorts);
#if HM_VECTOR_BYTES == 64
    const hm_ints in_order = {0, 4, 8, 12, 1, 5, 9, 13};
    _mm256_storeu_si256((__m256i *)to,
                        _mm512_castsi512_si256(_mm512_permutexvar_epi32((__m512i)in_order, quads)));
#elif HM_VECTOR_BYTES == 32
    const hm_ints in_order = {0, 4, 1, 5};
    _mm_storeu_si128((__m128i *)to,
                     _mm256_castsi256_si128(_mm256_permutevar8x32_epi32(quads, (__m256i)in_order)));
#else
    _mm_storel_epi64((__m128i *)to, quads);
#endif
#elif defined(__ARM_FEATURE_DOTPROD)
    const int32x4_t low = vqdmulhq_s32((int32x4_t)sums[0], (int32x4_t)multipliers[0]);
    const int32x4_t high = vqdmulhq_s32((int32x4_t)sums[1], (int32x4_t)multipliers[1]);
    vst1_u8(to, vqmovn_u16(vcombine_u16(vqshrun_n_s32(low, 1), vqshrun_n_s32(high, 1))));
#else
    for (int v = 0; v < 2; v++)
        for (int i = 0; i < HM_WIDTH; i++) {
            const int64_t scaled = (int64_t)sums[v][i] * multipliers[v][i] >> 32;
            *to++ = (uint8_t)(scaled < 0 ? 0 : scaled < 255 ? scaled : 255);
        }
#endif
}

#endif

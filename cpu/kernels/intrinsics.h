/* The few operations that vector extensions do not express, or that compilers do not find. */
#ifndef HAMLET_CPU_KERNELS_INTRINSICS_H
#define HAMLET_CPU_KERNELS_INTRINSICS_H

#include <math.h>

#include "cpu/kernels/simd.h"
#include "kernels/inline.h"

#ifdef __SSE2__
#include <immintrin.h>
#if HM_VECTOR_BYTES == 64
#define HM_X86(name) _mm512_##name
typedef __m512i hm_x86_ints;
#elif HM_VECTOR_BYTES == 32
#define HM_X86(name) _mm256_##name
typedef __m256i hm_x86_ints;
#else
#define HM_X86(name) _mm_##name
typedef __m128i hm_x86_ints;
#endif
#endif

/* For short loops over vectors that must stay in registers, and for loops that must not spill. */
#ifdef __clang__
#define HM_UNROLL _Pragma("clang loop unroll(full)")
#else
#define HM_UNROLL _Pragma("GCC unroll 16")
#endif
#define HM_ROLLED _Pragma("GCC unroll 1")

/* `b` if the two are equal or either is NaN. */
HM_INLINE hm_floats hm_lesser(hm_floats a, hm_floats b)
{
#ifdef HM_X86
    return HM_X86(min_ps)(a, b);
#else
    return hm_blend(a < b, a, b);
#endif
}

HM_INLINE hm_floats hm_greater(hm_floats a, hm_floats b)
{
#ifdef HM_X86
    return HM_X86(max_ps)(a, b);
#else
    return hm_blend(a > b, a, b);
#endif
}

HM_INLINE hm_floats hm_magnitude(hm_floats value)
{
    return (hm_floats)((hm_ints)value & INT32_MAX);
}

HM_INLINE hm_floats hm_square_root(hm_floats value)
{
#ifdef HM_X86
    return HM_X86(sqrt_ps)(value);
#else
    return (hm_floats){sqrtf(value[0]), sqrtf(value[1]), sqrtf(value[2]), sqrtf(value[3])};
#endif
}

/* a < b ? yes : no */
HM_INLINE hm_ints hm_if_less(hm_floats a, hm_floats b, hm_ints yes, hm_ints no)
{
#if HM_VECTOR_BYTES == 64
    const __mmask16 less = _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
    return (hm_ints)_mm512_mask_blend_ps(less, (hm_floats)no, (hm_floats)yes);
#elif HM_VECTOR_BYTES == 32
    return (hm_ints)_mm256_blendv_ps((hm_floats)no, (hm_floats)yes,
                                     _mm256_cmp_ps(a, b, _CMP_LT_OQ));
#else
    return (hm_ints)hm_blend(a < b, (hm_floats)yes, (hm_floats)no);
#endif
}

/* Each lane of `a` and `b` holds two int16. Adds the products of the low and of the high ones. */
HM_INLINE hm_ints hm_add_pair_products(hm_ints sum, hm_ints a, hm_ints b)
{
#ifdef __AVX512VNNI__
    return (hm_ints)_mm512_dpwssd_epi32((hm_x86_ints)sum, (hm_x86_ints)a, (hm_x86_ints)b);
#elif defined(HM_X86)
    return sum + (hm_ints)HM_X86(madd_epi16)((hm_x86_ints)a, (hm_x86_ints)b);
#else
    const hm_ints low_a = ((a & 0xFFFF) ^ 0x8000) - 0x8000,
                  low_b = ((b & 0xFFFF) ^ 0x8000) - 0x8000;
    return sum + low_a * low_b + (a >> 16) * (b >> 16);
#endif
}

/* Lanes i and j of `a`, then of `b`, within every group of four lanes. */
#ifdef HM_X86
#define HM_PICK(a, b, i, j) HM_X86(shuffle_ps)(a, b, _MM_SHUFFLE(j, i, j, i))
#else
#define HM_PICK(a, b, i, j) ((hm_floats){(a)[i], (a)[j], (b)[i], (b)[j]})
#endif

/* Four floats from `column` on, of the rows 0, 4, 8 and so on. */
HM_INLINE hm_floats hm_load_quads(const float *const *rows, int column)
{
#if HM_VECTOR_BYTES == 64
    __m512 quads = _mm512_castps128_ps512(_mm_loadu_ps(rows[0] + column));
    quads = _mm512_insertf32x4(quads, _mm_loadu_ps(rows[4] + column), 1);
    quads = _mm512_insertf32x4(quads, _mm_loadu_ps(rows[8] + column), 2);
    return _mm512_insertf32x4(quads, _mm_loadu_ps(rows[12] + column), 3);
#elif HM_VECTOR_BYTES == 32
    const __m256 low = _mm256_castps128_ps256(_mm_loadu_ps(rows[0] + column));
    return _mm256_insertf128_ps(low, _mm_loadu_ps(rows[4] + column), 1);
#else
    return hm_load(rows[0] + column);
#endif
}

/* Four columns of HM_WIDTH rows, from `first` on. */
HM_INLINE void hm_load_columns(const float *const *rows, int first, hm_floats columns[4])
{
    const hm_floats a = hm_load_quads(rows, first), b = hm_load_quads(rows + 1, first);
    const hm_floats c = hm_load_quads(rows + 2, first), d = hm_load_quads(rows + 3, first);
    const hm_floats ab_left = HM_PICK(a, b, 0, 1), ab_right = HM_PICK(a, b, 2, 3);
    const hm_floats cd_left = HM_PICK(c, d, 0, 1), cd_right = HM_PICK(c, d, 2, 3);
    columns[0] = HM_PICK(ab_left, cd_left, 0, 2);
    columns[1] = HM_PICK(ab_left, cd_left, 1, 3);
    columns[2] = HM_PICK(ab_right, cd_right, 0, 2);
    columns[3] = HM_PICK(ab_right, cd_right, 1, 3);
}

#endif

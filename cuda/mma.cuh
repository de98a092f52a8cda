/* One warp's matrix product on the tensor cores: fp16 operands, fp32 sums.
 *
 * The warp is 8 quads of 4 threads. Thread t of quad q holds rows q and q + 8 of the left operand
 * and of the sums, and column q of the right operand. Along the other axis it holds the pair
 * 2 t, 2 t + 1 out of every 8. */
#ifndef HAMLET_CUDA_MMA_CUH
#define HAMLET_CUDA_MMA_CUH

#include <cuda_fp16.h>
#include <stdint.h>

namespace mma
{

constexpr int warp_size = 32;
constexpr unsigned whole_warp = 0xffffffff;
constexpr int depth = 16; /* the products in each sum */

/* 16 x 16: pairs[2 j + i] is in row q + 8 i, from column 2 t + 8 j. */
struct left {
    uint32_t pairs[4];
};

/* 16 x 16, as one load: x and y are in column q, from rows 2 t and 2 t + 8; z and w are the same
 * in column q + 8. */
using right = uint4;

/* 16 x 8: values[2 i + e] is in row q + 8 i, column 2 t + e. */
struct sums {
    float values[4];
};

__device__ inline int thread_in_warp()
{
    return threadIdx.x % warp_size;
}

__device__ inline int quad()
{
    return thread_in_warp() / 4;
}

__device__ inline int thread_in_quad()
{
    return threadIdx.x % 4;
}

/* Between two threads `distance` apart, a power of 2: the lower gets the greater of their firsts,
 * and the higher the greater of their seconds. */
__device__ inline int trade_max(int first, int second, int distance)
{
    const bool higher = threadIdx.x & distance;
    return max(higher ? second : first,
               __shfl_xor_sync(whole_warp, higher ? first : second, distance));
}

__host__ __device__ inline uint32_t bits(__half2 pair)
{
    uint32_t result;
    memcpy(&result, &pair, sizeof result);
    return result;
}

__device__ inline __half2 halves(uint32_t bits)
{
    __half2 result;
    memcpy(static_cast<void *>(&result), &bits, sizeof result);
    return result;
}

__host__ __device__ inline uint32_t pair(float low, float high)
{
    return bits(__floats2half2_rn(low, high));
}

/* Adds the product with the 8 columns whose upper and lower rows are given. */
__device__ inline void multiply_add(sums &to, const left &a, uint32_t upper, uint32_t lower)
{
    float(&c)[4] = to.values;
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a.pairs[0]), "r"(a.pairs[1]), "r"(a.pairs[2]), "r"(a.pairs[3]), "r"(upper),
          "r"(lower));
#else
    for (int j = 0; j < 2; j++)
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
            "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
            : "r"(a.pairs[2 * j]), "r"(a.pairs[2 * j + 1]), "r"(j ? lower : upper));
#endif
}

/* Adds the product with 16 N columns. */
template <int N>
__device__ inline void multiply_add(sums (&to)[2 * N], const left &a, const right (&b)[N])
{
#pragma unroll
    for (int n = 0; n < N; n++) {
        multiply_add(to[2 * n], a, b[n].x, b[n].y);
        multiply_add(to[2 * n + 1], a, b[n].z, b[n].w);
    }
}

/* Loads 4 tiles of 8 x 8 from shared memory, each as one pair of a left operand. Thread 8 i + r
 * points at row r of tile i. */
__device__ inline void load_tiles(uint32_t (&to)[4], const void *row)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(uint32_t(__cvta_generic_to_shared(row)))
                 : "memory");
}

__device__ inline void load_tiles(uint32_t (&to)[2], const void *row)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                 : "=r"(to[0]), "=r"(to[1])
                 : "r"(uint32_t(__cvta_generic_to_shared(row)))
                 : "memory");
}

/* Rounds 16 columns of sums into the left operand of another product. No value changes thread. */
__device__ inline left to_left(const sums (&from)[2])
{
    const float *a = from[0].values, *b = from[1].values;
    return {{pair(a[0], a[1]), pair(a[2], a[3]), pair(b[0], b[1]), pair(b[2], b[3])}};
}

/* Lays out `rows` x `columns` values, both multiples of 16, as right operands: by 16 rows, then
 * by 16 columns, then by thread. Returns their end. */
template <typename Value> right *pack(int rows, int columns, Value value, right *to)
{
    for (int top = 0; top < rows; top += depth)
        for (int first = 0; first < columns; first += depth)
            for (int thread = 0; thread < warp_size; thread++) {
                const int row = top + 2 * (thread % 4), column = first + thread / 4;
                const auto at = [&](int down, int across) {
                    return pair(value(row + down, column + across),
                                value(row + down + 1, column + across));
                };
                *to++ = {at(0, 0), at(8, 0), at(0, 8), at(8, 8)};
            }
    return to;
}

/* This thread's part of the `step`th 16 rows of a packed matrix of 16 N columns. */
template <int N> __device__ inline void load(right (&to)[N], const right *packed, int step)
{
#pragma unroll
    for (int n = 0; n < N; n++)
        to[n] = __ldg(&packed[(step * N + n) * warp_size + thread_in_warp()]);
}

} // namespace mma

#endif

/* Hopper's matrix product for four warps together, which runs while they go on.
 *
 * Each warp gives 16 rows of the left operand and holds 16 rows of the sums, laid out as in
 * cuda/mma.cuh. The right operand is in shared memory. Only code built for sm_90a has it. */
#ifndef HAMLET_CUDA_WGMMA_CUH
#define HAMLET_CUDA_WGMMA_CUH

#include "cuda/mma.cuh"

namespace wgmma
{

constexpr int columns = 128; /* of one product */

/* 8 columns of a right operand: [j][4 q + t] is the pair in column q from row 2 t + 8 j. */
using eight_columns = uint32_t[2][mma::warp_size];

constexpr uint64_t unit = 16; /* bytes, of the addresses in a description */

/* Tells the tensor cores of eight_columns that follow each other in shared memory. Adding 1 to a
 * description moves it on by a unit. */
__device__ inline uint64_t describe(const void *first)
{
    constexpr uint64_t across = sizeof(eight_columns) / unit, down = across / 2;
    return __cvta_generic_to_shared(first) / unit | down << 16 | across << 32;
}

/* Each writer of a right operand calls this, before the barrier. */
__device__ inline void publish()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/* A batch of products lies between begin() and commit(). */
__device__ inline void begin()
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ inline void commit()
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/* Waits for all but the last `pending` batches, whose registers must still be left alone. */
template <int pending> __device__ inline void wait()
{
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory");
}

/* Keeps the compiler from moving a use of the sums across this point. */
template <int N> __device__ inline void pin(mma::sums (&sums)[N])
{
#pragma unroll
    for (int i = 0; i < 4 * N; i++)
        asm volatile("" : "+f"(sums[i / 4].values[i % 4])::"memory");
}

__device__ inline void multiply_add(mma::sums *to, const uint4 &left, uint64_t right)
{
#define SUMS(n)                                                                                    \
    "+f"(to[n].values[0]), "+f"(to[n].values[1]), "+f"(to[n].values[2]), "+f"(to[n].values[3])
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 "
        "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15,"
        " %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31,"
        " %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47,"
        " %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "
        "{%64, %65, %66, %67}, %68, 1, 1, 1, 0;"
        : SUMS(0), SUMS(1), SUMS(2), SUMS(3), SUMS(4), SUMS(5), SUMS(6), SUMS(7), SUMS(8), SUMS(9),
          SUMS(10), SUMS(11), SUMS(12), SUMS(13), SUMS(14), SUMS(15)
        : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "l"(right));
#undef SUMS
}

} // namespace wgmma

#endif

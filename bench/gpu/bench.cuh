/* What the two halves of bench_textures_gpu share. Failures are thrown, and main() reports them. */
#ifndef HAMLET_BENCH_GPU_BENCH_CUH
#define HAMLET_BENCH_GPU_BENCH_CUH

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "cuda/lane.cuh"
#include "kernels/patch.h"

inline void check(cudaError_t status)
{
    if (status != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(status));
}

template <typename T> class device_array
{
public:
    explicit device_array(size_t count) : count(count), memory(nullptr, cudaFree)
    {
        T *data;
        check(cudaMalloc(&data, count * sizeof(T)));
        memory.reset(data);
        check(cudaMemset(data, 0, count * sizeof(T)));
        check(cudaDeviceSynchronize());
    }

    explicit device_array(const std::vector<T> &values) : device_array(values.size())
    {
        check(cudaMemcpy(get(), values.data(), count * sizeof(T), cudaMemcpyHostToDevice));
        check(cudaDeviceSynchronize());
    }

    T *get() const
    {
        return memory.get();
    }

    void save(const std::string &path) const
    {
        std::vector<T> values(count);
        check(cudaDeviceSynchronize());
        check(cudaMemcpy(values.data(), get(), count * sizeof(T), cudaMemcpyDeviceToHost));
        std::ofstream file(path, std::ios::binary);
        if (!file.write(reinterpret_cast<const char *>(values.data()), count * sizeof(T)).flush())
            throw std::runtime_error("cannot write " + path);
    }

private:
    size_t count;
    std::unique_ptr<T, decltype(&cudaFree)> memory;
};

/* By the wall clock, until the GPU is idle: the launches count. */
template <typename Work> double time_once(Work work)
{
    const auto start = std::chrono::steady_clock::now();
    work();
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    const auto taken = std::chrono::steady_clock::now() - start;
    return std::chrono::duration<double, std::milli>(taken).count();
}

/* The median of `runs`, after one more to warm up. */
template <typename Work> double time_median(int runs, Work work)
{
    time_once(work);
    std::vector<double> times(runs);
    for (double &time : times)
        time = time_once(work);
    std::sort(times.begin(), times.end());
    return times[runs / 2];
}

inline void report(const std::string &name, double milliseconds)
{
    printf("%s %.4f\n", name.c_str(), milliseconds);
}

/* Times the paper's ways to filter a square resident patch, and saves their words in `folder`. */
void run_paper_steps(const hm_patch &patch, const std::vector<float> &codebook,
                     const std::string &folder);

#endif

// How the threads of a launch share a box of cells, and add up their parts of the budget.
#pragma once

#include "core/kernels/gpu/sizes.hpp"
#include "core/scheme/boundary_conditions/sides.hpp"

namespace sim::gpu {

constexpr unsigned whole_warp = 0xffffffffU;

__device__ __forceinline__ int thread_rank() { return static_cast<int>(threadIdx.y * blockDim.x + threadIdx.x); }

__device__ __forceinline__ int block_rank() {
    return static_cast<int>((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x);
}

template <class Visit> __device__ __forceinline__ void each_cell(const Box& box, Visit visit) {
    const Cell start{box.begin.x + static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x),
                     box.begin.y + static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y),
                     box.begin.z + static_cast<int>(blockIdx.z)};
    // Each loop goes round only a few times, and unrolling it would cost registers.
#pragma unroll 1
    for (int z = start.z; z < box.end.z; z += static_cast<int>(gridDim.z))
#pragma unroll 1
        for (int y = start.y; y < box.end.y; y += static_cast<int>(gridDim.y * blockDim.y))
#pragma unroll 1
            for (int x = start.x; x < box.end.x; x += static_cast<int>(gridDim.x * blockDim.x)) visit(Cell{x, y, z});
}

/// Serves one row of blocks that all run at once; see `Kernel::blocks`. The warps take patches in turn, which are
/// `width` cells wide, and move their places in each round. So each gets its share of the cells that take long.
template <class Visit> __device__ __forceinline__ void each_cell_in_turn(const Box& box, int width, Visit visit) {
    constexpr unsigned shift = 37; // a prime, so that no warp stays in one column of patches
    while (width >= 2 * box.size(0)) width /= 2;
    const int lane = thread_rank() % warp_size, height = warp_size / width;
    const unsigned warps = gridDim.x * blockDim.x / warp_size, across = (box.size(0) + width - 1) / width,
                   rows = (box.size(1) + height - 1) / height, patches = across * rows * box.size(2);
    unsigned place = (blockIdx.x * blockDim.x + threadIdx.x) / warp_size;
#pragma unroll 1
    for (unsigned first = 0; first < patches; first += warps, place = (place + shift) % warps) {
        const unsigned row = (first + place) / across, layer = row / rows;
        const Cell at{box.begin.x + static_cast<int>(first + place - row * across) * width + lane % width,
                      box.begin.y + static_cast<int>(row - layer * rows) * height + lane / width,
                      box.begin.z + static_cast<int>(layer)};
        if (box.holds(at)) visit(at);
        __syncwarp();
    }
}

/// Adds the values of all threads of a block to `total`, in a fixed order. Every thread must call it.
__device__ inline void book(double& total, double value) {
    __shared__ double of_warp[warp_size];
    if (__syncthreads_or(static_cast<int>(value != 0)) == 0) return;
    for (int distance = warp_size / 2; distance > 0; distance /= 2)
        value += __shfl_down_sync(whole_warp, value, distance);
    if (thread_rank() % warp_size == 0) of_warp[thread_rank() / warp_size] = value;
    __syncthreads();
    if (thread_rank() != 0) return;
#pragma unroll 1
    for (unsigned warp = 1; warp < blockDim.x * blockDim.y / warp_size; ++warp) value += of_warp[warp];
    atomicAdd(&total, value); // there is one writer, but an atomic add need not wait for the old value
}

__device__ __forceinline__ void book(double* sums, const Crossed& crossed) {
    crossed.book(sums, [](double& sum, double value) { book(sum, value); });
}

} // namespace sim::gpu

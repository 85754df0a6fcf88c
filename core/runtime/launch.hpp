// Runs a function of a cell on either device. A file that includes this is compiled by nvcc where there is CUDA.
#pragma once

#include "core/cpu/cells.hpp"
#include "core/runtime/device.hpp"

#ifdef __CUDACC__
#include "core/gpu/threads.cuh"
#endif

namespace sim {
namespace detail {

template <class Work> struct Reduction {
    Work work;
    typename Work::Result* results;
};

/// Joins the parts of a reduction.
template <class Joined> struct Join {
    using Result = Joined;
    const Result* parts;

    SIM_POINT void operator()(Result& result, Cell at) const { result.merge(parts[at.x]); }
};

template <class Work> void each_on_cpu(const void* arguments, const Box& box, int /*slot*/) {
    const Work work = *static_cast<const Work*>(arguments);
    cpu::each_cell(box, work);
}

template <class Work> void reduce_on_cpu(const void* arguments, const Box& box, int slot) {
    const auto reduction = *static_cast<const Reduction<Work>*>(arguments);
    typename Work::Result result;
    if constexpr (requires { reduction.work.add_row(result, box.begin, 1); })
        cpu::each_row(box, [&](Cell first, int count) { reduction.work.add_row(result, first, count); });
    else
        cpu::each_cell(box, [&](Cell at) { reduction.work(result, at); });
    reduction.results[slot] = result;
}

#ifdef __CUDACC__
template <class Work> __global__ void each_on_gpu(const __grid_constant__ Work work, const Box box) {
    gpu::each_cell(box, [&](Cell at) { work(at); });
}

template <class Work> __global__ void reduce_on_gpu(const __grid_constant__ Reduction<Work> reduction, const Box box) {
    using Result = typename Work::Result;
    __shared__ alignas(Result) unsigned char room[gpu::block_size * sizeof(Result)];
    auto* results = reinterpret_cast<Result*>(room);
    Result result;
    gpu::each_cell(box, [&](Cell at) { reduction.work(result, at); });
    const int thread = gpu::thread_rank();
    results[thread] = result;
    for (int distance = gpu::block_size / 2; distance > 0; distance /= 2) {
        __syncthreads();
        if (thread < distance) results[thread].merge(results[thread + distance]);
    }
    if (thread == 0) reduction.results[gpu::block_rank()] = results[0];
}
#define SIM_ON_GPU(kernel) reinterpret_cast<const void*>(&(kernel))
#else
#define SIM_ON_GPU(kernel) nullptr
#endif

/// Returns how many parts it has written.
template <class Work>
int reduce_to_slots(Device& device, const Box& box, const Work& work, typename Work::Result* parts) {
    const Reduction<Work> reduction{work, parts};
    device.launch({&reduce_on_cpu<Work>, SIM_ON_GPU(reduce_on_gpu<Work>)}, &reduction, box);
    return device.slots(box);
}

} // namespace detail

/// Calls `work(cell)` for each cell of a box.
template <class Work> void launch(Device& device, const Box& box, const Work& work) {
    device.launch({&detail::each_on_cpu<Work>, SIM_ON_GPU(detail::each_on_gpu<Work>)}, &work, box);
}

/// Calls `work(result, cell)` for each cell, and joins the results with `merge`, in a fixed order.
template <class Work> typename Work::Result reduce(Device& device, const Box& box, const Work& work) {
    using Result = typename Work::Result;
    static_assert(sizeof(Result) <= Device::slot_bytes);
    auto* parts = static_cast<Result*>(device.partial_results());
    int count = detail::reduce_to_slots(device, box, work, parts);
    if (count > Device::few_slots) { // the bus would take longer than the work
        Result* fewer = parts + count;
        count = detail::reduce_to_slots(device, {{0, 0, 0}, {count, 1, 1}}, detail::Join<Result>{parts}, fewer);
        parts = fewer;
    }
    Result total;
    for (const Result& part : device.download<Result>(parts, static_cast<std::size_t>(count))) total.merge(part);
    return total;
}

} // namespace sim

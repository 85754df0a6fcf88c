// Runs a function of a cell on either device. A file that includes this is compiled by nvcc where there is CUDA.
#pragma once

#include "core/base/cell_loops.hpp"
#include "core/device/device.hpp"
#include "core/kernels/cpu/vector_widths.hpp"
#include "core/scheme/boundary_conditions/wall_fluxes.hpp"

#ifdef __CUDACC__
#include "core/kernels/gpu/threads.cuh"
#endif

namespace sim {
namespace detail {

template <class Work> struct Reduction {
    Work work;
    typename Work::Result* results;
};

template <class Work> struct Booking {
    Work work;
    Pass pass;
    int species;

    /// On a GPU, every thread of the block calls this.
    SIM_POINT void book(int slot, const Entries& entries) const {
        entries.book(pass, slot, species, [](double& sum, double value) {
#ifdef __CUDA_ARCH__
            gpu::book(sum, value);
#else
            sum += value;
#endif
        });
    }
};

/// Merges the partial results of a reduction.
template <class Joined> struct Join {
    using Result = Joined;
    const Result* parts;

    SIM_POINT void operator()(Result& result, Cell at) const { result.merge(parts[at.x]); }
};

/// Work that has a member type `Vectorised` is compiled for each width of vectors. No cell may read what another
/// writes.
template <class Work> struct InVectors {
    static void run(const Work& original, const Box& box, int /*slot*/) {
        const Work work = original; // no store can alias this copy
        cpu::each_row(box, [&](Cell first, int count) {
            if constexpr (requires { work.run_row(first, count); }) {
                work.run_row(first, count);
            } else {
                SIM_INDEPENDENT
                for (int x = first.x; x < first.x + count; ++x) work(Cell{x, first.y, first.z});
            }
        });
    }
};

template <class Work> void each_on_cpu(const void* arguments, const Box& box, int /*slot*/) {
    const Work work = *static_cast<const Work*>(arguments);
    if constexpr (requires { typename Work::Vectorised; })
        cpu::run_vectorised<InVectors<Work>, Work>(arguments, box, 0);
    else if constexpr (requires { work.run_row(box.begin, 1); })
        cpu::each_row(box, [&](Cell first, int count) { work.run_row(first, count); });
    else
        cpu::each_cell(box, work);
}

template <class Work> struct Reducing {
    static void run(const Reduction<Work>& original, const Box& box, int slot) {
        const Work work = original.work;
        typename Work::Result result;
        if constexpr (requires { work.add_row(result, box.begin, 1); })
            cpu::each_row(box, [&](Cell first, int count) { work.add_row(result, first, count); });
        else
            cpu::each_cell(box, [&](Cell at) { work(result, at); });
        original.results[slot] = result;
    }
};

template <class Work> void reduce_on_cpu(const void* arguments, const Box& box, int slot) {
    if constexpr (requires { typename Work::Vectorised; })
        cpu::run_vectorised<Reducing<Work>, Reduction<Work>>(arguments, box, slot);
    else
        Reducing<Work>::run(*static_cast<const Reduction<Work>*>(arguments), box, slot);
}

template <class Work> void book_on_cpu(const void* arguments, const Box& box, int slot) {
    const auto booking = *static_cast<const Booking<Work>*>(arguments);
    Entries entries;
    cpu::each_cell(box, [&](Cell at) { booking.work(booking.pass, booking.species, at, entries); });
    booking.book(slot, entries);
}

#ifdef __CUDACC__

/// Work that mostly waits for memory may say how many blocks must fit on a multiprocessor, which limits its registers.
/// The functions that it calls without inlining them must then be `static`.
template <class Work> constexpr int blocks_at_once = 0;
template <class Work>
    requires requires { Work::blocks_at_once; }
constexpr int blocks_at_once<Work> = Work::blocks_at_once;

template <class Work>
__global__ void __launch_bounds__(gpu::block_size, blocks_at_once<Work>)
    book_on_gpu(const __grid_constant__ Booking<Work> booking, const Box box) {
    Entries entries;
    gpu::each_cell(box, [&](Cell at) { booking.work(booking.pass, booking.species, at, entries); });
    booking.book(gpu::block_rank(), entries);
}

template <class Work>
__global__ void __launch_bounds__(gpu::block_size, blocks_at_once<Work>)
    each_on_gpu(const __grid_constant__ Work work, const Box box) {
    gpu::each_cell(box, [&](Cell at) { work(at); });
}

template <class Work>
__global__ void __launch_bounds__(gpu::block_size, blocks_at_once<Work>)
    reduce_on_gpu(const __grid_constant__ Reduction<Work> reduction, const Box box) {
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
#define SIM_ON_GPU(kernel) reinterpret_cast<const void*>(&(kernel)), SIM_RUNTIME
#else
#define SIM_ON_GPU(kernel) nullptr, SIM_RUNTIME
#endif

/// Reduces a box to one partial result for each slot, and returns their number.
template <class Work>
int reduce_to_slots(Device& device, const Box& box, const Work& work, typename Work::Result* parts) {
    const Reduction<Work> reduction{work, parts};
    device.launch({&reduce_on_cpu<Work>, SIM_ON_GPU(reduce_on_gpu<Work>)}, &reduction, box);
    return device.slots(box, 1);
}

} // namespace detail

/// Calls `work(cell)` for each cell of a box. The CPU calls `work.run_row(first, count)` instead, if there is one.
template <class Work> void launch(Device& device, const Box& box, const Work& work, int cells_in_a_call = 1) {
    device.launch({&detail::each_on_cpu<Work>, SIM_ON_GPU(detail::each_on_gpu<Work>), cells_in_a_call}, &work, box);
}

/// Calls `work(pass, species, cell, entries)` for each cell, and adds the entries to the budget.
template <class Work>
void launch_booking(Device& device, const Box& box, const Pass& pass, int species, const Work& work,
                    int cells_in_a_call = 1) {
    const detail::Booking<Work> booking{work, pass, species};
    device.launch({&detail::book_on_cpu<Work>, SIM_ON_GPU(detail::book_on_gpu<Work>), cells_in_a_call}, &booking, box);
}

/// The same on the calling thread of a CPU, which books into its own slot.
template <class Work> void book_in_a_tile(const Box& box, int slot, const Pass& pass, int species, const Work& work) {
    const detail::Booking<Work> booking{work, pass, species};
    detail::book_on_cpu<Work>(&booking, box, slot);
}

/// Calls `work(result, cell)` for each cell, and joins the results with `merge`, in a fixed order.
template <class Work> typename Work::Result reduce(Device& device, const Box& box, const Work& work) {
    using Result = typename Work::Result;
    static_assert(sizeof(Result) <= Device::slot_bytes);
    if (box.count() == 0) return {};
    auto* parts = static_cast<Result*>(device.partial_results());
    int count = detail::reduce_to_slots(device, box, work, parts);
    if (count > Device::few_slots) { // downloading them all would take longer than merging them on the device
        Result* fewer = parts + count;
        count = detail::reduce_to_slots(device, {{0, 0, 0}, {count, 1, 1}}, detail::Join<Result>{parts}, fewer);
        parts = fewer;
    }
    Result total;
    for (const Result& part : device.download<Result>(parts, static_cast<std::size_t>(count))) total.merge(part);
    return total;
}

} // namespace sim

// The GPU's kernels for the nonlinear terms. NVRTC compiles them when the run starts.
#pragma once

#include "core/kernels/gpu/threads.cuh"
#include "core/scheme/sorption.hpp"

namespace sim::gpu {

template <class Terms> __device__ __forceinline__ void advance_nonlinear(const NonlinearPass& own, const Box& box) {
    const Box inner = inner_cells<Terms>(own.pass.domain);
    const auto most = most_strain<typename Terms::Real>(own.pass.clock);
    NonlinearSums<Terms> sums;
    each_cell(box, [&](Cell at) {
        const Changes<Terms> changes = inner.holds(at) ? sim::advance_nonlinear<Terms, true>(own, at)
                                                       : sim::advance_nonlinear<Terms, false>(own, at);
        for (int n = 0; n < Terms::count; ++n)
            if (changes.strain[n] > most)
                report(own.pass, ErrorCode::unstable, Terms::species(n), at, own.pass.clock.time());
        for (int n = 0; changes.books && n < Terms::count; ++n) sums.add(own, n, changes.entered[n], changes.made[n]);
    });
    sums.book(own.pass, block_rank(), [](double& sum, double value) { book(sum, value); });
}

template <class Terms> __device__ __forceinline__ void write_bounds(const NonlinearPass& own, const Box& box) {
    const Box inner = inner_cells<Terms>(own.pass.domain);
    with_bound<Terms>(own.bound, [&]<int Which>() {
        each_cell(box, [&](Cell at) {
            if (inner.holds(at))
                write_bound<Terms, Which, true>(own.pass, at);
            else
                write_bound<Terms, Which, false>(own.pass, at);
        });
    });
}

} // namespace sim::gpu

#define SIM_SORPTION_KERNELS(Terms)                                                                                    \
    extern "C" __global__ void __launch_bounds__(sim::gpu::block_size)                                                 \
        sim_sorb(const __grid_constant__ sim::SorptionPass own, const sim::Box box) {                                  \
        sim::gpu::each_cell(box, [&](sim::Cell at) { sim::sorb_one_species<Terms>(own, at); });                        \
    }

#define SIM_NONLINEAR_KERNELS(Terms)                                                                                   \
    extern "C" __global__ void __launch_bounds__(sim::gpu::block_size)                                                 \
        sim_nonlinear(const __grid_constant__ sim::NonlinearPass own, const sim::Box box) {                            \
        sim::gpu::advance_nonlinear<Terms>(own, box);                                                                  \
    }                                                                                                                  \
    extern "C" __global__ void __launch_bounds__(sim::gpu::block_size)                                                 \
        sim_bound(const __grid_constant__ sim::NonlinearPass own, const sim::Box box) {                                \
        sim::gpu::write_bounds<Terms>(own, box);                                                                       \
    }

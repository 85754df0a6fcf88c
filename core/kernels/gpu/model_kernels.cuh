// The GPU kernels that contain a run's formulas and reactions. NVRTC compiles them when the run starts.
#pragma once

#include "core/kernels/gpu/readers.cuh"
#include "core/scheme/leaves.hpp"
#include "core/scheme/react.hpp"

namespace sim::gpu {

template <class Model> __device__ __forceinline__ void fill(const Fill& fill, const Box& box) {
    each_cell(box, [&](Cell at) { fill_cell<Model>(fill, at); });
}

/// Whether the local stage needs few registers, so that many threads can hide the latency of memory.
template <class Model> constexpr bool is_light = Model::species <= 4 && !Model::Integrator::adaptive;

/// Cheap reactions are limited by memory latency, so each thread loads four cells at once. The loop rotates them
/// through index 0, which keeps them in registers without unrolling it.
template <class Model>
__device__ __forceinline__ void react_by_columns(const Pass& pass, const Box& box, LocalSums<Model>& sums) {
    using Real = typename Model::Real;
    constexpr int Count = Model::species;
    each_column(box, [&](const Box& /*tile*/, const Column& column) {
        if (column.count <= 0) return;
        Four<Real> values[Count];
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) values[s] = read_column<Real, Model::textured>(pass.from[s], column);
#pragma unroll 1
        for (int n = 0; n < 4; ++n) {
            Reacted<Model> cell{};
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) cell.c[s] = values[s][0];
            if (n < column.count) react_and_book(pass, column.cell(n), cell, sums);
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) values[s] = {{values[s][1], values[s][2], values[s][3], cell.c[s]}};
        }
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s)
            if (is_written<Model>(s)) write_column<Real, Model::textured>(pass.to[s], column, values[s]);
    });
}

template <class Model> __device__ __forceinline__ void react(const Pass& pass, const Box& box) {
    constexpr int Count = Model::species;
    LocalSums<Model> sums;
    if constexpr (is_light<Model> && !Model::has_statistics)
        react_by_columns<Model>(pass, box, sums);
    else
        each_cell(box, [&](Cell at) { react_in_store<Model>(pass, at, sums); });
    SIM_EACH_SPECIES
    for (int s = 0; s < Count; ++s) {
        book(pass.sums_of(block_rank(), s)[term_reaction], sums.reaction[s]);
        book(pass.sums_of(block_rank(), s)[term_sources], sums.sources[s]);
    }
}

} // namespace sim::gpu

#define SIM_MODEL_KERNELS(Model)                                                                                       \
    extern "C" __global__ void __launch_bounds__(sim::gpu::block_size)                                                 \
        sim_fill(const __grid_constant__ sim::Fill fill, const sim::Box box) {                                         \
        sim::gpu::fill<Model>(fill, box);                                                                              \
    }                                                                                                                  \
    extern "C" __global__ void __launch_bounds__(sim::gpu::block_size,                                                 \
                                                 sim::gpu::is_light<Model> ? (Model::has_statistics ? 4 : 2) : 1)      \
        sim_react(const __grid_constant__ sim::Pass pass, const sim::Box box) {                                        \
        sim::gpu::react<Model>(pass, box);                                                                             \
    }

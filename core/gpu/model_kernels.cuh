// The GPU's kernels that hold a run's formulas. NVRTC compiles them when the run starts.
#pragma once

#include "core/gpu/threads.cuh"
#include "core/scheme/leaves.hpp"
#include "core/scheme/react.hpp"

namespace sim::gpu {

template <class Model> __device__ __forceinline__ void fill(const Fill& fill, const Box& box) {
    each_cell(box, [&](Cell at) { fill_cell<Model>(fill, at); });
}

template <class Model> __device__ __forceinline__ void react(const Pass& pass, const Box& box) {
    constexpr int Count = Model::species;
    LocalTally<Model> tally;
    const auto run = [&](const Store* from, const Store* to) {
        each_cell(box, [&](Cell at) { react_in_store<Model, Model::textured>(pass, from, to, at, tally); });
    };
    if constexpr (Count <= 4) { // in registers, where no write to the state can touch them
        Store from[Count], to[Count];
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) {
            from[s] = pass.from[s];
            to[s] = pass.to[s];
        }
        run(from, to);
    } else {
        run(pass.from, pass.to);
    }
    SIM_EACH_SPECIES
    for (int s = 0; s < Count; ++s) {
        book(pass.tally(block_rank(), s)[term_reaction], tally.reaction[s]);
        book(pass.tally(block_rank(), s)[term_sources], tally.sources[s]);
    }
}

} // namespace sim::gpu

#define SIM_MODEL_KERNELS(Model)                                                                                       \
    extern "C" __global__ void __launch_bounds__(sim::gpu::block_size)                                                 \
        sim_fill(const __grid_constant__ sim::Fill fill, const sim::Box box) {                                         \
        sim::gpu::fill<Model>(fill, box);                                                                              \
    }                                                                                                                  \
    extern "C" __global__ void __launch_bounds__(sim::gpu::block_size)                                                 \
        sim_react(const __grid_constant__ sim::Pass pass, const sim::Box box) {                                        \
        sim::gpu::react<Model>(pass, box);                                                                             \
    }

// The GPU kernel that contains a run's reactions, sources and statistics. NVRTC compiles it when the run starts.
#pragma once

#include "core/kernels/gpu/quick_cells.cuh"
#include "core/kernels/gpu/readers.cuh"
#include "core/scheme/leaves.hpp"

namespace sim::gpu {

template <class Model> __device__ __noinline__ void react_singly(const Pass& pass, Cell at, LocalSums<Model>& sums) {
    react_in_store<Model>(pass, at, sums);
}

/// Light reactions are limited by the memory, so each thread loads four cells at once. Those that have a source, or
/// for which a quick step does not do, are then taken singly.
template <class Model>
__device__ __forceinline__ void react_by_columns(const Pass& pass, const Box& box, LocalSums<Model>& sums) {
    using Real = typename Model::Real;
    constexpr int Count = Model::species;
    const bool observes = Model::has_statistics && pass.statistics != nullptr;
    StatisticsTable<Model> statistics;
    statistics.copy(pass);
    LocalSums<Model> of_single_cells; // apart, since the call keeps these in memory
    each_cell_in_turn(box.with(1, 0, (box.size(1) + 3) / 4), warp_size, [&](Cell place) {
        const Cell first = place.with(1, box.begin.y + 4 * place.y);
        const Column column{first, min(4, box.end.y - first.y)};
        Four<Real> values[Count];
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) values[s] = read_column<Real, Model::textured>(pass.from[s], column);
        unsigned fluid = 0, single = 0; // these have a bit for each cell
        SIM_EACH_OF_COLUMN {
            const bool may_be_fed =
                Model::has_sources && n < column.count && row_has_sources(pass.sources, column.cell(n));
            single |= may_be_fed || pass.releasing ? 1U << n : 0;
            fluid |= n < column.count && is_fluid(values[0][n]) ? 1U << n : 0;
        }
        if (fluid == 0 && !Model::textured) return;
        if (Model::has_sources && single != 0 && !pass.releasing) {
#pragma unroll 1
            for (int n = 0; n < column.count; ++n)
                single &= has_source<Real>(pass.sources, column.cell(n)) ? ~0U : ~(1U << n);
        }

        Observer<Model> observers[4];
        if (observes) SIM_EACH_OF_COLUMN observers[n].recall(statistics.of_species, column.cell(n));
        Four<Real> volumes[Count];
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) volumes[s] = column.load<Real>(volume_of<Model>(pass, s));
        SIM_EACH_OF_COLUMN {
            Reacted<Model> before{};
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) before.c[s] = values[s][n];
            const bool matters = ((fluid & ~single) >> n & 1U) != 0;
            const Cell at = n < column.count ? column.cell(n) : column.first;
            const QuickCell<Model> cell(pass, pass.clock, pass.clock.own_step(), at, before, matters, observes);
            bool is_kept = matters && cell.is_accurate;
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) is_kept &= is_finite(cell.whole.c[s]);
            single |= is_kept ? 0 : 1U << n;
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) {
                if (!Model::has_rate(s)) continue;
                values[s][n] = is_kept ? cell.whole.c[s] : values[s][n];
                sums.reaction[s] += is_kept ? cell.whole.reaction[s] * volumes[s][n] : 0;
            }
            if (observes && is_kept) observers[n].observe(statistics.of_species, pass.clock, at, cell.observable);
        }
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s)
            if (Model::textured || Model::has_rate(s))
                write_column<Real, Model::textured>(pass.to[s], column, values[s]);
#pragma unroll 1
        for (single &= fluid; single != 0; single &= single - 1)
            react_singly(pass, column.cell(__ffs(static_cast<int>(single)) - 1), of_single_cells);
    });
    SIM_EACH_SPECIES
    for (int s = 0; s < Count; ++s) {
        sums.reaction[s] += of_single_cells.reaction[s];
        sums.sources[s] = of_single_cells.sources[s];
    }
}

template <class Model> __device__ __forceinline__ void react(const Pass& pass, const Box& box) {
    constexpr int Count = Model::species;
    LocalSums<Model> sums;
    if constexpr (Model::is_light)
        react_by_columns<Model>(pass, box, sums);
    else // a warp waits for its slowest cell, and those of a compact patch are more alike
        each_cell_in_turn(box, box.size(1) >= 16 && Model::expects_substeps ? 4 : warp_size,
                          [&](Cell at) { react_in_store<Model>(pass, at, sums); });
#pragma unroll(Model::is_light ? Count : 1)
    for (int s = 0; s < Count; ++s) {
        book(pass.sums_of(block_rank(), s)[term_reaction], sums.reaction[s]);
        if (Model::has_sources) book(pass.sums_of(block_rank(), s)[term_sources], sums.sources[s]);
    }
}

} // namespace sim::gpu

#define SIM_LOCAL_KERNEL(Model)                                                                                        \
    extern "C" __global__ void __launch_bounds__(sim::gpu::small_block_size, Model::is_light ? 4 : 2)                  \
        sim_react(const __grid_constant__ sim::Pass pass, const sim::Box box) {                                        \
        sim::gpu::react<Model>(pass, box);                                                                             \
    }

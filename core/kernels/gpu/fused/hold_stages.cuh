// The stages of core/runtime/holds.hpp in the fused kernel. No source is within reach of a lean tile.
#pragma once

#include "core/kernels/gpu/fused/stages.cuh"

namespace sim::gpu {

/// `Lag` is how many layers the stages up to the `RestoreHeldStage` fall behind.
template <class Plan, bool Edges, int Lag> class NoteHeldStage {
public:
    static constexpr Cell reach{0, 0, 0};
    __device__ static constexpr Streams streams() { return {}; }

    __device__ void advance(Worker<Plan, Edges>& /*worker*/, Layer<Plan>& layer, Cell /*still_to_reach*/) {
        if constexpr (Edges) SIM_EACH_THAT_MOVES layer.noted[s] = past_[s].push(layer.c[s]);
    }

private:
    Recent<Plan, Lag + 1> past_[Plan::batch];
};

template <class Real> __device__ __noinline__ const SourceTerm* hold_apart(const Pass& pass, int species, Cell at) {
    return hold_of<Real>(pass.sources, species, at);
}

template <class Plan, bool Edges> class RestoreHeldStage {
    using Real = typename Plan::Real;

public:
    static constexpr Cell reach{0, 0, 0};
    __device__ static constexpr Streams streams() { return {}; }

    __device__ void advance(Worker<Plan, Edges>& worker, Layer<Plan>& layer, Cell still_to_reach) {
        const Team<Plan>& team = worker.team;
        const Pass& pass = worker.pass;
        SIM_EACH_CELL {
            const Cell at = team.position(cell, layer.index);
            if (!Edges || !team.template covers<true>(cell, layer.index, still_to_reach) ||
                !is_fluid(layer.c[Plan::first_mobile][cell]) || !row_has_sources(pass.sources, at))
                continue;
            SIM_EACH_THAT_MOVES {
                const int species = worker.fused.first_species + s;
                const SourceTerm* hold = Plan::restores(species) ? hold_apart<Real>(pass, species, at) : nullptr;
                if (hold == nullptr) continue;
                const Real held = layer.noted[s][cell];
                if (team.template covers<true>(cell, layer.index))
                    worker.sources[s] += restored_mass(pass, *hold, at, held, layer.c[s][cell]);
                layer.c[s][cell] = held;
            }
        }
    }
};

} // namespace sim::gpu

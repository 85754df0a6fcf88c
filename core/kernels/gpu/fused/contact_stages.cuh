// Wells and wall fluxes as stages of the fused kernel. They act in the few cells that `Fused::marks` names, and those
// are out of reach of a lean tile. Tiles overlap, so only the one that owns a cell books its change.
#pragma once

#include "core/kernels/gpu/fused/stages.cuh"

namespace sim::gpu {

template <class Plan, class Real>
__device__ __noinline__ Real balance_apart(const Pass& pass, const Contacts& contacts, int s, int n, Real c,
                                           Entries* entries) {
    return balanced<Real, Plan::has_wells, Plan::closes>(pass, s, contacts.fluids[s], contacts.openings, n, c, entries);
}

template <class Real>
__device__ __noinline__ Real add_wall_fluxes_apart(const Pass& pass, int s, Cell at, Real before, Real c,
                                                   Entries* entries) {
    return pass.transport[s].wall_fluxes == nullptr ? c : with_wall_fluxes<Real>(pass, s, at, before, c, entries);
}

__device__ __noinline__ inline void book_apart(double& sum, double value) { book(sum, value); }

/// All threads of the team must call this.
__device__ __noinline__ inline void book_contacts(const Pass& pass, int s, const Entries& entries) {
    entries.book(pass, static_cast<int>(blockIdx.x), s, [](double& sum, double value) { book_apart(sum, value); });
}

/// The balance stage if `Balances` is set, and otherwise the wall fluxes.
template <class Plan, bool Edges, bool Balances> class ContactStage {
    using Real = typename Plan::Real;

public:
    static constexpr Cell reach{0, 0, 0};
    __device__ static constexpr Streams streams() { return {}; }

    __device__ void advance(Worker<Plan, Edges>& worker, Layer<Plan>& layer, Cell still_to_reach) {
        const Team<Plan>& team = worker.team;
        int marks[Plan::width * Plan::rows];
        if constexpr (Edges) team.template prefetch<Plan::full_shape, int>(worker.fused.marks, layer.index);
        SIM_EACH_CELL
            marks[cell] = Edges ? *team.template address<Plan::full_shape, int>(worker.fused.marks,
                                                                                team.position(cell, layer.index))
                                : 0;
        SIM_EACH_CELL {
            const bool acts = Balances ? opening_of(marks[cell]) >= 0 : has_a_diffusive_flux(marks[cell]);
            if (!Edges || !acts || !team.template covers<true>(cell, layer.index, still_to_reach)) continue;
            SIM_EACH_THAT_MOVES {
                Entries* entries = team.template covers<true>(cell, layer.index) ? worker.of_contacts + s : nullptr;
                Real& c = layer.c[s][cell];
                if constexpr (Balances)
                    c = balance_apart<Plan>(worker.pass, *worker.fused.contacts, s, opening_of(marks[cell]), c,
                                            entries);
                else
                    c = add_wall_fluxes_apart(worker.pass, s, team.position(cell, layer.index),
                                              layer.undiffused[s][cell], c, entries);
            }
        }
    }
};

} // namespace sim::gpu

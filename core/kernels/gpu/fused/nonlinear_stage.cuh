// The nonlinear terms in the fused kernel. Each stage of their Runge-Kutta method is a stage of the pipeline.
#pragma once

#include "core/kernels/gpu/fused/stages.cuh"
#include "core/scheme/nonlinear.hpp"

namespace sim::gpu {

template <class Plan, bool Edges, int Step, int Substage> class NonlinearStage {
    using Terms = typename Plan::Terms;
    using Real = typename Plan::Real;
    static constexpr int march = Team<Plan>::march, across = Team<Plan>::across, radius = Terms::reach;
    static constexpr int lag = Team<Plan>::marches ? radius : 0, aside = Team<Plan>::has_rows ? radius : 0;
    /// The last layers of a species, shifted by each number of rows that the terms reach.
    using Layers = Recent<Plan, 2 * lag + 1>[2 * aside + 1];

    /// Reads the cells round one of a thread's own. The whole warp must do so together.
    struct Around {
        const Worker<Plan, Edges>& worker;
        const Layers* layers; ///< by species
        int cell, layer, layers_up;

        __device__ Real species(int which, Cell away) const {
            return Team<Plan>::beside(layers[which][aside + away[across]].patches[lag + layers_up + away[march]], cell,
                                      away.x);
        }
        __device__ Real array(int which, Cell away, bool /*varies_along_x*/) const {
            const Cell at = worker.team.position_near(cell, layer + layers_up, away);
            return steady(worker.pass.inputs.arrays[which].template address<Real>(at));
        }
    };

public:
    static constexpr bool begins_idle = true;
    static constexpr Cell reach{radius, Plan::dimensions > 1 ? radius : 0, Plan::dimensions > 2 ? radius : 0};
    __device__ static constexpr Streams streams() { return {}; }

    __device__ void begin(const Worker<Plan, Edges>& worker) { most_ = most_strain<Real>(worker.clock(Step)); }

    __device__ void advance(Worker<Plan, Edges>& worker, Layer<Plan>& layer, Cell /*still_to_reach*/) {
        layer.index -= lag;
        SIM_EACH_THAT_MOVES {
            Patch<Plan> shifted[2 * aside + 1] = {layer.c[s]};
            if constexpr (aside > 0) worker.team.template gather<across, aside, aside>(layer.c[s], shifted);
            SIM_UNROLL
            for (int row = 0; row <= 2 * aside; ++row) layers_[s][row].push(shifted[row]);
            layer.c[s] = layers_[s][aside].patches[lag];
            layer.start[s] = Substage == 0 ? layer.c[s] : starts_[s].push(layer.start[s]);
        }
        FacesOfACell<Terms> faces[Plan::width * Plan::rows];
        work_out<0>(worker, layer.index, along_x_, faces);
        if constexpr (Plan::dimensions > 1) work_out<1>(worker, layer.index, along_y_, faces);
        if constexpr (Plan::dimensions > 2) work_out<2>(worker, layer.index, along_z_, faces);

        const Clock clock = worker.clock(Step);
        constexpr RungeKuttaStage stage = runge_kutta_stage(Terms::stages, Substage);
        const double seconds = stage.weight * clock.step();
        SIM_EACH_CELL {
            const Changes<Terms> changes =
                changes_of<Terms, !Edges>(Around{worker, layers_, cell, layer.index, 0}, faces[cell], clock);
            const bool is_own = worker.team.template covers<Edges>(cell, layer.index);
            SIM_UNROLL
            for (int n = 0; n < Terms::count; ++n) {
                const int s = Terms::species(n);
                layer.c[s][cell] =
                    after_a_stage<Terms>(layer.c[s][cell], layer.start[s][cell], changes.rate[n], stage.share, clock);
                worker.is_strained[s] |= is_own && changes.strain[n] > most_;
                if (!changes.books) continue;
                if constexpr (Edges) worker.crossed[s].add(is_own ? seconds * changes.entered[n] : 0);
                worker.reaction[s] += is_own ? seconds * changes.made[n] : 0;
            }
        }
    }

private:
    /// A thread works out one face of each cell, and has the other from a neighbour or from the last layer.
    template <int Axis>
    __device__ void work_out(Worker<Plan, Edges>& worker, int layer, Faces<Plan, Axis>* both,
                             FacesOfACell<Terms>* faces) {
        Real fresh[Plan::width * Plan::rows][Terms::values_of_a_face] = {};
        SIM_EACH_CELL
            Terms::template on_face<Axis, !Edges>(Around{worker, layers_, cell, layer, Axis == march ? 1 : 0},
                                                  worker.clock(Step), fresh[cell]);
        SIM_UNROLL
        for (int k = 0; k < Terms::values_of_a_face; ++k) {
            Patch<Plan> computed;
            SIM_EACH_CELL computed[cell] = fresh[cell][k];
            both[k].take(worker.team, computed);
            SIM_EACH_CELL {
                faces[cell].values[Axis][0][k] = both[k].lower(cell);
                faces[cell].values[Axis][1][k] = both[k].upper(cell);
            }
        }
    }

    Real most_ = 0;
    Layers layers_[Plan::batch];
    Recent<Plan, lag + 1> starts_[Plan::batch];
    Faces<Plan, 0> along_x_[Terms::values_of_a_face];
    Faces<Plan, 1> along_y_[Terms::values_of_a_face];
    Faces<Plan, 2> along_z_[Terms::values_of_a_face];
};

} // namespace sim::gpu

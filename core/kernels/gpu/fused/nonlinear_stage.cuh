// The nonlinear terms in the fused kernel, on a line or a strip of a plane, where one step of Euler's method takes
// them.
#pragma once

#include "core/kernels/gpu/fused/stages.cuh"
#include "core/scheme/nonlinear.hpp"

namespace sim::gpu {

template <class Plan, bool Edges, int Step> class NonlinearStage {
    using Terms = typename Plan::Terms;
    using Real = typename Plan::Real;
    static constexpr int radius = Terms::reach, lag = Team<Plan>::marches ? radius : 0;
    using Rows = Recent<Plan, 2 * lag + 1>;

    /// Reads the cells round one of a thread's own. The whole warp must do so together.
    struct Around {
        const Worker<Plan, Edges>& worker;
        const Rows* rows; ///< by species
        int cell, layer, rows_up;

        __device__ Real species(int which, Cell away) const {
            return Team<Plan>::beside(rows[which].patches[lag + rows_up + away.y], cell + away.x);
        }
        __device__ Real array(int which, Cell away, bool /*varies_along_x*/) const {
            const Cell at = worker.team.position_in_a_strip(cell + away.x, layer + rows_up + away.y);
            return steady(worker.pass.inputs.arrays[which].template address<Real>(at));
        }
    };

public:
    static constexpr bool begins_idle = true;
    static constexpr Cell reach{radius, lag, 0};
    __device__ static constexpr Streams streams() { return {}; }

    __device__ void begin(const Worker<Plan, Edges>& worker) { most_ = most_strain<Real>(worker.clock(Step)); }

    __device__ void advance(Worker<Plan, Edges>& worker, Layer<Plan>& layer, Cell /*still_to_reach*/) {
        layer.index -= lag;
        SIM_EACH_OF_BATCH {
            rows_[s].push(layer.c[s]);
            layer.c[s] = rows_[s].patches[lag];
        }
        FacesOfACell<Terms> faces[Plan::width];
        work_out<0>(worker, layer.index, along_x_, faces);
        if constexpr (Team<Plan>::marches) work_out<1>(worker, layer.index, along_y_, faces);

        const Clock clock = worker.clock(Step);
        SIM_EACH_CELL {
            const Changes<Terms> changes =
                changes_of<Terms, !Edges>(Around{worker, rows_, cell, layer.index, 0}, faces[cell], clock);
            const bool is_own = worker.team.template covers<Edges>(cell, layer.index);
            SIM_UNROLL
            for (int n = 0; n < Terms::count; ++n) {
                const int s = Terms::species(n);
                layer.c[s][cell] = after_an_euler_step(layer.c[s][cell], changes.rate[n], clock);
                worker.is_strained[s] |= is_own && changes.strain[n] > most_;
                if (!changes.books) continue;
                if constexpr (Edges) worker.crossed[s].add(is_own ? clock.step() * changes.entered[n] : 0);
                worker.reaction[s] += is_own ? clock.step() * changes.made[n] : 0;
            }
        }
    }

private:
    /// A thread works out one face of each cell, and has the other from a neighbour or from the last layer.
    template <int Axis>
    __device__ void work_out(Worker<Plan, Edges>& worker, int layer, Faces<Plan, Axis>* both,
                             FacesOfACell<Terms>* faces) {
        Real fresh[Plan::width][Terms::values_of_a_face] = {};
        SIM_EACH_CELL
            Terms::template on_face<Axis, !Edges>(Around{worker, rows_, cell, layer, Axis}, worker.clock(Step),
                                                  fresh[cell]);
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
    Rows rows_[Plan::batch];
    Faces<Plan, 0> along_x_[Terms::values_of_a_face];
    Faces<Plan, 1> along_y_[Terms::values_of_a_face];
};

} // namespace sim::gpu

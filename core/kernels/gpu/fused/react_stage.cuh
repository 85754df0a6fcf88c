// The local stage in the fused kernel. It is the last of a step, and the only one that loads the immobile species.
#pragma once

#include "core/kernels/gpu/fused/stages.cuh"

namespace sim::gpu {

/// A patch on its way through `redo_patch`.
template <class Plan> struct RedonePatch {
    Patch<Plan> starts[Plan::batch], values[Plan::batch], changes[Plan::batch];
    double sources[Plan::batch]; ///< the mass that they have brought to the cells that the tile owns
    unsigned apart;              ///< a bit for each cell
};

/// Runs the local stage again in the cells that have a source, or whose reactions need sub-steps.
template <class Plan>
__device__ __noinline__ void redo_patch(const Fused& fused, Box tile, Clock clock, int layer, Cell still_to_reach,
                                        bool observes, RedonePatch<Plan>& patch) {
    using Model = typename Plan::Model;
    using Real = typename Plan::Real;
    const Team<Plan> team(fused, tile);
    const Pass& pass = fused.pass;
#pragma unroll 1
    for (int cell = 0; cell < Plan::width * Plan::rows; ++cell) {
        const Cell at = team.any_position(cell, layer);
        const bool owned = team.template covers<true>(cell, layer);
        const bool fed = Model::has_sources && is_fluid(patch.starts[Plan::first_mobile][cell]) &&
                         team.template covers<true>(cell, layer, still_to_reach) && has_source<Real>(pass.sources, at);
        if (!fed && (patch.apart >> cell & 1U) == 0) continue;
        patch.apart |= 1U << cell;
        Reacted<Model> reacted{};
        SIM_EACH_OF_BATCH reacted.c[s] = patch.starts[s][cell];
        react_and_observe(pass, clock, at, fed, observes && owned, reacted);
        if constexpr (Model::names_sources)
            if (fed && owned) book_named_sources<Model>(pass, clock, at, reacted.c, reacted.sources);
        SIM_EACH_OF_BATCH {
            patch.values[s][cell] = reacted.c[s];
            patch.changes[s][cell] = reacted.reaction[s];
            if (fed && owned)
                patch.sources[s] += reacted.sources[s] * volume_of<Model>(pass, s).template load<Real>(at);
        }
    }
}

template <class Plan, bool Edges, int Step> class ReactStage {
    using Model = typename Plan::Model;
    using Real = typename Plan::Real;
    using Cells = Patch<Plan>;

    struct Observed : Model {
        __device__ static constexpr unsigned statistics(int s) {
            return !Edges && is_settled<Model>(s) ? 0 : Model::statistics(s);
        }
    };

public:
    static constexpr Cell reach{0, 0, 0};
    __device__ static constexpr Streams streams() {
        int statistics = 0;
        for (int s = 0; s < Plan::batch; ++s) {
            const unsigned kinds = Observed::statistics(s);
            statistics += keeps(kinds, Statistic::max) + keeps(kinds, Statistic::mean) + has_threshold(kinds);
        }
        return stream_of<Plan, Plan::volume_rest> + stream_of<Plan, Plan::full_shape, double> * statistics;
    }

    __device__ void advance(Worker<Plan, Edges>& worker, Layer<Plan>& layer, Cell still_to_reach) {
        const Pass& pass = worker.pass;
        const Team<Plan>& team = worker.team;
        const Clock clock = worker.local_clock(Step);
        // Only the last step of a pass can end an interval, and so have half a local stage.
        const double seconds = Step == Plan::steps - 1 ? clock.own_step() : clock.step();
        const int later = still_to_reach[Team<Plan>::march], own_layer = team.needed_layer(layer.index, later, later);
        Observer<Observed> observers[Plan::width * Plan::rows];
        if constexpr (Model::has_statistics) recall(worker, layer.index, observers);
        // An immobile species changes in place, and this thread may just have done that. So these are plain loads.
        SIM_EACH_OF_BATCH {
            if (Plan::moves(s)) continue;
            const Array& state = worker.fused.batch[s].from;
            if (Edges || Model::has_rate(s)) team.template prefetch<Plan::full_shape>(state, own_layer);
            SIM_EACH_CELL layer.c[s][cell] = state.template load<Real>(team.position(cell, own_layer));
        }

        Cells before[Plan::batch], gained[Plan::batch], observable[Plan::batch];
        unsigned fluid = 0, apart = 0; // these have a bit for each cell
        SIM_EACH_OF_BATCH before[s] = layer.c[s];
        SIM_EACH_CELL {
            const Cell at = team.position(cell, layer.index);
            Reacted<Model> start{};
            SIM_EACH_OF_BATCH start.c[s] = before[s][cell];
            const bool counts = !Edges || is_fluid(start.c[Plan::first_mobile]);
            // Cells in the overlap that no later stage reads hold invalid values.
            const bool matters = counts && team.template covers<true>(cell, layer.index, still_to_reach);
            const QuickCell<Model> quick(pass, clock, seconds, at, start, matters, Plan::staggered);
            SIM_EACH_OF_BATCH {
                layer.c[s][cell] = quick.whole.c[s];
                gained[s][cell] = quick.whole.reaction[s];
                observable[s][cell] = quick.observable.c[s];
            }
            fluid |= counts ? 1U << cell : 0;
            apart |= matters && !quick.is_accurate ? 1U << cell : 0;
        }

        bool observes = Model::has_statistics && pass.statistics != nullptr;
        if constexpr (!Edges && Model::Integrator::adaptive) {
            worker.gives_up |= apart != 0;
            if constexpr (Model::has_statistics) observes &= !(worker.gives_up = team.any(worker.gives_up));
            worker.observed += observes ? 1 : 0;
        } else if constexpr (Model::Integrator::adaptive) {
            observes &= worker.observed-- <= 0;
        }
        if constexpr (Edges && (Model::has_sources || Model::Integrator::adaptive))
            if (seconds > 0 && (apart != 0 || may_have_sources(worker, layer.index))) // see `Strategy::transport`
                apart = redo_apart(worker, layer, still_to_reach, before, gained, apart, observes);

        if constexpr (Model::has_statistics) {
            SIM_EACH_CELL {
                Reacted<Observed> values;
                SIM_EACH_OF_BATCH values.c[s] = observable[s][cell];
                if (observes && ((fluid & ~apart) >> cell & 1U) != 0 && team.template covers<true>(cell, layer.index))
                    observers[cell].observe(worker.statistics.of_species, clock, team.position(cell, layer.index),
                                            values);
            }
        }
        const Cells volume_of_the_mobile = worker.template take_volume<Step>(layer.index);
        SIM_EACH_OF_BATCH {
            if (!Plan::moves(s) && !is_written<Model>(s)) continue;
            Cells volume = volume_of_the_mobile;
            if (!Plan::moves(s)) {
                SIM_EACH_CELL volume[cell] = volume_of<Model>(pass, s).template load<Real>(team.position(cell, own_layer));
                if (Edges || Model::has_rate(s)) team.store(worker.fused.batch[s].to, layer.index, layer.c[s]);
            }
            SIM_EACH_CELL gained[s][cell] = (fluid >> cell & 1U) != 0 ? gained[s][cell] * volume[cell] : 0;
            const Real sum = worker.owned_sum(gained[s], layer.index);
            worker.fresh_reaction[s] = Step == 0 ? sum : worker.fresh_reaction[s] + sum;
        }
    }

private:
    /// Does for a patch what `StatisticArrays::recall` does for a cell.
    __device__ static void recall(Worker<Plan, Edges>& worker, int layer, Observer<Observed>* observers) {
        const Team<Plan>& team = worker.team;
        const bool is_wanted = worker.pass.statistics != nullptr;
        SIM_EACH_OF_BATCH {
            const auto take = [&](const Array& array, double StatisticArrays::Recalled::* member) {
                double values[Plan::width * Plan::rows] = {};
                if constexpr (Worker<Plan, Edges>::queues()) {
                    worker.queue.exchange(team, array, team.needed_layer(layer + 1, 0, 0), values, is_wanted);
                } else if (is_wanted) {
                    if constexpr (Step == 0) team.template prefetch<Plan::full_shape, double>(array, layer);
                    SIM_EACH_CELL values[cell] = array.load<double>(team.position(cell, layer));
                }
                SIM_EACH_CELL observers[cell].so_far[s].*member = values[cell];
            };
            const unsigned kinds = Observed::statistics(s);
            const StatisticArrays& own = worker.statistics.of_species[s];
            if (keeps(kinds, Statistic::max))
                take(own.arrays[static_cast<int>(Statistic::max)], &StatisticArrays::Recalled::max);
            if (keeps(kinds, Statistic::mean))
                take(own.arrays[static_cast<int>(Statistic::mean)], &StatisticArrays::Recalled::integral);
            if (has_threshold(kinds)) take(own.previous, &StatisticArrays::Recalled::previous);
        }
    }

    __device__ static bool may_have_sources(const Worker<Plan, Edges>& worker, int layer) {
        bool any = false;
        SIM_UNROLL
        for (int row = 0; Model::has_sources && row < Plan::rows; ++row)
            any |= row_has_sources(worker.pass.sources, worker.team.position(row * Plan::width, layer));
        return any;
    }

    /// Replaces the results in the cells that `apart` marks and in those with a source, and returns the marks of both.
    __device__ static unsigned redo_apart(Worker<Plan, Edges>& worker, Layer<Plan>& layer, Cell still_to_reach,
                                          const Cells (&before)[Plan::batch], Cells (&gained)[Plan::batch],
                                          unsigned apart, bool observes) {
        RedonePatch<Plan> patch{.apart = apart};
        SIM_EACH_OF_BATCH {
            patch.starts[s] = before[s];
            patch.values[s] = layer.c[s];
            patch.changes[s] = gained[s];
        }
        redo_patch(worker.arguments, worker.team.tile(), worker.local_clock(Step), layer.index, still_to_reach,
                   observes, patch);
        SIM_EACH_OF_BATCH {
            layer.c[s] = patch.values[s];
            gained[s] = patch.changes[s];
            worker.sources[s] += patch.sources[s];
        }
        return patch.apart;
    }
};

} // namespace sim::gpu

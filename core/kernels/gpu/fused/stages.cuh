// The stages of the fused kernel's pipeline. Each takes one layer of the tile and returns a layer that may lie some
// layers behind it. They only gather stencils: all the arithmetic is in core/scheme.
#pragma once

#include "core/kernels/gpu/fused/team.cuh"
#include "core/kernels/gpu/quick_cells.cuh"
#include "core/scheme/diffuse.hpp"
#include "core/scheme/leaves.hpp"

#define SIM_EACH_OF_BATCH                                                                                              \
    SIM_UNROLL                                                                                                         \
    for (int s = 0; s < Plan::batch; ++s)

namespace sim::gpu {

/// An array that a loop indexes, and that so lies in local memory. The compiler would let a plain array share its place
/// with others of its type, and push those out of registers too.
template <class Value, int Count> struct InMemory {
    Value values[Count];
    __device__ Value& operator[](int n) { return values[n]; }
};

/// One layer of the tile, as it passes from stage to stage.
template <class Plan> struct Layer {
    int index;
    Patch<Plan> c[Plan::batch];
    Patch<Plan> held, inverse_held; ///< the pseudo-volume, between the sweeps of a step
    Patch<Plan> before[3][3]; ///< for the cross terms: the values before the diffusion, by axis, from below to above
};

/// The state that the stages of one thread share. `Edges` is false in tiles with no boundary, land or source in reach.
/// Such a lean run of a tile also counts on quick steps for the reactions, and gives up if a cell needs more.
template <class Plan, bool Edges> struct Worker {
    using Real = typename Plan::Real;

    const Fused& fused; ///< may be a copy in registers, so its address must not reach a function that is not inlined
    const Pass& pass;   ///< the original arguments, which such functions get instead
    Team<Plan> team;
    Crossed crossed[Plan::batch] = {};
    double reaction[Plan::batch] = {}, sources[Plan::batch] = {}, divergence[Plan::batch] = {};
    Real fresh_reaction[Plan::batch] = {}; ///< the mass that reactions have added to the layers now in the pipeline
    bool gives_up = false;
    /// How many local stages have updated the statistics in a lean run. A second run of the tile counts them off.
    int observed = 0;
    StatisticsTable<typename Plan::Model> statistics;

    __device__ Clock clock(int step) const {
        return {fused.pass.clock.row + step * fused.pass.clock_stride, fused.pass.clock.row};
    }
    __device__ Clock local_clock(int step) const {
        return {clock(step).row + (Plan::staggered ? fused.pass.local_offset : 0), fused.pass.clock.row};
    }

    __device__ Patch<Plan> volume(int layer) const {
        return team.template load<Plan::volume_along, Plan::volume_rest>(fused.volume, layer);
    }
    __device__ Patch<Plan> inverse_volume(int layer) const {
        return team.template load<Plan::volume_along, Plan::volume_rest>(fused.inverse_volume, layer);
    }

    /// Returns the fluxes of a patch's faces, with the boundary conditions applied on the sides of the grid.
    template <Carrier By, int Axis>
    __device__ Faces<Plan, Axis> with_sides(Faces<Plan, Axis> faces, int step, int s, int layer, const Patch<Plan>& c) {
        constexpr unsigned axes = By == Carrier::advection ? Plan::advective_sides : Plan::diffusive_sides;
        if constexpr (Edges && (axes >> Axis & 1U) != 0) {
            if (team.template touches_a_side<Axis>(layer)) {
                // This loop is not unrolled and works in local memory, so that the kernel has one copy of the boundary
                // code instead of one for each cell.
                InMemory<Patch<Plan>, 3> values{{c, faces.patches[0], faces.patches[1]}};
#pragma unroll 1
                for (int cell = 0; cell < Plan::width * Plan::rows; ++cell)
                    apply_sides<By>(pass, fused.first_species + s, clock(step), Axis, team.any_position(cell, layer),
                                    values[0][cell], values[1][cell], values[2][cell],
                                    team.template covers<true>(cell, layer), crossed[s]);
                faces.patches[0] = values[1];
                faces.patches[1] = values[2];
            }
        }
        return faces;
    }

    /// Returns the sum of a patch over the cells that the tile owns.
    __device__ Real owned_sum(const Patch<Plan>& patch, int layer) const {
        Real total = 0;
        SIM_UNROLL
        for (int first = 0; first < Plan::width * Plan::rows; first += Plan::width) {
            const auto part = [&](int cell) {
                return !Edges || team.template covers<true>(cell, layer) ? patch[cell] : 0;
            };
            Real sum = part(first);
            SIM_UNROLL
            for (int cell = first + 1; cell < first + Plan::width; ++cell) sum += part(cell);
            sum = team.template covers<false>(first, layer) ? sum : 0;
            total = first == 0 ? sum : total + sum;
        }
        return total;
    }
};

template <class Plan, bool Edges, int Step, int Axis, bool First, bool Last> class SweepStage {
    using Real = typename Plan::Real;
    using Method = typename Plan::Advection;
    using Cells = Patch<Plan>;
    static constexpr int radius = Method::radius;
    static constexpr bool marching = Axis == Team<Plan>::march;

public:
    static constexpr int lag = marching ? radius : 0;
    static constexpr Cell reach{Axis == 0 ? radius : 0, Axis == 1 ? radius : 0, Axis == 2 ? radius : 0};

    __device__ void advance(Worker<Plan, Edges>& worker, Layer<Plan>& layer, Cell /*still_to_reach*/) {
        Team<Plan>& team = worker.team;
        layer.index -= lag;
        const int face = layer.index + (marching ? 1 : 0);
        if (Team<Plan>::marches && Step == 0) {
            constexpr int shape = Plan::flow_shape[Axis];
            team.template prefetch<shape>(worker.fused.flow.start[Axis], face);
            if constexpr (Plan::blended) team.template prefetch<shape>(worker.fused.flow.end[Axis], face);
        }
        const Cells moved = load_moved(worker, face);
        if constexpr (Axis == 1 && !marching) { // a load is cheaper than a barrier
            moved_.patches[0] = moved;
            moved_.patches[1] = load_moved(worker, face, 1);
        } else {
            moved_.take(team, moved);
        }
        const Cells held = First ? worker.volume(layer.index) : held_.push(layer.held);
        inverse_.take(team, First ? worker.inverse_volume(face) : inverse_delay_.push(layer.inverse_held));

        if constexpr (ends_in_true_volume(Last, Plan::advective)) {
            layer.held = worker.volume(layer.index);
            layer.inverse_held = worker.inverse_volume(layer.index);
        } else {
            SIM_EACH_CELL {
                const PseudoVolume<Real> after =
                    pseudo_volume_after(held[cell], moved_.lower(cell), moved_.upper(cell));
                layer.held[cell] = after.volume;
                layer.inverse_held[cell] = after.inverse;
            }
        }
        SIM_EACH_OF_BATCH sweep(worker, layer, s, moved, held);
    }

private:
    __device__ static Cells load_moved(const Worker<Plan, Edges>& worker, int face, int rows_up = 0) {
        constexpr int shape = Plan::flow_shape[Axis];
        const Flow& flow = worker.fused.flow;
        Cells moved = worker.team.template load<shape>(flow.start[Axis], face, rows_up);
        if constexpr (Plan::blended) {
            const Cells end = worker.team.template load<shape>(flow.end[Axis], face, rows_up);
            const Real blend = static_cast<Real>(worker.clock(Step).blend());
            SIM_EACH_CELL moved[cell] = blended(moved[cell], end[cell], blend);
        }
        return moved;
    }

    __device__ void sweep(Worker<Plan, Edges>& worker, Layer<Plan>& layer, int s, const Cells& moved,
                          const Cells& held) {
        c_[s].take(worker.team, layer.c[s]);
        const Pass& pass = worker.pass;
        Cells flux;
        SIM_EACH_CELL {
            Real line[2 * radius];
            line_of(c_[s].patches, cell, line);
            flux[cell] = swept_mass<Method, Edges>(
                pass, pass.transport[worker.fused.first_species + s], worker.clock(Step), Axis,
                worker.team.position(cell, layer.index + (marching ? 1 : 0)), Edges && (Plan::inlets >> Axis & 1U) != 0,
                line, moved[cell], inverse_.patches[0][cell], inverse_.patches[1][cell]);
        }
        flux_[s].take(worker.team, flux);
        const Cells& before = c_[s].centre();
        const auto faces = worker.template with_sides<Carrier::advection>(flux_[s], Step, s, layer.index, before);
        SIM_EACH_CELL
            layer.c[s][cell] = swept(before[cell], faces.lower(cell), faces.upper(cell), held[cell],
                                     PseudoVolume<Real>{layer.held[cell], layer.inverse_held[cell]});
        if constexpr (Last && Plan::advective) {
            Cells made = worker.volume(layer.index);
            SIM_EACH_CELL made[cell] = divergence_gain_in_fluid<Edges>(layer.c[s][cell], layer.held[cell], made[cell]);
            worker.divergence[s] += worker.owned_sum(made, layer.index);
        }
    }

    SlidingStencil<Plan, Axis, radius> c_[Plan::batch];
    Faces<Plan, Axis> flux_[Plan::batch], moved_;
    Recent<Plan, lag + 1> held_;
    Recent<Plan, marching ? radius : 1> inverse_delay_;
    SlidingStencil<Plan, Axis, 1> inverse_;
};

template <class Plan, bool Edges, int Step> class DiffuseStage {
    using Real = typename Plan::Real;
    using Method = typename Plan::Diffusion;
    using Cells = Patch<Plan>;
    static constexpr int radius = Method::radius, dimensions = Plan::dimensions, march = Team<Plan>::march;

public:
    static constexpr int lag = Team<Plan>::marches ? radius : 0;
    static constexpr Cell reach{radius, dimensions > 1 ? radius : 0, dimensions > 2 ? radius : 0};

    __device__ void advance(Worker<Plan, Edges>& worker, Layer<Plan>& layer, Cell /*still_to_reach*/) {
        layer.index -= lag;
        if (Team<Plan>::marches && Step == 0) prefetch(worker, layer.index);
        const Cells inverse_volume = worker.inverse_volume(layer.index);
        SIM_EACH_OF_BATCH {
            const Cells behind = past_[s].centre();
            if constexpr (Team<Plan>::marches) past_[s].take(worker.team, layer.c[s]);
            const Cells c = Team<Plan>::marches ? past_[s].centre() : layer.c[s];
            Cells gain = Cells::of(0);

            SlidingStencil<Plan, 0, radius> beside;
            Faces<Plan, 0> along_x;
            beside.take(worker.team, c);
            along_x.take(worker.team, fluxes<0>(worker, s, beside.patches, layer.index));
            add(worker, s, layer.index, c, along_x, gain);
            if constexpr (Plan::crosses) worker.team.template gather<0, 1, 1>(c, layer.before[0]);
            if constexpr (march == 2) { // one more row of faces is cheaper than a second barrier
                Cells rows[2 * radius + 1];
                Faces<Plan, 1> along_y;
                worker.team.template gather<1, radius, radius>(c, rows);
                along_y.patches[0] = fluxes<1>(worker, s, rows, layer.index);
                along_y.patches[1] = fluxes<1>(worker, s, rows + 1, layer.index, 1);
                add(worker, s, layer.index, c, along_y, gain);
                keep(rows + radius - 1, layer.before[1]);
            }
            if constexpr (Team<Plan>::marches) {
                past_flux_[s].take(worker.team, fluxes<march>(worker, s, past_[s].patches, layer.index + 1));
                add(worker, s, layer.index, c, past_flux_[s], gain);
                const Cells along_march[] = {behind, c, past_[s].patches[radius]};
                keep(along_march, layer.before[march]);
            }
            SIM_EACH_CELL layer.c[s][cell] = diffused(c[cell], gain[cell], inverse_volume[cell]);
        }
    }

private:
    __device__ static void prefetch(const Worker<Plan, Edges>& worker, int layer) {
        SIM_EACH_OF_BATCH {
            const Product(&conductance)[3] = worker.fused.batch[s].conductance;
            worker.team.template prefetch<Plan::conductance_rest[0]>(conductance[0].rest, layer);
            worker.team.template prefetch<Plan::conductance_rest[1]>(conductance[1].rest, layer);
            worker.team.template prefetch<Plan::conductance_rest[2]>(conductance[2].rest, layer);
        }
    }

    __device__ static void keep(const Cells* from, Cells (&to)[3]) {
        SIM_UNROLL
        for (int k = 0; Plan::crosses && k < 3; ++k) to[k] = from[k];
    }

    template <int Axis>
    __device__ static Cells fluxes(const Worker<Plan, Edges>& worker, int s, const Cells* around, int layer,
                                   int rows_up = 0) {
        const Product& conductance = worker.fused.batch[s].conductance[Axis];
        const Cells along = worker.team.template load<Plan::conductance_along[Axis]>(conductance.along, layer, rows_up);
        const Cells rest = worker.team.template load<Plan::conductance_rest[Axis]>(conductance.rest, layer, rows_up);
        const Real step = static_cast<Real>(worker.clock(Step).step());
        Cells flux;
        SIM_EACH_CELL {
            Real line[2 * radius];
            line_of(around, cell, line);
            flux[cell] = diffusive_flux<Method, Edges>(line, exchanged_volume(step, along[cell], rest[cell]),
                                                       worker.pass.diffusion_keys);
        }
        return flux;
    }

    template <int Axis>
    __device__ static void add(Worker<Plan, Edges>& worker, int s, int layer, const Cells& c,
                               const Faces<Plan, Axis>& inner, Cells& gain) {
        const auto faces = worker.template with_sides<Carrier::diffusion>(inner, Step, s, layer, c);
        SIM_EACH_CELL gain[cell] = net_gain(Axis, gain[cell], faces.lower(cell), faces.upper(cell));
    }

    SlidingStencil<Plan, march, radius> past_[Plan::batch];
    Faces<Plan, march> past_flux_[Plan::batch];
};

/// Runs the local stage in a cell that has a source, or whose reactions need sub-steps.
template <class Model>
__device__ __noinline__ void react_apart(const Pass& pass, Clock clock, Cell at, bool fed, bool observes,
                                         Reacted<Model>& cell) {
    react_and_observe(pass, clock, at, fed, observes, cell);
}

template <class Plan, bool Edges, int Step> class ReactStage {
    using Model = typename Plan::Model;
    using Real = typename Plan::Real;
    using Cells = Patch<Plan>;

public:
    static constexpr Cell reach{0, 0, 0};

    __device__ void advance(Worker<Plan, Edges>& worker, Layer<Plan>& layer, Cell still_to_reach) {
        const Pass& pass = worker.pass;
        const Team<Plan>& team = worker.team;
        const Clock clock = worker.local_clock(Step);
        // Only the last step of a pass can end an interval, and so have half a local stage.
        const double seconds = Step == Plan::steps - 1 ? clock.own_step() : clock.step();
        Observer<Model> observers[Plan::width * Plan::rows];
        if (Model::has_statistics && pass.statistics != nullptr) {
            SIM_EACH_CELL observers[cell].recall(worker.statistics.of_species, team.position(cell, layer.index));
            SIM_EACH_CELL {
                if (Step > 0 || !Team<Plan>::marches || cell % Plan::width > 0) continue;
                const Cell ahead = team.position(cell, layer.index + Plan::prefetch_distance);
                SIM_EACH_OF_BATCH worker.statistics.of_species[s].prefetch(Model::statistics(s), ahead);
            }
        }

        Cells before[Plan::batch], gained[Plan::batch], observable[Plan::batch];
        unsigned fluid = 0, apart = 0; // these have a bit for each cell
        SIM_EACH_OF_BATCH before[s] = layer.c[s];
        SIM_EACH_CELL {
            const Cell at = team.position(cell, layer.index);
            Reacted<Model> start{};
            SIM_EACH_OF_BATCH start.c[s] = before[s][cell];
            const bool counts = !Edges || is_fluid(start.c[0]);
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
                Reacted<Model> values;
                SIM_EACH_OF_BATCH values.c[s] = observable[s][cell];
                if (observes && ((fluid & ~apart) >> cell & 1U) != 0 && team.template covers<true>(cell, layer.index))
                    observers[cell].observe(worker.statistics.of_species, clock, team.position(cell, layer.index),
                                            values);
            }
        }
        const Cells volume = worker.volume(layer.index);
        SIM_EACH_OF_BATCH {
            SIM_EACH_CELL gained[s][cell] = (fluid >> cell & 1U) != 0 ? gained[s][cell] * volume[cell] : 0;
            const Real sum = worker.owned_sum(gained[s], layer.index);
            worker.fresh_reaction[s] = Step == 0 ? sum : worker.fresh_reaction[s] + sum;
        }
    }

private:
    __device__ static bool may_have_sources(const Worker<Plan, Edges>& worker, int layer) {
        bool any = false;
        SIM_UNROLL
        for (int row = 0; Model::has_sources && row < Plan::rows; ++row)
            any |= row_has_sources(worker.pass.sources, worker.team.position(row * Plan::width, layer));
        return any;
    }

    /// Replaces the results in the cells that `apart` marks and in those with a source, and returns the marks of both.
    /// It works in local memory, as `with_sides` does.
    __device__ static unsigned redo_apart(Worker<Plan, Edges>& worker, Layer<Plan>& layer, Cell still_to_reach,
                                          const Cells (&before)[Plan::batch], Cells (&gained)[Plan::batch],
                                          unsigned apart, bool observes) {
        const Pass& pass = worker.pass;
        InMemory<Cells, Plan::batch> starts, values, changes;
        SIM_EACH_OF_BATCH {
            starts[s] = before[s];
            values[s] = layer.c[s];
            changes[s] = gained[s];
        }
#pragma unroll 1
        for (int cell = 0; cell < Plan::width * Plan::rows; ++cell) {
            const Cell at = worker.team.any_position(cell, layer.index);
            const bool owned = worker.team.template covers<true>(cell, layer.index);
            const bool fed = Model::has_sources && is_fluid(starts[0][cell]) &&
                             worker.team.template covers<true>(cell, layer.index, still_to_reach) &&
                             has_source<Real>(pass.sources, at);
            if (!fed && (apart >> cell & 1U) == 0) continue;
            apart |= 1U << cell;
            Reacted<Model> reacted{};
            SIM_EACH_OF_BATCH reacted.c[s] = starts[s][cell];
            react_apart(pass, worker.local_clock(Step), at, fed, observes && owned, reacted);
            SIM_EACH_OF_BATCH {
                values[s][cell] = reacted.c[s];
                changes[s][cell] = reacted.reaction[s];
                if (fed && owned)
                    worker.sources[s] += reacted.sources[s] * volume_of<Model>(pass, s).template load<Real>(at);
            }
        }
        SIM_EACH_OF_BATCH {
            layer.c[s] = values[s];
            gained[s] = changes[s];
        }
        return apart;
    }
};

} // namespace sim::gpu

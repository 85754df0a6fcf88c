// The stages of the fused kernel's pipeline. Each takes one layer of the tile and returns a layer that may lie some
// layers behind it. They only gather stencils: all the arithmetic is in core/scheme.
#pragma once

#include "core/kernels/gpu/fused/queue.cuh"
#include "core/kernels/gpu/quick_cells.cuh"
#include "core/scheme/diffuse.hpp"
#include "core/scheme/leaves.hpp"

#define SIM_EACH_OF_BATCH                                                                                              \
    SIM_UNROLL                                                                                                         \
    for (int s = 0; s < Plan::batch; ++s)

#define SIM_EACH_THAT_MOVES SIM_EACH_OF_BATCH if (Plan::moves(s))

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
    Patch<Plan> undiffused[Plan::batch]; ///< for the wall fluxes
    Patch<Plan> noted[Plan::batch];      ///< the values before the transport, for the cells that a source holds
    Patch<Plan> start[Plan::batch];      ///< the values before the first stage of the nonlinear terms
};

/// The state that the stages of one thread share. `Edges` is false in tiles with no boundary, land or source in reach.
/// Such a lean run of a tile also counts on quick steps for the reactions, and gives up if a cell needs more.
template <class Plan, bool Edges> struct Worker {
    using Real = typename Plan::Real;

    const Fused& fused; ///< may be a copy in registers, so its address must not reach a function that is not inlined
    const Fused& arguments; ///< the original, which such functions get instead
    Team<Plan> team;
    const Pass& pass = arguments.pass;
    Crossed crossed[Plan::batch] = {};
    double reaction[Plan::batch] = {}, sources[Plan::batch] = {}, divergence[Plan::batch] = {};
    Real fresh_reaction[Plan::batch] = {}; ///< the mass that reactions have added to the layers now in the pipeline
    bool gives_up = false;
    bool is_strained[Plan::batch] = {}; ///< a step was too long for the nonlinear terms
    /// How many local stages have updated the statistics in a lean run. A second run of the tile counts them off.
    int observed = 0;
    StatisticsTable<typename Plan::Model> statistics;
    Entries* of_contacts = nullptr; ///< for each of the batch
    Queue<Plan, Edges> queue;
    /// These factors are the same in every layer. The compiler does not move a load past the queue's copies.
    Patch<Plan> volume_along = team.template load<Plan::volume_along>(fused.volume.along, 0),
                inverse_volume_along = team.template load<Plan::volume_along>(fused.inverse_volume.along, 0);

    __device__ static constexpr bool queues() { return bytes_of_the_queue<Plan>() > 0; }

    __device__ Clock clock(int step) const {
        return {fused.pass.clock.row + step * fused.pass.clock_stride, fused.pass.clock.row};
    }
    __device__ Clock local_clock(int step) const {
        return {clock(step).row + (Plan::staggered ? fused.pass.local_offset : 0), fused.pass.clock.row};
    }

    /// Loads a layer of an array that a stage goes through in order, and has declared among its streams. No result
    /// needs a layer that lies further from the tile than `below` and `above`.
    template <int Shape, int Step>
    __device__ Patch<Plan> take(const Array& array, int layer, int below = Team<Plan>::reach(Plan::march),
                                int above = Team<Plan>::reach(Plan::march)) {
        if constexpr (Shape == Plan::full_shape && queues()) {
            Patch<Plan> patch;
            queue.exchange(team, array, team.needed_layer(layer + 1, below, above), patch.values);
            return patch;
        }
        // The warps of a larger team find such a value in the cache, and a tile at an edge has no register to spare.
        if constexpr (Shape == 1 << Plan::march && queues() && Plan::warps == 1 && !Edges)
            return Patch<Plan>::of(queue.exchange_factor(team.template load<Shape>(array, layer + 1)[0]));
        if constexpr (Step == 0) team.template prefetch<Shape>(array, layer);
        return team.template load<Shape>(array, layer);
    }

    /// The same for the lower and the upper faces across the rows.
    template <int Shape, int Step>
    __device__ Faces<Plan, Team<Plan>::across> take_faces(const Array& array, int layer,
                                                          int beyond = Team<Plan>::reach(Plan::march)) {
        Faces<Plan, Team<Plan>::across> faces;
        if constexpr (Shape == Plan::full_shape && queues()) {
            Real values[Plan::width * (Plan::rows + 1)];
            queue.template exchange<1>(team, array, team.needed_layer(layer + 1, beyond, beyond), values);
            SIM_EACH_CELL {
                faces.patches[0][cell] = values[cell];
                faces.patches[1][cell] = values[cell + Plan::width];
            }
        } else {
            faces.patches[0] = take<Shape, Step>(array, layer);
            faces.patches[1] = team.template load<Shape>(array, layer, 1);
        }
        return faces;
    }

    /// These take the volumes of a layer's cells, and their reciprocals.
    template <int Step> __device__ Patch<Plan> take_volume(int layer) {
        return times(take<Plan::volume_rest, Step>(fused.volume.rest, layer), volume_along);
    }
    template <int Step> __device__ Patch<Plan> take_inverse_volume(int layer) {
        return times(take<Plan::volume_rest, Step>(fused.inverse_volume.rest, layer), inverse_volume_along);
    }
    __device__ static Patch<Plan> times(Patch<Plan> patch, const Patch<Plan>& factors) {
        SIM_EACH_CELL patch[cell] *= factors[cell];
        return patch;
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
    static constexpr bool is_across = Axis == Team<Plan>::across;
    static constexpr int start_shape = Plan::proportional ? shape_zero : Plan::flow_shape[Axis];
    static constexpr int end_shape = Plan::blended[Axis] ? Plan::flow_shape[Axis] : shape_zero;

public:
    static constexpr int lag = marching ? radius : 0;
    static constexpr bool begins_idle = lag > 1;
    static constexpr Cell reach{Axis == 0 ? radius : 0, Axis == 1 ? radius : 0, Axis == 2 ? radius : 0};
    __device__ static constexpr Streams streams() {
        return stream_of<Plan, start_shape, Real, is_across> + stream_of<Plan, end_shape, Real, is_across> +
               stream_of<Plan, Plan::volume_rest> * ((First ? 2 : 0) + (Last ? (Plan::advective ? 1 : 2) : 0));
    }

    __device__ void advance(Worker<Plan, Edges>& worker, Layer<Plan>& layer, Cell still_to_reach) {
        Team<Plan>& team = worker.team;
        layer.index -= lag;
        const int face = layer.index + (marching ? 1 : 0), later = still_to_reach[Team<Plan>::march];
        const int beyond = later + (marching ? 1 : 0);
        const Fused& fused = worker.fused;
        Cells moved;
        if constexpr (is_across) { // a load is cheaper than a barrier
            const auto start = worker.template take_faces<start_shape, Step>(fused.flow.start[Axis], face, later);
            const auto end = worker.template take_faces<end_shape, Step>(fused.flow.end[Axis], face, later);
            moved_.patches[0] = moved = blend(worker, start.patches[0], end.patches[0]);
            moved_.patches[1] = blend(worker, start.patches[1], end.patches[1]);
        } else {
            const Cells start = worker.template take<start_shape, Step>(fused.flow.start[Axis], face, later, beyond);
            moved =
                blend(worker, start, worker.template take<end_shape, Step>(fused.flow.end[Axis], face, later, beyond));
            moved_.take(team, moved);
        }
        Cells held;
        if constexpr (First) {
            held = worker.template take_volume<Step>(layer.index);
            inverse_.take(team, worker.template take_inverse_volume<Step>(face));
        } else {
            held = held_.push(layer.held);
            inverse_.take(team, inverse_delay_.push(layer.inverse_held));
        }

        Cells volume;
        if constexpr (Last) volume = worker.template take_volume<Step>(layer.index);
        if constexpr (ends_in_true_volume(Last, Plan::advective)) {
            layer.held = volume;
            layer.inverse_held = worker.template take_inverse_volume<Step>(layer.index);
        } else {
            SIM_EACH_CELL {
                const PseudoVolume<Real> after =
                    pseudo_volume_after(held[cell], moved_.lower(cell), moved_.upper(cell));
                layer.held[cell] = after.volume;
                layer.inverse_held[cell] = after.inverse;
            }
        }
        SIM_EACH_THAT_MOVES {
            sweep(worker, layer, s, moved, held);
            if constexpr (Last && Plan::advective) {
                Cells made;
                SIM_EACH_CELL made[cell] = divergence_gain_in_fluid<Edges>(layer.c[s][cell], layer.held[cell], volume[cell]);
                worker.divergence[s] += worker.owned_sum(made, layer.index);
            }
        }
    }

private:
    __device__ static Cells blend(const Worker<Plan, Edges>& worker, Cells start, const Cells& end) {
        if constexpr (end_shape != shape_zero) {
            const Real share = static_cast<Real>(worker.clock(Step).blend());
            SIM_EACH_CELL start[cell] = blended(start[cell], end[cell], share);
        }
        return start;
    }

    /// Returns the fluxes of the faces, with the boundary's on the sides of the grid. Those are as `apply_sides` has
    /// them, but from the volumes that are in registers, since a whole team would wait for the few threads that load
    /// them.
    __device__ Faces<Plan, Axis> with_sides(Worker<Plan, Edges>& worker, int s, int layer, const Cells& c) const {
        Faces<Plan, Axis> faces = flux_[s];
        if constexpr (Edges && (Plan::advective_sides >> Axis & 1U) != 0) {
            const Team<Plan>& team = worker.team;
            const Pass& pass = worker.pass;
            if (!team.template touches_a_side<Axis>(layer)) return faces;
            const int species = worker.fused.first_species + s;
            const auto step = static_cast<Real>(worker.clock(Step).step());
            int lost = -1;
            SIM_EACH_CELL {
                const Cell at = team.position(cell, layer);
                SIM_UNROLL
                for (int end = 0; end < 2; ++end) {
                    if (at[Axis] != end * (pass.domain.cells[Axis] - 1)) continue;
                    const Real mass = carried_mass(pass.transport[species].sides[Axis][end], at, step,
                                                   end == 0 ? moved_.lower(cell) : -moved_.upper(cell), c[cell]);
                    faces.patches[end][cell] = end == 0 ? mass : -mass;
                    if (!team.template covers<true>(cell, layer)) continue;
                    worker.crossed[s].add(mass);
                    lost = is_finite(mass) ? lost : cell;
                }
            }
            if (lost >= 0)
                report(pass, ErrorCode::not_finite, species, team.any_position(lost, layer), worker.clock(Step).time());
        }
        return faces;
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
        const auto faces = with_sides(worker, s, layer.index, before);
        SIM_EACH_CELL
            layer.c[s][cell] = swept(before[cell], faces.lower(cell), faces.upper(cell), held[cell],
                                     PseudoVolume<Real>{layer.held[cell], layer.inverse_held[cell]});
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
    static constexpr bool begins_idle = true;
    static constexpr Cell reach{radius, dimensions > 1 ? radius : 0, dimensions > 2 ? radius : 0};
    __device__ static constexpr Streams streams() {
        constexpr int across = Team<Plan>::across;
        constexpr Streams of_one = stream_of<Plan, Plan::conductance_rest[0]> +
                                   stream_of<Plan, Plan::conductance_rest[march]> +
                                   stream_of<Plan, Plan::conductance_rest[across], Real, 1> * (dimensions == 3 ? 1 : 0);
        return stream_of<Plan, Plan::volume_rest> + of_one * Plan::moved;
    }

    __device__ void begin(const Worker<Plan, Edges>& worker) {
        SIM_EACH_THAT_MOVES {
            const Product(&conductance)[3] = worker.fused.batch[s].conductance;
            along_[s][0] = worker.team.template load<Plan::conductance_along[0]>(conductance[0].along, 0);
            if constexpr (dimensions > 1)
                along_[s][1] = worker.team.template load<Plan::conductance_along[1]>(conductance[1].along, 0);
            if constexpr (dimensions == 3)
                along_[s][2] = worker.team.template load<Plan::conductance_along[2]>(conductance[2].along, 0);
        }
    }

    __device__ void advance(Worker<Plan, Edges>& worker, Layer<Plan>& layer, Cell /*still_to_reach*/) {
        layer.index -= lag;
        const Cells inverse_volume = worker.template take_inverse_volume<Step>(layer.index);
        SIM_EACH_THAT_MOVES {
            const Cells behind = past_[s].centre();
            if constexpr (Team<Plan>::marches) past_[s].take(worker.team, layer.c[s]);
            const Cells c = Team<Plan>::marches ? past_[s].centre() : layer.c[s];
            Cells gain = Cells::of(0);

            SlidingStencil<Plan, 0, radius> beside;
            Faces<Plan, 0> along_x;
            beside.take(worker.team, c);
            along_x.take(worker.team, fluxes<0>(worker, s, beside.patches, take_rest<0>(worker, s, layer.index)));
            add(worker, s, layer.index, c, along_x, gain);
            if constexpr (Plan::crosses) worker.team.template gather<0, 1, 1>(c, layer.before[0]);
            if constexpr (march == 2) diffuse_across(worker, layer, s, c, gain);
            if constexpr (Team<Plan>::marches) {
                past_flux_[s].take(worker.team, fluxes<march>(worker, s, past_[s].patches,
                                                              take_rest<march>(worker, s, layer.index + 1)));
                add(worker, s, layer.index, c, past_flux_[s], gain);
                const Cells along_march[] = {behind, c, past_[s].patches[radius]};
                keep(along_march, layer.before[march]);
            }
            if constexpr (march == 1 && dimensions == 3) diffuse_across(worker, layer, s, c, gain);
            layer.undiffused[s] = c;
            SIM_EACH_CELL layer.c[s][cell] = diffused(c[cell], gain[cell], inverse_volume[cell]);
        }
    }

private:
    /// A thread works out both faces of its cells, since one more row of faces is cheaper than a second barrier.
    __device__ void diffuse_across(Worker<Plan, Edges>& worker, Layer<Plan>& layer, int s, const Cells& c,
                                   Cells& gain) {
        constexpr int across = Team<Plan>::across;
        Cells rows[2 * radius + 1];
        if constexpr (Team<Plan>::has_rows) {
            worker.team.template gather<across, radius, radius>(c, rows);
        } else {
            SIM_UNROLL
            for (int k = -radius; k <= radius; ++k)
                rows[radius + k] =
                    k == 0 ? c
                           : worker.team.template load<Plan::full_shape>(worker.fused.batch[s].from, layer.index, k);
        }
        Faces<Plan, across> faces;
        const auto rest = worker.template take_faces<Plan::conductance_rest[across], Step>(
            worker.fused.batch[s].conductance[across].rest, layer.index);
        faces.patches[0] = fluxes<across>(worker, s, rows, rest.patches[0]);
        faces.patches[1] = fluxes<across>(worker, s, rows + 1, rest.patches[1]);
        add(worker, s, layer.index, c, faces, gain);
        keep(rows + radius - 1, layer.before[across]);
    }

    template <int Axis> __device__ static Cells take_rest(Worker<Plan, Edges>& worker, int s, int layer) {
        return worker.template take<Plan::conductance_rest[Axis], Step>(worker.fused.batch[s].conductance[Axis].rest,
                                                                        layer);
    }

    __device__ static void keep(const Cells* from, Cells (&to)[3]) {
        SIM_UNROLL
        for (int k = 0; Plan::crosses && k < 3; ++k) to[k] = from[k];
    }

    template <int Axis>
    __device__ Cells fluxes(const Worker<Plan, Edges>& worker, int s, const Cells* around, const Cells& rest) const {
        const Real step = static_cast<Real>(worker.clock(Step).step());
        Cells flux;
        SIM_EACH_CELL {
            Real line[2 * radius];
            line_of(around, cell, line);
            flux[cell] = diffusive_flux<Method, Edges>(line, exchanged_volume(step, along_[s][Axis][cell], rest[cell]),
                                                       worker.pass.diffusion_keys);
        }
        return flux;
    }

    template <int Axis>
    __device__ static void add(Worker<Plan, Edges>& worker, int s, int layer, const Cells& c,
                               const Faces<Plan, Axis>& inner, Cells& gain) {
        Faces<Plan, Axis> faces = inner;
        if constexpr (Edges && (Plan::diffusive_sides >> Axis & 1U) != 0) {
            if (worker.team.template touches_a_side<Axis>(layer)) {
                // This loop is not unrolled and works in local memory, so that the kernel has one copy of the boundary
                // code instead of one for each cell.
                InMemory<Cells, 3> values{{c, faces.patches[0], faces.patches[1]}};
#pragma unroll 1
                for (int cell = 0; cell < Plan::width * Plan::rows; ++cell)
                    apply_sides<Carrier::diffusion>(worker.pass, worker.fused.first_species + s, worker.clock(Step),
                                                    Axis, worker.team.any_position(cell, layer), values[0][cell],
                                                    values[1][cell], values[2][cell],
                                                    worker.team.template covers<true>(cell, layer), worker.crossed[s]);
                faces.patches[0] = values[1];
                faces.patches[1] = values[2];
            }
        }
        SIM_EACH_CELL gain[cell] = net_gain(Axis, gain[cell], faces.lower(cell), faces.upper(cell));
    }

    Cells along_[Plan::batch][3]; ///< the factors of the conductances that are the same in every layer
    SlidingStencil<Plan, march, radius> past_[Plan::batch];
    Faces<Plan, march> past_flux_[Plan::batch];
};

} // namespace sim::gpu

// The cross terms of the dispersion tensor, as a stage of the fused kernel. It follows the diffusion of one species.
#pragma once

#include "core/kernels/gpu/fused/stages.cuh"

namespace sim::gpu {

/// Along the marching axis, the allowances of a layer need the drive of the next, and its result needs the allowances
/// of the next. So each of those lags by one layer.
template <class Plan, bool Edges> class CrossStage {
    using Real = typename Plan::Real;
    using Cells = Patch<Plan>;
    static constexpr bool marches = Team<Plan>::marches;
    static constexpr int dimensions = Plan::dimensions, march = Team<Plan>::march;
    static constexpr bool has_rows = Team<Plan>::has_rows;     ///< whether axis 1 lies within a layer
    static constexpr bool is_a_sheet = Team<Plan>::is_a_sheet; ///< the terms across it are then all zero
    static constexpr int across = Team<Plan>::across;

    struct Allowances {
        Cells may_gain = Cells::of(1), may_lose = Cells::of(1);
        __device__ Allowance<Real> operator[](int cell) const { return {may_gain[cell], may_lose[cell]}; }
    };

    struct Range {
        Cells least = Cells::of(0), most = Cells::of(0);

        __device__ void take(const Cells& low, const Cells& high) {
            SIM_EACH_CELL {
                Bounds<Real> own{least[cell], most[cell]};
                own.take(low[cell], high[cell]);
                least[cell] = own.least;
                most[cell] = own.most;
            }
        }
    };

public:
    static constexpr Cell reach = reach_of_cross_terms(dimensions, is_a_sheet ? across : -1);
    __device__ static constexpr Streams streams() {
        return stream_of<Plan, Plan::volume_rest> * 2 + stream_of<Plan, Plan::cross_shape[0]> +
               stream_of<Plan, Plan::cross_shape[1]> + stream_of<Plan, Plan::cross_shape[2]>;
    }

    __device__ void advance(Worker<Plan, Edges>& worker, Layer<Plan>& layer, Cell /*still_to_reach*/) {
        Team<Plan>& team = worker.team;
        const auto half_step = static_cast<Real>(worker.clock(0).step() / 2);
        Cells drive[3];
        find_drive(worker, layer, drive);
        Range range = range_in_layer(team, layer);

        Faces<Plan, 0> along_x;
        Faces<Plan, 1> along_y;
        if constexpr (marches) {
            const Cells area = load_area<march>(worker, layer.index);
            Cells mass;
            SIM_EACH_CELL mass[cell] = cross_mass<Edges>(half_step, area[cell], drive_[march][cell], drive[march][cell]);
            along_march_.take(team, mass);
            SIM_UNROLL
            for (int axis = 0; axis < dimensions; ++axis) exchange(drive[axis], drive_[axis]);
            exchange(layer.c[0], after_);
            const Range newest = range;
            range.take(two_layers_.least, two_layers_.most);
            two_layers_ = one_layer_;
            two_layers_.take(newest.least, newest.most);
            one_layer_ = newest;
            --layer.index;
        }
        along_x.take(team, masses<0>(worker, layer.index, half_step, drive[0]).patches[0]);
        if constexpr (has_rows) along_y = masses<1>(worker, layer.index, half_step, drive[1]);

        const Cells volume = worker.template take_volume<0>(layer.index);
        Allowances own;
        SIM_EACH_CELL {
            Turnover<Real> turnover;
            turnover.take(along_x.lower(cell), along_x.upper(cell));
            if constexpr (has_rows) turnover.take(along_y.lower(cell), along_y.upper(cell));
            if constexpr (marches) turnover.take(along_march_.lower(cell), along_march_.upper(cell));
            const Allowance<Real> found =
                turnover.allowance(layer.c[0][cell], {range.least[cell], range.most[cell]}, volume[cell]);
            own.may_gain[cell] = found.may_gain;
            own.may_lose[cell] = found.may_lose;
        }

        Cells gain = Cells::of(0);
        along_x.take(team, limited(team, along_x, own).patches[0]);
        add(along_x, gain);
        if constexpr (has_rows) add(limited(team, along_y, own), gain);
        if constexpr (marches) {
            Cells mass;
            SIM_EACH_CELL mass[cell] = limited_mass<Edges>(along_march_.lower(cell), allowances_[cell], own[cell]);
            limited_along_march_.take(team, mass);
            allowances_ = own;
            exchange(gain, gain_);
            exchange(layer.c[0], waiting_);
            add(limited_along_march_, gain);
            --layer.index;
        }
        const Cells inverse_volume = worker.template take_inverse_volume<0>(layer.index);
        SIM_EACH_CELL layer.c[0][cell] = diffused(layer.c[0][cell], gain[cell], inverse_volume[cell]);
    }

private:
    /// Delays a patch by one layer.
    __device__ static void exchange(Cells& newest, Cells& kept) {
        const Cells earlier = kept;
        kept = newest;
        newest = earlier;
    }

    template <int Axis>
    __device__ static Cells load_area(const Worker<Plan, Edges>& worker, int layer, int rows_up = 0) {
        return worker.team.template load<Plan::area_along[Axis], Plan::area_rest[Axis]>(worker.fused.tensor.area[Axis],
                                                                                        layer, rows_up);
    }

    template <int Axis> __device__ Cells gradient(Worker<Plan, Edges>& worker, const Layer<Plan>& layer) {
        const auto slopes = [&](int end) {
            const Cells per_distance = worker.team.template load<Plan::per_distance_shape[Axis]>(
                worker.fused.tensor.per_distance[Axis], layer.index + (Axis == march ? end : 0),
                Axis == march ? 0 : end);
            const Cells(&c)[3] = layer.before[Axis];
            Cells half;
            SIM_EACH_CELL half[cell] = half_slope<Edges>(c[end][cell], c[end + 1][cell], per_distance[cell]);
            return half;
        };
        Faces<Plan, Axis> faces;
        if constexpr (Axis == 0) {
            faces.take(worker.team, slopes(0));
        } else {
            faces.patches[0] = slopes(0);
            faces.patches[1] = slopes(1);
        }
        Cells sum;
        SIM_EACH_CELL sum[cell] = faces.lower(cell) + faces.upper(cell);
        return sum;
    }

    __device__ void find_drive(Worker<Plan, Edges>& worker, const Layer<Plan>& layer, Cells (&drive)[3]) {
        const Array(&arrays)[3] = worker.fused.tensor.cross;
        const Cells cross[] = {worker.template take<Plan::cross_shape[0], 0>(arrays[0], layer.index),
                               worker.template take<Plan::cross_shape[1], 0>(arrays[1], layer.index),
                               worker.template take<Plan::cross_shape[2], 0>(arrays[2], layer.index)};
        Cells gradients[] = {gradient<0>(worker, layer), Cells::of(0), Cells::of(0)};
        if constexpr (!is_a_sheet || march == 1) gradients[1] = gradient<1>(worker, layer);
        if constexpr (dimensions == 3 && march == 2) gradients[2] = gradient<2>(worker, layer);
        SIM_EACH_CELL {
            Real terms[3], slopes[3];
            line_of(cross, cell, terms);
            line_of(gradients, cell, slopes);
            SIM_UNROLL
            for (int axis = 0; axis < dimensions; ++axis)
                drive[axis][cell] = drive_along(axis, terms, slopes, Edges ? layer.before[0][1][cell] : Real(0));
        }
    }

    /// Returns the range of the values before the diffusion, over each cell and its neighbours in the layer.
    __device__ static Range range_in_layer(Team<Plan>& team, const Layer<Plan>& layer) {
        constexpr int first_axis = has_rows || is_a_sheet ? across : 0;
        const Cells(&c)[3] = layer.before[first_axis];
        Range range{c[1], c[1]};
        if constexpr (Edges) {
            range = {Cells::of(Bounds<Real>().least), Cells::of(Bounds<Real>().most)};
            range.take(c[1], c[1]);
        }
        range.take(c[0], c[0]);
        range.take(c[2], c[2]);
        if constexpr (first_axis != 0) {
            Cells least[3], most[3];
            team.template gather<0, 1, 1>(range.least, least);
            team.template gather<0, 1, 1>(range.most, most);
            range.take(least[0], most[0]);
            range.take(least[2], most[2]);
        }
        return range;
    }

    // These two serve the axes 0 and 1. Along axis 0 they work out only a cell's lower face, since its upper face comes
    // from the next thread. Along axis 1 they work out both, which saves a barrier.

    template <int Axis>
    __device__ static Faces<Plan, Axis> masses(Worker<Plan, Edges>& worker, int layer, Real half_step,
                                               const Cells& drive) {
        Cells around[2 + Axis];
        worker.team.template gather<Axis, 1, Axis>(drive, around);
        Faces<Plan, Axis> faces;
        SIM_UNROLL
        for (int end = 0; end <= Axis; ++end) {
            const Cells area = load_area<Axis>(worker, layer, end);
            SIM_EACH_CELL
                faces.patches[end][cell] =
                    cross_mass<Edges>(half_step, area[cell], around[end][cell], around[end + 1][cell]);
        }
        return faces;
    }

    template <int Axis>
    __device__ static Faces<Plan, Axis> limited(Team<Plan>& team, Faces<Plan, Axis> faces, const Allowances& own) {
        Cells may_gain[2 + Axis], may_lose[2 + Axis];
        team.template gather<Axis, 1, Axis>(own.may_gain, may_gain);
        team.template gather<Axis, 1, Axis>(own.may_lose, may_lose);
        SIM_UNROLL
        for (int end = 0; end <= Axis; ++end) SIM_EACH_CELL
                faces.patches[end][cell] = limited_mass<Edges>(
                    faces.patches[end][cell], Allowance<Real>{may_gain[end][cell], may_lose[end][cell]},
                    Allowance<Real>{may_gain[end + 1][cell], may_lose[end + 1][cell]});
        return faces;
    }

    template <int Axis> __device__ static void add(const Faces<Plan, Axis>& masses, Cells& gain) {
        SIM_EACH_CELL gain[cell] = net_gain(Axis, gain[cell], masses.upper(cell), masses.lower(cell));
    }

    // What the earlier layers have left.
    Cells drive_[3] = {}, after_ = {}, waiting_ = {}, gain_ = {};
    Range one_layer_, two_layers_;
    Allowances allowances_;
    Faces<Plan, march> along_march_, limited_along_march_;
};

} // namespace sim::gpu

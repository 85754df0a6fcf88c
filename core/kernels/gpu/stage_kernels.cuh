// The advection and diffusion kernels of the strategies `texture`, `global` and `shared`, which launch one kernel for
// each stage. A module's macro instantiates them in the module's own object file.
#pragma once

#include "core/kernels/gpu/readers.cuh"
#include "core/scheme/advect.hpp"
#include "core/scheme/diffuse.hpp"

namespace sim::gpu {

/// For each cell of a column, the cells around it along an axis.
template <class Real, int Radius> struct Lines {
    Four<Real> values[2 * Radius + 1];

    template <class Read> __device__ __forceinline__ Lines(Read read, int axis, const Four<Real>& centre) {
        SIM_UNROLL
        for (int k = -Radius; k <= Radius; ++k) values[k + Radius] = k == 0 ? centre : read(axis, k);
    }

    /// Copies the values around the lower (0) or upper (1) face of the n-th cell into `line`.
    __device__ __forceinline__ void around(int n, int end, Real (&line)[2 * Radius]) const {
        SIM_UNROLL
        for (int k = 0; k < 2 * Radius; ++k) line[k] = values[k + end][n];
    }
};

template <class Real> struct FaceFluxes {
    Four<Real> ends[2];
    __device__ Four<Real>& operator[](int end) { return ends[end]; }
};

/// Applies the boundary conditions to a column's fluxes. The arguments are copies, because this rarely run loop is not
/// unrolled and would force the caller's values out of registers.
template <Carrier By, class Real>
__device__ __forceinline__ FaceFluxes<Real> with_sides(const StagePass& stage, int axis, Column column, Four<Real> c,
                                                       FaceFluxes<Real> flux, Crossed& crossed) {
#pragma unroll 1
    for (int n = 0; n < column.count; ++n)
        apply_sides<By>(stage.pass, stage.species, stage.pass.clock, axis, column.cell(n), c[n], flux[0][n], flux[1][n],
                        true, crossed);
    return flux;
}

__device__ __forceinline__ bool touches_a_side(const Domain& domain, int axis, const Column& column) {
    return !domain.wraps(axis) && (column.first[axis] == 0 || column.cell(3)[axis] >= domain.cells[axis] - 1);
}

/// The geometry and the flow around a column.
template <class Real> struct Surroundings {
    const StagePass& stage;
    const Column& column;
    Real blend;

    __device__ __forceinline__ Four<Real> metric(const Product& product, int towards = 0, int by = 0) const {
        return stage.transport.unit_volume ? Four<Real>{{1, 1, 1, 1}} : column.load<Real>(product, towards, by);
    }

    __device__ __forceinline__ static Four<Real> moved(const Flow& flow, const Column& at, int axis, int end,
                                                       Real blend) {
        Four<Real> volumes = at.load<Real>(flow.start[axis], axis, end);
        if (flow.end[axis].origin == nullptr) return volumes;
        const Four<Real> later = at.load<Real>(flow.end[axis], axis, end);
        SIM_EACH_OF_COLUMN volumes[n] = blended(volumes[n], later[n], blend);
        return volumes;
    }

    /// Recomputes the pseudo-volumes that the step's earlier sweeps have left. They follow from the flow, so they are
    /// never stored.
    __device__ __forceinline__ Four<PseudoVolume<Real>> held(int towards, int by) const {
        const Pass& pass = stage.pass;
        const Four<Real> volume = metric(stage.transport.volume, towards, by);
        const Four<Real> inverse = pass.sweep == 0 ? metric(stage.transport.inverse_volume, towards, by) : volume;
        Four<PseudoVolume<Real>> result;
        SIM_EACH_OF_COLUMN result[n] = {volume[n], inverse[n]};
        Column shifted = column;
        shifted.first = column.first.moved(towards, by);
#pragma unroll 1
        for (int earlier = 0; earlier < pass.sweep; ++earlier) {
            const int axis = pass.sweep_axes[earlier];
            const Four<Real> lower = moved(stage.transport.flow, shifted, axis, 0, blend);
            const Four<Real> upper = moved(stage.transport.flow, shifted, axis, 1, blend);
            SIM_EACH_OF_COLUMN result[n] = pseudo_volume_after(result[n].volume, lower[n], upper[n]);
        }
        return result;
    }
};

template <class Method, class Real, Reading How>
__global__ void __launch_bounds__(block_size, sizeof(Real) == 4 ? 3 : 2)
    sweep_kernel(const __grid_constant__ StagePass stage, const Box box) {
    constexpr int radius = Method::radius;
    const Pass& pass = stage.pass;
    const int axis = pass.sweep_axes[pass.sweep];
    const bool last = pass.is_last_sweep(), inlets = has_inlet(stage.transport, axis);
    const Real blend = static_cast<Real>(pass.clock.blend());
    Crossed crossed;
    double made = 0;
    update_columns<Real, How, Method>(stage, box, 1U << axis, [&](const Column& column, auto read) {
        const Surroundings<Real> around{stage, column, blend};
        const Four<Real> c = read(axis, 0);
        const Lines<Real, radius> lines(read, axis, c);
        const Four<Real> moved[] = {around.moved(stage.transport.flow, column, axis, 0, blend),
                                    around.moved(stage.transport.flow, column, axis, 1, blend)};
        const Four<PseudoVolume<Real>> held[] = {around.held(axis, -1), around.held(axis, 0), around.held(axis, 1)};
        FaceFluxes<Real> flux;
        SIM_UNROLL
        for (int end = 0; end < 2; ++end) {
            SIM_EACH_OF_COLUMN {
                Real line[2 * radius];
                lines.around(n, end, line);
                flux[end][n] = swept_mass<Method, true>(pass, stage.transport, pass.clock, axis,
                                                        column.cell(n).moved(axis, end), inlets, line, moved[end][n],
                                                        held[end][n].inverse, held[end + 1][n].inverse);
            }
        }
        if (touches_a_side(pass.domain, axis, column))
            flux = with_sides<Carrier::advection>(stage, axis, column, c, flux, crossed);

        Four<Real> result, volume = c, inverse_volume = c;
        if (last) volume = around.metric(stage.transport.volume);
        if (ends_in_true_volume(last, pass.advective)) inverse_volume = around.metric(stage.transport.inverse_volume);
        SIM_EACH_OF_COLUMN {
            const Real before = held[1][n].volume;
            const PseudoVolume<Real> target = ends_in_true_volume(last, pass.advective)
                                                  ? PseudoVolume<Real>{volume[n], inverse_volume[n]}
                                                  : pseudo_volume_after(before, moved[0][n], moved[1][n]);
            result[n] = swept(c[n], flux[0][n], flux[1][n], before, target);
            if (last && pass.advective && n < column.count)
                made += divergence_gain_in_fluid<true>(result[n], target.volume, volume[n]);
        }
        return result;
    });
    double* sums = pass.sums_of(block_rank(), stage.species);
    book(sums, crossed);
    if (last && pass.advective) book(sums[term_divergence], made);
}

/// `Plain` selects the fast path, in which the coefficients are uniform and nothing diffuses through the sides.
template <class Method, class Real, Reading How, bool Plain>
__device__ __forceinline__ void diffuse_columns(const StagePass& stage, const Box& box, Crossed& crossed) {
    constexpr int radius = Method::radius;
    const Pass& pass = stage.pass;
    const Real step = static_cast<Real>(pass.seconds(pass.clock));
    const Real inverse = Plain ? stage.transport.inverse_volume.template load<Real>({0, 0, 0}) : 1;
    Real everywhere[3] = {};
    SIM_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
        const auto& [along, rest] = stage.transport.conductance[axis];
        if (Plain && axis < pass.domain.dimensions)
            everywhere[axis] =
                exchanged_volume(step, along.template load<Real>({0, 0, 0}), rest.template load<Real>({0, 0, 0}));
    }

    update_columns<Real, How, Method>(
        stage, box, (1U << pass.domain.dimensions) - 1, [&](const Column& column, auto read) {
            Four<Real> c = read(0, 0), gain{};
            SIM_UNROLL
            for (int axis = 0; axis < 3; ++axis) {
                if (axis >= pass.domain.dimensions) break;
                const Lines<Real, radius> lines(read, axis, c);
                FaceFluxes<Real> flux;
                SIM_UNROLL
                for (int end = 0; end < 2; ++end) {
                    Four<Real> exchanged{{everywhere[axis], everywhere[axis], everywhere[axis], everywhere[axis]}};
                    if constexpr (!Plain) {
                        const Product& conductance = stage.transport.conductance[axis];
                        const Four<Real> along = column.load<Real>(conductance.along, axis, end);
                        const Four<Real> rest = column.load<Real>(conductance.rest, axis, end);
                    SIM_EACH_OF_COLUMN exchanged[n] = exchanged_volume(step, along[n], rest[n]);
                    }
                SIM_EACH_OF_COLUMN {
                        Real line[2 * radius];
                        lines.around(n, end, line);
                        flux[end][n] = diffusive_flux<Method, true>(line, exchanged[n], pass.diffusion_keys);
                    }
                }
                if (!Plain && touches_a_side(pass.domain, axis, column))
                    flux = with_sides<Carrier::diffusion>(stage, axis, column, c, flux, crossed);
            SIM_EACH_OF_COLUMN gain[n] = net_gain(axis, gain[n], flux[0][n], flux[1][n]);
            }
            const Four<Real> inverse_volume = Plain ? Four<Real>{{inverse, inverse, inverse, inverse}}
                                                    : column.load<Real>(stage.transport.inverse_volume);
        SIM_EACH_OF_COLUMN c[n] = diffused(c[n], gain[n], inverse_volume[n]);
            return c;
        });
}

template <class Method, class Real, Reading How>
__global__ void __launch_bounds__(block_size, sizeof(Real) == 4 ? 4 : 3)
    diffuse_kernel(const __grid_constant__ StagePass stage, const Box box) {
    const Transport& transport = stage.transport;

    bool is_plain = transport.inverse_volume.shape() == 0;
    for (int axis = 0; axis < stage.pass.domain.dimensions; ++axis)
        is_plain &= !diffuses_through(transport, axis) && transport.conductance[axis].shape() == 0;

    Crossed crossed;
    if (is_plain) return diffuse_columns<Method, Real, How, true>(stage, box, crossed);
    diffuse_columns<Method, Real, How, false>(stage, box, crossed);
    book(stage.pass.sums_of(block_rank(), stage.species), crossed);
}

} // namespace sim::gpu

// The transport kernels of `texture`, `global` and `shared`. A module's macro instantiates them in
// the module's own object.
#pragma once

#include "core/gpu/readers.cuh"
#include "core/scheme/diffuse.hpp"

namespace sim::gpu {

/// The cells around the lower and the upper face of one cell.
template <class Real, int Radius> struct Lines {
    Real lower[2 * Radius], upper[2 * Radius];
};

/// `read(axis, k)` gives the cell k further along an axis.
template <class Real, int Radius, class Read>
__device__ __forceinline__ Lines<Real, Radius> read_lines(Read read, int axis, Real centre) {
    Lines<Real, Radius> lines;
    SIM_UNROLL
    for (int k = -Radius; k <= Radius; ++k) {
        const Real value = k == 0 ? centre : read(axis, k);
        if (k < Radius) lines.lower[k + Radius] = value;
        if (k > -Radius) lines.upper[k + Radius - 1] = value;
    }
    return lines;
}

/// The pseudo-volume that the step's earlier sweeps have left. It follows from the flow, so none is stored.
template <class Real>
__device__ __forceinline__ Held<Real> held_before_sweep(const Pass& pass, const Flow& flow, Cell at, Real blend) {
    Held<Real> held{pass.volume.load<Real>(at), pass.sweep == 0 ? pass.inverse_volume.load<Real>(at) : Real(0)};
#pragma unroll 1
    for (int earlier = 0; earlier < pass.sweep; ++earlier) {
        const int axis = pass.sweep_axes[earlier];
        held = held_after(held.volume, moved_volume(flow, axis, at, blend),
                          moved_volume(flow, axis, at.moved(axis, 1), blend));
    }
    return held;
}

template <class Method, class Real, Reading How>
__global__ void __launch_bounds__(block_size) sweep_kernel(const __grid_constant__ StagePass stage, const Box box) {
    const Pass& pass = stage.pass;
    const Flow& flow = stage.transport.flow;
    const int axis = pass.sweep_axes[pass.sweep];
    const bool last = pass.sweep == pass.sweep_count - 1;
    const Real blend = static_cast<Real>(pass.clock.blend());
    Crossed crossed;
    double made = 0;
    update_cells<Real, How, Method>(stage, box, 1U << axis, [&](Cell at, Real c, auto read) {
        const auto lines = read_lines<Real, Method::radius>(read, axis, c);
        const Cell below = at.moved(axis, -1), above = at.moved(axis, 1);
        const Real moved_lower = moved_volume(flow, axis, at, blend);
        const Real moved_upper = moved_volume(flow, axis, above, blend);
        const Held<Real> held = held_before_sweep(pass, flow, at, blend);
        // Only a donor's volume counts, so a neighbour's is worked out only where the flow comes from it.
        const Real inverse_below = moved_lower >= 0 ? held_before_sweep(pass, flow, below, blend).inverse : 0;
        const Real inverse_above = moved_upper >= 0 ? 0 : held_before_sweep(pass, flow, above, blend).inverse;
        const double* keys = pass.advection_keys;
        Real lower = advective_flux<Method, true>(lines.lower, moved_lower, inverse_below, held.inverse, keys);
        Real upper = advective_flux<Method, true>(lines.upper, moved_upper, held.inverse, inverse_above, keys);
        apply_sides<Carrier::advection>(pass, stage.species, pass.clock, axis, at, c, lower, upper, true, crossed);

        const Held<Real> target = last && !pass.advective
                                      ? Held<Real>{pass.volume.load<Real>(at), pass.inverse_volume.load<Real>(at)}
                                      : held_after(held.volume, moved_lower, moved_upper);
        const Real result = swept(c, lower, upper, held.volume, target);
        if (last && pass.advective) made += divergence_gain(result, target.volume, pass.volume.load<Real>(at));
        return result;
    });
    double* tally = pass.tally(block_rank(), stage.species);
    book(tally, crossed);
    book(tally[term_divergence], made);
}

/// With `Uniform`, no coefficient varies in space, and each is read once.
template <class Method, class Real, Reading How, bool Uniform>
__device__ __forceinline__ void diffuse_cells(const StagePass& stage, const Box& box, Crossed& crossed) {
    const Pass& pass = stage.pass;
    const Real step = static_cast<Real>(pass.clock.step());
    const auto exchanged_at = [&](int axis, Cell face) {
        const Product& conductance = stage.transport.conductance[axis];
        return exchanged_volume(step, conductance.along.load<Real>(face), conductance.rest.load<Real>(face));
    };
    Real everywhere[3] = {};
    SIM_UNROLL
    for (int axis = 0; axis < 3; ++axis)
        if (Uniform && axis < pass.domain.dimensions) everywhere[axis] = exchanged_at(axis, {0, 0, 0});
    const Real inverse_everywhere = pass.inverse_volume.load<Real>({0, 0, 0});

    update_cells<Real, How, Method>(stage, box, (1U << pass.domain.dimensions) - 1, [&](Cell at, Real c, auto read) {
        Real gain = 0;
        SIM_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            if (axis >= pass.domain.dimensions) break;
            const auto lines = read_lines<Real, Method::radius>(read, axis, c);
            const auto exchanged = [&](Cell face) { return Uniform ? everywhere[axis] : exchanged_at(axis, face); };
            const double* keys = pass.diffusion_keys;
            Real lower = diffusive_flux<Method, true>(lines.lower, exchanged(at), keys);
            Real upper = diffusive_flux<Method, true>(lines.upper, exchanged(at.moved(axis, 1)), keys);
            if (diffuses_through(stage.transport, axis))
                apply_sides<Carrier::diffusion>(pass, stage.species, pass.clock, axis, at, c, lower, upper, true,
                                                crossed);
            gain = net_gain(axis, gain, lower, upper);
        }
        return diffused(c, gain, Uniform ? inverse_everywhere : pass.inverse_volume.load<Real>(at));
    });
}

template <class Method, class Real, Reading How>
__global__ void __launch_bounds__(block_size) diffuse_kernel(const __grid_constant__ StagePass stage, const Box box) {
    Crossed crossed;
    if (diffusion_shape(stage.pass, stage.transport) == 0)
        diffuse_cells<Method, Real, How, true>(stage, box, crossed);
    else
        diffuse_cells<Method, Real, How, false>(stage, box, crossed);
    book(stage.pass.tally(block_rank(), stage.species), crossed);
}

} // namespace sim::gpu

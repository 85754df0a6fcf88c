// The transport kernels of `texture` and `global`, with a thread for each cell. A module's macro instantiates them in
// the module's own object.
#pragma once

#include "core/gpu/threads.cuh"
#include "core/scheme/diffuse.hpp"

namespace sim::gpu {

/// The cells around the lower and the upper face of one cell.
template <class Real, int Radius> struct Lines {
    Real lower[2 * Radius], upper[2 * Radius];
};

template <class Real, int Radius, bool Textured>
__device__ __forceinline__ Lines<Real, Radius> read_lines(const Store& store, int axis, Cell at, Real centre) {
    Lines<Real, Radius> lines;
    SIM_UNROLL
    for (int k = -Radius; k <= Radius; ++k) {
        const Real value = k == 0 ? centre : store.read<Real, Textured>(at.moved(axis, k));
        if (k < Radius) lines.lower[k + Radius] = value;
        if (k > -Radius) lines.upper[k + Radius - 1] = value;
    }
    return lines;
}

/// The pseudo-volume that the step's earlier sweeps have left. It follows from the flow, so none is stored.
template <class Real>
__device__ __forceinline__ Held<Real> held_before_sweep(const Pass& pass, const Flow& flow, Cell at, Real blend) {
    Held<Real> held{pass.volume.load<Real>(at), pass.sweep == 0 ? pass.inverse_volume.load<Real>(at) : Real(0)};
    for (int earlier = 0; earlier < pass.sweep; ++earlier) {
        const int axis = pass.sweep_axes[earlier];
        held = held_after(held.volume, moved_volume(flow, axis, at, blend),
                          moved_volume(flow, axis, at.moved(axis, 1), blend));
    }
    return held;
}

template <class Method, class Real, bool Textured>
__global__ void __launch_bounds__(block_size) sweep_kernel(const __grid_constant__ Pass pass, const Box box) {
    const int axis = pass.sweep_axes[pass.sweep];
    const bool last = pass.sweep == pass.sweep_count - 1;
    const Real blend = static_cast<Real>(pass.clock.blend());
    for (int species = 0; species < pass.species; ++species) {
        const Store from = pass.from[species], to = pass.to[species];
        const Transport& transport = pass.transport[species];
        Crossed crossed;
        double made = 0;
        each_cell(box, [&](Cell at) {
            const Real c = from.read<Real, Textured>(at);
            if (!is_fluid(c)) return to.write<Real, Textured>(at, c);
            const auto lines = read_lines<Real, Method::radius, Textured>(from, axis, at, c);
            const Cell below = at.moved(axis, -1), above = at.moved(axis, 1);
            const Real moved_lower = moved_volume(transport.flow, axis, at, blend);
            const Real moved_upper = moved_volume(transport.flow, axis, above, blend);
            const Held<Real> held = held_before_sweep(pass, transport.flow, at, blend);
            // Only a donor's volume counts, so a neighbour's is worked out only where the flow comes from it.
            const Real inverse_below =
                moved_lower >= 0 ? held_before_sweep(pass, transport.flow, below, blend).inverse : 0;
            const Real inverse_above =
                moved_upper >= 0 ? 0 : held_before_sweep(pass, transport.flow, above, blend).inverse;

            const double* keys = pass.advection_keys;
            Real lower = advective_flux<Method, true>(lines.lower, moved_lower, inverse_below, held.inverse, keys);
            Real upper = advective_flux<Method, true>(lines.upper, moved_upper, held.inverse, inverse_above, keys);
            apply_sides<Carrier::advection>(pass, species, pass.clock, axis, at, c, lower, upper, true, crossed);

            const Held<Real> target = last && !pass.advective
                                          ? Held<Real>{pass.volume.load<Real>(at), pass.inverse_volume.load<Real>(at)}
                                          : held_after(held.volume, moved_lower, moved_upper);
            const Real result = swept(c, lower, upper, held.volume, target);
            if (last && pass.advective) made += divergence_gain(result, target.volume, pass.volume.load<Real>(at));
            to.write<Real, Textured>(at, result);
        });
        double* tally = pass.tally(block_rank(), species);
        book(tally, crossed);
        book(tally[term_divergence], made);
    }
}

template <class Method, class Real, bool Textured>
__global__ void __launch_bounds__(block_size) diffuse_kernel(const __grid_constant__ Pass pass, const Box box) {
    const Real step = static_cast<Real>(pass.clock.step());
    for (int species = 0; species < pass.species; ++species) {
        const Store from = pass.from[species], to = pass.to[species];
        const Transport& transport = pass.transport[species];
        Crossed crossed;
        each_cell(box, [&](Cell at) {
            const Real c = from.read<Real, Textured>(at);
            if (!is_fluid(c)) return to.write<Real, Textured>(at, c);
            Real gain = 0;
            SIM_UNROLL
            for (int axis = 0; axis < 3; ++axis) {
                if (axis >= pass.domain.dimensions) break;
                const auto lines = read_lines<Real, Method::radius, Textured>(from, axis, at, c);
                const Product& conductance = transport.conductance[axis];
                const auto exchanged = [&](Cell face) {
                    return exchanged_volume(step, conductance.along.load<Real>(face),
                                            conductance.rest.load<Real>(face));
                };
                const double* keys = pass.diffusion_keys;
                Real lower = diffusive_flux<Method, true>(lines.lower, exchanged(at), keys);
                Real upper = diffusive_flux<Method, true>(lines.upper, exchanged(at.moved(axis, 1)), keys);
                apply_sides<Carrier::diffusion>(pass, species, pass.clock, axis, at, c, lower, upper, true, crossed);
                gain = net_gain(axis, gain, lower, upper);
            }
            to.write<Real, Textured>(at, diffused(c, gain, pass.inverse_volume.load<Real>(at)));
        });
        book(pass.tally(block_rank(), species), crossed);
    }
}

} // namespace sim::gpu

// The stages take the flux through a boundary to be linear in the concentration. For a point module that is not linear,
// this replaces that flux with the module's own, after the stage.
#pragma once

#include "core/scheme/boundary_conditions/wall_fluxes.hpp"

namespace sim {

/// In its `pass`, `from` is the state before the stage and `to` is that after it.
struct OwnFluxPass {
    Pass pass;
    int species;
    int axis; ///< of a sweep; -1 for the diffusion
    /// The `face_bit`s of the conditions that diffusion corrects: on the sides, and against land.
    unsigned faces[2];
};

/// Returns a straight profile through `first` at c[0] and `second` at c[1].
template <class Real> SIM_POINT Stencil<Real> straight_stencil(Real first, Real second) {
    Stencil<Real> c{};
    for (int k = 1 - max_radius; k <= max_radius; ++k)
        c[k] = k == 1 ? second : first + static_cast<Real>(k) * (second - first);
    return c;
}

template <class Method, class Real, bool Advects> struct OwnFlux {
    int axis;
    unsigned faces[2];

    /// The module sees the value on the boundary and that of the cell, across half a cell.
    SIM_POINT Real diffused_in(const Pass& pass, int species, Cell at, int face, Real c, Real& linear) const {
        const Transport& transport = pass.transport[species];
        const Geometry cells = geometry_of(pass, species);
        const Beyond beyond = cells.beyond(at, face / 2, face % 2);
        if (beyond == Beyond::fluid || (faces[beyond == Beyond::land ? 1 : 0] >> face & 1U) == 0) return 0;
        const WallFlux* wall = wall_flux_of(cells, transport, at, face / 2, face % 2);
        const BoundaryCondition& side = wall != nullptr ? wall->side : transport.sides[face / 2][face % 2];
        const auto seconds = static_cast<Real>(pass.seconds(pass.clock));
        linear = seconds * exchange_of<Real>(pass, side, at).entering(c);
        return Method::at_face(straight_stencil(inflow_value(side, at, c), c), seconds * side.exchange.load<Real>(at),
                               pass.diffusion_keys);
    }

    SIM_POINT Real carried_in(const Pass& pass, int species, Cell at, int face, Real c, Real& linear) const {
        const Transport& transport = pass.transport[species];
        if (face / 2 != axis || !geometry_of(pass, species).is_on_a_side(at, axis, face % 2)) return 0;
        const BoundaryCondition& side = transport.sides[axis][face % 2];
        if (side.condition == BoundaryKind::wall || side.condition == BoundaryKind::flux) return 0;
        const Real volume = entering_volume<Real>(transport, pass.clock, axis, face % 2, at);
        const Real value = volume > 0 ? inflow_value(side, at, c) : c;
        linear = volume * value;
        return volume * Method::at_face(straight_stencil(value, value),
                                        fabs(volume) * transport.inverse_volume.load<Real>(at), pass.advection_keys);
    }

    /// Returns the volume by which the stage has divided the cell's mass.
    SIM_POINT Real volume_after(const Pass& pass, int species, Cell at) const {
        const Transport& transport = pass.transport[species];
        Real volume = transport.volume.load<Real>(at);
        if (axis < 0 || ends_in_true_volume(pass.sweep + 1 == pass.sweep_count, pass.advective)) return volume;
        for (int face = 0; face < 2 * (pass.sweep + 1); ++face)
            volume += entering_volume<Real>(transport, pass.clock, pass.sweep_axes[face / 2], face % 2, at);
        return volume;
    }

    SIM_POINT void operator()(const Pass& pass, int species, Cell at, Entries& entries) const {
        const Real c = pass.from[species].read<Real>(at);
        Real gain = 0;
        for (int face = 0; is_fluid(c) && face < 2 * pass.domain.dimensions; ++face) {
            Real linear = 0;
            const Real own = Advects ? carried_in(pass, species, at, face, c, linear)
                                     : diffused_in(pass, species, at, face, c, linear);
            gain += own - linear;
            entries.crossed.add(own);
            (linear > 0 ? entries.crossed.inflow : entries.crossed.outflow) -= fabs(linear);
        }
        if (gain == 0) return;
        const Real held = volume_after(pass, species, at);
        pass.to[species].write(at, pass.to[species].read<Real>(at) + gain / held);
        if (pass.sweep + 1 == pass.sweep_count)
            entries.divergence += divergence_gain(gain / held, held, pass.transport[species].volume.load<Real>(at));
    }
};

} // namespace sim

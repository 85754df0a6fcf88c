// The stages take the flux through a boundary to be linear in the concentration. For a point module that is not linear,
// this replaces that flux with the module's own, after the stage. The stages of a module that reads other species take
// first-order fluxes on all faces, and this replaces those too.
#pragma once

#include "core/scheme/module_faces.hpp"

namespace sim {

/// In its `pass`, `from` is the state before the stage and `to` is that after it.
struct OwnFluxPass {
    Pass pass;
    int species;
    int axis; ///< of a sweep; -1 for the diffusion
    /// The `face_bit`s of the conditions that diffusion corrects: on the sides, and against land.
    unsigned faces[2];
    int named[max_named];
};

template <class Method, class Real, bool Advects> struct OwnFlux {
    using Faces = ModuleFaces<Method, Real, Advects>;

    Faces faces;
    int axis;
    unsigned conditions[2];

    SIM_POINT Real diffused_in(const Pass& pass, int species, Cell at, int face, Real c, Real& linear) const {
        const bool is_land = geometry_of(pass, species).beyond(at, face / 2, face % 2) == Beyond::land;
        const BoundaryCondition* side = condition_on(pass, species, at, face);
        if (side == nullptr || (conditions[is_land ? 1 : 0] >> face & 1U) == 0) return 0;
        const auto seconds = static_cast<Real>(pass.seconds(pass.clock));
        linear = seconds * exchange_of<Real>(pass, *side, at).entering(c);
        return faces.flux(pass, species, seconds * side->exchange.load<Real>(at),
                          [&](int s) { return Faces::outside(pass, s, at, face, true); });
    }

    SIM_POINT Real carried_in(const Pass& pass, int species, Cell at, int face, Real& linear) const {
        const Transport& transport = pass.transport[species];
        if (!geometry_of(pass, species).is_on_a_side(at, axis, face % 2)) return 0;
        const BoundaryCondition& side = transport.sides[axis][face % 2];
        if (side.condition == BoundaryKind::wall || side.condition == BoundaryKind::flux) return 0;
        const Real volume = entering_volume<Real>(transport, pass.clock, axis, face % 2, at);
        const auto stencil = [&](int s) { return Faces::outside(pass, s, at, face, volume > 0); };
        linear = volume * stencil(species)[0];
        return volume * faces.flux(pass, species, fabs(volume) * transport.inverse_volume.load<Real>(at), stencil);
    }

    /// Returns how much more the module brings in from a neighbouring cell than the stage has.
    SIM_POINT Real gain_from_inside(const Pass& pass, int species, Cell at, int face) const {
        const Transport& transport = pass.transport[species];
        const Cell above = at.moved(face / 2, face % 2);
        Real carried = 1, number = 0;
        if constexpr (Advects) {
            carried = moved_volume(transport.flow, axis, above, static_cast<Real>(pass.clock.blend()));
            number = fabs(carried) / pseudo_volume(pass, species, above.moved(axis, carried >= 0 ? -1 : 0), pass.sweep);
        } else {
            number = static_cast<Real>(pass.seconds(pass.clock)) * transport.conductance[face / 2].load<Real>(above);
        }
        if (!(number > 0)) return 0;
        const auto stencil = [&](int s) { return Faces::inside(pass, s, at, face, carried >= 0); };
        const Real more =
            faces.flux(pass, species, number, stencil) - Method::at_face(stencil(species), number, Faces::keys(pass));
        return (face % 2 == 0 ? carried : -carried) * more;
    }

    /// Returns the volume that so many sweeps leave in a cell.
    SIM_POINT static Real pseudo_volume(const Pass& pass, int species, Cell at, int sweeps) {
        const Transport& transport = pass.transport[species];
        Real volume = transport.volume.load<Real>(at);
        for (int face = 0; face < 2 * sweeps; ++face)
            volume += entering_volume<Real>(transport, pass.clock, pass.sweep_axes[face / 2], face % 2, at);
        return volume;
    }

    SIM_POINT void operator()(const Pass& pass, int species, Cell at, Entries& entries) const {
        const Real c = pass.from[species].read<Real>(at);
        Real gain = 0;
        for (int face = 0; is_fluid(c) && face < 2 * pass.domain.dimensions; ++face) {
            if (Advects && face / 2 != axis) continue;
            if (geometry_of(pass, species).beyond(at, face / 2, face % 2) == Beyond::fluid) {
                if constexpr (Method::is_coupled) gain += gain_from_inside(pass, species, at, face);
                continue;
            }
            Real linear = 0;
            const Real own =
                Advects ? carried_in(pass, species, at, face, linear) : diffused_in(pass, species, at, face, c, linear);
            gain += own - linear;
            entries.crossed.add(own);
            (linear > 0 ? entries.crossed.inflow : entries.crossed.outflow) -= fabs(linear);
        }
        if (gain == 0) return;
        const bool is_true = !Advects || ends_in_true_volume(pass.is_last_sweep(), pass.advective);
        const Real held = pseudo_volume(pass, species, at, is_true ? 0 : pass.sweep + 1); // the stage has divided by it
        pass.to[species].write(at, pass.to[species].read<Real>(at) + gain / held);
        if (pass.sweep + 1 == pass.sweep_count)
            entries.divergence += divergence_gain(gain / held, held, pass.transport[species].volume.load<Real>(at));
    }
};

} // namespace sim

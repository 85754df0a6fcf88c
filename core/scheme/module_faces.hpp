// What a point module sees on the faces of one cell, where the core calls it outside the usual stages.
#pragma once

#include "core/scheme/boundary_conditions/wall_fluxes.hpp"

namespace sim {

/// A step that is so short that a module's corrections for its length vanish.
constexpr double short_step = 1e-9;

/// Returns a straight profile through `first` at c[0] and `second` at c[1].
template <class Real> SIM_POINT Stencil<Real> straight_stencil(Real first, Real second) {
    Stencil<Real> c{};
    for (int k = 1 - max_radius; k <= max_radius; ++k)
        c[k] = k == 1 ? second : first + static_cast<Real>(k) * (second - first);
    return c;
}

/// Adds the disturbance that limits the step. A uniform rise travels at the speed of the waves, and a sawtooth decays
/// at the fastest rate.
SIM_POINT Stencil<double> nudged(Stencil<double> c, double by, bool advects) {
    for (int k = 1 - max_radius; k <= max_radius; ++k) c[k] += advects || k % 2 == 0 ? by : 0;
    return c;
}

/// Returns the condition on a face that has no fluid beyond it.
SIM_POINT const BoundaryCondition* condition_on(const Pass& pass, int species, Cell at, int face) {
    const Transport& transport = pass.transport[species];
    const Geometry cells = geometry_of(pass, species);
    if (const WallFlux* wall = wall_flux_of(cells, transport, at, face / 2, face % 2)) return &wall->side;
    return cells.is_on_a_side(at, face / 2, face % 2) ? &transport.sides[face / 2][face % 2] : nullptr;
}

/// Faces are numbered 2 × axis + end.
template <class Method, class Real, bool Advects> struct ModuleFaces {
    int named[max_named]; ///< the numbers of the module's species

    SIM_POINT static const double* keys(const Pass& pass) {
        return Advects ? pass.advection_keys : pass.diffusion_keys;
    }

    /// Returns the stencil of a face between two fluid cells, along the axis or against it.
    SIM_POINT static Stencil<Real> inside(const Pass& pass, int species, Cell at, int face, bool forward) {
        Real line[2 * Method::radius];
        for (int k = 0; k < 2 * Method::radius; ++k)
            line[k] = pass.from[species].read<Real>(at.moved(face / 2, face % 2 + k - Method::radius));
        return stencil_of<Method::radius, true>(line, forward);
    }

    /// Returns the stencil on a boundary. Diffusion goes from the value there to that of the cell, across half a cell.
    /// Advection sees the value that `enters`, or else that of the cell.
    SIM_POINT static Stencil<Real> outside(const Pass& pass, int species, Cell at, int face, bool enters) {
        const Real c = pass.from[species].read<Real>(at);
        const BoundaryCondition* side = condition_on(pass, species, at, face);
        const bool has_a_value = enters && side != nullptr && side->value.origin != nullptr &&
                                 side->condition != BoundaryKind::flux && side->condition != BoundaryKind::wall &&
                                 (Advects || (side->condition != BoundaryKind::open && !side->is_a_transfer));
        const Real value = has_a_value ? inflow_value(*side, at, c) : c;
        return straight_stencil(value, Advects ? value : c);
    }

    /// `stencil(species)` must give the stencil of a species.
    template <class Value, class Of> SIM_POINT Named<Value> others(int species, Of stencil) const {
        Named<Value> all{{}, -1};
        for (int n = 0; n < Method::named; ++n) {
            all.stencils[n] = stencil(named[n]);
            if (named[n] == species) all.own = n;
        }
        return all;
    }

    template <class Of> SIM_POINT Real flux(const Pass& pass, int species, Real number, Of stencil) const {
        return Method::own_flux(stencil(species), number, others<Real>(species, stencil), keys(pass));
    }

    /// Returns how many times shorter the step must be than that of first-order fluxes, on the worst face of a cell.
    SIM_POINT double stiffness(const Pass& pass, int species, Cell at) const {
        double most = 0;
        for (int n = 0; n < 4 * pass.domain.dimensions; ++n) {
            const int face = n / 2;
            const bool is_inside = geometry_of(pass, species).beyond(at, face / 2, face % 2) == Beyond::fluid;
            const auto stencil = [&](int s) {
                const Stencil<Real> own =
                    is_inside ? inside(pass, s, at, face, n % 2 == 0) : outside(pass, s, at, face, n % 2 == 0);
                Stencil<double> c;
                for (int k = 0; k < 2 * max_radius; ++k) c.values[k] = own.values[k];
                return c;
            };
            const Stencil<double> c = stencil(species);
            Named<double> all = others<double>(species, stencil);
            most = point::max(most, 1 / Method::stability_at(c, all, keys(pass)));

            const double before = Method::own_flux(c, short_step, all, keys(pass)) / (Advects ? 1 : short_step);
            const double by = 1e-7 * point::max(fabs(c[0]) + fabs(c[1]) + fabs(before), 1e-100);
            const Stencil<double> disturbed = nudged(c, by, Advects);
            if (all.own >= 0) all.stencils[all.own] = disturbed;
            const double after = Method::own_flux(disturbed, short_step, all, keys(pass)) / (Advects ? 1 : short_step);
            most = point::max(most, fabs(after - before) / by / (Advects ? Method::stability() : 1));
        }
        return most;
    }
};

} // namespace sim

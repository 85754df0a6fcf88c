// Boundary conditions on faces that the sweeps and the diffusion modules treat as walls. These are the faces against
// land that have a condition, and the sides of the grid that have deposition or pass mass `into` another species. Their
// fluxes are added afterwards, cell by cell, which keeps them out of the hot loops.
//
// The mass that the flow carries through such a face is applied with the advection, and the rest with the diffusion.
// Operator splitting then never separates a flux from the transport that balances it.
#pragma once

#include "core/scheme/boundary_conditions/sides.hpp"
#include "core/scheme/geometry.hpp"

namespace sim {

/// What a kernel that works on one species adds to the budget.
struct Entries {
    Crossed crossed, taken[max_targets]; ///< `taken` is for the species of `Transport::targets`
    double sources = 0, divergence = 0, upwelling = 0, sinking = 0;
};

/// Returns the `WallFlux` on a cell's lower (0) or upper (1) face, or null if the face has none.
SIM_POINT const WallFlux* wall_flux_of(const Geometry& cells, const Transport& transport, Cell at, int axis, int end) {
    if ((transport.wall_flux_faces & face_bit(axis, end)) == 0) return nullptr;
    const Beyond beyond = cells.beyond(at, axis, end);
    if (beyond == Beyond::fluid) return nullptr;
    const WallFlux& wall_flux = transport.wall_fluxes->faces[beyond == Beyond::land ? 1 : 0][axis][end];
    return wall_flux.side.condition == BoundaryKind::wall ? nullptr : &wall_flux;
}

/// Returns the discharge, or 0 if the array is null or holds NaN, as it does where a field ends at the coast.
template <class Real> SIM_POINT double discharge_at(const Array& outward, Cell at) {
    const double value = outward.origin == nullptr ? 0 : outward.load<Real>(at);
    return is_fluid(value) ? value : 0;
}

/// Returns the volume per second that carries mass out through the face. It is negative for inflow.
template <class Real> SIM_POINT double carried_out(const WallFlux& wall_flux, Cell at) {
    const double outward = discharge_at<Real>(wall_flux.outward, at);
    if (wall_flux.deposition.origin != nullptr)
        return max(0.0, min<double>(outward, wall_flux.deposition.load<Real>(at)));
    return wall_flux.side.condition == BoundaryKind::flux ? min(outward, 0.0) : outward;
}

/// The boundary faces of one fluid cell, for one species.
template <class Real> class CellBoundary {
public:
    SIM_POINT CellBoundary(const Pass& pass, int species, Cell at)
        : pass_(pass), transport_(pass.transport[species]), cells_(geometry_of(pass, species)), at_(at),
          species_(species) {}

    SIM_POINT const WallFlux* wall_flux(int axis, int end) const {
        return wall_flux_of(cells_, transport_, at_, axis, end);
    }

    /// Returns the diffusive exchange through a face, whether it has a `WallFlux` or is an ordinary side of the grid.
    SIM_POINT Exchange<double> exchange(int axis, int end) const {
        const WallFlux* own = wall_flux(axis, end);
        if (own == nullptr)
            return cells_.is_on_a_side(at_, axis, end)
                       ? side_exchange<Real>(pass_, transport_, pass_.clock, axis, end, at_).template as<double>()
                       : Exchange<double>{};
        if (own->side.condition == BoundaryKind::flux && carried_out<Real>(*own, at_) < 0)
            return {}; // the advection applies this flux
        auto result = exchange_of<Real>(pass_, own->side, at_).template as<double>();
        if (own->deposition.origin != nullptr)
            result.conductance = own->deposition.load<Real>(at_) - carried_out<Real>(*own, at_);
        const double share = granted(*own, pass_.clock.step() * result.entering(0));
        if (share == 1 || result.value == 0) return {share * result.supply, result.conductance, result.value};
        // The target species is running out. Both forms below keep the equilibrium value and cannot overdraw the
        // target, whatever the cell's value becomes during the step.
        const double c = pass_.from[species_].read<Real>(at_);
        if (c > result.value) return {0, result.conductance * (1 - result.value / c), 0};
        return {0, share * result.conductance, result.value};
    }

    /// Returns the share of the mass `wanted` that may enter through a face. It is 1 unless the mass comes from a
    /// target species that is running out.
    SIM_POINT double granted(const WallFlux& own, double wanted) const {
        if (own.target < 0 || wanted <= 0) return 1;
        int faces = 0;
        // Check all six, since a pass may diffuse along fewer axes than the grid has.
        for (int face = 0; face < 6; ++face)
            if (const WallFlux* other = wall_flux(face / 2, face % 2); other != nullptr && other->target == own.target)
                ++faces;
        const DepositTarget& target = transport_.targets[own.target];
        const double stock = pass_.from[target.species].read<Real>(at_) * volume_of(target) / target.scale;
        return min(1.0, max(stock, 0.0) / (faces * wanted));
    }

    /// Adds the mass that has entered through a face to the budget, and debits it to the face's target species.
    SIM_POINT void book(int axis, int end, double entered, Entries& entries) {
        entries.crossed.add(entered);
        const WallFlux* own = wall_flux(axis, end);
        if (own == nullptr || own->target < 0) return;
        const double credit = -entered * transport_.targets[own->target].scale;
        entries.taken[own->target].add(credit);
        credits_[own->target] += credit;
    }

    /// Applies the masses that `book` has collected to the target species.
    SIM_POINT void settle() const {
        for (int n = 0; n < max_targets; ++n) {
            if (credits_[n] == 0) continue;
            const Store& store = pass_.from[transport_.targets[n].species];
            const double before = store.read<Real>(at_),
                         after = before + credits_[n] / volume_of(transport_.targets[n]);
            // A value that is negative only by round-off becomes 0.
            const bool is_spent = after < 0 && -after < (sizeof(Real) == 4 ? 1e-6 : 1e-14) * before;
            store.write(at_, static_cast<Real>(is_spent ? 0 : after));
        }
    }

private:
    SIM_POINT double volume_of(const DepositTarget& target) const {
        return pass_.transport[target.species].volume.template load<Real>(at_);
    }

    const Pass& pass_;
    const Transport& transport_;
    Geometry cells_;
    Cell at_;
    int species_;
    double credits_[max_targets] = {};
};

/// Adds the exchange through a cell's `WallFlux` faces to an explicit diffusion step from `before` to `after`.
template <class Real>
SIM_POINT void diffuse_wall_fluxes(const Pass& pass, int species, Cell at, const Store& before, const Store& after,
                                   Entries& entries) {
    const Transport& transport = pass.transport[species];
    const int faces = 2 * pass.domain.dimensions;
    CellBoundary<Real> boundary(pass, species, at);
    const double c = before.read<Real>(at), volume = transport.volume.load<Real>(at), swept = after.read<Real>(at);
    double step = pass.seconds(pass.clock), gained = 0, lost = 0, conductance = 0;
    Exchange<double> exchanges[6];
    for (int face = 0; face < faces; ++face) {
        if (boundary.wall_flux(face / 2, face % 2) != nullptr) exchanges[face] = boundary.exchange(face / 2, face % 2);
        conductance += exchanges[face].conductance;
    }
    // A cell that exchanges nothing with its neighbours relaxes exponentially, so the exact solution is used.
    if (const double turnover = step * conductance / volume; pass.books && !transport.diffuses && turnover > 0)
        step *= -expm1(-turnover) / turnover;
    for (int face = 0; face < faces; ++face) {
        gained += step * exchanges[face].entering(0);
        lost += step * exchanges[face].conductance * c;
    }
    // A deposition velocity that depends on a species may have grown since the step was chosen. The loss is therefore
    // capped at what the cell holds.
    const double held = max(swept * volume + gained, 0.0);
    const double share = pass.books && lost > held && swept >= 0 && gained >= 0 ? held / lost : 1;
    const double result = share < 1 ? 0 : swept + (gained - lost) / volume;
    if (!is_finite(result)) report(pass, ErrorCode::not_finite, species, at, pass.clock.time());
    after.write(at, static_cast<Real>(result));
    if (!pass.books) return;
    for (int face = 0; face < faces; ++face)
        boundary.book(face / 2, face % 2, step * exchanges[face].entering(share * c), entries);
    boundary.settle();
}

/// Adds to the budget what a cell of value `c` exchanges through its boundary faces in a whole step, and updates the
/// target species. `axes` has a bit for each axis to include.
template <class Real>
SIM_POINT void book_diffusion(const Pass& pass, int species, Cell at, unsigned axes, double c, Entries& entries) {
    CellBoundary<Real> boundary(pass, species, at);
    for (int face = 0; face < 2 * pass.domain.dimensions; ++face) {
        if ((axes >> face / 2 & 1U) == 0) continue;
        const double entered = pass.clock.step() * boundary.exchange(face / 2, face % 2).entering(c);
        if (!is_finite(entered)) report(pass, ErrorCode::not_finite, species, at, pass.clock.time());
        boundary.book(face / 2, face % 2, entered, entries);
    }
    boundary.settle();
}

} // namespace sim

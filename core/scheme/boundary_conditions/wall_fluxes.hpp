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

    /// Adds them to a slot of the budget by calling `add_to(sum, value)`, which differs between CPU and GPU.
    template <class Add> SIM_POINT void book(const Pass& pass, int slot, int species, Add add_to) const {
        double* sums = pass.sums_of(slot, species);
        add_to(sums[term_sources], sources);
        add_to(sums[term_divergence], divergence);
        add_to(sums[term_upwelling], upwelling);
        add_to(sums[term_sinking], sinking);
        crossed.book(sums, add_to);
        SIM_UNROLL
        for (int n = 0; n < max_targets; ++n)
            if (const DepositTarget& target = pass.transport[species].targets[n]; target.scale != 0)
                taken[n].book(pass.sums_of(slot, target.species), add_to);
    }
};

/// Calls `visit(axis, end)` for each `face_bit` that is set.
template <class Visit> SIM_POINT void each_face(unsigned faces, Visit visit) {
    SIM_UNROLLED_BY(1)
    for (; faces != 0; faces &= faces - 1) {
#ifdef __CUDA_ARCH__
        const int face = __ffs(static_cast<int>(faces)) - 1;
#else
        const int face = __builtin_ctz(faces);
#endif
        visit(face / 2, face % 2);
    }
}

/// Returns the `face_bit`s of both ends of some axes, which have a bit each.
SIM_POINT constexpr unsigned faces_across(unsigned axes) {
    return 3 * ((axes & 1U) + 2 * (axes & 2U) + 4 * (axes & 4U));
}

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
        : CellBoundary(pass, species, pass.transport[species], at) {}

    /// A GPU reads the species' `transport` more quickly if it is among the kernel's own arguments.
    SIM_POINT CellBoundary(const Pass& pass, int species, const Transport& transport, Cell at)
        : pass_(pass), transport_(transport), at_(at), species_(species) {
        const Walls walls =
            Geometry{.domain = pass.domain, .mask = pass.inputs.mask}.walls_of(at, transport.wall_flux_faces);
        against_land_ = walls.against_land;
        with_a_flux_ =
            (transport.wall_flux_faces_on[0] & walls.on_sides) | (transport.wall_flux_faces_on[1] & against_land_);
    }

    /// Returns the `face_bit`s of the faces that have a `WallFlux`, along the axes that the pass takes.
    SIM_POINT unsigned wall_flux_faces() const { return with_a_flux_ & ((1U << 2 * pass_.domain.dimensions) - 1); }

    SIM_POINT const WallFlux* wall_flux(int axis, int end) const {
        const unsigned face = face_bit(axis, end);
        return (with_a_flux_ & face) == 0 ? nullptr
                                          : &transport_.wall_fluxes->faces[(against_land_ & face) != 0][axis][end];
    }

    /// Returns the diffusive exchange through a face, whether it has a `WallFlux` or is an ordinary side of the grid.
    SIM_POINT Exchange<double> exchange(int axis, int end) const {
        const WallFlux* own = wall_flux(axis, end);
        if (own == nullptr)
            return Geometry{.domain = pass_.domain}.is_on_a_side(at_, axis, end)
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
        // All of them count, since a pass may diffuse along fewer axes than the grid has.
        each_face(with_a_flux_,
                  [&](int axis, int end) { faces += wall_flux(axis, end)->target == own.target ? 1 : 0; });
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
        SIM_UNROLL
        for (int n = 0; n < max_targets; ++n) { // an index that is not constant would keep these out of registers
            entries.taken[n].add(n == own->target ? credit : 0);
            credits_[n] += n == own->target ? credit : 0;
        }
    }

    /// Books what a cell of value `c` exchanges through some faces in so many seconds, and returns the sum.
    SIM_POINT double book_exchange(unsigned faces, double seconds, double c, Entries& entries) {
        double sum = 0;
        each_face(faces, [&](int axis, int end) {
            if (!may_exchange(transport_, axis, end)) return;
            const double entered = seconds * exchange(axis, end).entering(c);
            book(axis, end, entered, entries);
            sum += entered;
        });
        settle();
        return sum;
    }

    /// Applies the masses that `book` has collected to the target species.
    SIM_POINT void settle() const {
        SIM_UNROLLED_BY(1)
        for (int n = 0; n < max_targets; ++n) {
            double credit = 0;
            SIM_UNROLL
            for (int k = 0; k < max_targets; ++k) credit = k == n ? credits_[k] : credit;
            if (credit == 0) continue;
            const Store& store = pass_.from[transport_.targets[n].species];
            const double before = store.read<Real>(at_), after = before + credit / volume_of(transport_.targets[n]);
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
    Cell at_;
    int species_;
    unsigned with_a_flux_ = 0, against_land_ = 0; ///< these hold `face_bit`s
    double credits_[max_targets] = {};
};

/// Returns the share of its first rate that an exchange keeps on average, if it would replace a cell `turnover` times.
SIM_POINT double share_of_a_relaxation(double turnover) { return turnover > 0 ? -expm1(-turnover) / turnover : 1; }

/// Returns a cell's value after an explicit diffusion step from `c` to `swept`, with the exchange through its
/// `WallFlux` faces added. Only a caller that gives `entries` books that exchange and changes the target species.
template <class Real>
SIM_POINT Real with_wall_fluxes(const Pass& pass, int species, Cell at, double c, double swept, Entries* entries) {
    const Transport& transport = pass.transport[species];
    CellBoundary<Real> boundary(pass, species, at);
    const unsigned faces = boundary.wall_flux_faces();
    const double volume = transport.volume.load<Real>(at);
    double step = pass.seconds(pass.clock), gained = 0, lost = 0, conductance = 0;
    Exchange<double> exchanges[3][2];
    each_face(faces, [&](int axis, int end) {
        exchanges[axis][end] = boundary.exchange(axis, end);
        conductance += exchanges[axis][end].conductance;
    });
    // A cell that exchanges nothing with its neighbours relaxes exponentially, so the exact solution is used.
    if (pass.books && !transport.diffuses) step *= share_of_a_relaxation(step * conductance / volume);
    each_face(faces, [&](int axis, int end) {
        gained += step * exchanges[axis][end].entering(0);
        lost += step * exchanges[axis][end].conductance * c;
    });
    // A deposition velocity that depends on a species may have grown since the step was chosen. The loss is therefore
    // capped at what the cell holds.
    const double held = max(swept * volume + gained, 0.0);
    const double share = pass.books && lost > held && swept >= 0 && gained >= 0 ? held / lost : 1;
    const double result = share < 1 ? 0 : swept + (gained - lost) / volume;
    if (entries == nullptr) return static_cast<Real>(result);

    if (!is_finite(result)) report(pass, ErrorCode::not_finite, species, at, pass.clock.time());
    each_face(pass.books ? faces : 0, [&](int axis, int end) {
        boundary.book(axis, end, step * exchanges[axis][end].entering(share * c), *entries);
    });
    boundary.settle();
    return static_cast<Real>(result);
}

} // namespace sim

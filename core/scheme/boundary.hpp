// Fluxes through the sides of the grid. A prescribed flux rides on the flow where that enters, and comes in with the
// diffusion elsewhere, so that splitting does not part it from the transport that balances it.
#pragma once

#include "core/scheme/sweep.hpp"

namespace sim {

/// What crossed the boundary, for the budget.
struct Crossed {
    double inflow = 0, outflow = 0;

    SIM_POINT void add(double entered) {
        inflow += entered > 0 ? entered : 0;
        outflow -= entered > 0 ? 0 : entered;
    }
};

enum class Carrier : int { advection, diffusion };

/// Whether diffusion brings anything through a side of an axis.
SIM_POINT bool diffuses_through(const Transport& transport, int axis) {
    return transport.sides[axis][0].condition > Condition::open || transport.sides[axis][1].condition > Condition::open;
}

/// The mass that enters the cell `at`, of value `c`, through the lower (0) or upper (1) side of the grid in one step.
template <Carrier By, class Real>
SIM_RARE Real entering_mass(const Transport& transport, Clock clock, int axis, int end, Cell at, Real c) {
    const Side& side = transport.sides[axis][end];
    if (side.condition == Condition::wall || !is_fluid(c)) return 0;
    const Real step = static_cast<Real>(clock.step());
    const Real value = side.value.load<Real>(at);
    Real volume = 0;
    if (transport.flow.start[axis].origin != nullptr) {
        const Real moved = moved_volume(transport.flow, axis, at.moved(axis, end), static_cast<Real>(clock.blend()));
        volume = end == 0 ? moved : -moved;
    }

    if (side.condition == Condition::flux) return (volume > 0) == (By == Carrier::advection) ? step * value : Real(0);
    if constexpr (By == Carrier::advection) {
        if (volume <= 0) return volume * c;
        return volume * (side.condition == Condition::gradient ? c + value : value);
    } else {
        if (side.condition == Condition::open) return 0;
        return step * side.exchange.load<Real>(at) * (side.condition == Condition::gradient ? value : value - c);
    }
}

/// Replaces the fluxes of a cell's faces that lie on the sides of the grid, and books them where `owned`.
template <Carrier By, class Real>
SIM_POINT void apply_sides(const Pass& pass, int species, Clock clock, int axis, Cell at, Real c, Real& flux_lower,
                           Real& flux_upper, bool owned, Crossed& crossed) {
    const auto entering = [&](int end) {
        const Real mass = entering_mass<By>(pass.transport[species], clock, axis, end, at, c);
        if (owned) crossed.add(mass);
        if (owned && !is_finite(mass)) report(pass, Trouble::not_finite, species, at, clock.time());
        return mass;
    };
    if (pass.domain.wraps(axis)) return;
    if (at[axis] == 0) flux_lower = entering(0);
    if (at[axis] == pass.domain.cells[axis] - 1) flux_upper = -entering(1);
}

} // namespace sim

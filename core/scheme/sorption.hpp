// Sorption in equilibrium. A cell holds the total T(c) = c + sorbed(c) per volume of fluid.
//
// For the transport, T is replaced by a straight line, whose slope R goes into the storage volume as a linear
// retardation would. For the local stage, the state becomes T itself. Either way the mass is kept exactly, and c is
// then found again from the new total.
//
// The generated struct `Terms` has `isotherm`, which gives the sorbed mass and its slope, and `pores`, which gives the
// storage volume without any sorption.
#pragma once

#include "core/scheme/nonlinear.hpp"

namespace sim {

enum class SorptionStep : unsigned char { before_transport, after_transport, before_reactions, after_reactions };

struct SorptionPass {
    Pass pass;
    SorptionStep step;
    int which; ///< among the sorbing species
    Store state, sorbing_volume, dissolved_share, excess;
    /// A bit for each side, and for each face against land, through which something may enter from outside.
    unsigned open_sides, open_to_land;
};

/// The isotherm of one cell. Nothing sorbs from a negative concentration.
template <class Terms, int N> struct LocalIsotherm : CellsAround<Terms> {
    using Real = typename Terms::Real;
    static constexpr bool doubles = sizeof(Real) == sizeof(double);
    static constexpr Real trace = static_cast<Real>(doubles ? 1e-280 : 1e-35);
    struct Total {
        Real value, slope;
    };
    Real tried = 0;

    SIM_POINT Real species(int /*which*/, Cell /*away*/) const { return tried; }

    SIM_POINT Total total(Real c) {
        if (!(c > 0)) return {c, 1};
        Real sorbed = 0, slope = 0;
        tried = c;
        Terms::template isotherm<N>(*this, this->pass.clock, sorbed, slope);
        return {c + sorbed, 1 + slope};
    }

    /// Inverts `total` by Newton's method, which works on the logarithms while it is far off, and keeps to a bracket.
    SIM_POINT Real dissolved(Real wanted, Real guess) {
        if (!(wanted > 0)) return wanted;
        Real low = trace, high = wanted, c = guess > low && guess < high ? guess : high;
        for (int round = 0; round < 100 && low < high; ++round) {
            const auto [value, slope] = total(c);
            const Real miss = value - wanted;
            if (fabs(miss) <= static_cast<Real>(doubles ? 1e-8 : 1e-4) * wanted) return c - miss / slope;
            (miss > 0 ? high : low) = c;
            const Real next =
                fabs(miss) < wanted / 16 ? c - miss / slope : c * pow(wanted / value, value / (c * slope));
            if (next < trace && c <= 2 * trace) return 0;
            c = next > low && next < high ? next : (next <= trace && low == trace ? 2 * trace : sqrt(low) * sqrt(high));
        }
        return c;
    }
};

// A retardation above the isotherm's secant to a neighbour's value could let the cell overshoot that value. So it is
// the least slope that the cells around call for, and 1 where the value of what enters is not among theirs.
template <class Terms, int N>
SIM_POINT typename Terms::Real safe_retardation(const SorptionPass& own, LocalIsotherm<Terms, N>& isotherm,
                                                typename Terms::Real c) {
    using Real = typename Terms::Real;
    const Domain& domain = own.pass.domain;
    const Cell at = isotherm.at;
    for (int face = 0; (own.open_sides | own.open_to_land) != 0 && face < 2 * domain.dimensions; ++face) {
        const Cell beyond = at.moved(face / 2, face % 2 == 0 ? -1 : 1);
        const unsigned open = domain.whole().holds(beyond) ? own.open_to_land : own.open_sides;
        if ((open >> face & 1U) != 0 && !is_fluid(own.state.read<Real>(beyond))) return 1;
    }
    Real least = c, most = c;
    const int along_y = domain.dimensions > 1 ? 1 : 0, along_z = domain.dimensions > 2 ? 1 : 0;
    for (int z = -along_z; z <= along_z; ++z)
        for (int y = -along_y; y <= along_y; ++y)
            for (int x = -1; x <= 1; ++x) {
                const Real near = own.state.read<Real>({at.x + x, at.y + y, at.z + z});
                least = near < least ? near : least;
                most = near > most ? near : most;
            }
    constexpr Real steepest = 1e6;
    const Real above = isotherm.total(most).slope,
               below = least > 0 ? isotherm.total(least).slope : isotherm.total(isotherm.trace).slope;
    return point::max(Real(1), point::min(point::min(above, below), steepest));
}

template <class Terms, int N> SIM_POINT void sorb(const SorptionPass& own, Cell at) {
    using Real = typename Terms::Real;
    const Real state = own.state.read<Real>(at);
    if (!is_fluid(state)) return;
    LocalIsotherm<Terms, N> isotherm{{own.pass, at}};
    const Real pores = Terms::template pores<N>(isotherm, own.pass.clock);
    if (own.step == SorptionStep::before_transport) {
        const Real more = pores * (safe_retardation(own, isotherm, state) - 1);
        own.sorbing_volume.write(at, more);
        own.excess.write(at, pores * (isotherm.total(state).value - state) - more * state);
    } else if (own.step == SorptionStep::after_transport) {
        const Real sorbed = own.sorbing_volume.read<Real>(at) * state + own.excess.read<Real>(at);
        own.state.write(at, isotherm.dissolved(state + sorbed / pores, state));
    } else if (own.step == SorptionStep::before_reactions) {
        const Real c = point::max(state, static_cast<Real>(isotherm.doubles ? 1e-100 : 1e-20)),
                   total = isotherm.total(c).value;
        own.dissolved_share.write(at, c / total);
        own.state.write(at, c == state ? total : isotherm.total(state).value);
    } else {
        own.state.write(at, isotherm.dissolved(state, state * own.dissolved_share.read<Real>(at)));
    }
}

template <class Terms, int N = 0> SIM_POINT void sorb_one_species(const SorptionPass& own, Cell at) {
    if constexpr (N < Terms::count) {
        if (own.which == N)
            sorb<Terms, N>(own, at);
        else
            sorb_one_species<Terms, N + 1>(own, at);
    }
}

} // namespace sim

// One stage of a Runge-Kutta method in the form of Shu and Osher, for the nonlinear terms T:
//
//     c' = c₀ + share × (c - c₀ + dt T(c)),
//
// where c₀ is the value before the step. The generated struct `Terms` has `changes`, which gives T and its part in the
// budget, and `bound`, which gives the formulas of the stability limit. With `Inner`, no side of the grid is in reach.
#pragma once

#include "core/scheme/abreast.hpp"
#include "core/scheme/boundary_conditions/sides.hpp"

namespace sim {

struct NonlinearPass {
    Pass pass;          ///< a bound is written to the first store of `to`
    const Store* start; ///< c₀, by species
    double share;
    double weight; ///< of this stage's T in the whole step
    int bound;     ///< which one to evaluate
};

/// Reads the cells round one cell.
template <class Terms> struct CellsAround {
    using Real = typename Terms::Real;
    const Pass& pass;
    Cell at;

    SIM_POINT Real species(int which, Cell away) const {
        if constexpr (Terms::textured)
            return pass.from[which].read<Real>({at.x + away.x, at.y + away.y, at.z + away.z});
        return *row_of(pass.from[which].array, away, true);
    }
    SIM_POINT Real array(int which, Cell away, bool varies_along_x) const {
        return *row_of(pass.inputs.arrays[which], away, varies_along_x);
    }

    /// The compiler must see that x only adds to the address, or it cannot take a row in vectors.
    SIM_POINT Real* row_of(const Array& values, Cell away, bool varies_along_x) const {
        Real* row = values.address<Real>({0, at.y + away.y, at.z + away.z});
        return varies_along_x ? row + away.x + at.x : row;
    }
    SIM_POINT Real read(const Store& store) const {
        if constexpr (Terms::textured) return store.read<Real>(at);
        return *row_of(store.array, {}, true);
    }
    SIM_POINT void write(const Store& store, Real value) const {
        if constexpr (Terms::textured)
            store.write(at, value);
        else
            *row_of(store.array, {}, true) = value;
    }
};

/// What the terms do to one cell in a second, by their species. It is 0 on land.
template <class Terms> struct Changes {
    typename Terms::Real rate[Terms::count] = {}, entered[Terms::count] = {}, made[Terms::count] = {};
    bool books = true; ///< false if the last two are always 0
    /// The step times this must not pass 1. The limit on the step is known only at the ends of an interval, and this
    /// shows if the state has outgrown it in between.
    typename Terms::Real strain[Terms::count] = {};
};

template <class Real> SIM_POINT Real most_strain(Clock clock) { return static_cast<Real>(1.05 / clock.step()); }

template <class Terms> SIM_POINT Box inner_cells(const Domain& domain) {
    Box inner = domain.whole();
    for (int axis = 0; axis < domain.dimensions; ++axis)
        if (!domain.wraps(axis))
            inner = inner.with(axis, Terms::reach, point::max(Terms::reach, domain.cells[axis] - Terms::reach));
    return inner;
}

template <class Terms, bool Inner> SIM_POINT Changes<Terms> advance_nonlinear(const NonlinearPass& own, Cell at) {
    using Real = typename Terms::Real;
    const Pass& pass = own.pass;
    const CellsAround<Terms> cells{pass, at};
    Changes<Terms> changes;
    Terms::template changes<Inner>(cells, pass.clock, changes);
    SIM_UNROLL
    for (int n = 0; n < Terms::count; ++n) {
        const int s = Terms::species(n);
        const Real c = cells.species(s, {}), change = static_cast<Real>(pass.clock.step()) * changes.rate[n];
        const Real start = Terms::stages == 1 ? c : cells.read(own.start[s]);
        cells.write(pass.to[s],
                    Terms::stages == 1 ? c + change : start + static_cast<Real>(own.share) * (c - start + change));
        changes.strain[n] += 0 * c; // NaN on land
        changes.entered[n] = is_fluid(c) ? changes.entered[n] : 0;
        changes.made[n] = is_fluid(c) ? changes.made[n] : 0;
    }
    return changes;
}

template <class Terms, int Which, bool Inner> SIM_POINT void write_bound(const Pass& pass, Cell at) {
    const CellsAround<Terms> cells{pass, at};
    cells.write(pass.to[0], Terms::template bound<Which, Inner>(cells, pass.clock));
}

/// Calls `visit.template operator()<Which>()` for the bound with a number.
template <class Terms, int Which = 0, class Visit> SIM_POINT void with_bound(int number, Visit visit) {
    if constexpr (Which < Terms::bounds) {
        if (number == Which)
            visit.template operator()<Which>();
        else
            with_bound<Terms, Which + 1>(number, visit);
    }
}

/// The mass that the terms have brought and made in some cells.
template <class Terms> struct NonlinearSums {
    Crossed crossed[Terms::count];
    double made[Terms::count] = {};

    SIM_POINT void add(const NonlinearPass& own, int n, double entered, double made_here) {
        const double seconds = own.weight * own.pass.clock.step();
        crossed[n].add(seconds * entered);
        made[n] += seconds * made_here;
    }

    template <class Add> SIM_POINT void book(const Pass& pass, int slot, Add add_to) const {
        for (int n = 0; n < Terms::count; ++n) {
            double* sums = pass.sums_of(slot, Terms::species(n));
            crossed[n].book(sums, add_to);
            add_to(sums[term_reaction], made[n]);
        }
    }
};

} // namespace sim

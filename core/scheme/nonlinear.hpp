// One stage of a Runge-Kutta method in the form of Shu and Osher, for the nonlinear terms T:
//
//     c' = c₀ + share × (c - c₀ + dt T(c)),
//
// where c₀ is the value before the step. The generated struct `Terms` has `on_face`, which gives the fluxes through a
// cell's lower face, `changes`, which gives T and its part in the budget, and `bound`, which gives the formulas of the
// stability limit. With `Inner`, no side of the grid is in reach.
#pragma once

#include "core/scheme/abreast.hpp"
#include "core/scheme/boundary_conditions/sides.hpp"

namespace sim {

struct RungeKuttaStage {
    double share;
    double weight; ///< of this stage's T in the whole step
};

/// One stage is Euler's method, and three are the strong-stability-preserving one of third order (Shu and Osher 1988).
SIM_POINT constexpr RungeKuttaStage runge_kutta_stage(int stages, int stage) {
    if (stage == 0) return {1, stages == 1 ? 1 : 1.0 / 6};
    return stage == 1 ? RungeKuttaStage{1.0 / 4, 1.0 / 6} : RungeKuttaStage{2.0 / 3, 2.0 / 3};
}

struct NonlinearPass {
    Pass pass;          ///< a bound is written to the first store of `to`
    const Store* start; ///< c₀, by species
    RungeKuttaStage stage;
    int bound; ///< which one to evaluate
};

/// Reads the cells round one cell.
template <class Terms> struct CellsAround {
    using Real = typename Terms::Real;
    const Pass& pass;
    Cell at;
    Cell moved{0, 0, 0}; ///< from there to the cell in the middle

    SIM_POINT Real species(int which, Cell away) const {
        if constexpr (Terms::textured)
            return pass.from[which].read<Real>(
                {at.x + moved.x + away.x, at.y + moved.y + away.y, at.z + moved.z + away.z});
        return *row_of(pass.from[which].array, away, true);
    }
    SIM_POINT Real array(int which, Cell away, bool varies_along_x) const {
        return *row_of(pass.inputs.arrays[which], away, varies_along_x);
    }

    /// The compiler must see that x only adds to the address, or it cannot take a row in vectors.
    SIM_POINT Real* row_of(const Array& values, Cell away, bool varies_along_x) const {
        Real* row = values.address<Real>({0, at.y + moved.y + away.y, at.z + moved.z + away.z});
        return varies_along_x ? row + (moved.x + away.x) + at.x : row;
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

/// What `Terms::on_face` has given for the faces of one cell, by axis and end.
template <class Terms> struct FacesOfACell {
    typename Terms::Real values[3][2][Terms::values_of_a_face] = {};

    SIM_POINT typename Terms::Real value(int which, Cell away) const {
        return values[which % 3][away[which % 3]][which / 3];
    }
    template <int Axis, bool Inner> SIM_POINT void work_out(const Pass& pass, Cell at, int end) {
        if constexpr (Axis < Terms::dimensions)
            Terms::template on_face<Axis, Inner>(CellsAround<Terms>{pass, at, Cell{0, 0, 0}.with(Axis, end)},
                                                 pass.clock, values[Axis][end]);
    }
};

template <class Terms, bool Inner, class Cells>
SIM_POINT Changes<Terms> changes_of(const Cells& cells, const FacesOfACell<Terms>& faces, Clock clock) {
    Changes<Terms> changes;
    Terms::template changes<Inner>(cells, faces, clock, changes);
    SIM_UNROLL
    for (int n = 0; Terms::has_land && n < Terms::count; ++n) {
        const bool counts = is_fluid(cells.species(Terms::species(n), {}));
        changes.strain[n] = counts ? changes.strain[n] : 0;
        changes.entered[n] = counts ? changes.entered[n] : 0;
        changes.made[n] = counts ? changes.made[n] : 0;
    }
    return changes;
}

/// Returns c' of the equation above.
template <class Terms, class Real>
SIM_POINT Real after_a_stage(Real c, Real start, Real rate, double share, Clock clock) {
    const auto step = static_cast<Real>(clock.step());
    if constexpr (Terms::stages == 1) return fma(step, rate, c);
    return fma(static_cast<Real>(share), fma(step, rate, c - start), start);
}

template <class Terms, bool Inner>
SIM_POINT Changes<Terms> advance_nonlinear(const NonlinearPass& own, Cell at, const FacesOfACell<Terms>& faces) {
    using Real = typename Terms::Real;
    const Pass& pass = own.pass;
    const CellsAround<Terms> cells{pass, at};
    const Changes<Terms> changes = changes_of<Terms, Inner>(cells, faces, pass.clock);
    SIM_UNROLL
    for (int n = 0; n < Terms::count; ++n) {
        const int s = Terms::species(n);
        const Real c = cells.species(s, {}), start = Terms::stages == 1 ? c : cells.read(own.start[s]);
        cells.write(pass.to[s], after_a_stage<Terms>(c, start, changes.rate[n], own.stage.share, pass.clock));
    }
    return changes;
}

/// The same for a cell that shares no work with its neighbours.
template <class Terms, bool Inner> SIM_POINT Changes<Terms> advance_nonlinear(const NonlinearPass& own, Cell at) {
    FacesOfACell<Terms> faces;
    SIM_UNROLL
    for (int end = 0; end < 2; ++end) {
        faces.template work_out<0, Inner>(own.pass, at, end);
        faces.template work_out<1, Inner>(own.pass, at, end);
        faces.template work_out<2, Inner>(own.pass, at, end);
    }
    return advance_nonlinear<Terms, Inner>(own, at, faces);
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
        const double seconds = own.stage.weight * own.pass.clock.step();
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

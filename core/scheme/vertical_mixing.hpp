// Vertical mixing in the columns of a flow model, with the conditions at the bed and the surface. With V a cell's
// volume, and G dt the volume that a face exchanges in the step,
//
//     V (c' - c) = Σ E (c_neighbour - c) + Σ (G dt - E) (c'_neighbour - c').
//
// The explicit part E is half of G dt, as in the Crank-Nicolson method, but at most half of either cell. So the method
// is of second order where the step resolves the mixing, and becomes backward Euler in thin layers. The column is
// solved by joining each cell to the one above it, which subtracts nothing. The result is positive and keeps the mass
// at any step.
#pragma once

#include "core/scheme/boundary_conditions/wall_fluxes.hpp"
#include "core/scheme/sources.hpp"

namespace sim {

template <class Real> struct MixedColumn {
    Array conductance;   ///< of the lower faces
    Array own, to_above; ///< room for the solution: a cell's new value is own + to_above × that of the cell above

    SIM_POINT void operator()(const Pass& pass, int species, Cell foot, Entries& entries) const {
        const bool any_held = eliminate(pass, species, foot);
        const Geometry cells = geometry_of(pass, species);
        double c = 0, supplied = 0;
        for (int layer = pass.domain.cells.z - 1; layer >= 0; --layer) {
            const Cell at = foot.with(2, layer);
            if (!cells.is_fluid(at)) continue;
            c = own.load<double>(at) + to_above.load<double>(at) * c;
            if (!is_finite(c)) report(pass, ErrorCode::not_finite, species, at, pass.clock.time());
            if (has_a_condition(pass, species, at)) supplied -= book_ends(pass, species, at, c, entries);
            if (any_held) supplied += (c - pass.from[species].read<Real>(at)) * cells.volume.load<Real>(at);
            pass.from[species].write(at, static_cast<Real>(c));
        }
        if (any_held) entries.sources += supplied;
    }

private:
    /// The terms of a cell's equation: volume × c' = mass, besides its exchange with the cell above.
    struct Content {
        double volume = 0, mass = 0;
    };

    /// Goes up the column and fills `own` and `to_above`. Returns whether a source holds any cell, which keeps its
    /// value.
    SIM_POINT bool eliminate(const Pass& pass, int species, Cell foot) const {
        const Geometry cells = geometry_of(pass, species);
        const Store& state = pass.from[species];
        const int layers = pass.domain.cells.z;
        Content below;
        double explicit_below = 0;
        bool any_held = false;
        for (int layer = 0; layer < layers; ++layer) {
            const Cell at = foot.with(2, layer), above = at.moved(2, 1);
            if (!cells.is_fluid(at)) continue;
            const bool is_joined = layer + 1 < layers && cells.is_fluid(above);
            const double size = cells.volume.load<Real>(at), c = state.read<Real>(at);
            const double exchanged = is_joined ? pass.clock.own_step() * conductance.load<double>(above) : 0;
            const double explicit_above =
                is_joined ? min(exchanged, min<double>(size, cells.volume.load<Real>(above))) / 2 : 0;
            const double link = exchanged - explicit_above;

            Content cell = has_a_condition(pass, species, at) ? at_the_ends(pass, species, at) : Content{};
            cell.volume += size + below.volume;
            cell.mass += (size - explicit_below - explicit_above) * c + below.mass;
            if (is_joined) cell.mass += explicit_above * state.read<Real>(above);

            const double inverse = link >= 0 ? 1 / (cell.volume + link) : not_a_number<double>();
            const bool held = is_held(pass, species, at);
            const double value = held ? c : cell.mass * inverse;
            *own.address<double>(at) = value;
            *to_above.address<double>(at) = held ? 0 : link * inverse;
            below = {held ? link : link * inverse * cell.volume, link * value + explicit_above * c};
            explicit_below = explicit_above;
            any_held |= held;
        }
        return any_held;
    }

    SIM_POINT static bool is_held(const Pass& pass, int species, Cell at) {
        bool held = false;
        if (pass.sources.first_point.origin != nullptr && row_has_sources(pass.sources, at))
            each_source<Real>(pass.sources, at,
                              [&](const SourceTerm& term, double) { held |= term.holds && term.species == species; });
        return held;
    }

    /// Whether the cell lies on the bed or at the surface, and the species has a condition anywhere.
    SIM_POINT static bool has_a_condition(const Pass& pass, int species, Cell at) {
        const Geometry cells = geometry_of(pass, species);
        return pass.transport[species].wall_fluxes != nullptr &&
               (cells.beyond(at, 2, 0) != Beyond::fluid || cells.beyond(at, 2, 1) != Beyond::fluid);
    }

    SIM_RARE static Exchange<double> exchange_at(const CellBoundary<Real>& boundary, int end) {
        return boundary.wall_flux(2, end) != nullptr ? boundary.exchange(2, end) : Exchange<double>{};
    }

    SIM_RARE static Content at_the_ends(const Pass& pass, int species, Cell at) {
        const CellBoundary<Real> boundary(pass, species, at);
        const Exchange<double> lower = exchange_at(boundary, 0), upper = exchange_at(boundary, 1);
        const double seconds = pass.clock.own_step();
        return {seconds * (lower.conductance + upper.conductance), seconds * (lower.entering(0) + upper.entering(0))};
    }

    /// Returns the mass that has entered a cell of the new value `c` through the bed and the surface.
    SIM_RARE static double book_ends(const Pass& pass, int species, Cell at, double c, Entries& entries) {
        CellBoundary<Real> boundary(pass, species, at);
        double sum = 0;
        for (int end = 0; end < 2; ++end) {
            const double entered = pass.clock.own_step() * exchange_at(boundary, end).entering(c);
            boundary.book(2, end, entered, entries);
            sum += entered;
        }
        boundary.settle();
        return sum;
    }
};

} // namespace sim

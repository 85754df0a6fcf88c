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

/// The terms of a cell's equation: volume × c' = mass, besides its exchange with the cell above.
struct CellTerms {
    double volume = 0, mass = 0;
};

template <class Real> SIM_POINT Exchange<double> column_exchange(const CellBoundary<Real>& boundary, int end) {
    return boundary.wall_flux(2, end) != nullptr ? boundary.exchange(2, end) : Exchange<double>{};
}

/// Returns what the bed and the surface add to a cell's equation.
template <class Real> SIM_RARE static CellTerms terms_at_the_ends(const Pass& pass, int species, Cell at) {
    const CellBoundary<Real> boundary(pass, species, at);
    const Exchange<double> lower = column_exchange(boundary, 0), upper = column_exchange(boundary, 1);
    const double seconds = pass.clock.own_step();
    return {seconds * (lower.conductance + upper.conductance), seconds * (lower.entering(0) + upper.entering(0))};
}

/// Returns the mass that has entered a cell of the new value `c` through the bed and the surface.
template <class Real>
SIM_RARE static double book_the_ends(const Pass& pass, int species, Cell at, double c, Entries& entries) {
    CellBoundary<Real> boundary(pass, species, at);
    return boundary.book_exchange(boundary.wall_flux_faces() & faces_across(4), pass.clock.own_step(), c, entries);
}

template <class Real> struct MixedColumn {
    static constexpr int blocks_at_once = 3;

    Store state;
    Product volume;
    Array conductance;        ///< of the lower faces
    Array own, to_above;      ///< room for the `Weights` of a tall column
    bool may_be_held;         ///< whether any source holds the species
    unsigned wall_flux_faces; ///< as in `Transport`

    SIM_POINT void operator()(const Pass& pass, int species, Cell foot, Entries& entries) const {
        constexpr int tallest = 64;
        const int layers = pass.domain.cells.z;
        Weights of_short_column[tallest]; // these stay in the cache
        const auto keep = [&](Cell at, Weights found) {
            if (layers <= tallest) {
                of_short_column[at.z] = found;
            } else {
                *own.address<double>(at) = found.own;
                *to_above.address<double>(at) = found.to_above;
            }
        };
        const bool any_held = eliminate(pass, species, foot, keep);

        double c = 0, supplied = 0;
        for (Cell at = foot.with(2, layers - 1); at.z >= 0; --at.z) {
            const Weights found =
                layers <= tallest ? of_short_column[at.z] : Weights{own.load<double>(at), to_above.load<double>(at)};
            if (found.to_above == -1) continue;
            c = found.own + found.to_above * c;
            if (!is_finite(c)) report(pass, ErrorCode::not_finite, species, at, pass.clock.time());
            if (has_a_condition(pass, at)) supplied -= book_the_ends<Real>(pass, species, at, c, entries);
            if (any_held) supplied += (c - state.read<Real>(at)) * volume.load<Real>(at);
            state.write(at, static_cast<Real>(c));
        }
        if (any_held) entries.sources += supplied;
    }

private:
    /// A cell's new value is own + to_above × that of the cell above. On land, `to_above` is -1.
    struct Weights {
        double own, to_above;
    };

    struct Layer {
        double c, conductance_below;
        Real factors[2]; ///< of its volume, which are not multiplied at once, since that would wait for them

        SIM_POINT double size() const { return factors[0] * factors[1]; }
    };

    /// Goes up the column and calls `keep(cell, weights)`. Returns whether a source holds any cell, which keeps its
    /// value.
    template <class Keep> SIM_POINT bool eliminate(const Pass& pass, int species, Cell foot, Keep keep) const {
        const int layers = pass.domain.cells.z;
        const double seconds = pass.clock.own_step();
        const auto read = [&](int layer) { // above the column lies the halo, which counts as land
            const Cell at = foot.with(2, min(layer, layers));
            return Layer{state.read<Real>(at),
                         conductance.load<double>(at),
                         {volume.rest.load<Real>(at), volume.along.load<Real>(at)}};
        };
        Layer above = read(0), ahead = read(1); // each layer is read early, so that a GPU need not wait for it
        CellTerms below;
        double explicit_below = 0;
        bool any_held = false;
        for (Cell at = foot; at.z < layers; ++at.z) {
            const double c = above.c, size = above.size();
            above = ahead;
            ahead = read(at.z + 2);
            if (!is_fluid(c)) {
                report_unless_land(pass, species, at);
                keep(at, {0, -1});
                continue;
            }
            const bool is_joined = is_fluid(above.c);
            const double exchanged = is_joined ? seconds * above.conductance_below : 0;
            const double explicit_above = is_joined ? min(exchanged, min(size, above.size())) / 2 : 0;
            const double link = exchanged - explicit_above;

            CellTerms cell = has_a_condition(pass, at) ? terms_at_the_ends<Real>(pass, species, at) : CellTerms{};
            cell.volume += size + below.volume;
            cell.mass += (size - explicit_below - explicit_above) * c + below.mass;
            if (is_joined) cell.mass += explicit_above * above.c;

            const double inverse = link >= 0 ? reciprocal(cell.volume + link) : not_a_number<double>();
            const bool held = may_be_held && is_held(pass, species, at);
            const double value = held ? c : cell.mass * inverse;
            keep(at, {value, held ? 0 : link * inverse});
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

    /// Whether the cell lies on the bed or at the surface, and the species has a condition there.
    SIM_POINT bool has_a_condition(const Pass& pass, Cell at) const {
        const Geometry cells{.domain = pass.domain, .mask = pass.inputs.mask};
        const auto has_one = [&](int end) {
            return (wall_flux_faces & face_bit(2, end)) != 0 && cells.beyond(at, 2, end) != Beyond::fluid;
        };
        return has_one(0) || has_one(1);
    }
};

} // namespace sim

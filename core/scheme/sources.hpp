// Finds the sources that act on a cell.
#pragma once

#include "core/scheme/pass.hpp"

namespace sim {

/// Calls `visit(term, weight)` for each active source in a cell. A point source is given the weight 0.
template <class Real, class Visit> SIM_POINT void each_source(const SourceTable& sources, Cell at, Visit visit) {
    for (int n = 0; n < sources.region_count; ++n) {
        const SourceTerm& term = sources.regions[n];
        if (const double weight = term.is_on ? term.weight.load<Real>(at) : 0; weight > 0) visit(term, weight);
    }
    const int* row = sources.first_point.address<int>(at);
    int first = row[0];
    for (int end = row[1]; first < end;) {
        if (const int middle = (first + end) / 2; sources.points[middle].x < at.x)
            first = middle + 1;
        else
            end = middle;
    }
    for (; first < row[1] && sources.points[first].x == at.x; ++first) visit(sources.points[first], 0.0);
}

/// Whether a source may act on the row of cells through `at`.
SIM_POINT bool row_has_sources(const SourceTable& sources, Cell at) {
    const int* row = sources.first_point.address<int>(at);
    return sources.region_count > 0 || row[0] != row[1];
}

template <class Real> SIM_POINT bool has_source(const SourceTable& sources, Cell at) {
    bool fed = false;
    each_source<Real>(sources, at, [&](const SourceTerm&, double) { fed = true; });
    return fed;
}

template <class Model, class Real>
SIM_POINT double strength_of(const SourceTerm& term, const Pass& pass, Clock clock, Cell at, const Real* c) {
    if (term.formula >= 0) return Model::source(term.formula, pass, clock, at, c);
    return term.slot >= 0 ? clock[term.slot] : term.strength;
}

/// Returns how fast a source that is no hold changes a cell's value. `weight` is that of `each_source`.
template <class Real>
SIM_POINT double rate_of(const SourceTerm& term, const Pass& pass, Cell at, double strength, double weight,
                         double steady_factor) {
    if (weight == 0) weight = 1.0 / pass.transport[term.species].volume.load<Real>(at);
    if (term.is_steady && strength > 0) weight *= steady_factor;
    return strength * weight * term.scale;
}

/// Adds to the mass that a source has brought to one of this rank's own cells, if it has a name.
SIM_POINT void book_by_name(const Pass& pass, const SourceTerm& term, Cell at, double mass) {
    if (term.account < 0 || pass.source_masses == nullptr) return;
    pass.source_masses[term.account + (term.weight.origin != nullptr ? pass.domain.box().rank(at) : 0)] += mass;
}

/// Returns the source that holds a species in a cell, or null.
template <class Real> SIM_POINT const SourceTerm* hold_of(const SourceTable& sources, int species, Cell at) {
    const SourceTerm* hold = nullptr;
    each_source<Real>(sources, at, [&](const SourceTerm& term, double) {
        if (term.holds && term.species == species) hold = &term;
    });
    return hold;
}

/// Returns the mass that brings a cell from `c` back to the value at which it is `held`, and books it by name.
template <class Real>
SIM_POINT double restored_mass(const Pass& pass, const SourceTerm& hold, Cell at, Real held, Real c) {
    const double mass = static_cast<double>(held - c) * pass.transport[hold.species].volume.load<Real>(at);
    book_by_name(pass, hold, at, mass);
    return mass;
}

} // namespace sim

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

template <class Real> SIM_POINT bool is_held(const SourceTable& sources, int species, Cell at) {
    bool held = false;
    each_source<Real>(sources, at,
                      [&](const SourceTerm& term, double) { held |= term.holds && term.species == species; });
    return held;
}

/// Returns the mass that brings a cell from `c` back to the value at which it is `held`.
template <class Real> SIM_POINT double mass_to_restore(const Pass& pass, int species, Cell at, Real held, Real c) {
    return static_cast<double>(held - c) * pass.transport[species].volume.load<Real>(at);
}

} // namespace sim

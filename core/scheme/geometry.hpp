// The geometry of the cells as kernels see it: their volumes, the land mask and the sides of the grid.
#pragma once

#include "core/scheme/pass.hpp"

namespace sim {

/// What lies on the other side of a cell's face.
enum class Beyond : unsigned char { fluid, side, land };

/// Says which cells are fluid, and how much mass of a species each holds per unit of concentration.
struct Geometry {
    Domain domain;
    Product volume, inverse_volume;
    const unsigned char* mask; ///< null if there is no land

    SIM_POINT bool is_fluid(Cell at) const {
        return mask == nullptr || mask[domain.held().rank(domain.place_of(at))] != 0;
    }

    /// Classifies any cell, including one outside the grid.
    SIM_POINT Beyond kind_of(Cell at) const {
        at = domain.wrapped(at);
        if ((at.x | at.y | at.z) < 0 || at.x >= domain.cells.x || at.y >= domain.cells.y || at.z >= domain.cells.z)
            return Beyond::side;
        return is_fluid(at) ? Beyond::fluid : Beyond::land;
    }

    SIM_POINT bool is_on_a_side(Cell at, int axis, int end) const {
        return !domain.wraps(axis) && at[axis] == end * (domain.cells[axis] - 1);
    }

    SIM_POINT Beyond beyond(Cell at, int axis, int end) const { return kind_of(at.moved(axis, 2 * end - 1)); }

    /// The same in fewer operations, for a cell that lies in the grid.
    SIM_POINT Beyond beyond_own(Cell at, int axis, int end) const {
        if (is_on_a_side(at, axis, end)) return Beyond::side;
        const int last = domain.cells[axis] - 1,
                  next = at[axis] == end * last ? (1 - end) * last : at[axis] + 2 * end - 1;
        return is_fluid(at.with(axis, next)) ? Beyond::fluid : Beyond::land;
    }
};

SIM_POINT Geometry geometry_of(const Pass& pass, int species) {
    return {pass.domain, pass.transport[species].volume, pass.transport[species].inverse_volume, pass.inputs.mask};
}

/// A kernel that takes NaN for land calls this in each such cell.
SIM_POINT void report_unless_land(const Pass& pass, int species, Cell at) {
    if (Geometry{.domain = pass.domain, .mask = pass.inputs.mask}.is_fluid(at))
        report(pass, ErrorCode::not_finite, species, at, pass.clock.time());
}

} // namespace sim

#pragma once

#include "core/scheme/pass.hpp"

namespace sim {

/// What lies past a face of a cell.
enum class Beyond : unsigned char { fluid, side, land };

/// The grid's cells: which are fluid, and how much of a species each holds for a unit of concentration.
struct Geometry {
    Domain domain;
    Product volume, inverse_volume;
    const unsigned char* mask; ///< null where all is fluid

    SIM_POINT bool is_fluid(Cell at) const {
        return mask == nullptr || mask[domain.held().rank(domain.place_of(at))] != 0;
    }

    /// Of any cell, past the sides too.
    SIM_POINT Beyond kind_of(Cell at) const {
        at = domain.wrapped(at);
        if ((at.x | at.y | at.z) < 0 || at.x >= domain.cells.x || at.y >= domain.cells.y || at.z >= domain.cells.z)
            return Beyond::side;
        return is_fluid(at) ? Beyond::fluid : Beyond::land;
    }

    SIM_POINT Beyond beyond(Cell at, int axis, int end) const { return kind_of(at.moved(axis, 2 * end - 1)); }
};

SIM_POINT Geometry geometry_of(const Pass& pass, int species) {
    return {pass.domain, pass.transport[species].volume, pass.transport[species].inverse_volume, pass.inputs.mask};
}

} // namespace sim

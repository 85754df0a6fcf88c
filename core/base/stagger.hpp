// The points of a staggered grid: the centres of cells and the faces between them.
#pragma once

#include "core/base/indices.hpp"

namespace sim {

/// Where a formula is evaluated along one axis, relative to the current cell. The last four are fixed places at the
/// ends of the axis.
enum class Stagger : unsigned char {
    centre,
    lower,    ///< its lower face
    upper,    ///< its upper face
    previous, ///< the centre of the cell below
    next,     ///< the centre of the cell above
    first_face,
    last_face,
    first_centre,
    last_centre,
};

/// Returns a point's index in half cells along an axis: faces are even and centres are odd. A halo cell wraps around on
/// a periodic axis, and is clamped to the grid on any other.
SIM_POINT int half_index(const Domain& domain, int axis, Stagger stagger, Cell at) {
    const int count = domain.cells[axis];
    const int cell =
        domain.wrapped(axis, at[axis] + (stagger == Stagger::previous ? -1 : (stagger == Stagger::next ? 1 : 0)));
    switch (stagger) {
    case Stagger::lower: return 2 * point::max(0, point::min(cell, count));
    case Stagger::upper: return 2 * point::max(0, point::min(cell + 1, count));
    case Stagger::first_face: return 0;
    case Stagger::last_face: return 2 * count;
    case Stagger::first_centre: return 1;
    case Stagger::last_centre: return 2 * count - 1;
    default: return 2 * point::max(0, point::min(cell, count - 1)) + 1;
    }
}

/// Moves such an index of a `cell` by some half cells. A centre in the halo moves from where it lay before it was
/// clamped. The result stays among the faces or among the centres where it is clamped.
SIM_POINT int shifted_half(const Domain& domain, int axis, int cell, int half, int by) {
    if (by == 0) return half;
    const int outside = domain.wraps(axis) ? 0 : cell - point::max(0, point::min(cell, domain.cells[axis] - 1));
    const int moved = half + by + 2 * (half & 1) * outside, count = 2 * domain.cells[axis], is_a_centre = moved & 1;
    if (domain.wraps(axis)) return (moved % count + count) % count;
    return point::max(is_a_centre, point::min(moved, count - is_a_centre));
}

/// The cell that a point belongs to. A face belongs to the cell above it, and the last face to the last cell.
SIM_POINT Cell cell_of(const Domain& domain, Cell half) {
    return {point::min(half.x / 2, domain.cells.x - 1), point::min(half.y / 2, domain.cells.y - 1),
            point::min(half.z / 2, domain.cells.z - 1)};
}

} // namespace sim

// How the grid's arrays lie in memory.
#pragma once

#include "core/device/device.hpp"
#include "core/parallel/decomposition.hpp"

namespace sim {

/// Cuts a box into runs of whole rows or layers, each of a few million cells at most, in storage order.
std::vector<Box> slabs_of(const Box& box);

/// Reduces a box to a single cell along each axis that is not in `shape`, since the values do not vary there.
Box representative(Box box, unsigned shape);

/// Every array has the same halo. Each row starts on a 64-byte boundary, and so does its cell 0. An array's `shape` has
/// a bit for each axis along which it varies.
struct Layout {
    Domain domain{};
    Cell halo{};
    Partition parts;

    unsigned full_shape() const { return (1U << domain.dimensions) - 1; }
    /// Returns the rank's own cells, with a single cell along the axes that are not in `shape`.
    Box interior(unsigned shape) const { return representative(domain.box(), shape); }
    /// Returns the rank's own faces normal to an axis: the lower face of each cell, and the upper side of the grid.
    Box faces(unsigned shape, int axis) const;
    /// Returns the interior and its halo.
    Box padded(unsigned shape) const;
    /// Returns the part of those that the cells of a box may read: their halo, and a few cells more for the flow.
    Box padded(unsigned shape, const Box& near) const;
    /// Returns the padded cells and those that align the rows.
    Box allocated(unsigned shape) const;
    std::size_t bytes(unsigned shape, std::size_t value_bytes) const;
    OwnedStore allocate(Device& device, unsigned shape, std::size_t value_bytes) const;
};

} // namespace sim

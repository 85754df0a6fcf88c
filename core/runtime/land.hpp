#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

/// Which cells are fluid, on the host.
class Land {
public:
    /// Combines the land of `like` with the mask's formula, and hands the result to the workspace.
    explicit Land(Workspace& workspace);

    bool is_fluid(Cell at) const { return fluid_.empty() || fluid_[static_cast<std::size_t>(box_.rank(at))] != 0; }
    /// For each cell; empty where all are fluid.
    std::span<const unsigned char> fluid() const { return fluid_; }
    Geometry cells() const { return {.domain = grid_.domain(), .mask = fluid_.empty() ? nullptr : fluid_.data()}; }
    Index fluid_cells() const { return fluid_cells_; }
    /// Of a box inside the grid.
    Index fluid_cells(const Box& box) const;

    /// Throws InputError where a property of the medium is out of range in the fluid.
    void check_medium(Workspace& workspace) const;

    /// The cell that holds a point. Throws InputError, naming the nearest fluid cell, where it is land or outside.
    Cell cell_at(const Location& location) const;

private:
    void apply_mask(Workspace& workspace);
    Cell nearest_fluid(const Point& point) const;

    const Grid& grid_;
    Box box_;
    std::vector<unsigned char> fluid_; ///< empty where all is
    Index fluid_cells_;
};

} // namespace sim

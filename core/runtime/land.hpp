#pragma once

#include "core/model/model.hpp"
#include "core/runtime/subdomain.hpp"

namespace sim {

/// The land mask, on the host. A rank knows only the cells that it holds: its own and its halo.
class Land {
public:
    /// Calls `visit(cell, value)` with the value of the formula `grid.mask` in each cell of a box.
    using MaskValues = std::function<void(const Box& box, const std::function<void(Cell, double)>& visit)>;

    /// Combines the land of the file that `grid.like` names with that of the mask. Throws InputError.
    Land(const Model& model, const Subdomain& subdomain, const MaskValues& mask);

    bool is_fluid(Cell at) const { return cells().is_fluid(at); }
    /// A flag for each cell that this rank holds. It is empty if the model has no land.
    const std::vector<unsigned char>& fluid() const { return fluid_; }
    Geometry cells() const { return {.domain = domain_, .mask = fluid_.empty() ? nullptr : fluid_.data()}; }
    /// Counts the fluid cells in a box, which this rank must hold.
    Index fluid_cells(const Box& box) const;
    /// Copies the flags of such a box into `values`, without gaps. The model must have land.
    void pack(const Box& box, void* values) const { paste(fluid_.data(), box_, values, box, 1); }
    /// Returns the rank's own fluid cells that touch land, in storage order.
    std::vector<Cell> shore() const;
    /// The number of fluid cells that each rank owns.
    const std::vector<Index>& parts() const { return parts_; }

    // The functions below are collective: all ranks must call them together.

    /// Like `is_fluid`, but the cell may belong to any rank.
    bool is_fluid_anywhere(Cell at) const {
        return fluid_.empty() || communicator_.any(domain_.box().holds(at) && is_fluid(at));
    }
    /// Counts the fluid cells in each layer of the grid along the decomposed axis.
    std::vector<double> layers() const;
    /// Returns the cell that contains a point. Throws InputError, naming the nearest fluid cell, if the point is on
    /// land or outside the grid.
    Cell cell_at(const Location& location) const;
    bool is_in_the_fluid(const Point& point) const;

    /// Returns the nearest of some cells, of which each rank gives its own, or nothing if there are none.
    std::optional<Cell> nearest_of(std::span<const Cell> cells, const Point& point) const;

    struct Share {
        Cell at;
        double weight;
    };

    /// Returns the fluid cells around a point, with the weights of linear interpolation. The weights add up to 1, and
    /// their centroid is the point itself unless land or a side is near. Throws as `cell_at` does.
    std::vector<Share> shares_of(const Location& location) const;

private:
    void take_from_like(const Model& model);
    void apply_mask(const Model& model, const MaskValues& mask);
    /// `each_cell(visit)` goes through the cells to choose from.
    template <class EachCell> std::optional<Cell> nearest(const Point& point, EachCell each_cell) const;
    Cell nearest_fluid(const Point& point) const;

    const Grid& grid_;
    const Communicator& communicator_;
    Domain domain_;
    Box box_;                          ///< the cells that this rank holds
    std::vector<unsigned char> fluid_; ///< empty if the model has no land
    std::vector<Index> parts_;
};

} // namespace sim

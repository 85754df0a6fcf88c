// Shows the cells of a flow model where they really are. A curvilinear grid is drawn in longitude and latitude, and
// layers are drawn at their heights, so the axes of such a scene are not those of its grid.
#pragma once

#include "core/grid/grid.hpp"

#include <functional>

namespace sim {

struct TruePlaces {
    /// Of the columns of a curvilinear grid, row by row, in degrees unless they lie in a plane. Empty for other grids.
    std::vector<Pair> centres;
    bool is_in_a_plane = false;
    /// The lowest bed and the highest surface, if the grid has layers whose heights are known.
    std::optional<Pair> heights;
    /// Then returns the heights of the lower and the upper face of a cell.
    std::function<Pair(Cell)> faces_of;
    bool is_air = false;
};

/// Takes a scene whose axes and markers are those of its grid, and moves them to their true places.
void show_in_true_places(graphics::Scene& scene, const TruePlaces& places);

/// A position among the columns of a grid. The column (i, j) reaches from i to i + 1 and from j to j + 1.
using ColumnPlace = std::array<float, 2>;

/// Cuts a range of each of the scene's first two axes into `counts` equal parts, and returns the position among the
/// columns at the middle of each, row by row. It is NaN outside the grid.
std::vector<ColumnPlace> columns_under(const graphics::Columns& columns, std::array<Pair, 2> ranges,
                                       std::array<int, 2> counts);

} // namespace sim

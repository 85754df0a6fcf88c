// Describes the place of a source in the coordinates that a config would give it.
#pragma once

#include "core/inverse/source_fits.hpp"

#include <sim/locate.hpp>

namespace sim {

/// Returns the place of a fit on the axes of the grid.
Point point_of(const CellFit& fit, const Grid& grid);

/// Returns the coordinates of the best fit, with their ranges over some cells. The heights of layers are those that the
/// workspace has at `time`.
std::vector<Ranged> coordinates_of(const CellFit& best, std::span<const Cell> region, Workspace& workspace,
                                   double time);

/// Returns the axis of a side that some cells reach, if a species could come in there.
std::optional<int> axis_of_an_open_side(std::span<const Cell> region, const Species& species, const Grid& grid);

} // namespace sim

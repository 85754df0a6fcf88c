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

} // namespace sim

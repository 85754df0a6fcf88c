// Decides whether water that holds none of any species stays so until a plume reaches it. Only then may a run keep to
// its `ActiveRegion`.
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

/// Returns the cells that mass may enter from sources, wells and sides, or nothing if every cell must be computed.
std::optional<Box> seeds_of_a_plume(const Workspace& workspace);

} // namespace sim

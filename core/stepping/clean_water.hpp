// Decides whether water that holds only the species' backgrounds stays so until a plume reaches it. Only then may a run
// keep to its `ActiveRegion`.
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

/// Returns nothing if every cell must be computed.
std::optional<Undisturbed> undisturbed_water(const Workspace& workspace);

} // namespace sim

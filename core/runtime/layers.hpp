// The stages that the layers of a flow model need: the vertical terms, which thin layers must not make unstable, and
// horizontal diffusion where the layers slope.
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

/// Carries the part of the vertical flow that the sweep has left.
void remap_columns(const Workspace& workspace, const Pass& pass, std::span<const Transport> transports);
void mix_columns(const Workspace& workspace, const Pass& pass);

/// Runs the whole of explicit horizontal diffusion, with its boundary conditions, in place.
void diffuse_on_levels(Workspace& workspace, const Pass& pass);
/// Finds the cell of a box that limits that stage most, among this rank's.
LimitingCell limit_of_level_diffusion(const Workspace& workspace, int species, const Box& box);

} // namespace sim

// Adds material where the window's brush has been.
#pragma once

#include "core/stepping/engine.hpp"

#include <sim/module/graphics.hpp>

namespace sim {

/// Moves a dab from the axes of the scene to those of the grid. Returns nothing if it lies beside the grid.
std::optional<graphics::Dab> on_the_grid(Engine& engine, graphics::Dab dab);

/// Adds such a dab to the state, books it as a source, and returns its mass. The cell at the dab's middle always gets
/// the whole concentration.
double release(Workspace& workspace, const graphics::Dab& dab);

} // namespace sim

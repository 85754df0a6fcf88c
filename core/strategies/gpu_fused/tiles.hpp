// Divides the grid into tiles, each of which is the work of one block of the fused kernel.
#pragma once

#include "core/kernels/gpu/fused/arguments.hpp"
#include "core/runtime/workspace.hpp"
#include "core/strategies/gpu_fused/plan.hpp"

namespace sim::gpu {

/// Covers the fluid of some boxes with tiles for a GPU that runs `blocks_at_once` of them.
std::vector<Tile> cut_into_tiles(const FusedPlan& plan, const Workspace& workspace, std::span<const Box> boxes,
                                 int blocks_at_once);

} // namespace sim::gpu

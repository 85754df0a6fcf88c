// Heuristics that choose the shape of the fused kernel: its steps in a pass, and the size of its tiles and blocks.
#pragma once

#include "core/strategies/gpu_fused/plan.hpp"

namespace sim::gpu {

FusedShape single_step_shape(const Fusion& fusion);

/// Returns a few shapes, with the likely fastest first, or else the one that `run.fused` sets. Throws InputError if
/// that one is not possible.
std::vector<FusedShape> shapes_to_try(const Fusion& fusion);

/// Returns the shape of the kernel of `Fusion::of_diffusion_beside`.
FusedShape shape_of_diffusion(const Fusion& fusion);

} // namespace sim::gpu

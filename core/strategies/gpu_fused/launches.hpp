// The launches of a fused kernel, alone or together with those of other runs.
#pragma once

#include "core/device/gpu/device.hpp"
#include "core/kernels/gpu/fused/arguments.hpp"
#include "core/strategies/batched_launcher.hpp"

namespace sim::gpu {

struct FusedLaunch {
    Kernel kernel;
    unsigned tiles, warps;
    Fused arguments;
};

void launch_alone(Gpu& gpu, const FusedLaunch& launch);

/// Launches kernels together with those of the launcher's other members, and waits until they have finished. The
/// kernels must take `BatchedArguments`.
void launch_batched(Gpu& gpu, BatchedLauncher& launcher, const std::vector<FusedLaunch>& launches);

} // namespace sim::gpu

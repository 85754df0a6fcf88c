#pragma once

#include "core/device/device.hpp"
#include "core/scheme/tensor.hpp"

namespace sim {

enum class CrossPart : unsigned char { find_drive, find_limits, apply };

/// Runs one of the three launches of a `CrossStep` in vectorised loops. They have a file of their own because nvcc does
/// not pass on the pragmas that they need.
void run_on_cpu(Device& cpu, const Box& box, CrossPart part, const CrossStep& step, bool doubles);

} // namespace sim

// Evaluates formulas over cells on the CPU, without compiling them. Each instruction is a short loop over a batch of
// cells, so the cost of decoding it is small, and the arithmetic is vectorised.
#pragma once

#include "core/device/device.hpp"
#include "core/formula/tape.hpp"
#include "core/scheme/leaves.hpp"

namespace sim {

/// Does on the CPU what the generated kernel `sim_fill` does on a GPU. `doubles` is the run's precision.
void interpret(Device& cpu, const Fill& fill, std::span<const formula::Tape> tapes, bool doubles, const Box& box);

} // namespace sim

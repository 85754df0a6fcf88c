#pragma once

#include <exception>

namespace sim {

/// Thrown on all ranks, once the caller's observer has asked to stop.
struct Stopped : std::exception {};

} // namespace sim

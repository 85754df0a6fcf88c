// Arranges values in a GPU's shared memory so that the lanes of a warp seldom wait for each other. Half a warp reads at
// once, and two of its values that lie in the same bank take turns.
#pragma once

#include "core/scheme/pass.hpp"

#include <span>
#include <vector>

namespace sim {

/// Returns a new place for each of the `places` that some rounds of operations use, and rewrites them for those. The
/// places before `first_movable` stay. `weights` says how often each round runs.
std::vector<int> spread_over_banks(std::span<LaneOperation> operations, std::span<const int> weights, int first_movable,
                                   int places);

} // namespace sim

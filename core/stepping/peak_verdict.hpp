// Judges, from the shape of a species' final peak and the widening that it has had, whether the grid sets its height.
#pragma once

#include "core/runtime/workspace.hpp"
#include "core/stepping/restart_state.hpp"

namespace sim {

/// What is left of a species below this share of its earlier range is a mere trace.
constexpr double trace_share = 1e-6;

/// Returns the reason, or nothing if the grid does not. `is_measured` tells whether the sums hold the mixing. All ranks
/// must call it.
std::string why_the_grid_sets_the_peak(const Workspace& workspace, int species, const MixingSums& sums,
                                       bool is_measured);

} // namespace sim

#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

/// Returns the longest stable step of the nonlinear stage, for the present state and the coefficients at a time. It is
/// 0 if the terms are not finite. Throws StepError if a diffusivity is negative and it `checks_signs`.
StabilityLimit nonlinear_limit(Workspace& workspace, double time, bool checks_signs);

/// Whether `nonlinear_limit` has set a limit. It has no cell.
inline bool is_of_nonlinear_terms(const StabilityLimit& limit) { return limit.at.x < 0; }

} // namespace sim

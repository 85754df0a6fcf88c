// Roots and fractional powers of what runs out.
#pragma once

#include "core/formula/graph.hpp"

namespace sim::formula {

/// An integrator overshoots zero a little, where a root has no value. So a root of something that depends on a species
/// is taken of zero there. One of a difference that is clearly negative stays NaN, since that is a mistake.
Id with_roots_stopping_at_zero(Graph& graph, Id root);

} // namespace sim::formula

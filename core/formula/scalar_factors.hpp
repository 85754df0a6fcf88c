#pragma once

#include "core/formula/graph.hpp"

namespace sim::formula {

/// Regroups each product so that its factors and divisors that are the same in every cell make one, which the host
/// works out.
Id with_scalar_factors_joined(Graph& graph, Id root);

} // namespace sim::formula

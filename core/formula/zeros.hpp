#pragma once

#include "core/formula/graph.hpp"

namespace sim::formula {

/// Whether a formula is zero wherever the parts that satisfy `is_zero` are. That passes through a power only if its
/// exponent `is_positive`.
bool vanishes(const Graph& graph, Id root, const std::function<bool(Id)>& is_zero,
              const std::function<bool(Id)>& is_positive = {});

} // namespace sim::formula

#pragma once

#include "core/formula/graph.hpp"

namespace sim::formula {

/// A formula's derivatives that are not plainly zero, by the number of the species or `by_time`.
using Derivatives = std::map<int, Id>;
constexpr int by_time = -1;

/// Stored arrays count as constants, and a jump has the slope 0.
std::vector<Derivatives> derivatives(Graph& graph, std::span<const Id> roots);

} // namespace sim::formula

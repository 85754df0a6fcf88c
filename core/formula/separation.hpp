// Finds formulas that are a steady pattern times one factor in time, as a tide's often are.
#pragma once

#include "core/formula/graph.hpp"

namespace sim::formula {

/// The part that all of `roots` are proportional to, which is the same in every cell and holds all their changes in
/// time.
std::optional<Id> common_factor_in_time(const Graph& graph, std::span<const Id> roots);

/// The same for roots that may also have a steady term, so that each is U + a V with the one a.
std::optional<Id> sole_variable_in_time(const Graph& graph, std::span<const Id> roots);

/// A formula with 1 in place of its common factor.
Id without_factor(Graph& graph, Id root, Id factor);

} // namespace sim::formula

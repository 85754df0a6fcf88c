#pragma once

#include "core/formula/graph.hpp"

namespace sim::formula {

/// `factor` is the same in every cell.
struct Multiple {
    Id factor, value;
};

/// Takes a sum apart as far as its parts hold derivatives. It sees through signs, and through factors that are the same
/// in every cell.
std::vector<Multiple> addends_round_derivatives(Graph& graph, Id sum);

/// Returns how many derivatives lie within one another on each path to a leaf, as a bit for each count. A Laplacian
/// counts as two.
unsigned orders_of_derivatives(const Graph& graph, Id root);

} // namespace sim::formula

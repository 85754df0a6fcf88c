#include "core/formula/evaluator.hpp"

#include <algorithm>

namespace sim::formula {

Evaluator::Evaluator(const Graph& graph, std::span<const Id> roots, Geometry geometry)
    : graph_(graph), geometry_(std::move(geometry)) {
    const std::vector<Id> order = graph.needed(roots);
    const auto rank = [&](Id id) {
        return static_cast<std::size_t>(std::ranges::lower_bound(order, id) - order.begin());
    };
    for (const Id id : order) {
        const Node& node = graph[id];
        const auto [a, b, c] = node.operands;
        instructions_.push_back({id, node.is_leaf() ? nullptr : operation(node.op).apply, {rank(a), rank(b), rank(c)}});
    }
    for (const Id root : roots) roots_.push_back(rank(root));
    values_.resize(order.size());
}

double Evaluator::leaf_value(Id id, double time) const {
    const Node& node = graph_[id];
    switch (node.op) {
    case Op::constant: return node.number;
    case Op::input: return graph_.input_value(id);
    case Op::time: return time;
    default: return geometry_(node);
    }
}

void Evaluator::evaluate(double time, std::span<double> results) {
    for (std::size_t n = 0; n < instructions_.size(); ++n) {
        const auto& [id, apply, operands] = instructions_[n];
        values_[n] = apply == nullptr ? leaf_value(id, time)
                                      : apply(values_[operands[0]], values_[operands[1]], values_[operands[2]]);
    }
    for (std::size_t n = 0; n < roots_.size(); ++n) results[n] = values_[roots_[n]];
}

} // namespace sim::formula

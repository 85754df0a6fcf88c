#include "core/formula/scalar_factors.hpp"

#include <deque>

namespace sim::formula {
namespace {

/// ± scalar × others[0] × others[1] × …, taken from the left.
struct Product {
    bool is_negated = false;
    std::optional<Id> scalar;
    std::deque<Id> others;
};

Product product_of(const Graph& graph, Id id) {
    Product product;
    for (; graph[id].op == Op::negate; id = graph[id].operands[0]) product.is_negated = !product.is_negated;
    Id first = id;
    for (; graph[first].op == Op::multiply && !graph[first].is_scalar(); first = graph[first].operands[0])
        product.others.push_front(graph[first].operands[1]);
    if (graph[first].is_scalar())
        product.scalar = first;
    else
        product.others = {id};
    return product;
}

// The sign stays outside, so that a flux shares its leading factors with its conductance.
Id joined(Graph& graph, Id left, Id right) {
    const Product a = product_of(graph, left), b = product_of(graph, right);
    const bool are_both_scaled = a.scalar && b.scalar && !a.others.empty() && !b.others.empty(); // as in (u / u0)^8
    if ((!a.scalar && !b.scalar) || are_both_scaled) return graph.multiply(left, right);
    const Id one = graph.constant(1);
    Id result = graph.multiply(a.scalar.value_or(one), b.scalar.value_or(one)), rest = one;
    for (const Id factor : a.others.empty() ? b.others : a.others) result = graph.multiply(result, factor);
    if (!a.others.empty())
        for (const Id factor : b.others) rest = graph.multiply(rest, factor);
    result = graph.multiply(result, rest);
    return a.is_negated == b.is_negated ? result : graph.apply(Op::negate, result);
}

} // namespace

Id with_scalar_factors_joined(Graph& graph, Id root) {
    const auto is_whole = [](const Node& node) { return node.is_leaf() || node.is_scalar(); };
    std::map<Id, Id> made{{-1, -1}};
    for (const Id id : graph.needed({&root, 1}, is_whole)) {
        const Node node = graph[id];
        const auto [a, b, c] = node.operands;
        if (is_whole(node))
            made[id] = id;
        else if (node.op == Op::multiply)
            made[id] = joined(graph, made[a], made[b]);
        else if (node.op == Op::divide && graph[b].is_scalar())
            made[id] = joined(graph, made[a], graph.divide(graph.constant(1), b));
        else
            made[id] = graph.apply(node.op, made[a], made[b], made[c]);
    }
    return made[root];
}

} // namespace sim::formula

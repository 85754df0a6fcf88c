#include "core/formula/zeros.hpp"

#include <algorithm>
#include <set>

namespace sim::formula {

bool vanishes(const Graph& graph, Id root, const std::function<bool(Id)>& is_zero,
              const std::function<bool(Id)>& is_positive) {
    using enum Op;
    std::set<Id> zeros;
    for (const Id id : graph.needed({&root, 1})) {
        const Node& node = graph[id];
        const auto is_any = [&](std::initializer_list<Op> ops) { return std::ranges::count(ops, node.op) > 0; };
        const bool a = zeros.contains(node.operands[0]), b = zeros.contains(node.operands[1]),
                   c = zeros.contains(node.operands[2]);
        if (graph.is(id, 0) || is_zero(id) || (node.op == multiply && (a || b)) ||
            (is_any({add, subtract, min, max}) && a && b) || (node.op == divide && a && !b) ||
            (node.op == pow && a && is_positive && is_positive(node.operands[1])) ||
            (is_any({negate, abs, sqrt, sin, tanh}) && a) || (node.op == select && b && c))
            zeros.insert(id);
    }
    return zeros.contains(root);
}

} // namespace sim::formula

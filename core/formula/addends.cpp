#include "core/formula/addends.hpp"

namespace sim::formula {

// Parts that are shared are visited once, from the highest number down, with their factors added up.
std::vector<Multiple> addends_round_derivatives(Graph& graph, Id sum) {
    std::map<Id, Id> factors{{sum, graph.constant(1)}};
    const auto add = [&](Id part, Id factor) {
        if (const auto [known, is_new] = factors.try_emplace(part, factor); !is_new)
            known->second = graph.add(known->second, factor);
    };
    std::vector<Multiple> all;
    while (!factors.empty()) {
        const auto [id, factor] = *factors.rbegin();
        factors.erase(id);
        const Op op = graph.depends(id, on_neighbours) ? graph[id].op : Op::constant;
        const auto [a, b, unused] = graph[id].operands;
        if (op == Op::add || op == Op::subtract) {
            add(a, factor);
            add(b, op == Op::add ? factor : graph.apply(Op::negate, factor));
        } else if (op == Op::negate) {
            add(a, graph.apply(Op::negate, factor));
        } else if ((op == Op::multiply || op == Op::divide) && graph[b].is_scalar()) {
            add(a, graph.apply(op, factor, b));
        } else if (op == Op::multiply && graph[a].is_scalar()) {
            add(b, graph.multiply(factor, a));
        } else {
            all.push_back({factor, id});
        }
    }
    return all;
}

unsigned orders_of_derivatives(const Graph& graph, Id root) {
    constexpr unsigned too_high = 1U << 16U;
    std::map<Id, unsigned> orders{{-1, 0}};
    for (const Id id : graph.needed({&root, 1})) {
        const Node& node = graph[id];
        unsigned own = node.is_leaf() ? 1 : 0;
        for (const Id operand : node.operands) own |= orders[operand];
        orders[id] = node.is_a_derivative() && own < too_high ? own << (node.op == Op::laplacian ? 2U : 1U) : own;
    }
    return orders[root];
}

} // namespace sim::formula

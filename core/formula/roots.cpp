#include "core/formula/roots.hpp"

#include "core/formula/symbol.hpp"

namespace sim::formula {
namespace {

Symbol stopped_at_zero(Graph& graph, Symbol base) {
    constexpr double overshoot = 1e-3;
    const Node node = graph[base.id()];
    if (node.op != Op::subtract) return max(base, 0);
    const Symbol size = Symbol(graph, node.operands[0]).apply(Op::abs) + Symbol(graph, node.operands[1]).apply(Op::abs);
    return (base < -overshoot * size).select(base, max(base, 0));
}

} // namespace

Id with_roots_stopping_at_zero(Graph& graph, Id root) {
    const auto is_given = [](const Node& node) { return (node.dependence & on_species) == 0; };
    std::map<Id, Id> rebuilt{{-1, -1}};
    for (const Id id : graph.needed({&root, 1}, is_given)) {
        const Node node = graph[id];
        rebuilt[id] = id;
        if (node.is_leaf() || is_given(node)) continue;

        Symbol a(graph, rebuilt[node.operands[0]]);
        const Symbol b(graph, rebuilt[node.operands[1]]);
        if (node.op == Op::sqrt) a = stopped_at_zero(graph, a);
        if (node.op == Op::pow && a.depends(on_species))
            a = b.apply(Op::mod, b.of(1)).select(stopped_at_zero(graph, a), a);
        rebuilt[id] = node.op == Op::sum_above ? graph.sum_above(a.id(), node.dependence & on_axes)
                                               : graph.apply(node.op, a.id(), b.id(), rebuilt[node.operands[2]]);
    }
    return rebuilt[root];
}

} // namespace sim::formula

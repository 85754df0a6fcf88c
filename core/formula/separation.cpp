#include "core/formula/separation.hpp"

#include <algorithm>

namespace sim::formula {
namespace {

// In place of a factor: zero has every one, and what is steady or does not separate has none.
constexpr Id every = -1, none = -2;

Id shared(Id a, Id b) {
    if (a == every || b == every) return a == every ? b : a;
    return a == b ? a : none;
}

bool is_steady(const Node& node) { return (node.dependence & on_time) == 0; }

std::optional<Id> factor_of(const Graph& graph, std::span<const Id> roots, bool allows_steady_terms) {
    std::map<Id, Id> factors;
    for (const Id id : graph.needed(roots, is_steady)) {
        const Node& node = graph[id];
        if (is_steady(node)) {
            factors[id] = allows_steady_terms || graph.is(id, 0) ? every : none;
            continue;
        }
        const auto [a, b, c] = node.operands;
        Id factor = none;
        if (node.op == Op::negate) factor = factors[a];
        if (node.op == Op::multiply && is_steady(graph[a])) factor = factors[b];
        if ((node.op == Op::multiply || node.op == Op::divide) && is_steady(graph[b])) factor = factors[a];
        if (node.op == Op::add || node.op == Op::subtract) factor = shared(factors[a], factors[b]);
        if (node.op == Op::select && is_steady(graph[a])) factor = shared(factors[b], factors[c]);
        factors[id] = factor == none && !graph.depends(id, on_axes) ? id : factor;
    }

    Id common = every;
    for (const Id root : roots) common = shared(common, factors[root]);
    return common >= 0 ? std::optional(common) : std::nullopt;
}

} // namespace

std::optional<Id> common_factor_in_time(const Graph& graph, std::span<const Id> roots) {
    return factor_of(graph, roots, false);
}

std::optional<Id> sole_variable_in_time(const Graph& graph, std::span<const Id> roots) {
    const auto follows_the_state = [&](Id root) { return graph.depends(root, on_species | on_depth); };
    const std::optional<Id> factor = factor_of(graph, roots, true);
    return factor && graph[*factor].is_scalar() && std::ranges::none_of(roots, follows_the_state) ? factor
                                                                                                  : std::nullopt;
}

Id without_factor(Graph& graph, Id root, Id factor) {
    const Id one = graph.constant(1);
    const Node whole = graph[factor];
    const auto stops = [&](const Node& node) {
        return is_steady(node) || (node.op == whole.op && node.operands == whole.operands);
    };
    return graph.rebuild(root, stops, [&](Id id) { return id == factor ? one : id; });
}

} // namespace sim::formula

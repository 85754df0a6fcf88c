#include "core/formula/derivative.hpp"

#include "core/formula/slopes.hpp"
#include "core/formula/symbol.hpp"

namespace sim::formula {
namespace {

#define SIM_ON_A_SYMBOL(name, slope)                                                                                   \
    [[maybe_unused]] Symbol name(Symbol a) { return a.apply(Op::name); }
SIM_EACH_SLOPE(SIM_ON_A_SYMBOL)

/// Of the node `f` with the operands a, b and c, from theirs.
Symbol chained(Op op, Symbol f, const std::array<Symbol, 3>& operands, const std::array<Symbol, 3>& slopes) {
    const auto& [a, b, c] = operands;
    const auto& [da, db, dc] = slopes;
    switch (op) {
    case Op::negate: return -da;
    case Op::add: return da + db;
    case Op::subtract: return da - db;
    case Op::multiply: return da * b + a * db;
    case Op::divide: return (da - f * db) / b;
    case Op::select: return a.select(db, dc);
    case Op::min: return (a < b).select(da, db);
    case Op::max: return (a > b).select(da, db);
    case Op::abs: return a.apply(Op::sign) * da;
    case Op::mod: return da - (a / b).apply(Op::floor) * db;
    case Op::pow: return b * power(a, b - 1) * da + f * log(a) * db;
    case Op::atan2: return (b * da - a * db) / (a * a + b * b);
    case Op::day_of_year: return da / 86400;
#define SIM_CHAINED(name, slope)                                                                                       \
    case Op::name: return (slope) * da;
        SIM_EACH_SLOPE(SIM_CHAINED)
    default: return f.of(0);
    }
}

} // namespace

std::vector<Derivatives> derivatives(Graph& graph, std::span<const Id> roots) {
    const auto is_constant = [](const Node& node) { return (node.dependence & changing) == 0; };
    const Symbol zero(graph, graph.constant(0));
    std::map<Id, Derivatives> of;
    for (const Id id : graph.needed(roots, is_constant)) {
        const Node node = graph[id];
        Derivatives& own = of[id];
        if (node.op == Op::species || node.op == Op::time)
            own[node.op == Op::time ? by_time : node.index] = graph.constant(1);
        if (node.is_leaf() || is_constant(node)) continue;

        for (const Id operand : node.operands) own.insert(of[operand].begin(), of[operand].end());
        const auto [a, b, c] = node.operands;
        for (auto& [by, result] : own) {
            const auto slope = [&, variable = by](Id operand) {
                const auto found = of[operand].find(variable);
                return found == of[operand].end() ? zero : Symbol(graph, found->second);
            };
            result =
                chained(node.op, {graph, id}, {{{graph, a}, {graph, b}, {graph, c}}}, {slope(a), slope(b), slope(c)})
                    .id();
        }
        std::erase_if(own, [&](const auto& entry) { return graph.is(entry.second, 0); });
    }
    std::vector<Derivatives> results;
    for (const Id root : roots) results.push_back(of[root]);
    return results;
}

} // namespace sim::formula

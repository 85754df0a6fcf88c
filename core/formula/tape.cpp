#include "core/formula/tape.hpp"

#include <algorithm>
#include <set>

namespace sim::formula {

Tape::Tape(const Graph& graph, Id formula, const Lookups& lookups) {
    std::vector<Id> order = graph.needed({&formula, 1}, &Node::is_scalar);
    const auto is_computed = [&](Id id) { return !graph[id].is_leaf() && !graph[id].is_scalar(); };
    const auto [condition, if_open, otherwise] = graph[formula].operands;
    const bool is_gated = graph[formula].op == Op::select && is_computed(condition) &&
                          varies_along_a_row(graph[condition]) && graph[otherwise].op == Op::constant;
    if (is_gated) {
        const std::vector<Id> first = graph.needed({&condition, 1}, &Node::is_scalar);
        std::ranges::stable_partition(order, [&](Id id) { return std::ranges::binary_search(first, id); });
        if_closed = graph[otherwise].number;
    }
    std::map<Id, Id> last_user;
    std::set<Id> used_in_each_cell{formula};
    for (const Id id : order)
        for (const Id operand : graph[id].operands) {
            if (is_computed(id)) last_user[operand] = id;
            if (varies_along_a_row(graph[id])) used_in_each_cell.insert(operand);
        }

    std::map<Id, int> register_of;
    std::vector<int> spare;
    const auto add = [&](Id id, Instruction next) {
        if (spare.empty()) spare.push_back(registers++);
        next.is_for_whole_rows = !used_in_each_cell.contains(id) && !varies_along_a_row(next.node);
        next.result = register_of[id] = spare.back();
        spare.pop_back();
        instructions.push_back(next);
    };
    // What is only read is read just before its first use, so that few registers are in use at once.
    const auto read = [&](Id id) {
        const Node& node = graph[id];
        add(id, {.node = node,
                 .slot = node.is_scalar() && node.op != Op::constant ? lookups.slot_of(id) : -1,
                 .reads_doubles = node.op == Op::array && lookups.holds_doubles(node.index)});
    };

    if (!is_computed(formula)) read(formula);
    for (const Id id : order) {
        if (!is_computed(id)) continue;
        const Operation& own = operation(graph[id].op);
        const auto operands = std::span(graph[id].operands).first(static_cast<std::size_t>(own.arity));
        Instruction next{.node = graph[id], .apply = own.apply_to_all};
        for (std::size_t n = 0; n < operands.size(); ++n) {
            if (!register_of.contains(operands[n])) read(operands[n]);
            next.operands[n] = register_of[operands[n]];
        }
        if (is_gated && id == condition) gate = std::ssize(instructions);
        add(id, next);
        for (const Id operand : operands)
            if (last_user[operand] == id && register_of.contains(operand))
                spare.push_back(register_of.extract(operand).mapped());
    }
}

} // namespace sim::formula

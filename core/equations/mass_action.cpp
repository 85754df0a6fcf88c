#include "core/equations/mass_action.hpp"

#include <algorithm>

namespace sim {
namespace {

using formula::Op;

/// A product that is being multiplied out.
struct Monomial {
    double yield;
    MassAction::Speed speed;
    std::vector<formula::Id> factors; ///< those that are still to be taken apart
};

/// Takes the last of a monomial's factors apart, and adds what results to `open`. Returns false if it is no polynomial.
bool take_apart(formula::Graph& graph, Monomial monomial, std::vector<Monomial>& open) {
    const formula::Id id = monomial.factors.back();
    const formula::Node node = graph[id];
    const auto is_given = [&](formula::Id part) { return !graph.depends(part, formula::on_species); };
    auto [a, b, unused] = node.operands;
    formula::Id& constant = monomial.speed.constant;
    monomial.factors.pop_back();
    if (is_given(id)) {
        constant = graph.multiply(constant, id);
    } else if (node.op == Op::species) {
        monomial.speed.reactants.push_back(node.index);
    } else if (node.op == Op::negate) {
        monomial.yield = -monomial.yield;
        monomial.factors.push_back(a);
    } else if (node.op == Op::add || node.op == Op::subtract) {
        Monomial& second = open.emplace_back(monomial);
        second.factors.push_back(b);
        if (node.op == Op::subtract) second.yield = -second.yield;
        monomial.factors.push_back(a);
    } else if (node.op == Op::divide && is_given(b)) {
        constant = graph.divide(constant, b);
        monomial.factors.push_back(a);
    } else if (node.op == Op::multiply) {
        // A number before a whole speed is a yield. The speed then stays the same for all the species that it changes.
        if (graph[b].op == Op::constant) std::swap(a, b);
        if (graph[a].op == Op::constant && graph[b].op != Op::species)
            monomial.yield *= graph[a].number;
        else
            monomial.factors.push_back(a);
        monomial.factors.push_back(b);
    } else {
        return false;
    }
    open.push_back(std::move(monomial));
    return true;
}

} // namespace

std::optional<MassAction> MassAction::of(formula::Graph& graph, std::span<const formula::Id> rates) {
    constexpr std::size_t highest_order = 8;
    int steps_left = 200'000;
    MassAction found;
    std::map<Speed, int> numbers;
    for (const formula::Id rate : rates) {
        std::map<int, double>& yields = found.yields.emplace_back();
        std::vector<Monomial> open{{1, {graph.constant(1)}, {rate}}};
        while (!open.empty()) {
            Monomial next = std::move(open.back());
            open.pop_back();
            if (--steps_left < 0 || next.speed.reactants.size() > highest_order) return std::nullopt;
            if (!next.factors.empty()) {
                if (!take_apart(graph, std::move(next), open)) return std::nullopt;
                continue;
            }
            if (graph.is(next.speed.constant, 0)) continue;
            std::ranges::sort(next.speed.reactants);
            const auto [entry, is_new] = numbers.try_emplace(next.speed, static_cast<int>(numbers.size()));
            if (is_new) found.speeds.push_back(next.speed);
            yields[entry->second] += next.yield;
        }
    }
    return found;
}

} // namespace sim
